"""Batches of a table's records, which are held as rows, as packed columns, or as lines that have not been split."""

from collections.abc import Sequence
from functools import cached_property, lru_cache
from operator import itemgetter
from typing import Any

from datasources.formats.base import Batch, Fault, RawBatch, RawTexts, path_key
from datasources.formats.plain_lines import PlainLines
from datasources.formats.spelling import spelled, spelled_rows
from datasources.values.base import MISSING, Texts
from datasources.values.text import clean_column, clean_value


@lru_cache(maxsize=8)
def _keys_of(names: tuple[str, ...]) -> list[str]:
    return list(map(path_key, names))


def _places_of(names: list[str], paths: Sequence[str] | None) -> list[int]:
    """Return the indexes of the columns at these paths, or of all."""
    keys = _keys_of(tuple(names))
    wanted = set(keys if paths is None else _keys_of(tuple(paths)))
    return [place for place, key in enumerate(keys) if key in wanted]


def _packed(cells: Sequence[Any]) -> str | list[Any]:
    """Clean a column. As one text, it gets from a second process much faster than its cells would."""
    cleaned = clean_column(cells)
    return "\0".join(cleaned) if type(cleaned) is Texts else cleaned


class TableBatch(Batch):
    def __init__(
        self, names: list[str], positions: Sequence[int], rows: list[list[Any]], faults: dict[int, Fault]
    ) -> None:
        self.header, self.positions, self.rows, self.faults = names, positions, rows, faults

    @cached_property
    def _columns(self) -> dict[str, Sequence[Any]]:
        return dict(zip(_keys_of(tuple(self.header)), zip(*self.rows, strict=True), strict=True))

    def column(self, path: str) -> list[Any]:
        cells = self._columns.get(path_key(path))
        return [MISSING] * len(self) if cells is None else clean_column(cells)

    def paths(self) -> list[str]:
        return self.header

    def texts(self, paths: Sequence[str] | None) -> RawTexts:
        places = _places_of(self.header, paths)
        pick = itemgetter(*places) if places[1:] else lambda row: [row[place] for place in places]
        cells = self.rows if len(places) == len(self.header) else list(map(pick, self.rows))
        return RawTexts(spelled([self.header[place] for place in places]), spelled_rows(cells))

    def only(self, indexes: Sequence[int]) -> "TableBatch":
        faults = {new: self.faults[old] for new, old in enumerate(indexes) if old in self.faults}
        return TableBatch(self.header, [self.positions[i] for i in indexes], [self.rows[i] for i in indexes], faults)

    def followed_by(self, other: Batch) -> "TableBatch | None":
        if not isinstance(other, TableBatch) or other.header != self.header:
            return None
        faults = self.faults | {len(self) + index: fault for index, fault in other.faults.items()}
        return TableBatch(self.header, [*self.positions, *other.positions], self.rows + other.rows, faults)

    def __reduce__(self) -> tuple[Any, ...]:
        return _PackedBatch, (self.header, self.positions, self._packed_columns(), self.faults)

    def _packed_columns(self) -> list[Any]:
        return list(map(_packed, zip(*self.rows, strict=True)))

    def record(self, index: int) -> dict[str, Any]:
        cells = zip(self.header, self.rows[index], strict=True)
        return {name: clean_value(cell) for name, cell in cells if cell is not MISSING}


class _PackedBatch(TableBatch):
    """Records that are held as packed columns, and put together only if someone wants them whole."""

    def __init__(self, names: list[str], positions: Sequence[int], packed: list[Any], faults: dict[int, Fault]) -> None:
        self.header, self.positions, self.faults = names, positions, faults
        self._packed = dict(zip(_keys_of(tuple(names)), packed, strict=False))

    def column(self, path: str) -> list[Any]:
        cells = self._packed.get(path_key(path), [MISSING] * len(self))
        return Texts(cells.split("\0")) if isinstance(cells, str) else list(cells)

    def _packed_columns(self) -> list[Any]:
        return list(self._packed.values())

    @cached_property
    def rows(self) -> list[Any]:  # type: ignore[override]
        return list(zip(*map(self.column, self.header), strict=True))


class LineBatch(RawBatch):
    """Whole records that are split into cells only if they are wanted."""

    def __init__(self, names: list[str], positions: Sequence[int], lines: PlainLines) -> None:
        self._names, self.positions, self._lines, self.faults = names, positions, lines, {}

    @cached_property
    def _columns(self) -> list[list[str]]:
        return self._lines.columns(len(self._names))

    def texts(self, paths: Sequence[str] | None) -> RawTexts:
        places = _places_of(self._names, paths)
        heading = spelled([self._names[place] for place in places])
        if len(places) == len(self._names):
            return RawTexts(heading, self._lines.spelled)
        cells = zip(*(self._columns[place] for place in places), strict=True) if places else [()] * len(self)
        return RawTexts(heading, spelled_rows(list(cells)))

    def whole(self) -> TableBatch:
        return _PackedBatch(self._names, self.positions, list(map(_packed, self._columns)), {})

    def only(self, indexes: Sequence[int]) -> TableBatch:
        return TableBatch(self._names, [self.positions[index] for index in indexes], self._lines.cells(indexes), {})
