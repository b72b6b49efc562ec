"""Converts one column of a batch at a time."""

from typing import Any

from datasources.formats.base import Batch
from datasources.mapping.entries import Entry
from datasources.values import TYPES
from datasources.values.base import EMPTY, EMPTY_WORDS, MISSING, CellFault, Convention, Converter, Invalid, Reading
from datasources.values.text import as_written, single

_LONGEST_EMPTY_WORD = max(map(len, EMPTY_WORDS))
_LONGEST_REMEMBERED = 40


class _Memo(dict[str, Any]):
    """Dates and the like repeat, and a dictionary look-up is many times faster than converting again."""

    def __init__(self, convert: Converter, capacity: int) -> None:
        self.convert, self.capacity = convert, capacity

    def __missing__(self, text: str) -> Any:
        value = self.convert(text)
        if len(self) < self.capacity and len(text) <= _LONGEST_REMEMBERED:
            self[text] = value
        return value


class Column:
    """Gives for each record a value, EMPTY, MISSING or the Invalid that says what is wrong."""

    def __init__(self, entry: Entry, convention: Convention, memo_capacity: int) -> None:
        self.entry, self.convention, self.kind = entry, convention, TYPES[entry.type]
        self._converter = self.kind.converter(Reading(convention, entry.separator))
        self._stored_as_text = entry.field.type == "text"
        self._memo = _Memo(self._convert, memo_capacity)
        self._shortcut = None if self._stored_as_text or entry.separator else self.kind.shortcut
        # Where each of the convention's examples stands.
        self.example_positions: dict[str, int] = {}
        self.is_present = False

    def read(self, batch: Batch) -> list[Any]:
        raw = batch.column(self.entry.column)
        self.is_present = self.is_present or raw.count(MISSING) < len(raw)
        if self.kind.convention:
            # Cells that have shifted must not speak for the column.
            for index in batch.faults:
                raw[index] = MISSING
        return raw

    def convert(self, raw: list[Any], batch: Batch) -> list[Any]:
        if set(map(type, raw)) != {str}:
            values = [self._memo[value] if type(value) is str else self._convert(value) for value in raw]
        elif self.kind.is_text:
            return [text or EMPTY for text in raw] if "" in raw else raw
        elif self._shortcut:
            values = self._shortcut(raw)
            if None in values:
                values = [value or self._memo[text] for value, text in zip(values, raw, strict=True)]
        else:
            values = list(map(self._memo.__getitem__, raw))
        for way in self.convention.examples.keys() - self.example_positions.keys():
            written = [as_written(single(value)) for value in raw]
            self.example_positions[way] = batch.positions[written.index(self.convention.examples[way])]
        return values

    def _convert(self, value: Any) -> Any:
        if type(value) is not str:
            if value is MISSING:
                return MISSING
            if isinstance(value, CellFault):
                return Invalid("is a spreadsheet error")
            if not self.kind.nests:
                value = single(value)
            if value is None or value == []:
                return EMPTY
        if type(value) is str and len(value) <= _LONGEST_EMPTY_WORD:  # noqa: SIM102
            if not value or (not self.kind.is_text and value.lower() in EMPTY_WORDS):
                return EMPTY
        try:
            value = self._converter(value)
        except Invalid as fault:
            return fault.with_traceback(None)
        return as_written(value) if self._stored_as_text and value is not EMPTY else value
