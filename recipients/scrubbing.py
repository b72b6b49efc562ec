"""Takes what has been erased out of SQLite's files, which keep earlier copies of rows in their unused space."""

from contextlib import suppress

from django.db import connection
from django.db.models import Max

from core.models.jobs import Heartbeat
from core.waiting import Locked, without_waiting_for_sqlite
from recipients.models import Kind, LogEntry

# The heartbeat by this name has the time of the latest erasure that a rewriting has covered.
_COVERED = "erasures scrubbed"


def empty_write_ahead_log() -> None:
    """The log has earlier copies of the pages. If someone is reading, they are overwritten in time instead."""
    if connection.vendor == "sqlite":
        with suppress(Locked), without_waiting_for_sqlite(), connection.cursor() as cursor:
            cursor.execute("PRAGMA main.wal_checkpoint(TRUNCATE)")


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
        empty_write_ahead_log()
