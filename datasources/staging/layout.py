"""How a row's fields are staged: the values as one JSON object, and a mark for each field."""

from collections.abc import Sequence
from itertools import repeat
from typing import Any

import msgspec

from datasources.mapping.rows import Rows
from datasources.values.base import EMPTY, MISSING, Blank

VALUE, NO_VALUE, UNTOUCHED = "v", "e", "-"
_MARKS = {EMPTY: NO_VALUE, MISSING: UNTOUCHED}
encode_json = msgspec.json.Encoder().encode
decode_json = msgspec.json.Decoder().decode


class Layout:
    def __init__(self, slots: Sequence[str], fields: Sequence[str]) -> None:
        """`slots` are all the fields that the source has ever written. A mark's place in them never changes."""
        self.slots = list(dict.fromkeys([*slots, *fields]))
        self.fields = list(fields)
        # A struct omits unset members, and is built and encoded without running any Python.
        attributes = {f"field_{number}": name for number, name in enumerate(fields)}
        self._struct = msgspec.defstruct("Row", list(attributes), rename=attributes, gc=False)

    def encode(self, rows: Rows) -> tuple[list[str], list[str]]:
        """Each row's JSON text, and its marks."""
        count = len(rows)
        values: list[list[Any]] = []
        uneven: dict[str, list[str]] = {}
        for name in self.fields:
            column = rows.column(name)
            if Blank in set(map(type, column)):
                uneven[name] = [_MARKS[value] if type(value) is Blank else VALUE for value in column]
                column = [msgspec.UNSET if type(value) is Blank else value for value in column]
            values.append(column)
        even = {name: VALUE if name in rows.columns else UNTOUCHED for name in self.slots}
        if uneven:
            by_slot = [uneven.get(name) or repeat(mark, count) for name, mark in even.items()]
            marks = list(map("".join, zip(*by_slot, strict=True)))
        else:
            marks = ["".join(even.values())] * count
        if not values:
            return ["{}"] * count, marks
        lines = msgspec.json.Encoder().encode_lines(map(self._struct, *values))
        return lines.decode().split("\n")[:-1], marks

    def decode(self, data: str, marks: str) -> dict[str, Any]:
        """The row's values, with EMPTY for the fields that it says are empty."""
        return {name: EMPTY for name, mark in zip(self.slots, marks, strict=True) if mark == NO_VALUE} | decode_json(
            data
        )
