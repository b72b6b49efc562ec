import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import IO

from django.conf import settings

from datasources.errors import RunError
from datasources.limits import Limits
from datasources.setting import Config, Setting

USERNAME = Setting("username", "User name")
PASSWORD = Setting("password", "Password", kind="verbatim", secret=True)
# How often a connector that is waiting looks up to see whether it should stop.
WATCH_SECONDS = 0.25


class PassingError(RunError):
    """A failure that another attempt may not meet."""

    def __init__(self, message: str, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class NotModified(Exception):
    """The input is the one that the spool's `validators` describe."""


class Spool:
    """Takes what a connector fetches, and holds it to the limits on size and time."""

    attempts = 3

    def __init__(self, file: IO[bytes], limits: Limits, on_progress: Callable[[float], None]) -> None:
        self._file, self._limits, self._on_progress = file, limits, on_progress
        self._deadline = time.monotonic() + settings.FETCH_DEADLINE
        self.size = self._expected = 0
        # Before the fetch, those of an input that need not be sent again. After it, those of what was sent.
        self.validators: dict[str, str] = {}

    def begin(self, expected_size: int = 0) -> None:
        """Start, or start again."""
        self._limits.check_input(expected_size)
        if self.size:
            self._file.seek(0)
            self._file.truncate()
        self.size, self._expected = 0, expected_size

    def write(self, data: bytes) -> None:
        self.size += len(data)
        self._limits.check_input(self.size)
        self._file.write(data)
        self.watch()

    def watch(self) -> None:
        """Raises if the fetch is cancelled or has taken too long."""
        self._on_progress(min(1, self.size / self._expected) if self._expected else 0)
        if time.monotonic() > self._deadline:
            raise RunError(
                f"Fetching took more than {settings.FETCH_DEADLINE:,g} seconds, the limit in HEADWATER_FETCH_DEADLINE."
            )

    def wait(self, seconds: float) -> None:
        until = time.monotonic() + seconds
        while (left := until - time.monotonic()) > 0:
            self.watch()
            time.sleep(min(left, WATCH_SECONDS))


def silence(host: str) -> RunError:
    return RunError(
        f"{host} sent nothing for {settings.FETCH_TIMEOUT:,g} seconds, the limit in HEADWATER_FETCH_TIMEOUT."
    )


class Connector(ABC):
    label: str
    help: str
    example: str
    schemes: tuple[str, ...]
    settings: tuple[Setting, ...]

    @abstractmethod
    def fetch_once(self, config: Config, spool: Spool) -> None:
        """`config` has the secrets in the clear. No message may repeat them, or the URL beyond its host."""

    def caution(self, config: Config) -> str:
        """What the form should warn about."""
        return ""

    def fetch(self, config: Config, spool: Spool) -> None:
        for attempt in range(1, spool.attempts + 1):
            try:
                self.fetch_once(config, spool)
                return
            except PassingError as error:
                if attempt == spool.attempts:
                    raise RunError(f"{error} Tried {attempt} times." if attempt > 1 else str(error)) from None
                spool.wait(attempt**2 if error.retry_after is None else error.retry_after)
