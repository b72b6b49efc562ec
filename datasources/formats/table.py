"""Rows under a header: what CSV files and sheets have in common."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any

from datasources.errors import RunError
from datasources.formats.base import Batch, Fault, RawBatch, Reader, path_key
from datasources.formats.header import Header, texts
from datasources.formats.plain_lines import PlainLines
from datasources.formats.table_batches import LineBatch, TableBatch
from datasources.values.base import MISSING

Block = tuple[Sequence[int], list[list[Any]] | PlainLines]
_SHIFTED = "has more cells than the header, so its values have shifted; a comma or quote is probably out of place"
_SHORT = "has fewer cells than the header"
_POSITIONS_NAMED = 5
# Some programs leave out the empty cells at a row's end. A file with this share of short rows is theirs.
_RAGGED_SHARE = 0.1
# Short rows are filled up to the header's width, so a little text can make a very large batch.
_MOST_CELLS = 200_000


class TableReader(Reader):
    table_header: Header

    @abstractmethod
    def blocks(self) -> Iterator[Block]:
        """Yield every row from the start, with its position. Plain lines may be left as they are."""

    def use_header(self, header: Header) -> None:
        self.input.limits.check_columns(header.width)
        self.table_header, self.header = header, header.names

    def batches(self) -> Iterator[Batch]:
        return (batch.whole() for batch in self.raw_batches())

    def raw_batches(self) -> Iterator[RawBatch]:
        self._header_in_force = self.table_header
        self._short_rows: list[int] = []
        self._short_count = self._last_short = last = 0
        suspects = {"", *map(path_key, self.table_header.cells)}
        for positions, rows in self.blocks():
            header, last = self._header_in_force, positions[-1]
            if isinstance(rows, PlainLines):
                if positions[0] >= header.data_from and rows.are_all_records(header.width, suspects):
                    yield LineBatch(header.names, positions, rows)
                    continue
                rows = rows.cells()
            if (
                positions[0] >= header.data_from
                and header.width
                and set(map(len, rows)) == {header.width}
                and suspects.isdisjoint([str(row[0]).strip().casefold() for row in rows])
            ):
                yield TableBatch(header.names, positions, rows, {})
            else:
                yield from filter(len, self._row_by_row(positions, rows, suspects))
        if self.has_last_line_end is False and self._short_count and self._last_short == last:
            self._check_short_rows_are_usual()
        self.warnings = [self._short_rows_warning()] if self._short_rows else []

    def _check_short_rows_are_usual(self) -> None:
        """A short last row without a line end is what a cut leaves, unless the file has many short rows."""
        others = self._last_short - self.table_header.data_from
        if self._short_count - 1 < max(1, others * _RAGGED_SHARE):
            raise RunError(
                f"{self.unit} {self._last_short:,}: the file is cut off inside its last row, which has too few cells "
                "and no line end. Export or upload it again. If the row is meant to be short, end it with a line break."
            )

    def _row_by_row(self, positions: Sequence[int], rows: list[list[Any]], suspects: set[str]) -> Iterator[Batch]:
        kept: list[int] = []
        batch = TableBatch(self._header_in_force.names, kept, [], {})
        for position, row in zip(positions, rows, strict=True):
            if position < self.table_header.data_from or not row:
                continue
            if str(row[0]).strip().casefold() in suspects:
                if not any(str(cell).strip() for cell in row):
                    continue
                if repeated := self._repeated_header(position, row):
                    # Files that were glued together need not agree on the order of columns.
                    yield batch
                    self._header_in_force, kept = repeated, []
                    batch = TableBatch(repeated.names, kept, [], {})
                    continue
            self._add(batch, position, row)
            kept.append(position)
            if len(kept) * len(batch.header) >= _MOST_CELLS:
                yield batch
                kept = []
                batch = TableBatch(batch.header, kept, [], {})
        yield batch

    def _repeated_header(self, position: int, row: list[Any]) -> Header | None:
        known = self.table_header.cells
        if not known or not {str(cell).strip().casefold() for cell in row} <= {"", *map(str.casefold, known)}:
            return None
        cells = texts(row)
        if len(cells) != len(texts(known)):
            return None
        return Header([*cells, *known[len(cells) :]], position + 1, len(known))

    def _add(self, batch: TableBatch, position: int, row: list[Any]) -> None:
        width = len(batch.header)
        if len(row) > width and (surplus := texts(row[width:])):
            batch.faults[len(batch.rows)] = Fault(_SHIFTED, surplus)
        elif len(row) < width:
            self._short_count, self._last_short = self._short_count + 1, position
            if self.input.settings.short_rows == "reject":
                batch.faults[len(batch.rows)] = Fault(_SHORT)
            elif len(self._short_rows) < _POSITIONS_NAMED:
                self._short_rows.append(position)
        batch.rows.append(row[:width] + [MISSING] * (width - len(row)))

    def _short_rows_warning(self) -> str:
        named = ", ".join(map(str, self._short_rows))
        if self._short_count == 1:
            return f"{self.unit} {named} has fewer cells than the header. The values that it lacks were left alone."
        rest = self._short_count - len(self._short_rows)
        more = f" and {rest:,} more" if rest else ""
        return (
            f"{self.unit}s {named}{more} have fewer cells than the header. The values that they lack were left alone."
        )
