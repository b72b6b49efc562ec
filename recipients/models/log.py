"""The change log: everything that has happened to people, in the order in which it was committed."""

from typing import Any

from django.db import models
from django.utils import timezone

from datasources.staging.columns import CompactEncoder, KeyField
from workspaces.actors import ActorKind
from workspaces.models import Workspace


class Write(models.Model):
    """One transaction's changes to a workspace's people, and who made them."""

    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="writes", db_index=False)
    # It counts the workspace's writes without a gap. They hold its lock, so none commits before an earlier one.
    number = models.BigIntegerField()
    time = models.DateTimeField(default=timezone.now)
    # The parts of an `Actor`.
    actor_kind = models.CharField(max_length=16, choices=ActorKind)
    actor_name = models.TextField()
    actor_id = models.BigIntegerField(null=True)
    run_id = models.BigIntegerField(null=True, db_index=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["workspace", "number"], name="write_number")]

    def __str__(self) -> str:
        return f"Write {self.number} by {self.actor_name}"


class Kind(models.TextChoices):
    """What an entry says. The comments name the columns that each uses beside `recipient_id`."""

    CREATED = "created"  # last_id
    CHANGED = "changed"  # was, now
    READDRESSED = "readdressed"  # was, now
    ALIAS_RELEASED = "alias released"  # was
    MERGED = "merged"  # subject_id: the other person, who has an entry DELETED, was: their address
    UNMERGED = "unmerged"  # as MERGED, once for each of the two. The other is back without an entry CREATED.
    DELETED = "deleted"
    RESTORED = "restored"  # The person is back under their old id, since their deletion was undone.
    ERASED = "erased"
    JOINED = "joined"  # last_id, subject_id: the list, now: its name, email: the alias of a sign-up
    LEFT = "left"  # subject_id: the list, was: its name and the run that had added the member
    OPTED_OUT = "opted out"  # email, unless it has been erased
    OPT_OUT_LIFTED = "opt-out lifted"  # email, now: the reason
    CONSENT = "consent"  # email: its record has a new entry, or has lost one
    HELD = "held"  # email, now: the doubt
    RELEASED = "released"  # email
    ALLOWED_AGAIN = "allowed again"  # email
    FIELD_DELETED = "field deleted"  # was: its name
    FIELD_RENAMED = "field renamed"  # was, now: its names. It is about everyone, so it has no recipient.
    FIELD_RETYPED = "field retyped"  # was, now: its types. It has no recipient.
    EVENTS_ADDED = "events added"  # subject_id to last_id: the events. It has no recipient either.
    EVENT_CHANGED = "event changed"  # subject_id: the event, was, now
    EVENT_REMOVED = "event removed"  # subject_id: the event, was
    EVENT_ATTACHED = "event attached"  # subject_id: the event, which has waited, was put back, or came under the
    # alias in `now` of someone whose merge can be undone


class LogEntry(models.Model):
    write = models.ForeignKey(Write, models.CASCADE, related_name="entries", db_constraint=False)
    kind = models.CharField(max_length=16, choices=Kind)
    # It is no foreign key, since an entry can outlive its recipient.
    recipient_id = models.BigIntegerField(null=True)
    # Where this is set, the entry holds for a range of ids, so that a million new people take one entry.
    last_id = models.BigIntegerField(null=True)
    subject_id = models.BigIntegerField(null=True)
    email = KeyField(null=True)
    was: Any = models.JSONField(null=True, encoder=CompactEncoder)
    now: Any = models.JSONField(null=True, encoder=CompactEncoder)

    class Meta:
        verbose_name_plural = "log entries"
        indexes = [
            models.Index(fields=["recipient_id"], name="log_by_recipient"),
            models.Index(fields=["last_id"], name="log_by_range", condition=models.Q(last_id__isnull=False)),
            models.Index(fields=["email"], name="log_by_address", condition=models.Q(email__isnull=False)),
        ]

    def __str__(self) -> str:
        return f"{self.recipient_id or self.email or ''} {self.kind}".strip()
