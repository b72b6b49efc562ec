"""The form in which a database's rows are spooled, with their types.

After a mark come lines of JSON: the column names, then blocks of rows by column, then a summary.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from datetime import date, datetime, time
from decimal import Decimal
from types import NoneType
from typing import Any, Literal

import msgspec

from core.text import clean
from datasources.errors import RunError
from datasources.formats.base import Batch, Input, Reader
from datasources.formats.header import Header
from datasources.formats.table_batches import TableBatch
from datasources.formats.tree import TreeBatch
from datasources.limits import MB, Limits
from datasources.values.collections import depth_of
from datasources.values.numbers import exact

MARK = b"\0headwater rows\n"
Kind = Literal["", "date", "datetime"]
_Block = list[tuple[Kind, list[Any]]]
_DATES: dict[str, Callable[[str], date]] = {"date": date.fromisoformat, "datetime": datetime.fromisoformat}
_DAMAGED = "The stored rows are damaged or cut off. Run the source again."


class _Summary(msgspec.Struct):
    has_objects: bool


def _number(number: Decimal) -> int | float | str | None:
    if not number.is_finite():
        return None if number.is_nan() else str(number)
    stored = exact(number)
    return format(number, "f") if stored is None else stored


def plain(value: Any) -> Any:
    """A driver's value as JSON has it. A number too long to keep exactly becomes text."""
    match value:
        case None | bool():
            return value
        case str():
            return clean(value)
        case int() | Decimal():
            return _number(Decimal(value))
        case float():
            # What binary arithmetic leaves beyond 15 digits is noise.
            return _number(Decimal(value if not math.isfinite(value) or value.is_integer() else f"{value:.15g}"))
        case date() | time():
            return value.isoformat()
        case list() | tuple():
            return [plain(item) for item in value]
        case dict():
            return {clean(str(name)): plain(member) for name, member in value.items()}
        case bytes() | bytearray() | memoryview():
            text = bytes(value).decode(errors="replace")
            return text if text.isprintable() and "\ufffd" not in text else bytes(value).hex()
    return str(value)


class RowWriter:
    def __init__(self, names: Sequence[str], write: Callable[[bytes], None], limits: Limits) -> None:
        limits.check_columns(len(names))
        self._write, self._limits = write, limits
        self._has_objects = False
        self.count = 0
        write(MARK + msgspec.json.encode(list(map(clean, names))) + b"\n")

    def _column(self, values: Sequence[Any]) -> tuple[Kind, list[Any]]:
        types = set(map(type, values)) - {NoneType}
        if types <= {bool} or (types == {str} and _is_encodable(values)):
            return "", list(values)
        if types == {int} and max(map(abs, filter(None, values)), default=0) < 2**63:
            return "", list(values)
        # Text among dates is what no calendar has, such as infinity.
        if types - {str} in ({date}, {datetime}):
            return "date" if date in types else "datetime", list(values)
        if types.isdisjoint((dict, list, tuple)):
            return "", list(map(plain, values))
        self._limits.check_nesting(depth_of(list(values)), f"In or after row {self.count + 1:,}")
        converted = list(map(plain, values))
        self._has_objects |= any(map(_holds_object, converted))
        return "", converted

    def add(self, rows: Sequence[Sequence[Any]]) -> int:
        """Returns the bytes that they took."""
        line = msgspec.json.encode([self._column(values) for values in zip(*rows, strict=True)]) + b"\n"
        if len(rows) > 1 and not self._limits.allows_record(len(line)):
            return self.add(rows[: len(rows) // 2]) + self.add(rows[len(rows) // 2 :])
        self._limits.check_record(len(line), f"Row {self.count + 1:,}")
        self._write(line)
        self.count += len(rows)
        return len(line)

    def finish(self) -> None:
        self._write(msgspec.json.encode(_Summary(self._has_objects)))


def _is_encodable(texts: Sequence[str | None]) -> bool:
    try:
        "".join(filter(None, texts)).encode()
    except UnicodeEncodeError:
        return False
    return True


def _holds_object(value: Any) -> bool:
    return type(value) is dict or (type(value) is list and any(map(_holds_object, value)))


def _as_date(parse: Callable[[str], date], text: Any) -> Any:
    try:
        return parse(text)
    except (TypeError, ValueError):
        return text


def _decoded(line: bytes, shape: Any) -> Any:
    try:
        return msgspec.json.decode(line, type=shape)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        raise RunError(_DAMAGED) from None


class RowsReader(Reader):
    unit = "Row"

    def __init__(self, data: Input) -> None:
        super().__init__(data)
        self._longest = int(data.limits.record_mb * MB) + MB
        with data.file.open("rb") as stream:
            stream.seek(len(MARK))
            cells = _decoded(stream.readline(self._longest), list[str])
            self._start = stream.tell()
            stream.seek(max(0, data.size - 100))
            self._has_objects = _decoded(stream.read().rpartition(b"\n")[2], _Summary).has_objects
        data.limits.check_columns(len(cells))
        self._names = Header(cells, 1, len(cells)).names
        # A JSON column has paths inside it, which only its values show.
        self.header = None if self._has_objects else self._names

    def _blocks(self) -> Iterator[_Block]:
        size = self.input.size
        with self.input.file.open("rb") as stream:
            stream.seek(self._start)
            while (line := stream.readline(self._longest)).endswith(b"\n") or stream.tell() < size:
                self.input.on_progress(stream.tell() / size)
                block = _decoded(line, _Block)
                lengths = {len(values) for _, values in block}
                if len(block) != len(self._names) or len(lengths) != 1 or lengths == {0}:
                    raise RunError(_DAMAGED)
                yield block

    def batches(self) -> Iterator[Batch]:
        first = 1
        for block in self._blocks():
            columns = [
                [value and _as_date(_DATES[kind], value) for value in values] if kind in _DATES else values
                for kind, values in block
            ]
            rows: list[Any] = list(zip(*columns, strict=True))
            positions = range(first, first := first + len(rows))
            if self._has_objects:
                yield TreeBatch(positions, [dict(zip(self._names, row, strict=True)) for row in rows])
            else:
                yield TableBatch(self._names, positions, rows, {})
