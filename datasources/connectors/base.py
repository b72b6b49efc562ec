"""What every connector implements, and the spool that it writes to."""

import re
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import IO, Any, Generic, NamedTuple, TypeVar
from urllib.parse import urlsplit

from django.conf import settings

from core.outbound.failures import OutboundError
from core.outbound.patience import Patience
from core.setting import Config
from core.typed_settings import Settings, setting
from datasources.errors import RunError
from datasources.formats.archives import page_index
from datasources.formats.envelopes import envelope_in
from datasources.formats.paging import Clue, may_have_clues
from datasources.formats.settings import InputSettings
from datasources.limits import Limits

Result = TypeVar("Result")
USERNAME = setting("User name")
PASSWORD = setting("Password", kind="verbatim", secret=True)


def check_private_key(text: str) -> str:
    if not re.match(r"-----BEGIN [A-Z ]*PRIVATE KEY-----", text):
        raise ValueError("Paste the whole private key, from its -----BEGIN line.")
    return text


class ConnectorSettings(Settings):
    """The base of each connector's settings. Its secrets are in the clear, so no message may repeat them."""

    # The source's address, with its query string, which is a secret.
    url: str = field(default="", repr=False)


OwnSettings = TypeVar("OwnSettings", bound=ConnectorSettings)


class Grants:
    """Keeps what OAuth servers have issued, under a key for each set of credentials. This one keeps it in memory."""

    def __init__(self) -> None:
        self._kept: dict[str, dict[str, Any]] = {}

    def locked(self, key: str, watch: Callable[[], None]) -> AbstractContextManager[object]:
        """Keep others from renewing the grant. `watch` is called while that is waited for."""
        return nullcontext()

    def load(self, key: str) -> dict[str, Any]:
        return self._kept.get(key, {})

    def save(self, key: str, grant: dict[str, Any]) -> None:
        self._kept[key] = grant


@dataclass(frozen=True)
class Needs:
    """What a job wants of its input, by which a connector can fetch less, or refuse early."""

    # The paths that the job reads, or none if it may read any.
    paths_read: Sequence[str] = ()
    # The source has no mapping to go by yet, so input without records is of no use.
    is_setting_up: bool = False
    # The target keeps the latest few items, and not all that were ever published.
    wants_latest_only: bool = False
    # The settings for a look inside a page, without secrets. With None, only an answer's first page is fetched.
    reading: InputSettings | None = None
    # Whether a path is the target's key, which helps to find a page's records.
    is_key: Callable[[str], bool] = bool
    # Only what has changed after this is wanted. `zone` is that of the source's times that name none.
    since: datetime | None = None
    zone: str = "UTC"
    grants: Grants = field(default_factory=Grants)


class NotModified(Exception):
    """The input is the one that the spool's `validators` describe."""


class Spool:
    """Takes what a connector fetches, and holds it to the limits on size and time."""

    def __init__(
        self, file: IO[bytes], limits: Limits, on_progress: Callable[[float], None], needs: Needs | None = None
    ) -> None:
        """The file must be readable too. To look inside its pages, as `needs.reading` asks, it must be on disk."""
        self.needs = needs or Needs()
        self._file, self.limits, self._on_progress = file, limits, on_progress
        self.patience = Patience(self.watch, time.monotonic() + settings.FETCH_DEADLINE)
        self.size = self._expected = 0
        # Before the fetch, those of an input that need not be sent again. After it, those of what was sent.
        self.validators: dict[str, str] = {}
        # The answer's Content-Disposition, if it came over HTTP.
        self.disposition = ""
        # The fingerprint of the key that the server showed, also if the fetch then failed.
        self.host_key = ""
        self._pages: list[int] = []
        self._page_start = 0

    def begin(self, expected_size: int = 0) -> None:
        """Start the input or its next page, or start that again."""
        self.limits.check_input(self._page_start + expected_size)
        if self.size:
            self._file.seek(self._page_start)
            self._file.truncate()
        self.size, self._expected = self._page_start, 0 if self._pages else expected_size

    def write(self, data: bytes) -> None:
        self.size += len(data)
        self.limits.check_input(self.size)
        self._file.write(data)
        self.watch()

    @property
    def page_size(self) -> int:
        return self.size - self._page_start

    def page_chunks(self, size: int = 1 << 20) -> Iterator[bytes]:
        """Read what was written since `begin`."""
        for start in range(self._page_start, self.size, size):
            self._file.seek(start)
            chunk = self._file.read(min(size, self.size - start))
            self._file.seek(self.size)
            yield chunk

    def side_file(self) -> IO[bytes]:
        """Return a temporary file that is named after the spool's own, so that after a crash both are deleted."""
        own = Path(self._file.name)
        return NamedTemporaryFile(dir=own.parent, prefix=f"{own.name}.")

    def end_page(self) -> None:
        """Keep what was written since `begin` as a page."""
        self._pages.append(self.page_size)
        self._page_start = self.size

    def restart(self) -> None:
        """Forget every page."""
        self._pages, self._page_start, self.validators = [], 0, {}
        self.begin()

    def end_pages(self, header_clues: Sequence[Sequence[Clue]], encoding: str) -> None:
        """Close a web server's answer. If it may be one page of several, note what its reader needs to judge that."""
        if self.size > self._page_start:
            self._pages.append(self.size - self._page_start)
        # An index makes the reader copy the answer, so a plain file gets none.
        if len(self._pages) > 1 or any(header_clues) or may_have_clues(envelope_in(self._file, encoding)):
            self._file.seek(self.size)
            self._file.write(page_index(self._pages or [0], header_clues))
        if len(self._pages) > 1 or any(header_clues):
            # They would describe one page, and say nothing about the others.
            self.validators = {}

    def watch(self) -> None:
        """Report progress, and raise if the fetch is cancelled or has taken too long."""
        self._on_progress(min(1, self.size / self._expected) if self._expected else 0)
        if time.monotonic() > self.patience.deadline:
            raise RunError(
                f"Fetching took more than {settings.FETCH_DEADLINE:,g} seconds, the limit in HEADWATER_FETCH_DEADLINE."
            )

    def wait(self, seconds: float) -> None:
        self.patience.wait(seconds)

    def retrying(self, work: Callable[[], Result]) -> Result:
        """Do the work, and do it again after a PassingError. What then remains of a failure is a RunError."""
        try:
            return self.patience.retrying(work)
        except OutboundError as error:
            raise RunError(str(error)) from None


@dataclass
class Finding:
    """What Test connection shows."""

    text: str
    tone: str = "success"
    # By setting: what the form can now offer to pick from, and values for inputs that are still empty.
    choices: dict[str, dict[str, str]] = field(default_factory=dict)
    suggestions: dict[str, Any] = field(default_factory=dict)
    # Values that have been proven right, and replace what was typed.
    corrections: dict[str, Any] = field(default_factory=dict)
    columns: Sequence[str] = ()
    rows: Sequence[Sequence[str]] = ()


class Pin(NamedTuple):
    """How a connector recognises its server again."""

    # The setting in which a person can give the fingerprint.
    setting: str
    # What the fingerprint is of, in words.
    noun: str


class Connector(ABC, Generic[OwnSettings]):
    """Fetches what a source's address names. Each method gets the connector's own settings, and no others."""

    label: str
    help: str
    example: str
    url_help = "A password or query string in it is kept secret."
    settings: type[OwnSettings]
    # If not, the settings of formats and archives do not apply.
    gives_files = True
    # Rare settings that the form folds away under a title of their own.
    groups: Mapping[str, Sequence[str]] = {}

    @property
    @abstractmethod
    def ports(self) -> Mapping[str, int | None]:
        """Return each URL scheme that it reads, with its usual port."""

    def settings_from(self, stored: Config) -> OwnSettings:
        return self.settings.of(stored, url=stored.get("url", ""))

    @abstractmethod
    def fetch(self, settings: OwnSettings, spool: Spool) -> None:
        """Write the input to the spool, or raise RunError."""

    def check(self, settings: OwnSettings) -> None:
        """Raise SettingsError if the settings, each valid by itself, cannot be saved together."""

    def caution(self, settings: OwnSettings) -> str:
        """Return what the form should warn about. The settings are as typed, and may be invalid."""
        return ""

    def server(self, settings: OwnSettings) -> tuple[object, ...]:
        """Return what identifies the receiver of the secrets. They are cleared when it changes."""
        parts = urlsplit(settings.url)
        return parts.scheme, parts.hostname, parts.port or self.ports.get(parts.scheme)

    def stored_url(self, url: str) -> str:
        """Return an address that a person gave, as it is kept."""
        return urlsplit(url)._replace(fragment="").geturl()

    def since_setting(self, settings: OwnSettings) -> str:
        """Return the name of the setting by which it asks for only what has changed, if that is set.

        It then has `since_overlap` and `full_every` too, and goes by `spool.needs.since`.
        """
        return ""

    def pin(self, settings: OwnSettings) -> Pin | None:
        """Return how the server is pinned, if it is. The connector then puts what it is shown in `spool.host_key`."""
        return None

    def path_may_be_secret(self, settings: OwnSettings) -> bool:
        """Say whether the address's path could be all it takes to fetch the data. Viewers then do not see it."""
        return False

    def is_drop(self, url: str) -> bool:
        return False

    def probe(self, settings: OwnSettings, spool: Spool) -> Finding | None:
        """Test the connection. Without a finding, the start of what was spooled is described."""
        self.fetch(settings, spool)
        return None
