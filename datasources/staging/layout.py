"""How a row's fields are staged: the values as one JSON object, and a mark for each slot."""

from collections.abc import Sequence
from itertools import repeat
from typing import Any

import msgspec

from datasources.mapping.members import by_field, member_at, steps_of
from datasources.mapping.rows import Rows
from datasources.values.base import EMPTY, MISSING, Blank, Filled

VALUE, NO_VALUE, UNTOUCHED = "v", "e", "-"
_MARKS = {EMPTY: NO_VALUE, MISSING: UNTOUCHED}
encode_json = msgspec.json.Encoder().encode
decode_json = msgspec.json.Decoder().decode


def _blanks_unset(column: list[Any]) -> list[Any]:
    return [msgspec.UNSET if type(value) is Blank else value for value in column]


class Layout:
    def __init__(self, earlier: Sequence[str], written: Sequence[str]) -> None:
        """`earlier` are all the slots that the source has ever written. A mark's place among them never changes."""
        self.slots = list(dict.fromkeys([*earlier, *written]))
        self.written = list(written)
        self._places = [(slot, self.slots.index(slot), steps_of(slot)) for slot in written]
        # PostgreSQL keeps an object's members in this order, and takes longer to read one that it must sort.
        self._fields = sorted({steps[0] for _, _, steps in self._places}, key=lambda name: (len(name.encode()), name))
        # A struct omits unset members, and is built and encoded without running any Python.
        attributes = {f"field_{number}": name for number, name in enumerate(self._fields)}
        self._struct = msgspec.defstruct("Row", list(attributes), rename=attributes, gc=False)

    def encode(self, rows: Rows) -> tuple[list[str], list[str]]:
        """Each row's JSON text, and its marks."""
        count = len(rows)
        columns = {slot: rows.column(slot) for slot in self.written}
        uneven = {
            slot: [_MARKS[value] if type(value) is Blank else VALUE for value in column]
            for slot, column in columns.items()
            if type(column) is not Filled and Blank in set(map(type, column))
        }
        even = {slot: VALUE if slot in columns else UNTOUCHED for slot in self.slots}
        if uneven:
            by_slot = [uneven.get(slot) or repeat(mark, count) for slot, mark in even.items()]
            marks = list(map("".join, zip(*by_slot, strict=True)))
        else:
            marks = ["".join(even.values())] * count
        if not columns:
            return ["{}"] * count, marks
        with_blanks, fields = {steps_of(slot)[0] for slot in uneven}, by_field(columns)
        values = [_blanks_unset(fields[name]) if name in with_blanks else fields[name] for name in self._fields]
        lines = msgspec.json.Encoder().encode_lines(map(self._struct, *values))
        return lines.decode().split("\n")[:-1], marks

    def decode(self, data: str, marks: str) -> dict[str, Any]:
        """The row's values by slot, with EMPTY for those that it says are empty."""
        fields, marks = decode_json(data), marks.ljust(len(self.slots), UNTOUCHED)
        return {
            slot: member_at(fields, steps) if marks[place] == VALUE else EMPTY
            for slot, place, steps in self._places
            if marks[place] != UNTOUCHED
        }
