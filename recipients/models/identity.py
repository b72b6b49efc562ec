"""What keeps one person one: earlier addresses, merges, and what waits for a client ID.

Only `recipients.store` writes them.
"""

from django.db import models
from django.utils import timezone

from datasources.staging.columns import CompactEncoder, KeyField
from recipients.models.log import Write
from recipients.models.people import Erasure, Recipient
from workspaces.models import Workspace


class Alias(models.Model):
    """An address that a person has had. It is never anyone's main address."""

    workspace = models.ForeignKey(
        Workspace, models.CASCADE, related_name="aliases", db_constraint=False, db_index=False
    )
    email = KeyField()
    recipient = models.ForeignKey(Recipient, models.CASCADE, related_name="aliases", db_constraint=False)
    # That of a person who was merged into someone with another one.
    client_id = KeyField(null=True)
    # The source that changed the address, and may change it back or give it to someone else. Null if a person did.
    moved_by_source = models.BigIntegerField(null=True)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        verbose_name = "earlier address"
        verbose_name_plural = "earlier addresses"
        constraints = [models.UniqueConstraint(fields=["workspace", "email"], name="alias_email")]

    def __str__(self) -> str:
        return self.email


class AddressRecord(models.Model):
    """What a source last said under one of the addresses of a person who has several, by which a repeat is known."""

    pk = models.CompositePrimaryKey("recipient_id", "source_id", "email")
    recipient = models.ForeignKey(
        Recipient, models.CASCADE, related_name="address_records", db_constraint=False, db_index=False
    )
    source_id = models.BigIntegerField()
    email = KeyField()
    # By the place of their slots, as text. An empty cell is null.
    values = models.JSONField(default=dict, encoder=CompactEncoder)
    # The places for which the source has since said something new under another address.
    outdated = models.JSONField(default=list)
    # By topic of consent, "no", or "yes" and the time that came with it.
    answers = models.JSONField(default=dict)
    run_id = models.BigIntegerField(null=True)

    def __str__(self) -> str:
        return f"Source {self.source_id} about {self.email}"


class Merge(models.Model):
    """What it takes to part two people again. It expires with its write."""

    write = models.OneToOneField(Write, models.CASCADE)
    # Who the two are now, which a later merge can change.
    recipient = models.ForeignKey(Recipient, models.CASCADE, related_name="merges", db_constraint=False)
    kept_email = KeyField()
    other_id = models.BigIntegerField(db_index=True)
    other_email = KeyField()
    # Each one's fields before the merge, and the result. They follow a field that is renamed or deleted.
    kept_fields = models.JSONField(encoder=CompactEncoder)
    other_fields = models.JSONField(encoder=CompactEncoder)
    merged_fields = models.JSONField(encoder=CompactEncoder)
    # What the other person had set for themselves, and what the kept one had, or has set since.
    other_own_values = models.JSONField(encoder=CompactEncoder)
    kept_own_values = models.JSONField(encoder=CompactEncoder)
    # A `store.merge_notes.MergeNotes`.
    notes = models.JSONField(encoder=CompactEncoder)

    FIELD_COLUMNS = ("kept_fields", "other_fields", "merged_fields", "other_own_values", "kept_own_values")

    def __str__(self) -> str:
        return f"{self.other_email} into {self.kept_email}"


class WaitingRecord(models.Model):
    """The values that a source has for a client ID that nobody has yet."""

    pk = models.CompositePrimaryKey("source_id", "client_id")
    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="waiting_records", db_constraint=False)
    source_id = models.BigIntegerField()
    client_id = KeyField()
    list_id = models.BigIntegerField(null=True)
    # Null once a full dataset has dropped the record, which its undo can bring back.
    fields = models.JSONField(null=True, encoder=CompactEncoder)
    # By the place of its slot, as text, each rule for writing that is not to overwrite.
    rules = models.JSONField(default=dict)
    run_id = models.BigIntegerField()
    # What undoing that run goes back to.
    earlier_fields = models.JSONField(null=True, encoder=CompactEncoder)
    earlier_run_id = models.BigIntegerField(null=True)

    FIELD_COLUMNS = ("fields", "earlier_fields")

    def __str__(self) -> str:
        return self.client_id


class WaitingStatement(models.Model):
    """What a source says about the consent of a client ID that nobody has yet."""

    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="waiting_statements", db_constraint=False)
    source_id = models.BigIntegerField()
    client_id = KeyField()
    topic = KeyField()
    # A `Said`, or a kind of opt-out.
    said = models.CharField(max_length=16)
    # A datetime's text, as in the tables of a run.
    stated_at = models.TextField(null=True)  # noqa: DJ001
    proof = models.TextField(blank=True)
    run_id = models.BigIntegerField()

    class Meta:
        indexes = [models.Index(fields=["source_id", "client_id"], name="waiting_statement_by_id")]

    def __str__(self) -> str:
        return f"{self.client_id}: {self.said}"


class ErasedKey(models.Model):
    """The keyed hash of something else than an address by which records name an erased person, such as a client ID."""

    erasure = models.ForeignKey(Erasure, models.CASCADE, related_name="keys")
    digest = models.CharField(max_length=32)

    def __str__(self) -> str:
        return self.digest
