from datetime import datetime, timedelta
from typing import Any, ClassVar

import msgspec
from django.db import models
from django.urls import reverse
from django.utils import timezone

from datasources.connectors import is_drop
from datasources.formats.base import place
from datasources.mapping.structure import Structure
from datasources.sources import schedules
from datasources.sources.declarations import with_defaults
from datasources.sources.secret_settings import reveal
from datasources.staging.columns import KeyField
from datasources.targets import TARGETS, Link, Target
from datasources.values.text import for_display
from workspaces.models import Named, Workspace
from workspaces.secrets import SealedField, unseal

UNUSED_AFTER = timedelta(days=90)
OVERDUE_AFTER = timedelta(minutes=2)
OUTCOMES = ("created", "updated", "unchanged", "duplicates", "skipped", "rejected")
COUNTS = ("read", *OUTCOMES, "removed", "invalid_values")


class Condition(models.TextChoices):
    FINE = "fine"
    FAILING = "failing"
    HELD = "held"
    # Nothing needs attention, but nothing has recovered either.
    DISCARDED = "discarded"
    STALE = "stale"


class SourceQuerySet(models.QuerySet["Source"]):
    def _in_use(self) -> models.Q:
        since = timezone.now() - UNUSED_AFTER
        return models.Q(created_at__gte=since) | models.Q(last_success_at__gte=since) | models.Q(used_at__gte=since)

    def active(self) -> "SourceQuerySet":
        return self.filter(self._in_use())

    def unused(self) -> "SourceQuerySet":
        return self.exclude(self._in_use())


class Source(Named):
    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="sources")
    # Those that differ from their defaults, with a mask in place of each secret.
    settings = models.JSONField(default=dict)
    secrets = SealedField(blank=True, editable=False)
    # Text, since PostgreSQL's jsonb would lose the order of its fields.
    mapping_text = models.TextField(blank=True)
    # The paths that the input had when the mapping was saved, by which later ones are known to be new.
    seen_paths = models.JSONField(default=list)
    # Every slot that the source has written, in the order of the marks that say what it supplied.
    slots = models.JSONField(default=list)
    created_at = models.DateTimeField(default=timezone.now)
    last_success_at = models.DateTimeField(null=True)
    # When a campaign last used it.
    used_at = models.DateTimeField(null=True)
    next_run_at = models.DateTimeField(null=True, db_index=True)
    # The workspace's zone when `next_run_at` was worked out.
    scheduled_in = models.CharField(max_length=64, blank=True)
    input_digest = models.CharField(max_length=64, blank=True)
    input_changed_at = models.DateTimeField(null=True)
    # What the last successful run read and left behind: see `runs.shortcut`.
    settled = models.JSONField(default=dict)
    # The fingerprint of its server's key, and of another that the server has shown since: see `sources.host_keys`.
    host_key = models.CharField(max_length=64, blank=True)
    new_host_key = models.CharField(max_length=64, blank=True)
    # How its last run ended, and the state that the last alert was about.
    condition = models.CharField(max_length=16, choices=Condition, default=Condition.FINE)
    alerted = models.CharField(max_length=16, choices=Condition, default=Condition.FINE)

    objects = SourceQuerySet.as_manager()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["workspace", "name_key"], name="source_name")]

    def get_absolute_url(self) -> str:
        return reverse("source", args=[self.pk])

    @property
    def mapping(self) -> Any:
        return msgspec.json.decode(self.mapping_text) if self.mapping_text else None

    @mapping.setter
    def mapping(self, mapping: Any) -> None:
        self.mapping_text = msgspec.json.encode(mapping).decode() if mapping else ""

    @property
    def config(self) -> dict[str, Any]:
        return with_defaults(self.settings)

    @property
    def reading_config(self) -> dict[str, Any]:
        """With the zone in which times without one are read."""
        return self.config | {"timezone": self.zone, "source_id": self.pk}

    def config_with_secrets(self) -> dict[str, Any]:
        return reveal(self.config, unseal(self.secrets))

    @property
    def target(self) -> Target:
        return TARGETS[self.config["target"]]

    @property
    def destination(self) -> Link:
        return self.target.destination(self.workspace, self.config)

    @property
    def zone(self) -> str:
        return self.settings.get("timezone") or self.workspace.timezone

    @property
    def is_drop(self) -> bool:
        return is_drop(self.settings.get("url", ""))

    @property
    def is_overdue(self) -> bool:
        return self.next_run_at is not None and self.next_run_at < timezone.now() - OVERDUE_AFTER

    @property
    def is_stale(self) -> bool:
        hours = self.settings.get("max_age")
        return (
            bool(hours) and (timezone.now() - (self.input_changed_at or self.created_at)).total_seconds() > hours * 3600
        )

    @property
    def schedule_in_words(self) -> str:
        return schedules.in_words(self.settings["schedule"]) if "schedule" in self.settings else ""

    def schedule_after(self, moment: datetime) -> dict[str, Any]:
        return schedules.next_due("next_run_at", self.settings, self.workspace.timezone, moment)


class Upload(models.Model):
    source = models.ForeignKey(Source, models.CASCADE, related_name="uploads")
    # Empty for input that was fetched, and kept after its run.
    name = models.CharField(max_length=255, blank=True)
    file = models.FileField()
    # Corrected records never stand in for the source's latest file.
    is_whole = models.BooleanField(default=True)
    was_read = models.BooleanField(default=False)
    # It came with the present request, and was not looked up.
    is_just_stored = False
    created_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return self.name


class Status(models.TextChoices):
    QUEUED = "queued"
    RUNNING = "running"
    SUCCEEDED = "succeeded"
    UNCHANGED = "unchanged"
    PREVIEWED = "previewed"
    HELD = "held"
    FAILED = "failed"
    CANCELLED = "cancelled"
    UNDONE = "undone"


ACTIVE = (Status.QUEUED, Status.RUNNING)


class Trigger(models.TextChoices):
    HAND = "hand", "By hand"
    SCHEDULE = "schedule", "On schedule"
    COMMAND = "command", "From the command line"
    CAMPAIGN = "campaign", "Before a campaign"
    API = "api", "Through the API"
    RETRY = "retry", "After an interruption"


class Job(models.Model):
    """Background work on a source. The row is the truth, and a task only nudges a worker to look at it."""

    # Keeps the locks of different kinds of job apart.
    lock_space: ClassVar[int]

    source = models.ForeignKey(Source, models.CASCADE)
    upload = models.ForeignKey(Upload, models.SET_NULL, null=True, related_name="+")
    upload_name = models.CharField(max_length=255, blank=True)
    status = models.CharField(max_length=16, choices=Status, default=Status.QUEUED)
    trigger = models.CharField(max_length=16, choices=Trigger)
    actor = models.CharField("started by", max_length=254, blank=True)
    message = models.TextField(blank=True)
    created_at = models.DateTimeField(default=timezone.now)
    nudged_at = models.DateTimeField(default=timezone.now)
    started_at = models.DateTimeField(null=True)
    finished_at = models.DateTimeField(null=True)
    # These two are read and written through `jobs.channels`.
    progress = models.JSONField(default=dict)
    cancel_requested = models.BooleanField(default=False)

    class Meta:
        abstract = True
        ordering = ["-id"]
        constraints = [
            models.UniqueConstraint(
                fields=["source"], condition=models.Q(status__in=ACTIVE), name="one_active_%(class)s"
            )
        ]

    def row(self) -> models.QuerySet[Any]:
        """For conditional updates."""
        return type(self)._default_manager.filter(pk=self.pk)

    @property
    def saved_mapping(self) -> Any:
        return self.source.mapping

    def is_same_request(self, details: dict[str, Any]) -> bool:
        """Whether someone who asks for a job with these details can join this one."""
        return True

    @property
    def is_active(self) -> bool:
        return self.status in ACTIVE

    @property
    def key(self) -> str:
        return f"{self._meta.model_name}-{self.pk}"

    @property
    def seconds(self) -> float | None:
        return (self.finished_at - self.started_at).total_seconds() if self.finished_at and self.started_at else None


class Run(Job):
    lock_space = 1

    # Settings that hold for this run alone.
    overrides = models.JSONField(default=dict)
    # Whether the suggested mapping may become the source's own.
    may_save_mapping = models.BooleanField(default=True)
    is_preview = models.BooleanField(default=False)
    # The file of a drop that it read, as it then was, and the run that took the file before.
    file_name = models.TextField(blank=True)
    file_stamp = models.TextField(blank=True)
    file_checksum = models.CharField(max_length=64, blank=True)
    follows = models.ForeignKey("self", models.SET_NULL, null=True, related_name="followers")
    # Each guard that holds it, or would: its `text`, and the `topic` of its examples.
    holds = models.JSONField(default=list)
    approved_by = models.CharField(max_length=254, blank=True)
    # For undo: the target, the scope if the run changed anything there, and what the writer noted.
    target = models.CharField(max_length=32, blank=True)
    scope = models.TextField(blank=True)
    written = models.JSONField(default=dict)
    # Its problems and history have been deleted.
    is_expired = models.BooleanField(default=False)
    counts = models.JSONField(default=dict)
    changed_fields = models.JSONField(default=dict)
    warnings = models.JSONField(default=list)
    problem_groups = models.JSONField(default=list)
    # What it takes to show and correct problems: what a position counts, where each file of an archive starts,
    # and how the input was mapped. The mapping is a list of pairs, which keeps its order.
    unit = models.CharField(max_length=16, default="Record")
    starts = models.JSONField(default=list)
    paths = models.JSONField(default=list)
    mapping = models.JSONField(default=list)
    date_order = models.CharField(max_length=3, blank=True)

    class Meta(Job.Meta):
        indexes = [
            models.Index(fields=["status", "source", "id"], name="run_by_status"),
            models.Index(fields=["source", "id"], name="run_by_source"),
        ]

    def __str__(self) -> str:
        return f"Run {self.pk}"

    def get_absolute_url(self) -> str:
        return reverse("run", args=[self.pk])

    @property
    def saved_mapping(self) -> Any:
        return dict(self.overrides.get("mapping", ())) or self.source.mapping

    def is_same_request(self, details: dict[str, Any]) -> bool:
        return self.is_preview == details.get("is_preview", False)

    @property
    def can_be_undone(self) -> bool:
        return self.status == Status.SUCCEEDED and not self.is_expired

    @property
    def all_counts(self) -> dict[str, int]:
        return {name: self.counts.get(name, 0) for name in COUNTS}


class Outcome(models.TextChoices):
    TAKEN = "taken"
    SKIPPED = "skipped"


class DroppedFile(models.Model):
    """A name that a file drop has listed."""

    source = models.ForeignKey(Source, models.CASCADE, related_name="dropped_files")
    name = KeyField()
    # As last listed. The stamp is empty if the file went while it was waiting.
    stamp = models.TextField(blank=True)
    size = models.BigIntegerField()
    modified_at = models.DateTimeField()
    seen_at = models.DateTimeField()
    is_waiting = models.BooleanField()
    # Its time in the queue's order.
    place = models.DateTimeField()
    # The content that was last dealt with under this name, and how.
    checksum = models.CharField(max_length=64, blank=True)
    outcome = models.CharField(max_length=16, choices=Outcome, blank=True)
    run = models.ForeignKey(Run, models.SET_NULL, null=True, related_name="+")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["source", "name"], name="dropped_file_name")]

    def __str__(self) -> str:
        return self.name

    @property
    def stops_queue(self) -> bool:
        return self.is_waiting and self.run_id is not None

    @property
    def can_be_taken_again(self) -> bool:
        was_undone = self.run is not None and self.run.status == Status.UNDONE
        return not self.is_waiting and bool(self.stamp) and (self.outcome == Outcome.SKIPPED or was_undone)


class Analysis(Job):
    """One Display structure."""

    lock_space = 2

    result = models.TextField(blank=True)

    def __str__(self) -> str:
        return f"Analysis {self.pk}"

    @property
    def structure(self) -> Structure:
        return msgspec.json.decode(self.result, type=Structure)


class Undo(Job):
    lock_space = 3

    run = models.ForeignKey(Run, models.CASCADE, related_name="undos")
    with_opt_outs = models.BooleanField(default=False)
    # Sentences that say what was taken back, and what was left alone.
    report = models.JSONField(default=list)

    def __str__(self) -> str:
        return f"Undo of run {self.run_id}"

    def is_same_request(self, details: dict[str, Any]) -> bool:
        return (self.run, self.with_opt_outs) == (details["run"], details["with_opt_outs"])


JOB_MODELS: tuple[type[Job], ...] = (Run, Analysis, Undo)


class Change(models.Model):
    """One step in a row's history. A row that a run created needs none: it names that run itself."""

    # Null for a person's edit, and for an undo.
    run = models.ForeignKey(Run, models.DO_NOTHING, null=True, related_name="changes", db_constraint=False)
    actor = models.CharField(max_length=300, blank=True)
    # The kind of row, such as "recipient" or "table 3", and which one.
    subject = KeyField()
    row = KeyField()
    action = models.CharField(max_length=16)
    # The values that changed, before and after.
    was = models.JSONField(null=True)
    now = models.JSONField(null=True)
    time = models.DateTimeField(default=timezone.now)

    class Meta:
        indexes = [models.Index(fields=["row", "subject"], name="change_by_row")]

    def __str__(self) -> str:
        return f"{self.subject} {self.row} {self.action}"

    @property
    def differences(self) -> list[tuple[str, str, str]]:
        return differences(self.was, self.now) if self.action == "changed" else []


class Example(models.Model):
    """One row before and after a run, as its page shows it."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="examples")
    topic = models.TextField()
    label = models.TextField()
    was = models.JSONField(default=dict)
    now = models.JSONField(default=dict)

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return self.label

    @property
    def differences(self) -> list[tuple[str, str, str]]:
        return differences(self.was, self.now)


def differences(was: Any, now: Any) -> list[tuple[str, str, str]]:
    was, now = was or {}, now or {}
    return [(name, for_display(was.get(name)), for_display(now.get(name))) for name in sorted({*was, *now})]


class Version(models.Model):
    """Counts the writes to one part of a workspace's data."""

    workspace = models.ForeignKey(Workspace, models.CASCADE)
    scope = models.TextField()
    number = models.BigIntegerField(default=0)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["workspace", "scope"], name="version_scope")]

    def __str__(self) -> str:
        return f"{self.scope} {self.number}"


class FingerprintBlock(models.Model):
    """Part of what `runs.fingerprints` keeps for a source. The first block also has the `header`."""

    source = models.ForeignKey(Source, models.CASCADE, related_name="fingerprint_blocks")
    scope = models.TextField()
    header = models.JSONField(null=True)
    data = models.BinaryField()

    def __str__(self) -> str:
        return f"Fingerprints of {self.source}"


class Webhook(models.Model):
    workspace = models.OneToOneField(Workspace, models.CASCADE, related_name="webhook")
    host = models.TextField()
    # Its address and signing secret.
    secrets = SealedField()

    def __str__(self) -> str:
        return self.host


class Alert(models.Model):
    """One message, to be sent over one channel."""

    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="alerts")
    channel = models.CharField(max_length=16)
    content = models.JSONField()
    created_at = models.DateTimeField(default=timezone.now)
    attempts = models.PositiveSmallIntegerField(default=0)
    # Null once it has been sent, or given up.
    due_at = models.DateTimeField(null=True, default=timezone.now, db_index=True)
    error = models.TextField(blank=True)

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        return str(self.content["title"])


class Problem(models.Model):
    # No constraint, which would be checked for each of a million rows. Deleting a run still deletes them.
    run = models.ForeignKey(Run, models.CASCADE, related_name="problems", db_constraint=False, db_index=False)
    position = models.BigIntegerField()
    field = models.TextField(blank=True)
    path = models.TextField(blank=True)
    value = models.TextField(blank=True)
    reason = models.TextField()
    rejected = models.BooleanField()
    # The key of the record, by which a person's problems are found.
    subject = models.TextField(blank=True)
    record = models.JSONField(null=True)

    class Meta:
        ordering = ["position", "id"]
        indexes = [models.Index(fields=["run", "position"], name="problem_by_position")]

    def __str__(self) -> str:
        return describe_problem(self.path, self.value, self.reason)

    @property
    def place(self) -> str:
        return place(self.run.starts, self.position)


def describe_problem(path: str, value: str, reason: str) -> str:
    return f"“{value}” in {path} {reason}." if value else f"{path or 'The record'} {reason}."


class Heartbeat(models.Model):
    """When the scheduler, or an import worker, last showed that it is alive."""

    name = models.CharField(max_length=32, primary_key=True)
    time = models.DateTimeField()

    def __str__(self) -> str:
        return self.name
