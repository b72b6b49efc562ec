from typing import Any

from django.db import models
from django.utils import timezone

from datasources.formats.base import place
from datasources.models.jobs import Run
from datasources.staging.columns import KeyField
from datasources.values.text import for_display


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
