"""Finds the header among the first rows of a CSV file or a sheet."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import median_high
from typing import Any

from core.text import clean
from datasources.errors import RunError
from datasources.formats.base import path_key
from datasources.values.emails import is_email
from datasources.values.text import as_written

HEAD_ROWS = 200
Row = tuple[int, Sequence[Any]]


@dataclass(frozen=True)
class Header:
    # As written. Empty if the input has no header.
    cells: list[str]
    # The position of the first row that can be a record.
    data_from: int
    width: int

    @cached_property
    def names(self) -> list[str]:
        written = set(map(path_key, self.cells))
        names: dict[str, str] = {}
        for number, cell in enumerate(self.cells or [""] * self.width, 1):
            base = name = cell or f"column_{number}"
            copy = 1
            while path_key(name) in names or (name != cell and path_key(name) in written):
                copy += 1
                name = f"{base}_{copy}"
            names[path_key(name)] = name
        return list(names.values())


def texts(cells: Sequence[Any]) -> list[str]:
    """The cells as text, without the empty ones at the end."""
    written = [clean(as_written(cell)) for cell in cells]
    while written and not written[-1]:
        written.pop()
    return written


def _filled(cells: list[str]) -> int:
    return len(cells) - cells.count("")


def _has_address(cells: list[str]) -> bool:
    return any("@" in cell and is_email(cell) for cell in cells)


def _is_comment(cells: list[str]) -> bool:
    return cells[0].startswith(("# ", "//")) or (cells[0].startswith("#") and len(cells) == 1)


def _at(position: int, cells: list[str]) -> Header:
    return Header(cells, position + 1, len(cells))


def _without_header(rows: Sequence[Row], data_from: int) -> Header:
    # The usual width, so that a shifted row stands out here too.
    return Header(
        [], data_from, median_high([len(cells) for position, cells in rows if position >= data_from and cells] or [0])
    )


def _naming_the_key(rows: list[tuple[int, list[str]]], is_key: Callable[[str], bool]) -> Header | None:
    """The fullest row that names the key, unless records precede it. A note may hold an address too."""
    best: Header | None = None
    above: list[list[str]] = []
    for position, cells in rows:
        if _has_address(cells):
            if best:
                break
            above.append(cells)
        elif (not best or _filled(cells) > _filled(best.cells)) and any(map(is_key, cells)):
            key = next(index for index, cell in enumerate(cells) if is_key(cell))
            wide = [other for other in above if _filled(other) >= _filled(cells)]
            if not any(_filled(other) > _filled(cells) or _has_address(other[key : key + 1]) for other in wide):
                best = _at(position, cells)
    return best


def find_header(head: Sequence[Row], header_row: int | None, is_key: Callable[[str], bool]) -> Header:
    rows = [(position, written) for position, cells in head if (written := texts(cells))]
    if header_row == 0 or not rows:
        return _without_header(head, 1)
    if header_row:
        if header_row not in dict(rows):
            raise RunError(f"Line {header_row:,} holds no column names. Correct the source's `header_row`.")
        return _at(header_row, dict(rows)[header_row])
    if header := _naming_the_key(rows, is_key):
        return header
    rows = [row for row in rows if not _is_comment(row[1])] or rows
    usual = median_high(_filled(cells) for _, cells in rows)
    # Titles and notes fill fewer cells than the table under them.
    table = [row for row in rows if _filled(row[1]) * 2 > usual]
    first_contact = next((row for row in table if _has_address(row[1]) and _filled(row[1]) >= usual), None)
    if first_contact is None:
        return _at(*table[0])
    for position, cells in table:
        if position >= first_contact[0]:
            break
        if _filled(cells) >= usual and not any("@" in cell or cell.isdigit() for cell in cells):
            return _at(position, cells)
    return _without_header(head, next(position for position, cells in rows if len(cells) > 1 or "@" in cells[0]))
