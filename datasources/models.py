from datetime import datetime, timedelta
from typing import Any, ClassVar

import msgspec
from django.db import models
from django.urls import reverse
from django.utils import timezone

from datasources.mapping.structure import Structure
from datasources.sources import schedules
from datasources.sources.declarations import with_defaults
from datasources.sources.secret_settings import reveal
from datasources.targets import TARGETS, Link, Target
from workspaces.models import Named, Workspace
from workspaces.secrets import unseal

UNUSED_AFTER = timedelta(days=90)
OVERDUE_AFTER = timedelta(minutes=2)
OUTCOMES = ("created", "updated", "unchanged", "duplicates", "skipped", "rejected")
COUNTS = ("read", *OUTCOMES, "removed", "invalid_values")


class SourceQuerySet(models.QuerySet["Source"]):
    def _in_use(self) -> models.Q:
        since = timezone.now() - UNUSED_AFTER
        return models.Q(created_at__gte=since) | models.Q(last_success_at__gte=since)

    def active(self) -> "SourceQuerySet":
        return self.filter(self._in_use())

    def unused(self) -> "SourceQuerySet":
        return self.exclude(self._in_use())


class Source(Named):
    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="sources")
    # Those that differ from their defaults, with a mask in place of each secret.
    settings = models.JSONField(default=dict)
    secrets = models.TextField(blank=True, editable=False)
    # Text, since PostgreSQL's jsonb would lose the order of its fields.
    mapping_text = models.TextField(blank=True)
    # The paths that the input had when the mapping was saved, by which later ones are known to be new.
    seen_paths = models.JSONField(default=list)
    # Every slot that the source has written, in the order of the marks that say what it supplied.
    slots = models.JSONField(default=list)
    created_at = models.DateTimeField(default=timezone.now)
    last_success_at = models.DateTimeField(null=True)
    next_run_at = models.DateTimeField(null=True, db_index=True)
    # The workspace's zone when `next_run_at` was worked out.
    scheduled_in = models.CharField(max_length=64, blank=True)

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
    def is_overdue(self) -> bool:
        return self.next_run_at is not None and self.next_run_at < timezone.now() - OVERDUE_AFTER

    @property
    def schedule_in_words(self) -> str:
        return schedules.in_words(self.settings["schedule"]) if "schedule" in self.settings else ""

    def schedule_after(self, moment: datetime) -> dict[str, Any]:
        """The values that say when the source is next due."""
        runs = "schedule" in self.settings and not self.settings.get("paused")
        times = schedules.next_times(self.settings["schedule"], self.zone, moment) if runs else []
        return {"next_run_at": next(iter(times), None), "scheduled_in": self.workspace.timezone}


class Upload(models.Model):
    source = models.ForeignKey(Source, models.CASCADE, related_name="uploads")
    name = models.CharField(max_length=255)
    file = models.FileField()
    # Corrected records never stand in for the source's latest file.
    is_whole = models.BooleanField(default=True)
    was_read = models.BooleanField(default=False)
    created_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return self.name


class Status(models.TextChoices):
    QUEUED = "queued"
    RUNNING = "running"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    CANCELLED = "cancelled"


ACTIVE = (Status.QUEUED, Status.RUNNING)


class Trigger(models.TextChoices):
    HAND = "hand", "By hand"
    SCHEDULE = "schedule", "On schedule"
    COMMAND = "command", "From the command line"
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
    counts = models.JSONField(default=dict)
    changed_fields = models.JSONField(default=dict)
    warnings = models.JSONField(default=list)
    problem_groups = models.JSONField(default=list)
    # What it takes to show and correct problems: what a position counts, and how the input was mapped.
    # The mapping is a list of pairs, which keeps its order.
    unit = models.CharField(max_length=16, default="Record")
    paths = models.JSONField(default=list)
    mapping = models.JSONField(default=list)
    date_order = models.CharField(max_length=3, blank=True)

    def __str__(self) -> str:
        return f"Run {self.pk}"

    def get_absolute_url(self) -> str:
        return reverse("run", args=[self.pk])

    @property
    def saved_mapping(self) -> Any:
        return dict(self.overrides.get("mapping", ())) or self.source.mapping

    @property
    def all_counts(self) -> dict[str, int]:
        return {name: self.counts.get(name, 0) for name in COUNTS}


class Analysis(Job):
    """One Display structure."""

    lock_space = 2

    result = models.TextField(blank=True)

    def __str__(self) -> str:
        return f"Analysis {self.pk}"

    @property
    def structure(self) -> Structure:
        return msgspec.json.decode(self.result, type=Structure)


class Problem(models.Model):
    # No constraint, which would be checked for each of a million rows. Deleting a run still deletes them.
    run = models.ForeignKey(Run, models.CASCADE, related_name="problems", db_constraint=False, db_index=False)
    position = models.BigIntegerField()
    field = models.TextField(blank=True)
    path = models.TextField(blank=True)
    value = models.TextField(blank=True)
    reason = models.TextField()
    rejected = models.BooleanField()
    record = models.JSONField(null=True)

    class Meta:
        ordering = ["position", "id"]
        indexes = [models.Index(fields=["run", "position"], name="problem_by_position")]

    def __str__(self) -> str:
        return describe_problem(self.path, self.value, self.reason)


def describe_problem(path: str, value: str, reason: str) -> str:
    return f"“{value}” in {path} {reason}." if value else f"{path or 'The record'} {reason}."


class Heartbeat(models.Model):
    """When the scheduler, or an import worker, last showed that it is alive."""

    name = models.CharField(max_length=32, primary_key=True)
    time = models.DateTimeField()

    def __str__(self) -> str:
        return self.name
