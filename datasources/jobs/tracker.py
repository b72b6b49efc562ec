"""A running job's progress, and its ear for Cancel."""

import threading
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import Any, Self

from django.utils import timezone

from datasources.errors import Cancelled
from datasources.jobs.channels import Channel
from datasources.models import Status

STAGES = {
    "starting": "Starting",
    "fetching": "Fetching",
    "unpacking": "Unpacking",
    "analysing": "Looking at the structure",
    "reading": "Reading and checking records",
    "waiting": "Waiting for its turn to write",
    "comparing": "Comparing with stored data",
    "applying": "Saving changes",
    "undoing": "Taking the run back",
}
_BEAT_SECONDS = 0.3
# Before this, a stage has not shown its pace.
_ESTIMATE_AFTER_SECONDS = 1


@dataclass
class Progress:
    stage: str = "starting"
    share: float = 0
    read: int = 0
    rejected: int = 0
    seconds_left: float | None = None

    @property
    def label(self) -> str:
        return STAGES[self.stage]


Observer = Callable[[Progress], None]


class Tracker:
    """A thread does the talking, so that it goes on during a long statement."""

    def __init__(self, channel: Channel, observer: Observer | None = None) -> None:
        self.progress = Progress()
        self.is_cancelled = False
        self._channel, self._observer = channel, observer
        self._stage_started = time.monotonic()
        self._is_done = False
        self._news = threading.Event()
        self._thread = threading.Thread(target=self._beat, daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._is_done = True
        self._news.set()
        self._thread.join()

    def _beat(self) -> None:
        while True:
            self._news.wait(_BEAT_SECONDS)
            self._news.clear()
            if self._is_done:
                return
            progress, elapsed = self.progress, time.monotonic() - self._stage_started
            has_pace = 0 < progress.share < 1 and elapsed > _ESTIMATE_AFTER_SECONDS
            progress.seconds_left = elapsed / progress.share - elapsed if has_pace else None
            if self._observer:
                self._observer(progress)
            if self._channel.exchange(asdict(progress)):
                self.is_cancelled = True
                self._channel.interrupt()
                return

    def check(self) -> None:
        if self.is_cancelled:
            raise Cancelled

    def enter(self, stage: str) -> None:
        self.check()
        self.progress.stage, self.progress.share, self._stage_started = stage, 0, time.monotonic()
        self._news.set()

    def advance(self, share: float) -> None:
        self.check()
        self.progress.share = share

    def finish(self, status: Status, **results: Any) -> None:
        """Inside the job's last transaction, which it rolls back if the job is cancelled or no longer ours."""
        ours = self._channel.job.row().filter(status=Status.RUNNING, cancel_requested=False)
        if self._channel.is_cancel_requested() or not ours.update(status=status, finished_at=timezone.now(), **results):
            raise Cancelled
