from django.db import models

from datasources.models.jobs import Run, Status
from datasources.models.sources import Source
from datasources.staging.columns import KeyField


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
    # When it was last downloaded only to be compared with that content.
    reread_at = models.DateTimeField(null=True)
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
