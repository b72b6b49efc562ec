"""The interface between the pipeline and what it writes. Each app registers its own targets."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from datasources.mapping.entries import Entry, MappingError, SavedMapping, entries_of
from datasources.mapping.fields import Fields
from datasources.mapping.rows import Rows
from datasources.mapping.structure import Structure
from datasources.setting import Config, Setting
from datasources.staging.scratch import Scratch
from workspaces.models import Workspace


@dataclass(frozen=True)
class Import:
    """What a writer knows of its run."""

    workspace: Workspace
    source_id: int
    run_id: int
    config: Config
    entries: Sequence[Entry]
    scratch: Scratch


@dataclass
class Diff:
    """What applying the staged rows would do."""

    counts: Counter[str] = field(default_factory=Counter)
    changed_fields: Counter[str] = field(default_factory=Counter)


class Writer(ABC):
    """Takes one run's rows to the target. The pipeline calls each step once, in this order."""

    @abstractmethod
    def stage(self, batches: Iterable[Rows]) -> None:
        """Load temporary tables. No lock is held, and the target is neither read nor written."""

    @abstractmethod
    def diff(self) -> Diff:
        """Compare with the target, under the workspace's lock, and write only temporary tables."""

    @abstractmethod
    def apply(self) -> None:
        """Write the difference, in the transaction that found it."""


@dataclass(frozen=True)
class Link:
    label: str
    url: str


class Target(ABC):
    label: str
    help: str
    settings: tuple[Setting, ...] = ()
    # The field that identifies a row, and what people call it.
    key: str
    key_label: str
    takes_new_fields = False

    @abstractmethod
    def fields(self, workspace: Workspace) -> Fields:
        """What a mapping can name."""

    @abstractmethod
    def is_key_name(self, path: str) -> bool: ...

    @abstractmethod
    def suggest(self, structure: Structure, fields: Fields) -> SavedMapping: ...

    def can_suggest_from(self, sample: Structure) -> bool:
        """Whether the first records are enough to go by."""
        return True

    def refine(self, rows: Rows) -> None:  # noqa: B027
        """Turn the mapping targets that are not fields into what is stored."""

    def shown_columns(self, rows: Rows, fields: Fields) -> dict[str, list[Any]]:
        """Refined rows under the headings that people know, the key first."""
        names = sorted(rows.columns, key=lambda name: name != self.key)
        return {(fields[name].label if name in fields else "") or name: rows.columns[name] for name in names}

    @abstractmethod
    def writer(self, run: Import) -> Writer: ...

    @abstractmethod
    def destination(self, workspace: Workspace, config: Config) -> Link:
        """Where people see what the source wrote. The URL is empty until that exists."""

    def entries(self, saved: SavedMapping, fields: Fields, own_types: dict[str, str] | None = None) -> list[Entry]:
        """The mapping's entries, or a MappingError if the target cannot work with it."""
        entries = entries_of(saved, fields, own_types)
        if all(entry.field.name != self.key for entry in entries):
            raise MappingError(self.key, f"choose the column that holds the {self.key_label}.")
        for entry in entries:
            if entry.field.is_new and not self.takes_new_fields:
                raise MappingError(entry.field.name, f"this target takes only {', '.join(fields)}.")
        return entries


TARGETS: dict[str, Target] = {}
