"""Fetches the file of a drop that a job is to read."""

from collections.abc import Callable
from contextlib import suppress

from core.errors import UserError
from datasources.connectors.base import OwnSettings, Spool
from datasources.connectors.files import (
    FileChanged,
    FileConnector,
    Folder,
    RemoteFile,
    oldest_first,
    seconds_until_settled,
)
from datasources.drops import queue, rereading
from datasources.drops.kept_folder import folder_for
from datasources.errors import RunError
from datasources.models import DroppedFile, Job, Run


class NothingWaiting(Exception):
    """Its text says why."""


def take_file(
    job: Job, connector: FileConnector[OwnSettings], settings: OwnSettings, spool: Spool, checksum: Callable[[], str]
) -> None:
    """`checksum` gives that of what is in the spool."""
    no_match = connector.no_match(settings)

    def attempt() -> None:
        if isinstance(job, Run):
            with folder_for(job, connector, settings, spool) as folder:
                _Taking(job, folder, no_match, spool, connector.settle_seconds(settings), checksum).take_next()
        else:
            with connector.open(settings, spool) as folder:
                _take_sample(job, folder, no_match)

    spool.retrying(attempt)


def _take_sample(job: Job, folder: Folder, no_match: str) -> None:
    """The file that would be next, or else the newest. The queue is left as it is."""
    files = oldest_first(folder.files())
    if not files:
        raise RunError(f"{no_match} Its columns can be shown once there is one.")
    known = job.source.dropped_files
    done = set(known.filter(is_waiting=False).values_list("name", "stamp"))
    stopping = known.filter(is_waiting=True, run__isnull=False).values_list("name", flat=True).first()
    waiting = sorted((file for file in files if (file.name, file.stamp) not in done), key=lambda f: f.name != stopping)
    folder.download(sample := waiting[0] if waiting else files[-1])
    job.file_name = sample.name


def _as_listed(file: DroppedFile) -> RemoteFile:
    return RemoteFile(file.name, file.size, file.modified_at, file.stamp)


class _Taking:
    def __init__(
        self, run: Run, folder: Folder, no_match: str, spool: Spool, settle: float, checksum: Callable[[], str]
    ) -> None:
        self._run, self._source, self._folder, self._no_match = run, run.source, folder, no_match
        self._spool, self._settle, self._checksum = spool, settle, checksum
        # The files that changed under our eyes, each with the stamp that it then had.
        self._unsteady: dict[str, str] = {}

    def take_next(self) -> None:
        # A run that follows another goes by the same listing, or a thousand files would be listed a thousand times.
        any_match = bool(self._run.follows_id) or self._look_for_news()
        while file := queue.waiting_files(self._source).first():
            self._check(file)
            if self._download(file):
                return
        raise NothingWaiting("No new file is waiting." if any_match else self._no_match)

    def _look_for_news(self) -> bool:
        """Bring the queue up to date, and say whether any file matches."""
        listed = self._list()
        if not self._folder.has_exact_stamps:
            for file in rereading.take_turns(self._source, listed):
                self._reread(file)
        return bool(listed)

    def _list(self) -> list[RemoteFile]:
        queue.note_listing(self._source, listed := self._folder.files())
        return listed

    def _reread(self, file: DroppedFile) -> None:
        # An old file that can no longer be read must not keep new ones waiting.
        with suppress(UserError):
            self._folder.download(_as_listed(file))
            if self._checksum() != file.checksum:
                queue.note_other_content(file)

    def _check(self, file: DroppedFile) -> None:
        if not file.stamp:
            message = f"“{file.name}” has stopped the queue, and is no longer there. Put it back, or skip it."
        elif file.name not in self._unsteady:
            return
        elif self._unsteady[file.name] == file.stamp:
            message = f"“{file.name}” is listed, but the server does not give it as listed."
            queue.assign(file, self._run)
        else:
            message = f"“{file.name}” is still being written, and waits for the next run."
            if not file.stops_queue:
                raise NothingWaiting(message)
        raise RunError(message)

    def _download(self, file: DroppedFile) -> bool:
        """Whether the spool now has something new."""
        remote = _as_listed(file)
        self._spool.wait(seconds_until_settled(remote, file.seen_at, self._settle))
        try:
            self._folder.download(remote)
        except FileChanged:
            self._unsteady[file.name] = file.stamp
            self._list()
            return False
        except UserError:
            queue.assign(file, self._run)
            raise
        if (checksum := self._checksum()) == file.checksum:
            queue.pass_over(file)
            return False
        queue.assign(file, self._run, checksum)
        return True
