"""Sums up the changes to stored rows, for the preview and the guards."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from heapq import nlargest
from operator import itemgetter
from typing import Any

from datasources.staging.layout import decode_json
from datasources.staging.rules import canonical
from datasources.staging.scratch import Scratch

EXAMPLES = 5
MERGED_TOPIC = "merged"
_MOVES = 5
_MOST_MOVES_EXEMPLIFIED = 4000
_MOST_FIELDS_SHOWN = 30
# A value that more fields of one row held, such as 0, does not tell from which of them it came.
_MOST_ORIGINS = 8
Values = dict[str, Any]


def cleared_topic(name: str) -> str:
    return f"cleared {name}"


def moved_topic(origin: str, name: str) -> str:
    return f"moved {origin} to {name}"


def _hashable(value: Any) -> Hashable:
    return canonical(value) if isinstance(value, list | dict) else value


def _moves_in(was: Values, fields: Values) -> Iterator[tuple[str, str]]:
    """Yield the field that held each of a row's new values, with the field that gets it."""
    holders = defaultdict(list)
    for origin, held in (fields | was).items():
        holders[_hashable(held)].append(origin)
    for name, before in was.items():
        value = fields.get(name)
        # Two booleans agree half of the time by chance.
        if value is None or type(value) is bool or len(origins := holders[_hashable(value)]) > _MOST_ORIGINS:
            continue
        for origin in origins:
            # Filling an empty field with a copy of one that stays moves nothing.
            if origin != name and (origin in was or before is not None):
                yield origin, name


@dataclass
class Merges:
    """Records that share a key although they are about different things, such as two addresses."""

    # What people call that key.
    key: str = ""
    records: int = 0
    # How many of them would go into another, and the most that share one key.
    lost: int = 0
    largest: int = 0
    examples: list[str] = field(default_factory=list)


@dataclass
class ChangeSummary:
    # Rows by field, and for `moved` by the field that gets a value and then the field that held it.
    changed: Counter[str] = field(default_factory=Counter)
    cleared: Counter[str] = field(default_factory=Counter)
    moved: dict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    # For the fields in `moves`, the known records that bring a value for each.
    offered: Counter[str] = field(default_factory=Counter)
    # The values that corrected records leave alone, because newer ones are stored.
    spared: int = 0
    merges: Merges = field(default_factory=Merges)
    # By topic, the first few rows: each one's label, and its values before and after.
    examples: dict[str, list[tuple[str, Values, Values]]] = field(default_factory=lambda: defaultdict(list))
    _exemplified_moves: set[tuple[str, str]] = field(default_factory=set)
    # A move that is no commoner than this gets no examples.
    _rare_count: int = 0

    def add(self, label: str, was: Values, fields: Values) -> None:
        self.changed.update(was.keys())
        self._note_example("updated", label, was, fields)
        for name in was:
            if fields.get(name) is None:
                self.cleared[name] += 1
                self._note_example(cleared_topic(name), label, was, fields, about=(name,))
        for origin, name in _moves_in(was, fields):
            self.moved[name][origin] += 1
            if self.moved[name][origin] > self._rare_count:
                self._exemplified_moves.add((origin, name))
                self._note_example(moved_topic(origin, name), label, was, fields, about=(origin, name))
        if len(self._exemplified_moves) > _MOST_MOVES_EXEMPLIFIED:
            self._forget_examples_of_rare_moves()

    def _note_example(self, topic: str, label: str, was: Values, fields: Values, about: tuple[str, ...] = ()) -> None:
        """Each field and move has its examples, so those of a wide row show only the fields that they are about."""
        if len(self.examples[topic]) < EXAMPLES:
            if about and len(was) > _MOST_FIELDS_SHOWN:
                was = {name: was[name] for name in about if name in was}
            self.examples[topic].append((label, was, {name: fields.get(name) for name in was}))

    def _forget_examples_of_rare_moves(self) -> None:
        """Their counts stay. One that becomes common gathers examples again."""
        ranked = sorted(self._exemplified_moves, key=lambda pair: (-self.moved[pair[1]][pair[0]], pair))
        rare = ranked[_MOST_MOVES_EXEMPLIFIED // 2 :]
        origin, name = rare[0]
        self._rare_count = self.moved[name][origin]
        for pair in rare:
            self._exemplified_moves.remove(pair)
            del self.examples[moved_topic(*pair)]

    def moves(self) -> list[tuple[tuple[str, str], int, int]]:
        """Return the commonest moves, each with its count and the number of records that could have made it."""
        counts = (((origin, name), count) for name, origins in self.moved.items() for origin, count in origins.items())
        commonest = nlargest(_MOVES, counts, key=itemgetter(1))
        return [(pair, count, max(count, self.offered[pair[1]])) for pair, count in commonest]

    def note_merges(self, merges: Merges) -> None:
        self.merges = merges
        self.examples[MERGED_TOPIC] = [(label, {}, {}) for label in merges.examples]

    def add_examples(self, scratch: Scratch, topic: str, query: str) -> None:
        """The query selects a label, and optionally JSON with the values that the row gets."""
        for label, *values in scratch.first(query, EXAMPLES):
            self.examples[topic].append((label, {}, decode_json(values[0]) if values else {}))

    def include(self, other: "ChangeSummary", prefix: str) -> None:
        """Its changes only: the guards weigh this summary's rows, which are of another kind."""
        self.changed.update({prefix + name: count for name, count in other.changed.items()})
        self.spared += other.spared
        self.examples["updated"] += other.examples["updated"]
