"""A correction in the form in which any run can apply it: how to know the record, and what to change in it."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import msgspec

from core.text import fold
from datasources.corrections.records import KeptRecord, edited
from datasources.formats.base import Batch, Fault, path_key
from datasources.formats.lookup import PathIndex, leading_paths
from datasources.mapping.derived import DerivedBatch
from datasources.values.text import as_written


class Patch(msgspec.Struct):
    # The rejected record's cells by path, and those beyond the header.
    cells: dict[str, str]
    surplus: list[str]
    # The new value of each path that was changed.
    edits: dict[str, Any]
    # The paths whose mistyped text names the person all the same, as “bo at example.org” does and “none” does not.
    telling_paths: list[str] = []

    def fits(self, cells: Mapping[str, str], surplus: Sequence[str]) -> dict[str, Any]:
        """Return the edits that hold for a record with these cells.

        All do if it is as it was. If its other values have moved on, its address is still mended.
        """
        if list(surplus) != self.surplus:
            return {}
        if cells == self.cells:
            return self.edits
        others = [path for path, text in self.cells.items() if text and path not in self.telling_paths]
        if sum(cells[path] == self.cells[path] for path in others) * 2 < len(others):
            return {}
        return {path: self.edits[path] for path in self.telling_paths}


def patch_for(kept: KeptRecord, paths: Sequence[str], edits: dict[str, Any], faulty_paths: Sequence[str]) -> Patch:
    cells = kept.cells((*paths, *edits))
    telling = [path for path in faulty_paths if path in edits and _names_the_owner(cells[path], edits[path])]
    return Patch(cells, kept.surplus, edits, telling)


def _names_the_owner(mistyped: str, address: Any) -> bool:
    owner, at, _ = as_written(address).partition("@")
    return bool(at and owner) and _letters(mistyped).startswith(_letters(owner) or "@")


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, fold(text)))


class PatchedBatch(DerivedBatch):
    """A batch in which some records have been edited. Those are no longer faulted for shifted cells."""

    def __init__(self, inner: Batch, edits: Mapping[int, Mapping[str, Any]]) -> None:
        self.inner, self._edits, self.positions = inner, edits, inner.positions
        self.file_name = inner.file_name
        self.faults: dict[int, Fault] = {index: one for index, one in inner.faults.items() if index not in edits}

    @cached_property
    def _edited(self) -> PathIndex:
        return PathIndex(list(map(self.record, self._edits)))

    @cached_property
    def _reach(self) -> list[tuple[set[str], set[str]]]:
        """For each edited record, the paths of its edits, and those that lead to them."""
        edited_keys = (set(map(path_key, edits)) for edits in self._edits.values())
        return [(keys, {start for key in keys for start in leading_paths(key)}) for keys in edited_keys]

    def column(self, path: str) -> list[Any]:
        values, key = list(self.inner.column(path)), path_key(path)
        outer = leading_paths(key)
        for index, value, (keys, leading) in zip(self._edits, self._edited.column(key), self._reach, strict=True):
            if key in leading or not keys.isdisjoint(outer):
                values[index] = value
        return values

    def record(self, index: int) -> dict[str, Any]:
        record = self.inner.record(index)
        return edited(record, self._edits[index]) if index in self._edits else record

    def paths(self) -> list[str]:
        return self.inner.paths()

    def own_paths(self) -> list[str]:
        return self.inner.own_paths()

    @property
    def names(self) -> list[str]:
        return self.inner.names

    def only(self, indexes: Sequence[int]) -> Batch:
        edits = {new: self._edits[old] for new, old in enumerate(indexes) if old in self._edits}
        return PatchedBatch(self.inner.only(indexes), edits)


class Patches:
    """Finds the records of a batch to which patches apply, and remembers which patches have."""

    def __init__(self, patches: Mapping[int, Patch]) -> None:
        """The patches come by their ids, and a later one wins."""
        self._patches = patches
        # By the paths that are compared first, and then by the texts at those paths.
        self._index: dict[tuple[str, ...], dict[tuple[str, ...], list[int]]] = defaultdict(lambda: defaultdict(list))
        for number, patch in patches.items():
            paths = tuple(patch.telling_paths or sorted(patch.cells))
            self._index[paths][tuple(patch.cells[path] for path in paths)].append(number)
        self.used: set[int] = set()

    def edits_in(self, batch: Batch) -> dict[int, dict[str, Any]]:
        """Return the edits by the index of their record."""
        columns = _Texts(batch)
        candidates: dict[int, list[int]] = defaultdict(list)
        for paths, by_texts in self._index.items():
            for index, texts in enumerate(zip(*map(columns.__getitem__, paths), strict=True)):
                if texts in by_texts:
                    candidates[index] += by_texts[texts]
        found = {}
        for index, numbers in candidates.items():
            surplus = list(map(as_written, batch.faults[index].surplus)) if index in batch.faults else []
            for number in sorted(numbers, reverse=True):
                patch = self._patches[number]
                if edits := patch.fits({path: columns[path][index] for path in patch.cells}, surplus):
                    found[index] = edits
                    self.used.add(number)
                    break
        return found


class _Texts(dict[str, list[str]]):
    """A batch's columns as text, each made when it is first asked for."""

    def __init__(self, batch: Batch) -> None:
        self._batch = batch

    def __missing__(self, path: str) -> list[str]:
        self[path] = list(map(as_written, self._batch.column(path)))
        return self[path]
