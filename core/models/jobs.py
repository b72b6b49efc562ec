from datetime import datetime, timedelta
from typing import Any, ClassVar

from django.db import models
from django.utils import timezone

# The statuses that every all-or-nothing job has. A kind adds its own for the ways in which it can end well.
QUEUED, RUNNING, FAILED, CANCELLED = "queued", "running", "failed", "cancelled"


def look_again_at() -> datetime:
    """If nothing has been heard of a job by this time, its task was lost or its worker has died."""
    return timezone.now() + timedelta(seconds=30)


class Job(models.Model):
    """Background work. The row is the truth, and a task only nudges a worker to look at it."""

    # The import path of its `JobKind`, which is loaded when it is first needed.
    kind_path: ClassVar[str]
    # Each kind of job has a number of its own, which keeps their locks apart.
    lock_space: ClassVar[int]

    # Each kind replaces this with a field that lists its statuses.
    status = models.CharField(max_length=16)
    actor = models.CharField("started by", max_length=254, blank=True)
    message = models.TextField(blank=True)
    created_at = models.DateTimeField(default=timezone.now)
    finished_at = models.DateTimeField(null=True)
    # When the scheduler next looks at it, and the number that a task must have to take its next step.
    due_at = models.DateTimeField(default=look_again_at)
    turn = models.BigIntegerField(default=0)

    class Meta:
        abstract = True

    def row(self) -> models.QuerySet[Any]:
        """Return this job alone as a queryset, for conditional updates."""
        return type(self)._default_manager.filter(pk=self.pk)

    @property
    def is_moving(self) -> bool:
        """Whether it has work left that needs nobody's decision."""
        raise NotImplementedError

    @property
    def key(self) -> str:
        return f"{self._meta.model_name}-{self.pk}"


class AtomicJob(Job):
    """A job that is done in one go and takes effect in one transaction, or not at all."""

    started_at = models.DateTimeField(null=True)
    # These two are read and written through `core.jobs.channels`.
    progress = models.JSONField(default=dict)
    cancel_requested = models.BooleanField(default=False)

    class Meta:
        abstract = True

    @property
    def is_active(self) -> bool:
        return self.status in (QUEUED, RUNNING)

    @property
    def is_moving(self) -> bool:
        return self.is_active

    @property
    def seconds(self) -> float | None:
        return (self.finished_at - self.started_at).total_seconds() if self.finished_at and self.started_at else None


class Heartbeat(models.Model):
    """When the scheduler or a pool of workers last showed that it is alive, or when a chore was last done."""

    name = models.CharField(max_length=32, primary_key=True)
    time = models.DateTimeField()

    def __str__(self) -> str:
        return self.name
