"""What connectors to a folder of files have in common: one file, or a drop of them."""

from abc import ABC, abstractmethod
from contextlib import AbstractContextManager
from dataclasses import dataclass
from datetime import UTC, datetime
from fnmatch import fnmatchcase
from urllib.parse import unquote, urlsplit

from core.errors import SettingsError
from core.outbound.failures import PassingError
from datasources.connectors.base import Connector, Finding, OwnSettings, Spool
from datasources.errors import RunError

# What upload programs call a file until it is whole.
_UNFINISHED = (".part", ".filepart", ".partial", ".tmp", ".temp", ".crdownload")
# However old a file says it is, it is watched this long: the server's clock may be behind.
_SHORTEST_WATCH = 2


@dataclass(frozen=True)
class RemoteFile:
    name: str
    size: int
    modified_at: datetime
    # Changes with the content, as far as the server shows that.
    stamp: str


class FileChanged(PassingError):
    """The file is not, or has not stayed, the one that was listed."""

    def __init__(self, name: str) -> None:
        super().__init__(f"“{name}” is still being written.")


@dataclass(frozen=True)
class Location:
    folder: str
    # A file's name, or a drop's pattern.
    name: str

    @classmethod
    def of(cls, url: str) -> "Location":
        folder, _, name = unquote(urlsplit(url).path).rpartition("/")
        return cls(f"{folder}/", name)

    def matches(self, name: str) -> bool:
        """Say whether the pattern, in which only the star is special, takes this file."""
        if name.startswith(".") and not self.name.startswith("."):
            return False
        if name.lower().endswith(_UNFINISHED) and not self.name.lower().endswith(_UNFINISHED):
            return False
        return fnmatchcase(name, self.name.replace("[", "[[]").replace("?", "[?]"))


class Folder(ABC):
    """An open connection to the folder of a source's URL. It only reads."""

    # Whether other content always has another stamp. If not, a drop reads its old files again from time to time.
    has_exact_stamps = True

    @abstractmethod
    def files(self) -> list[RemoteFile]:
        """List the files that the pattern matches."""

    @abstractmethod
    def download(self, file: RemoteFile) -> None:
        """Write the file to the spool, or raise FileChanged."""

    @abstractmethod
    def download_named(self) -> None:
        """Write the one file that the URL names to the spool."""

    def resume(self, spool: Spool) -> bool:
        """Write to another run's spool from now on, and say whether that is possible. If not, it is opened anew."""
        return False


def oldest_first(files: list[RemoteFile]) -> list[RemoteFile]:
    return sorted(files, key=lambda file: (file.modified_at, file.name))


def seconds_until_settled(file: RemoteFile, seen_at: datetime, settle: float) -> float:
    """Return how much longer a file must stay as it was at `seen_at` to count as whole."""
    now = datetime.now(UTC)
    quiet_since = min(file.modified_at, seen_at)
    by_its_time = settle - (now - quiet_since).total_seconds()
    return max(0, by_its_time, min(settle, _SHORTEST_WATCH) - (now - seen_at).total_seconds())


class FileConnector(Connector[OwnSettings]):
    """A connector whose address names one file in a folder, or with a star a drop."""

    url_help = "One file. With a * in the name it is a file drop, from which each new file is taken once."

    @abstractmethod
    def open(self, settings: OwnSettings, spool: Spool) -> AbstractContextManager[Folder]: ...

    def settle_seconds(self, settings: OwnSettings) -> float:
        """Return how long a file must stay unchanged, which is 0 where it appears only once it is whole."""
        return 0

    def is_drop(self, url: str) -> bool:
        # The form asks while the address is being typed, when it may not parse.
        return "*" in unquote(url.partition("?")[0]).rpartition("/")[2]

    def check(self, settings: OwnSettings) -> None:
        location = Location.of(settings.url)
        if urlsplit(settings.url).query:
            raise SettingsError({"url": "This kind of address takes no options. In a name, write ? as %3F."})
        if not location.name or "\0" in location.folder + location.name:
            raise SettingsError({"url": f"End the address with a file's name or a pattern, as in {self.example}."})
        if "*" in location.folder:
            raise SettingsError({"url": "A * can stand in the file's name, but not in a folder's."})

    def fetch(self, settings: OwnSettings, spool: Spool) -> None:
        def attempt() -> None:
            with self.open(settings, spool) as folder:
                folder.download_named()

        spool.retrying(attempt)

    def probe(self, settings: OwnSettings, spool: Spool) -> Finding | None:
        self.check(settings)
        if not self.is_drop(settings.url):
            return super().probe(settings, spool)
        with self.open(settings, spool) as folder:
            files = oldest_first(folder.files())
        if not files:
            return Finding(f"Connected. {self.no_match(settings)}", "warning")
        if len(files) == 1:
            return Finding(f"Connected. One file matches: “{files[0].name}”.")
        return Finding(f"Connected. {len(files):,} files match, from “{files[0].name}” to “{files[-1].name}”.")

    def no_match(self, settings: OwnSettings) -> str:
        # Viewers read a run's message.
        if self.path_may_be_secret(settings):
            return "No file matches the pattern in the address."
        return f"No file matches “{Location.of(settings.url).name}”."


def missing_file(server: str, location: Location) -> RunError:
    return RunError(f"{server} has no file “{location.name}” in {location.folder}. Check the address.")
