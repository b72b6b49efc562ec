"""Reads delimited text."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from copy import copy
from itertools import chain, islice
from typing import Any

from datasources.errors import RunError
from datasources.formats.base import Input
from datasources.formats.decoding import text_chunks
from datasources.formats.header import HEAD_ROWS, Header, Row, find_header
from datasources.formats.plain_lines import PlainLines
from datasources.formats.table import Block, TableReader

_DELIMITERS = ",;\t|"
_HEAD_CHARACTERS = 2_000_000
_SEP_LINE = re.compile(r'"?sep=(.)"?[,;\t]*\s*', re.IGNORECASE).fullmatch
# Exports, ours too, put an apostrophe before text that a spreadsheet would run as a formula.
_GUARDED_FORMULA = re.compile(r"'+[=+\-@\t\r]")

# Our own limit on records applies instead, with a message that names it.
csv.field_size_limit(2**31 - 1)


class CsvReader(TableReader):
    unit = "Line"
    uniform = True

    def __init__(self, data: Input) -> None:
        super().__init__(data)
        self.has_last_line_end = _ends_with_line_end(data)
        head = self._head()
        declared = _SEP_LINE(head[0]) if head else None
        self._has_sep_line = bool(declared)
        if declared:
            head[0] = "\n"
        candidates = data.settings.delimiter or (declared[1] if declared else _DELIMITERS)
        trials = [self._try_delimiter(delimiter, head) for delimiter in candidates]
        _, self._delimiter, header = max(trials, key=lambda trial: trial[0])
        self.use_header(header)

    def _head(self) -> list[str]:
        """Return the lines among which the header is looked for. If they are long, fewer will do."""
        lines = chain.from_iterable(self._line_blocks())
        head, room = list(islice(lines, self.input.settings.header_row or 0)), _HEAD_CHARACTERS
        for line in islice(lines, HEAD_ROWS):
            head.append(line)
            if (room := room - len(line)) < 0:
                break
        return head

    def _dialect(self, delimiter: str) -> dict[str, Any]:
        quote, escape = self.input.settings.quote, self.input.settings.escape
        if delimiter in (quote, escape):
            raise RunError("The source's `delimiter` must differ from its `quote` and `escape`.")
        # An escape equal to the quote means doubled quotes, but makes the csv module swallow rows.
        escapechar = escape if escape and escape != quote else None
        return {
            "delimiter": delimiter,
            "quotechar": quote,
            "escapechar": escapechar,
            "skipinitialspace": delimiter != " ",
        }

    def _try_delimiter(self, delimiter: str, head: list[str]) -> tuple[tuple[Any, ...], str, Header]:
        parser = csv.reader(head, **self._dialect(delimiter))
        rows: list[Row] = []
        line = 1
        for row in parser:
            rows.append((line, _unguarded(row)))
            line = parser.line_num + 1
        header = find_header(rows, self.input.settings.header_row, self.input.is_key)
        fitting = sum(len(row) == header.width for position, row in rows if position >= header.data_from - 1)
        score = (any(map(self.input.is_key, header.cells)), header.width > 1, fitting, header.width)
        return score, delimiter, header

    def _line_blocks(self) -> Iterator[list[str]]:
        unfinished, count = "", 0
        for text in text_chunks(self.input):
            # Files that were glued together have byte-order marks in the middle.
            lines = io.StringIO(unfinished + text.replace("\ufeff", ""), newline="").readlines()
            unfinished = lines.pop() if lines else ""
            self.input.limits.check_record(max(map(len, [unfinished, *lines[:1]])), f"Line {count + 1:,}")
            count += len(lines)
            yield lines
        yield [unfinished] if unfinished else []

    def portable(self) -> "CsvReader":
        return copy(self)

    def blocks(self) -> Iterator[Block]:
        first, lines = 1, []
        for block in self._line_blocks():
            lines += block
            if first == 1 and lines and self._has_sep_line:
                lines[0] = "\n"
            if plain := PlainLines.among(lines, self._dialect(self._delimiter)):
                yield range(first, first + len(lines)), plain
                first, lines = first + len(lines), []
                continue
            positions, rows, used = self._parse(first, lines)
            if "'" in (text := "".join(lines)) and _GUARDED_FORMULA.search(text):
                rows = list(map(_unguarded, rows))
            if rows:
                yield positions, rows
            first, lines = first + used, lines[used:]
            hint = " A quote that opens there probably never closes."
            self.input.limits.check_record(sum(map(len, lines)), f"Line {first:,}", hint)
        if lines:
            raise _open_quote(first)

    def _parse(self, first: int, lines: list[str]) -> tuple[Sequence[int], list[list[str]], int]:
        """Return the whole records in these lines, and how many lines they take. The last may go on in later lines."""
        dialect = self._dialect(self._delimiter)
        with suppress(csv.Error):
            if len(rows := list(csv.reader(lines, strict=True, **dialect))) == len(lines):
                return range(first, first + len(lines)), rows, len(lines)
        parser = csv.reader(lines, strict=True, **dialect)
        positions, rows, used = [], [], 0
        while True:
            try:
                for row in parser:
                    positions.append(first + used)
                    rows.append(row)
                    used = parser.line_num
            except csv.Error as error:
                if "unexpected end" not in str(error):
                    positions.append(first + used)
                    rows.append(_read_leniently(lines[used : parser.line_num], first + used, dialect))
                    used = parser.line_num
                    continue
            return positions, rows, used


def _ends_with_line_end(data: Input) -> bool:
    with data.file.open("rb") as stream:
        stream.seek(max(0, data.size - 8))
        # UTF-16 pads a line end with a zero byte, and DOS follows it with an end-of-file mark.
        return stream.read().rstrip(b"\0\x1a").endswith((b"\n", b"\r"))


def _read_leniently(lines: list[str], position: int, dialect: dict[str, Any]) -> list[str]:
    """Allow text after a closing quote, in one line only: leniency would swallow the rows after a stray quote."""
    row = next(csv.reader([lines[0].rstrip("\r\n") + "\n"], **dialect))
    if len(lines) > 1 or row[-1].endswith("\n"):
        raise _open_quote(position)
    return row


def _open_quote(line: int) -> RunError:
    return RunError(f"Line {line:,}: a quote opens here and never closes. The file is cut off, or has a stray quote.")


def _unguarded(row: list[str]) -> list[str]:
    return [cell[1:] if cell[:1] == "'" and _GUARDED_FORMULA.match(cell) else cell for cell in row]
