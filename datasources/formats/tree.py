"""Records that nest: what JSON and XML have in common."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import chain
from typing import Any

from datasources.errors import RunError
from datasources.formats.base import BATCH_RECORDS, Batch, Reader, path_key
from datasources.formats.outline import Outline, Steps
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
_BATCH_BYTES = 2 * MB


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
    def __init__(self, positions: Sequence[int], records: list[dict[str, Any]]) -> None:
        self.positions, self.records, self.faults = positions, records, {}

    @cached_property
    def _spellings(self) -> dict[str, list[str]]:
        spellings: dict[str, list[str]] = {}
        for name in set(chain.from_iterable(self.records)):
            spellings.setdefault(path_key(name), []).append(name)
        return spellings

    def column(self, path: str) -> list[Any]:
        key = path_key(path)
        spellings = self._spellings.get(key, [])
        if len(spellings) < 2 and "." not in key:
            name = spellings[0] if spellings else path
            return clean_column([record.get(name, MISSING) for record in self.records])
        return clean_column([value_at(record, key) for record in self.records])

    def paths(self) -> list[str]:
        return self._paths

    @cached_property
    def _paths(self) -> list[str]:
        return list(_paths_in(self.records, ""))

    def record(self, index: int) -> dict[str, Any]:
        return clean_value(self.records[index])


class TreeReader(Reader):
    @abstractmethod
    def survey(self, outline: Outline) -> None:
        """Tell the outline what the input holds where."""

    @abstractmethod
    def records(self, steps: Steps, typed_in: bool) -> Iterator[tuple[dict[str, Any], int]]:
        """Each record at the path, with roughly its size."""

    @cached_property
    def _found(self) -> Steps | None:
        outline = Outline(self.input)
        self.survey(outline)
        steps = outline.record_steps()
        if steps is not None and not self.input.config["records"]:
            self.warnings = outline.warnings(steps)
        return steps

    def batches(self) -> Iterator[Batch]:
        typed = self.input.config["records"]
        steps = tuple(filter(None, map(path_key, typed.replace("/", ".").split(".")))) if typed else self._found
        if steps is None:
            return
        paths: set[str] = set()
        empty = True
        for batch in _batched(self.records(steps, typed_in=bool(typed))):
            paths.update(map(str.casefold, batch.paths()))
            self.input.limits.check_columns(len(paths))
            empty = False
            yield batch
        if empty and typed and self._found is not None:
            raise RunError(
                f"The input has no records at “{typed}”. "
                f"They seem to be at “{'/'.join(self._found) or '/'}”: correct the source's `records`."
            )


def _batched(sized_records: Iterator[tuple[dict[str, Any], int]]) -> Iterator[TreeBatch]:
    first, total = 1, 0
    records: list[dict[str, Any]] = []
    for record, size in sized_records:
        records.append(record)
        total += size
        if len(records) == BATCH_RECORDS or total > _BATCH_BYTES:
            yield TreeBatch(range(first, first + len(records)), records)
            first, total, records = first + len(records), 0, []
    if records:
        yield TreeBatch(range(first, first + len(records)), records)
