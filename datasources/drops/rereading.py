"""Chooses the files of a drop to download again, where a change need not show in the listing.

SFTP gives only a size and a time in whole seconds, and an uploader can set that time.
"""

from datetime import timedelta

from django.db.models import F, Q
from django.utils import timezone

from datasources.connectors.files import RemoteFile
from datasources.models import DroppedFile, Outcome, Source

# These bound the traffic, however many files a folder has gathered.
_SMALL_FILES, _SMALL_SIZE = 10, 2_000_000
_BETWEEN_LARGE_FILES = timedelta(days=1)
# A file can be skipped unread. Its checksum is then of some earlier content, if it has one.
_HAS_KNOWN_CONTENT = Q(outcome=Outcome.TAKEN) | Q(run__file_stamp=F("stamp"), run__file_checksum=F("checksum"))


def take_turns(source: Source, listed: list[RemoteFile]) -> list[DroppedFile]:
    """Return the files whose turn it is, and send them to the back. Those that were never read again come first."""
    now, names = timezone.now(), {file.name for file in listed}
    done = source.dropped_files.filter(_HAS_KNOWN_CONTENT, is_waiting=False).exclude(checksum="")
    in_turn = done.order_by(F("reread_at").asc(nulls_first=True), "-place", "name")
    files = [file for file in in_turn if file.name in names]
    due = [file for file in files if file.size <= _SMALL_SIZE][:_SMALL_FILES]
    if not source.dropped_files.filter(size__gt=_SMALL_SIZE, reread_at__gt=now - _BETWEEN_LARGE_FILES).exists():
        due += [file for file in files if file.size > _SMALL_SIZE][:1]
    DroppedFile.objects.filter(pk__in=[file.pk for file in due]).update(reread_at=now)
    return due
