"""How a target takes a run's rows, says what they would change, and writes them."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, NamedTuple, Protocol

from datasources.mapping.entries import Entry
from datasources.mapping.rows import Rows
from datasources.staging.scratch import Scratch
from datasources.staging.summary import ChangeSummary
from datasources.targets.planners import Plan
from datasources.targets.settings import S
from workspaces.models import Workspace


class PassedOver(Protocol):
    """Stands for the records that were not staged, because they would leave their rows unchanged."""

    # How many there are.
    passed: int

    def may_repeat(self, key: str) -> bool:
        """Say whether two staged records may have the same value of this key."""

    def without_passed(self, pages: Iterable[Sequence[Sequence[int]]]) -> Iterable[list[int]]:
        """Yield, of pages of rows that hold an id, the ids whose records were not passed over."""


@dataclass(frozen=True)
class Import(Generic[S]):
    """What a writer knows of its run."""

    workspace: Workspace
    source_id: int
    run_id: int
    plan: Plan[S]
    # The plan's entries that this input can fill. The list gets longer while rows are staged, if the plan grows.
    entries: Sequence[Entry]
    # Its statements can name %(workspace)s, %(source)s and %(run)s.
    scratch: Scratch
    ledger: PassedOver | None = None
    # The input has only what has changed, so it says nothing by lacking a record.
    is_partial: bool = False

    @property
    def settings(self) -> S:
        return self.plan.settings


class Rejection(NamedTuple):
    """A record that only the stored data shows to be wrong."""

    seq: int
    field: str
    value: str
    reason: str


@dataclass
class Diff:
    """What applying the staged rows would do. The counts, the preview and the guards all come from it."""

    counts: Counter[str] = field(default_factory=Counter)
    changes: ChangeSummary = field(default_factory=ChangeSummary)
    # The target's rows before the run, and the records of the input that are compared with a stored row.
    size: int = 0
    known: int = 0
    # How many of those it would newly opt out, and among how many. Both are 0 where the guard does not apply.
    opted_out: int = 0
    opted_out_among: int = 0
    # Whether it writes something that no count shows.
    writes_more: bool = False
    # It would undo a no, which another record of the same person may still say. That takes the whole input.
    rests_on_absence: bool = False
    # Its new records share no name with those that go, as when an error message comes in place of the data.
    is_of_another_kind: bool = False
    # They are in the order of the input.
    rejections: Iterable[Rejection] = ()
    # The positions of records that were staged without a key, and to which the stored data gives none either.
    unidentified: Sequence[int] = ()
    warnings: list[str] = field(default_factory=list)
    # Sentences that inform, and are no warning.
    notes: list[str] = field(default_factory=list)
    # Sentences by which the target holds the run.
    holds: list[str] = field(default_factory=list)
    # The ids of the stored rows whose records must be read by this run and the next, although they have not changed.
    entangled: Collection[int] = ()

    @property
    def writes(self) -> bool:
        counted = any(self.counts[name] for name in ("created", "updated", "removed"))
        return counted or self.writes_more or bool(self.changes.changed)


@dataclass(frozen=True)
class Undoing:
    """What a target knows when it takes a run back."""

    workspace: Workspace
    source_id: int
    run_id: int
    # Who asked for it.
    actor: str
    # What the run's writer returned from `apply`.
    written: Mapping[str, Any]
    # Whether a later run, still in force, has written to the same scope.
    has_later_runs: bool
    # Its statements can name %(workspace)s, %(source)s and %(run)s.
    scratch: Scratch


class Writer(ABC):
    """Takes one reading's rows to the target. If the input is read again, that reading has a new writer."""

    def screen(self, rows: Rows) -> None:  # noqa: B027
        """Filter out records of which nothing may be stored, not even a problem, and admit any that need no key."""

    @abstractmethod
    def stage(self, batches: Iterable[Rows]) -> None:
        """Load temporary tables. No lock is held, and the target is neither read nor written."""

    @abstractmethod
    def diff(self) -> Diff:
        """Compare with the target, under the workspace's lock, and write only temporary tables."""

    @abstractmethod
    def apply(self) -> dict[str, Any]:
        """Write the difference and its history, in the transaction that found it, and return what undo must know."""

    def closing_notes(self) -> list[str]:
        """Return sentences about the target as `apply` has left it."""
        return []

    def hold(self) -> None:  # noqa: B027
        """Write what must count although the run is not applied. A preview never calls this.

        It runs under the workspace's lock, in the transaction that ends the run as held, or as failed because no
        record was usable. In the second case, `diff` may not have run.
        """

    def written_rows(self) -> Iterable[Sequence[Sequence[int]]]:
        """Yield pages of the `seq` and row id of each applied record. Only a plan with fingerprints needs this."""
        raise NotImplementedError
