"""Records that nest: what JSON and XML have in common."""

import marshal
from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from copy import copy
from functools import cached_property
from itertools import chain
from typing import Any

from core.text import clean
from datasources.errors import RunError
from datasources.formats.base import BATCH_RECORDS, Batch, RawTexts, Reader, path_key
from datasources.formats.lookup import PathIndex
from datasources.formats.outline import Outline, Steps
from datasources.formats.spelling import spelled
from datasources.values.text import clean_column, clean_value, single

# Small enough to stay in the processor's cache, and to fit the pipe from a second process.
_BATCH_BYTES = 300_000
Records = list[dict[str, Any]]


def _paths_in(objects: Sequence[dict[str, Any]], prefix: str) -> Iterator[str]:
    children: dict[str, list[dict[str, Any]]] = {name: [] for name in chain.from_iterable(objects)}
    if not {dict, list}.isdisjoint(map(type, chain.from_iterable(map(dict.values, objects)))):
        for name, value in chain.from_iterable(map(dict.items, objects)):
            if type(value) is dict:
                children[name].append(value)
            elif type(value) is list:
                children[name] += [item for item in value if type(item) is dict]
    for name, members in children.items():
        if name != "#text" or not prefix:
            yield prefix + clean(name)
            yield from _paths_in(members, f"{prefix}{clean(name)}.")


def groups_in(objects: Records, prefix: str = "") -> Iterator[tuple[str, Records]]:
    """Yield the key of each path at which there are only objects that group other values, with those objects."""
    names = dict.fromkeys(chain.from_iterable(objects))
    # With these, values can reach one path in several ways.
    if any("." in name for name in names) or len(set(map(path_key, names))) < len(names):
        return
    for name in names:
        values = (value for one in objects if (value := one.get(name)) is not None)
        if type(first := next(values, None)) is dict:
            members = [first, *values]
            if all(type(member) is dict and member and single(member) is member for member in members):
                yield prefix + path_key(name), members
                yield from groups_in(members, f"{prefix}{path_key(name)}.")


class TreeBatch(Batch):
    def __init__(self, positions: Sequence[int], records: Records, is_clean: bool = False) -> None:
        self._clean: Callable[[list[Any]], list[Any]] = (lambda values: values) if is_clean else clean_column
        self.positions, self.records, self.faults, self._is_clean = positions, records, {}, is_clean

    @cached_property
    def _index(self) -> PathIndex:
        return PathIndex(self.records, self.names)

    def column(self, path: str) -> list[Any]:
        return self._clean(self._index.column(path_key(path)))

    def paths(self) -> list[str]:
        return self._paths

    @cached_property
    def _paths(self) -> list[str]:
        return list(_paths_in(self.records, ""))

    @cached_property
    def names(self) -> list[str]:
        """Those at the top level."""
        return list(dict.fromkeys(chain.from_iterable(self.records)))

    def record(self, index: int) -> dict[str, Any]:
        return clean_value(self.records[index])

    def texts(self, paths: Sequence[str] | None) -> RawTexts:
        return RawTexts(b"", map(spelled, self.records))

    def only(self, indexes: Sequence[int]) -> "TreeBatch":
        return TreeBatch([self.positions[i] for i in indexes], [self.records[i] for i in indexes], self._is_clean)

    def followed_by(self, other: Batch) -> "TreeBatch | None":
        if not isinstance(other, TreeBatch):
            return None
        return TreeBatch([*self.positions, *other.positions], self.records + other.records, self._is_clean)

    def __reduce__(self) -> tuple[Any, ...]:
        """Send the paths along, already worked out. Pickle would take twice as long as marshal."""
        arguments = (type(self), self.positions, marshal.dumps(self.records), self._is_clean)
        return _unpacked, arguments, {"names": self.names, "_paths": self.paths()}


def _unpacked(kind: type[TreeBatch], positions: Sequence[int], records: bytes, is_clean: bool) -> TreeBatch:
    return kind(positions, marshal.loads(records), is_clean)


class TreeReader(Reader):
    gives_clean_values = False

    @abstractmethod
    def survey(self, outline: Outline) -> None:
        """Tell the outline what the input holds where."""

    @abstractmethod
    def records(self, steps: Steps, typed_in: bool) -> Iterator[tuple[dict[str, Any], int]]:
        """Yield each record at the path, with roughly its size."""

    def expect_records_at(self, steps: Steps) -> None:
        """Take the records to be here, which spares the pass that would find them."""
        self._found = steps

    @cached_property
    def _found(self) -> Steps | None:
        outline = Outline(self.input)
        self.survey(outline)
        return self.adopt(outline)

    def adopt(self, outline: Outline) -> Steps | None:
        """Go by a survey of the whole input, and return where it has found the records."""
        self._found = steps = outline.record_steps()
        if steps is not None and not self.input.settings.records:
            self.warnings = outline.warnings(steps)
        return steps

    @property
    def needs_survey(self) -> bool:
        """Whether the place of the records has yet to be found."""
        return "_found" not in vars(self) and not self.input.settings.records

    def portable(self) -> "TreeReader | None":
        # Asking for the steps finds them here, where the target's key is known.
        return None if self.steps is None else copy(self)

    @property
    def steps(self) -> Steps | None:
        """Where the records are, or None if there are none."""
        typed = self.input.settings.records
        return tuple(filter(None, map(path_key, typed.replace("/", ".").split(".")))) if typed else self._found

    def batches(self) -> Iterator[TreeBatch]:
        names: set[str] = set()
        for positions, records in self.in_lists(self.records):
            batch = self.batch_of(positions, records)
            # Nested paths are counted by whoever goes on to use them.
            names.update(map(str.casefold, batch.names))
            self.input.limits.check_columns(len(names))
            yield batch

    def batch_of(self, positions: Sequence[int], records: Records) -> TreeBatch:
        return TreeBatch(positions, records, self.gives_clean_values)

    def in_lists(self, read: Callable[[Steps, bool], Iterator[tuple[Any, int]]]) -> Iterator[tuple[range, list[Any]]]:
        """Yield what `read` gives for each record, a batch's worth at a time, with the positions."""
        if (steps := self.steps) is None:
            return
        first, items, total = 1, [], 0
        for item, size in read(steps, bool(self.input.settings.records)):
            items.append(item)
            total += size
            if len(items) == BATCH_RECORDS or total > _BATCH_BYTES:
                yield range(first, first := first + len(items)), items
                items, total = [], 0
        if items:
            yield range(first, first := first + len(items)), items

    def check_count(self, count: int) -> None:
        if not count and (typed := self.input.settings.records) and self._found is not None:
            raise RunError(
                f"The input has no records at “{typed}”. "
                f"They seem to be at “{'/'.join(self._found) or '/'}”: correct the source's `records`."
            )
