"""Decides which sheets of a workbook are read, and what to say about the others."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from itertools import islice

from datasources.errors import RunError
from datasources.formats.base import ID_NAMES, Input, path_key, quoted
from datasources.formats.header import HEAD_ROWS, Header, find_header, texts
from datasources.formats.opt_out_names import letters_of, names_opt_outs
from datasources.formats.workbooks.sheets import Sheet, Workbook

# What programs call the parts of a split export, and any sheet that nobody has named, less the number.
_PARTS = frozenset("part page strana cast teil".split())
_UNNAMED = _PARTS | frozenset("sheet worksheet table list tabelle blatt feuil feuille".split())
_ADDRESS = re.compile(r"[^\s<>,;:@]{1,64}+@[^\s<>,;]+")


@dataclass(frozen=True)
class Table:
    """A sheet with its header."""

    sheet: Sheet
    header: Header
    # What stands above the header.
    title: str
    # How likely it is to hold what the target takes: whether it names the key, then what else speaks for it.
    likelihood: tuple[bool, int]

    @property
    def has_records(self) -> bool:
        return self.sheet.height >= self.header.data_from

    @property
    def headings(self) -> frozenset[str]:
        return frozenset(map(path_key, filter(None, self.header.cells)))

    @property
    def stem(self) -> str:
        """Return what is left of the sheet's name without numbers, which the parts of a split export share."""
        letters = letters_of(self.sheet.name)
        return "" if letters in _UNNAMED else letters

    @property
    def label(self) -> str:
        """Return what says who is on the sheet: its name, or its title if nobody has named it."""
        return self.sheet.name if self.stem else self.title

    @property
    def could_hold_anyone(self) -> bool:
        """Whether the name neither says who is on the sheet nor calls it a part of the whole."""
        return not self.stem and letters_of(self.sheet.name) not in _PARTS

    @property
    def lists_opt_outs(self) -> bool:
        return names_opt_outs(self.label)


@dataclass
class Choice:
    tables: list[Table]
    warnings: list[str] = field(default_factory=list)
    # The addresses on sheets of opt-outs that are not read, in lower case, each with its sheet's name.
    opted_out: dict[str, str] = field(default_factory=dict)


def choose_sheets(workbook: Workbook, data: Input) -> Choice:
    tables = list(_tables(workbook, _names_asked_for(workbook, data.settings.sheet), data))
    if not tables:
        raise RunError("The workbook is empty.")
    return _as_asked(tables) if data.settings.sheet else _unasked(tables, data)


def _names_asked_for(workbook: Workbook, asked: str) -> list[str]:
    if not asked:
        return workbook.visible_names
    pattern = path_key(asked).replace("[", "[[]")
    names = [name for name in workbook.names if path_key(name) == path_key(asked)]
    names = names or [name for name in workbook.visible_names if fnmatchcase(path_key(name), pattern)]
    if not names:
        raise RunError(f"The workbook has no sheet “{asked}”. Set `sheet` to one of {quoted(workbook.names)}.")
    return names


def _tables(workbook: Workbook, names: list[str], data: Input) -> Iterator[Table]:
    header_row = data.settings.header_row
    for sheet in map(workbook.sheet, names):
        head = list(enumerate(islice(sheet.rows(), HEAD_ROWS + (header_row or 0)), 1))
        lacks_header = header_row and len(names) > 1 and not texts(dict(head).get(header_row, ()))
        if len(head) < (header_row or 1) or lacks_header:
            continue
        header = find_header(head, header_row, data.is_key)
        # No comma can shift a sheet's cells, so those beyond the header are columns without a heading.
        width = len(head[0][1])
        header = replace(header, cells=header.cells and [*header.cells, *[""] * (width - header.width)], width=width)
        has_key = any(map(data.is_key, header.names))
        if data.wants_addresses:
            evidence = sum("@" in str(cell) for _, row in head for cell in row)
        else:
            evidence = not ID_NAMES.isdisjoint(map(path_key, header.names))
        title = " ".join(cell for position, row in head if position < header.data_from - 1 for cell in texts(row))
        yield Table(sheet, header, title, (has_key, 0 if has_key else evidence))


def _as_asked(tables: list[Table]) -> Choice:
    first, *others = [table for table in tables if table.has_records] or tables[:1]
    for table in others:
        if table.headings != first.headings:
            raise RunError(
                f"The sheets “{first.sheet.name}” and “{table.sheet.name}” have different columns. "
                "Set `sheet` to one of them, and read the other with another source."
            )
    return Choice([first, *others])


def _unasked(tables: list[Table], data: Input) -> Choice:
    """Take the likeliest sheet and those that continue it. One with another name may hold another kind of people."""
    takes_opt_outs = data.needs.opt_out_sheets == "read"
    leads_to_mail = data.needs.opt_out_sheets == "report"

    def rank(table: Table) -> tuple[object, ...]:
        is_likely = any(table.likelihood)
        return is_likely, is_likely and table.lists_opt_outs == takes_opt_outs, table.likelihood, table.has_records

    first = max(tables, key=rank)
    choice, unread, doubtful = Choice([first]), [], []
    for table in tables:
        if table is first or not table.has_records:
            continue
        is_alike = (table.stem, table.lists_opt_outs) == (first.stem, first.lists_opt_outs)
        if is_alike and first.headings and table.headings == first.headings:
            if leads_to_mail and table.could_hold_anyone:
                doubtful.append(table.sheet.name)
            else:
                choice.tables.append(table)
        elif table.lists_opt_outs and leads_to_mail and not first.lists_opt_outs:
            _note_opt_outs(choice, table.sheet)
        elif any(table.likelihood) or len(table.headings & first.headings) * 2 > len(first.headings):
            unread.append(table.sheet.name)
    if doubtful:
        choice.warnings.append(
            f"The people on {quoted(doubtful)} were not imported. Such a name does not say whether they continue "
            f"“{first.sheet.name}”, or have unsubscribed. If all may be mailed, set `sheet` to *, or give the sheets "
            "names such as “Contacts 1” and “Contacts 2”."
        )
    if unread:
        choice.warnings.append(
            f"Records were read from {quoted(table.sheet.name for table in choice.tables)}, and not from "
            f"{quoted(unread)}. Set `sheet` to another sheet's name, or to * for all sheets."
        )
    return choice


def _note_opt_outs(choice: Choice, sheet: Sheet) -> None:
    cells = (cell for _, row in sheet.numbered_rows() for cell in row if type(cell) is str)
    if found := {address: sheet.name for cell in cells for address in addresses_in(cell)}:
        choice.opted_out |= found
        choice.warnings.append(
            f"The people on the sheet “{sheet.name}” were not imported, and not opted out either. "
            "To opt them out, import the workbook as unsubscribes too."
        )


def addresses_in(text: str) -> list[str]:
    return _ADDRESS.findall(text.lower()) if "@" in text else []
