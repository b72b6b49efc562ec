"""Destinations, what each holds of every person, and pushes."""

from datetime import datetime
from typing import Any

import msgspec
from django.db import models
from django.urls import reverse
from django.utils import timezone

from core import schedules
from core.models.jobs import Job
from core.secrets import SealedField
from datasources.models import ACTIVE, Condition, Status
from datasources.models.sources import OVERDUE_AFTER
from datasources.staging.columns import CompactEncoder, KeyField
from destinations.platforms import PLATFORMS
from destinations.platforms.base import MailPlatform, Platform
from destinations.settings import DestinationSettings
from workspaces.models import Named, Workspace

OUTCOMES = ("created", "updated", "unchanged", "removed", "rejected")
# What a push has done about consent. Those of these people who were in the audience also count as removed.
CONSENT_COUNTS = ("brought_back", "opted_out", "erased")


class Destination(Named):
    """An audience elsewhere that is kept in step with a list or segment."""

    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="destinations")
    # The settings that differ from their defaults, with a mask in place of each secret.
    settings = models.JSONField(default=dict)
    secrets = SealedField(blank=True, editable=False)
    # A secret of Headwater's making: a feed's address, or what a webhook is signed with.
    token = SealedField(blank=True, editable=False)
    # Text, since PostgreSQL's jsonb would lose the order of its fields.
    mapping_text = models.TextField(blank=True)
    # What the platform calls the audience, as of the last comparison.
    audience_name = models.TextField(blank=True)
    # It rises when what is sent, or where to, changes. A push that is under way then starts again.
    revision = models.IntegerField(default=0)
    # It was set up on the pages, and does nothing until someone has previewed and pushed it.
    is_draft = models.BooleanField(default=False)
    created_at = models.DateTimeField(default=timezone.now)

    # What the last complete push went by: see `audience.Mark`.
    settled = models.JSONField(default=dict)
    # The same for the last push that began, so that the scheduler does not repeat one that was held or cancelled.
    tried = models.JSONField(default=dict)
    # The place in the change log up to which opt-outs have been noted on placements.
    consent_cursor = models.BigIntegerField(default=0)
    # A job that the platform has queued. It outlives its push, since later writes must not overtake it.
    ticket = models.JSONField(null=True)
    # When the last reading of opt-outs began, the last that read all, and the last comparison.
    read_at = models.DateTimeField(null=True)
    read_all_at = models.DateTimeField(null=True)
    compared_at = models.DateTimeField(null=True)
    # How many people are confirmed there, and how many stand rejected.
    size = models.BigIntegerField(default=0)
    rejected = models.BigIntegerField(default=0)

    last_success_at = models.DateTimeField(null=True)
    last_ended_at = models.DateTimeField(null=True)
    # When a push of its changes failed, unless one has got through since.
    failed_at = models.DateTimeField(null=True)
    next_push_at = models.DateTimeField(null=True)
    scheduled_in = models.CharField(max_length=64, blank=True)
    condition = models.CharField(max_length=16, choices=Condition, default=Condition.FINE)

    class Meta:
        ordering = ["name_key"]
        constraints = [models.UniqueConstraint(fields=["workspace", "name_key"], name="destination_name")]

    def get_absolute_url(self) -> str:
        return reverse("destination", args=[self.pk])

    def row(self) -> "models.QuerySet[Destination]":
        return Destination.objects.filter(pk=self.pk)

    def note(self, **values: Any) -> None:
        """Store these values alone, so that settings which were saved meanwhile stay."""
        self.row().update(**values)
        vars(self).update(values)

    @property
    def mapping(self) -> dict[str, str]:
        """Return Headwater's field for each of the platform's."""
        return msgspec.json.decode(self.mapping_text) if self.mapping_text else {}

    @mapping.setter
    def mapping(self, mapping: dict[str, str]) -> None:
        self.mapping_text = msgspec.json.encode(mapping).decode() if mapping else ""

    @property
    def common(self) -> DestinationSettings:
        return DestinationSettings.of(self.settings)

    @property
    def platform(self) -> type[Platform]:
        return PLATFORMS[self.settings["kind"]]

    @property
    def keeps_opt_outs(self) -> bool:
        """Whether the platform has opt-outs of its own, which Headwater reads."""
        return issubclass(self.platform, MailPlatform)

    @property
    def is_overdue(self) -> bool:
        is_late = self.next_push_at is not None and self.next_push_at < timezone.now() - OVERDUE_AFTER
        return is_late and not self.is_draft and not self.pushes.filter(status__in=ACTIVE).exists()

    @property
    def schedule_in_words(self) -> str:
        return schedules.in_words(line) if (line := self.common.schedule) else ""

    def schedule_after(self, moment: datetime) -> dict[str, Any]:
        return schedules.next_due("next_push_at", self.settings, self.workspace.timezone, moment)


class Placement(models.Model):
    """What a destination holds of one address. It goes by address, since that is what the platform knows."""

    pk = models.CompositePrimaryKey("destination_id", "email")
    destination = models.ForeignKey(
        Destination, models.CASCADE, related_name="placements", db_constraint=False, db_index=False
    )
    email = KeyField()
    # Who had the address when it was last sent. They may have another by now, or be deleted.
    recipient_id = models.BigIntegerField(null=True)
    # The platform has confirmed that they are in the audience, with these values.
    is_member = models.BooleanField(db_default=False)
    # Otherwise this names the fields and tags that Headwater may have put there, and must take back if they are empty.
    fields: Any = models.JSONField(null=True, encoder=CompactEncoder)
    pushed_at = models.DateTimeField(null=True)
    # It is set before something is sent, and stays if no answer comes. The next push then sends the person again.
    is_unsure = models.BooleanField(db_default=False)
    # Why they cannot be sent, and a digest of what the platform itself has refused.
    rejection = models.TextField(db_default="")
    refused = models.TextField(db_default="")
    # The kind of opt-out that the platform is known to have, whoever wrote it. It is no news when it is read again.
    block = models.TextField(db_default="")
    # The block stands there, although it has been lifted here.
    is_lifted = models.BooleanField(db_default=False)
    # Something has happened to their consent here, which may have to go out at once.
    needs_check = models.BooleanField(db_default=False)
    # The last push that found them on the platform.
    seen_by = models.BigIntegerField(db_default=0)

    class Meta:
        indexes = [
            models.Index(fields=["destination", "recipient_id"], name="placement_by_recipient"),
            # Counting from this spares reading a million rows.
            models.Index(
                fields=["destination", "rejection", "is_member"],
                name="placement_by_standing",
                condition=models.Q(rejection=""),
            ),
            models.Index(
                fields=["destination", "seen_by", "email"], name="placement_lifted", condition=models.Q(is_lifted=True)
            ),
            *(
                models.Index(fields=["destination", "email"], name=f"placement_{name}", condition=condition)
                for name, condition in {
                    "unsure": models.Q(is_unsure=True),
                    "to_check": models.Q(needs_check=True),
                    "rejected": models.Q(rejection__gt=""),
                }.items()
            ),
        ]

    def __str__(self) -> str:
        return self.email

    @property
    def may_be_there(self) -> bool:
        return self.is_member or self.is_unsure or bool(self.refused)


class PendingErasure(models.Model):
    """An erased address that the platform has yet to hear of. It is kept encrypted, and only until then."""

    destination = models.ForeignKey(Destination, models.CASCADE, related_name="pending_erasures")
    sealed = SealedField()

    def __str__(self) -> str:
        return f"Erasure {self.pk}"


# A push has a run's statuses, but cannot be undone.
_STATUSES = [choice for choice in Status.choices if choice[0] != Status.UNDONE]


class Trigger(models.TextChoices):
    HAND = "hand", "By hand"
    COMMAND = "command", "Command line"
    API = "api", "API"
    SCHEDULER = "scheduler", "Automatic"


class Stage(models.TextChoices):
    READING = "reading", "Reading the platform's opt-outs"
    COMPARING = "comparing", "Comparing with what the platform holds"
    PLANNING = "planning", "Finding what has changed"
    SENDING = "sending", "Sending changes"


class Push(Job):
    """One pass over a destination."""

    kind_path = "destinations.pushes.stepping.PushKind"
    lock_space = 8

    destination = models.ForeignKey(Destination, models.CASCADE, related_name="pushes")
    status = models.CharField(max_length=16, choices=_STATUSES, default=Status.QUEUED)
    trigger = models.CharField(max_length=16, choices=Trigger)
    is_preview = models.BooleanField(default=False)
    # It exchanges opt-outs and erasures, and sends no other change.
    is_consent_only = models.BooleanField(default=False)
    cancel_requested = models.BooleanField(default=False)
    # The destination's revision that it goes by, its stage, and what that stage needs in order to carry on.
    revision = models.IntegerField(default=0)
    stage = models.CharField(max_length=16, choices=Stage, default=Stage.READING)
    place = models.JSONField(default=dict)
    # The passing failures in a row, and when the first of them came.
    attempts = models.IntegerField(default=0)
    stalled_at = models.DateTimeField(null=True)
    # What it has found to do, and what it has done.
    planned = models.JSONField(default=dict)
    done = models.JSONField(default=dict)
    holds = models.JSONField(default=list)
    approved_by = models.CharField(max_length=254, blank=True)
    # By topic, how many changes were shown to whoever approved it.
    approved = models.JSONField(default=dict)

    class Meta:
        ordering = ["-id"]
        verbose_name_plural = "pushes"
        constraints = [
            models.UniqueConstraint(
                fields=["destination", "is_preview"], condition=models.Q(status__in=ACTIVE), name="one_push_at_a_time"
            )
        ]

    def __str__(self) -> str:
        return f"{'Preview' if self.is_preview else 'Push'} {self.pk}"

    def get_absolute_url(self) -> str:
        return reverse("push", args=[self.pk])

    @property
    def is_moving(self) -> bool:
        return self.status in ACTIVE

    @property
    def has_succeeded(self) -> bool:
        return self.status in (Status.SUCCEEDED, Status.UNCHANGED)

    @property
    def shows_its_plan(self) -> bool:
        return self.status in (Status.PREVIEWED, Status.HELD)

    @property
    def counts(self) -> dict[str, int]:
        """Return what it has done, or what it would do if it is a preview or is held."""
        return {name: (self.planned if self.shows_its_plan else self.done).get(name, 0) for name in OUTCOMES}

    @property
    def consent_counts(self) -> dict[str, int]:
        return {name: (self.planned if self.is_preview else self.done).get(name, 0) for name in CONSENT_COUNTS}


class Action(models.TextChoices):
    """What a push does for one address. Changes are sent in this order."""

    REMOVE = "remove"
    UPSERT = "upsert"
    # An upsert that also clears a field.
    CLEAR = "clear"
    # Only the placement changes: its recipient, or why they cannot be sent.
    NOTE = "note"
    # Only in a preview: the platform has an opt-out, which a push would bring back.
    BLOCKED = "blocked"


class Change(models.Model):
    """One thing that a push has yet to send. The guards have judged exactly these."""

    pk = models.CompositePrimaryKey("push_id", "action", "email")
    push = models.ForeignKey(Push, models.CASCADE, related_name="changes", db_constraint=False, db_index=False)
    action = KeyField(choices=Action)
    email = KeyField()
    recipient_id = models.BigIntegerField(null=True)
    fields: Any = models.JSONField(null=True, encoder=CompactEncoder)
    # `fields` together with what is to be taken back, if anything is.
    with_earlier = models.JSONField(null=True, encoder=CompactEncoder)
    is_new = models.BooleanField(db_default=False)
    reason = models.TextField(db_default="")

    def __str__(self) -> str:
        return f"{self.action} {self.email}"


class Example(models.Model):
    """One of the first few people whom a push treats in some way."""

    push = models.ForeignKey(Push, models.CASCADE, related_name="examples")
    topic = models.TextField()
    label = KeyField(db_index=True)
    # Each is a field's name, its earlier value and its new one, as text.
    differences = models.JSONField(default=list)
    reason = models.TextField(blank=True)

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return self.label
