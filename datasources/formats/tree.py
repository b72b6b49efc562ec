"""Records that nest: what JSON and XML have in common."""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from copy import copy
from dataclasses import replace
from functools import cached_property
from itertools import chain, islice
from typing import Any

from datasources.errors import RunError
from datasources.formats.base import BATCH_RECORDS, Batch, Reader, ignore_progress, path_key
from datasources.formats.outline import Outline, Steps
from datasources.formats.second_process import Records, parsed_elsewhere
from datasources.limits import MB
from datasources.setting import Setting
from datasources.values.base import MISSING
from datasources.values.text import clean, clean_column, clean_value

RECORDS = Setting(
    "records",
    "Where the records are",
    "The path to the array or repeated element, such as data or contacts/contact.",
    placeholder="Found automatically",
    advanced=True,
)
# Small enough to stay in the processor's cache, and to fit the pipe from a second process.
_BATCH_BYTES = 300_000
_LARGE_INPUT = 20 * MB
_LISTS_READ_HERE = 3


def value_at(value: Any, path: str) -> Any:
    """The value at a path that `path_key` has folded. Through an array, it is the list of the items' values."""
    if type(value) is list:
        found = [member for item in value if (member := value_at(item, path)) is not MISSING]
        if value and not found:
            return MISSING
        return [item for member in found for item in (member if type(member) is list else [member])]
    if type(value) is not dict:
        return MISSING
    if path in value:
        return value[path]
    for name, member in value.items():
        key = name.strip().casefold() if name.isascii() else path_key(name)
        if key == path:
            return member
        # A name may itself hold a point.
        if path.startswith(f"{key}.") and (inner := value_at(member, path[len(key) + 1 :])) is not MISSING:
            return inner
    return MISSING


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


class TreeBatch(Batch):
    def __init__(self, positions: Sequence[int], records: Records, is_clean: bool = False) -> None:
        self._clean: Callable[[list[Any]], list[Any]] = (lambda values: values) if is_clean else clean_column
        self.positions, self.records, self.faults = positions, records, {}

    @cached_property
    def _spellings(self) -> dict[str, list[str]]:
        spellings: dict[str, list[str]] = {}
        for name in self.names:
            spellings.setdefault(path_key(name), []).append(name)
        return spellings

    def column(self, path: str) -> list[Any]:
        key = path_key(path)
        spellings = self._spellings.get(key, [])
        if len(spellings) < 2 and "." not in key:
            name = spellings[0] if spellings else path
            return self._clean([record.get(name, MISSING) for record in self.records])
        return self._clean([value_at(record, key) for record in self.records])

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


class TreeReader(Reader):
    gives_clean_values = False

    @abstractmethod
    def survey(self, outline: Outline) -> None:
        """Tell the outline what the input holds where."""

    @abstractmethod
    def records(self, steps: Steps, typed_in: bool) -> Iterator[tuple[dict[str, Any], int]]:
        """Each record at the path, with roughly its size."""

    def expect_records_at(self, steps: Steps) -> None:
        """Spares the pass that would find them."""
        self._found = steps

    @cached_property
    def _found(self) -> Steps | None:
        outline = Outline(self.input)
        self.survey(outline)
        steps = outline.record_steps()
        if steps is not None and not self.input.config["records"]:
            self.warnings = outline.warnings(steps)
        return steps

    @property
    def steps(self) -> Steps | None:
        """Where the records are, or None if there are none."""
        typed = self.input.config["records"]
        return tuple(filter(None, map(path_key, typed.replace("/", ".").split(".")))) if typed else self._found

    def batches(self) -> Iterator[Batch]:
        typed, steps = self.input.config["records"], self.steps
        if steps is None:
            return
        names: set[str] = set()
        first = 1
        for records in self._record_lists_quickly(steps, bool(typed)):
            batch = TreeBatch(range(first, first + len(records)), records, self.gives_clean_values)
            # Nested paths are counted by whoever goes on to use them.
            names.update(map(str.casefold, batch.names))
            self.input.limits.check_columns(len(names))
            first += len(records)
            yield batch
        if first == 1 and typed and self._found is not None:
            raise RunError(
                f"The input has no records at “{typed}”. "
                f"They seem to be at “{'/'.join(self._found) or '/'}”: correct the source's `records`."
            )

    def record_lists(self, steps: Steps, typed_in: bool) -> Iterator[Records]:
        records: Records = []
        total = 0
        for record, size in self.records(steps, typed_in):
            records.append(record)
            total += size
            if len(records) == BATCH_RECORDS or total > _BATCH_BYTES:
                yield records
                records, total = [], 0
        if records:
            yield records

    def _record_lists_quickly(self, steps: Steps, typed_in: bool) -> Iterator[Records]:
        if self.input.size < _LARGE_INPUT:
            yield from self.record_lists(steps, typed_in)
            return
        # Whoever only wants a sample stops within these.
        yield from islice(self.record_lists(steps, typed_in), _LISTS_READ_HERE)
        yield from parsed_elsewhere(self._portable(), (steps, typed_in), _LISTS_READ_HERE, self.input.on_progress)

    def _portable(self) -> "TreeReader":
        portable = copy(self)
        portable.input = replace(self.input, is_key=bool, on_progress=ignore_progress)
        return portable
