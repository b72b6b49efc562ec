"""Takes what has been erased out of SQLite's files, which keep earlier copies of rows in their unused space."""

from contextlib import suppress
from datetime import timedelta

from django.db import connection
from django.db.models import Max
from django.utils import timezone

from core.jobs import health
from core.models.jobs import Heartbeat
from core.waiting import Locked, without_waiting_for_sqlite
from recipients.models import Kind, LogEntry

# The heartbeat by this name has the time of the latest erasure that a rewriting has covered.
_COVERED = "erasures scrubbed"
# This one has the time at which a rewriting last came to its end.
_REWRITTEN = "file rewritten"
# With the scheduler's asking every hour, no erasure waits for more than a day.
_BETWEEN_REWRITINGS = timedelta(hours=23)


def empty_write_ahead_log() -> None:
    """The log has earlier copies of the pages. If someone is reading, they are overwritten in time instead."""
    if connection.vendor == "sqlite":
        with suppress(Locked), without_waiting_for_sqlite(), connection.cursor() as cursor:
            cursor.execute("PRAGMA main.wal_checkpoint(TRUNCATE)")


def was_rewritten_lately() -> bool:
    return Heartbeat.objects.filter(name=_REWRITTEN, time__gt=timezone.now() - _BETWEEN_REWRITINGS).exists()


def rewrite_after_erasures() -> None:
    """Write the database anew if someone has been erased since the last time. Other writers wait meanwhile.

    Deleting overwrites a row only where it is now. A page from which SQLite has once moved it can still have a copy.
    """
    if connection.vendor != "sqlite":
        return
    latest = LogEntry.objects.filter(kind=Kind.ERASED).aggregate(time=Max("write__time"))["time"]
    if latest and not Heartbeat.objects.filter(name=_COVERED, time=latest).exists():
        with connection.cursor() as cursor:
            cursor.execute("VACUUM")
        Heartbeat.objects.update_or_create(name=_COVERED, defaults={"time": latest})
        health.beat(_REWRITTEN)
        empty_write_ahead_log()
