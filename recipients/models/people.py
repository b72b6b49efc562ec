"""People, their lists, opt-outs and events. Only `recipients.store` writes them."""

from typing import Any

from django.db import models
from django.urls import reverse
from django.utils import timezone

from core.secrets import SealedField
from datasources.mapping.fields import shown_name
from datasources.models import Source
from datasources.staging.columns import CompactEncoder, KeyField
from datasources.values import FIELD_TYPES
from datasources.values.text import for_display
from workspaces.models import Named, Workspace

# The tables with a row per recipient have no foreign-key constraints or extra indexes, which would nearly double
# the time of a first load. Every writer holds `writing_to`, and tests/guarantees checks that none leaves orphans.

# The scope of every run that writes people.
PEOPLE = "people"
# Up to this size, reading a list's members beats going through the workspace's recipients.
FEW_MEMBERS = 5000


class Field(Named):
    """A custom field, or the constraints on one of the `standard_fields`."""

    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="fields")
    type = models.CharField(max_length=16, choices=list(FIELD_TYPES.items()))
    # Those that differ from their defaults.
    constraints = models.JSONField(default=dict)
    # A computed field has its definition here, and no stored values: see `rules.computed`.
    compute: Any = models.JSONField(null=True, blank=True)

    class Meta:
        ordering = ["name_key"]
        constraints = [models.UniqueConstraint(fields=["workspace", "name_key"], name="field_name")]

    def __str__(self) -> str:
        return shown_name(self.name)


class Recipient(models.Model):
    workspace = models.ForeignKey(
        Workspace, models.CASCADE, related_name="recipients", db_constraint=False, db_index=False
    )
    email = KeyField()
    fields = models.JSONField(default=dict, encoder=CompactEncoder)
    # Names and the like, folded: SQLite cannot compare other than ASCII letters without their case.
    search = models.TextField(default="")
    created_at = models.DateTimeField(default=timezone.now)
    updated_at = models.DateTimeField(default=timezone.now)
    created_by_run = models.BigIntegerField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["workspace", "email"], name="recipient_email")]

    def __str__(self) -> str:
        return self.email

    def get_absolute_url(self) -> str:
        return reverse("recipient", args=[self.pk])

    @property
    def full_name(self) -> str:
        return " ".join(filter(None, map(self.fields.get, ("first_name", "last_name"))))


class RecipientList(Named):
    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="lists")
    created_at = models.DateTimeField(default=timezone.now)
    # The store keeps it, since counting a million takes longer than a page may.
    size = models.BigIntegerField(default=0)

    class Meta:
        verbose_name = "list"
        ordering = ["name_key"]
        constraints = [models.UniqueConstraint(fields=["workspace", "name_key"], name="list_name")]

    def get_absolute_url(self) -> str:
        return reverse("list", args=[self.pk])


class Membership(models.Model):
    pk = models.CompositePrimaryKey("list_id", "recipient_id")
    list = models.ForeignKey(
        RecipientList, models.CASCADE, related_name="memberships", db_constraint=False, db_index=False
    )
    recipient = models.ForeignKey(
        Recipient, models.CASCADE, related_name="memberships", db_constraint=False, db_index=False
    )
    # Null if a person added the member.
    added_by_run = models.BigIntegerField(null=True)

    def __str__(self) -> str:
        return f"{self.recipient} in {self.list}"


class Supply(models.Model):
    """What a source last supplied for a recipient: a mark for each of the source's slots."""

    pk = models.CompositePrimaryKey("source_id", "recipient_id")
    source = models.ForeignKey(Source, models.DO_NOTHING, related_name="supplies", db_constraint=False, db_index=False)
    recipient = models.ForeignKey(
        Recipient, models.CASCADE, related_name="supplies", db_constraint=False, db_index=False
    )
    marks = models.TextField()
    # By the place of its slot, what the source says where that is not what is stored: see `recipients.claims`.
    dissent = models.JSONField(null=True, encoder=CompactEncoder)
    # The list in which the source wants the recipient. Null once a full dataset has stopped listing them.
    list_id = models.BigIntegerField(null=True)
    # For undo: the run that first supplied a known recipient, and the last one that changed `list_id`.
    made_by_run = models.BigIntegerField(null=True)
    listed_by_run = models.BigIntegerField(null=True)

    def __str__(self) -> str:
        return f"{self.recipient} from {self.source}"


class OptOutKind(models.TextChoices):
    UNSUBSCRIBED = "unsubscribed"
    BOUNCED = "bounced"
    COMPLAINED = "complained"


class OptOut(models.Model):
    """One origin of an address's opt-out. It is tied to no recipient or source, so that it outlives both."""

    workspace = models.ForeignKey(
        Workspace, models.CASCADE, related_name="opt_outs", db_constraint=False, db_index=False
    )
    email = KeyField()
    # Such as "source:7" or "member:someone@example.com".
    origin = KeyField()
    origin_name = models.TextField()
    kind = models.CharField(max_length=16, choices=OptOutKind, default=OptOutKind.UNSUBSCRIBED)
    run_id = models.BigIntegerField(null=True)
    # As its origin gives it, or else when it was recorded.
    time = models.DateTimeField(default=timezone.now)

    class Meta:
        verbose_name = "opt-out"
        constraints = [models.UniqueConstraint(fields=["workspace", "email", "origin", "kind"], name="opt_out_once")]

    def __str__(self) -> str:
        return self.email


class Event(models.Model):
    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="events", db_constraint=False, db_index=False)
    # Null while it waits for a recipient with its `client_id`.
    recipient = models.ForeignKey(
        Recipient, models.CASCADE, related_name="events", null=True, db_constraint=False, db_index=False
    )
    client_id = KeyField(null=True)
    # "#" and its id, or else a digest of its name, time and properties.
    key = KeyField()
    name = models.TextField()
    time = models.DateTimeField()
    properties = models.JSONField(default=dict, encoder=CompactEncoder)
    source_id = models.BigIntegerField()
    created_by_run = models.BigIntegerField()

    class Meta:
        indexes = [
            models.Index(fields=["workspace", "key"], name="event_by_key"),
            models.Index(fields=["recipient", "time"], name="event_timeline"),
        ]

    def __str__(self) -> str:
        return self.name

    @property
    def shown_properties(self) -> list[tuple[str, str]]:
        return sorted((name, for_display(value)) for name, value in self.properties.items())


class ListSize(models.Model):
    list = models.ForeignKey(RecipientList, models.CASCADE, related_name="sizes")
    day = models.DateField()
    size = models.BigIntegerField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["list", "day"], name="list_size_day")]

    def __str__(self) -> str:
        return f"{self.list} on {self.day}"


class ErasureKey(models.Model):
    workspace = models.OneToOneField(Workspace, models.CASCADE)
    sealed = SealedField()

    def __str__(self) -> str:
        return f"Key of {self.workspace}"


class Erasure(models.Model):
    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="erasures")
    digest = models.CharField(max_length=32)
    opted_out = models.BooleanField(default=False)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["workspace", "digest"], name="erasure_digest")]

    def __str__(self) -> str:
        return self.digest
