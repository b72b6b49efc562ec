"""What is kept of a rejected record, and the cells in which people see and edit it."""

from collections.abc import Iterable, Mapping, Sequence, Set
from contextlib import suppress
from typing import Any

import msgspec

from datasources.formats.base import Batch, path_key
from datasources.formats.lookup import PathIndex, leading_paths
from datasources.mapping.structure import without_secrets
from datasources.values.base import MISSING, CellFault
from datasources.values.text import as_written

# JSON has no spelling of its own for a spreadsheet's error cell.
_ERROR_CELL = "#error"


class KeptRecord(msgspec.Struct):
    """It has the values with the types and the nesting that they came with, so that it maps as the original did."""

    values: dict[str, Any]
    # The cells beyond the header of a row that has shifted.
    surplus: list[str] = []
    # The columns in their order, for a row whose cells may stand under the wrong ones.
    columns: list[str] = []

    def values_at(self, paths: Iterable[str]) -> dict[str, Any]:
        index = PathIndex([self.record()])
        return {path: index.column(path_key(path))[0] for path in paths}

    def cells(self, paths: Iterable[str]) -> dict[str, str]:
        return {path: as_written(value) for path, value in self.values_at(paths).items()}

    def record(self) -> dict[str, Any]:
        return {name: _revived(value) for name, value in self.values.items()}


def _storable(value: Any) -> Any:
    if isinstance(value, CellFault):
        return {_ERROR_CELL: value.text}
    if type(value) is dict:
        return {name: _storable(member) for name, member in value.items()}
    if type(value) is list:
        return list(map(_storable, value))
    return value if value is None or type(value) in (bool, int, float) else as_written(value)


def _revived(value: Any) -> Any:
    return CellFault(value[_ERROR_CELL]) if type(value) is dict and _ERROR_CELL in value else value


def _only(value: Any, keys: Set[str], leading: Set[str], prefix: str = "") -> Any:
    """Return the value without the members that lie off these paths, which the run had no business with.

    `leading` has the paths that lead to them, and `prefix` leads to the value.
    """
    if type(value) is list:
        return [_only(item, keys, leading, prefix) for item in value]
    if type(value) is not dict:
        return value
    kept = {}
    for name, member in value.items():
        key = prefix + path_key(name)
        if key in keys:
            kept[name] = member
        elif key in leading:
            kept[name] = _only(member, keys, leading, f"{key}.")
    return kept


class RecordKeeper:
    """Makes the kept records of one batch."""

    def __init__(self, batch: Batch, paths: Sequence[str], reads_any_path: bool) -> None:
        self._batch, self._reads_any_path = batch, reads_any_path
        self._columns = {path: batch.column(path) for path in paths}
        self._keys = {path: path_key(path) for path in paths}
        self._read = set(self._keys.values())
        self._leading = {start for key in self._read for start in leading_paths(key)}

    def keep(self, index: int) -> dict[str, Any]:
        record, fault = self._batch.record(index), self._batch.faults.get(index)
        if fault:
            # Any of its cells may be one that the mapping reads.
            kept = KeptRecord(record, list(map(as_written, fault.surplus)), self._batch.names)
        else:
            others = without_secrets(record) if self._reads_any_path else {}
            kept = KeptRecord(others | _only(record, self._read, self._leading))
        as_kept = PathIndex([kept.values])
        for path, column in self._columns.items():
            # A standard feed's columns are worked out, and need not stand in the record as they are read.
            if column[index] is not MISSING and column[index] != as_kept.column(self._keys[path])[0]:
                kept.values[path] = column[index]
                as_kept = PathIndex([kept.values])
        kept.values = _storable(kept.values)
        return msgspec.to_builtins(kept)


def _is_only_resaved(original: str, text: str) -> bool:
    """Tell whether the text is what a spreadsheet makes of the original by opening and saving the file."""
    digits = original.removeprefix("+")
    is_rounded = "E+" in text and digits.isdigit() and text[0] == digits.lstrip("0")[:1]
    return is_rounded or (digits.isdigit() and text == digits.lstrip("0"))


def _typed_like(original: Any, text: str) -> Any:
    """A cell that showed JSON is read as JSON, so that 2.5 stays a number whatever the input's decimal mark."""
    if type(original) in (bool, int, float, list, dict):
        with suppress(msgspec.DecodeError):
            value = msgspec.json.decode(text)
            # 2.500 may mean thousands, which the mapping settles as for any text.
            if type(value) is not float or as_written(value) == text:
                return value
    return text


def edits_of(kept: KeptRecord, cells: Mapping[str, str]) -> dict[str, Any]:
    """Return the new value of each path whose cell a person has changed."""
    edits = {}
    for path, original in kept.values_at(cells).items():
        text, shown = cells[path], as_written(original)
        if text.split() != shown.split() and not _is_only_resaved(shown, text):
            edits[path] = _typed_like(original, text)
    return edits


def edited(record: dict[str, Any], edits: Mapping[str, Any]) -> dict[str, Any]:
    """Return a copy of the record that has these values, which come by their paths."""
    record, names = dict(record), {path_key(name): name for name in reversed(record)}
    for path, value in edits.items():
        key = path_key(path)
        if "." in key:
            record = _with_value(record, key, value)
        else:
            record[names.get(key, key)] = value
    return record


def _with_value(record: dict[str, Any], key: str, value: Any) -> dict[str, Any]:
    for name, member in record.items():
        own = path_key(name)
        if own == key:
            return record | {name: value}
        if key.startswith(f"{own}.") and type(member) is dict:
            return record | {name: _with_value(member, key[len(own) + 1 :], value)}
    return record | {key: value}
