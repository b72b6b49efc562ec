"""Passes over the lines of a CSV file that a sieve knows, without parsing them.

A line without quotes is its cells with delimiters between them, so it gives the digest that its cells would.
"""

import csv
from collections.abc import Sequence
from typing import Any

from datasources.formats.digests import Sieve, digests_of
from datasources.formats.header import Header
from datasources.formats.table import Block, seed_for, wanted_places


class KnownLines:
    def __init__(self, sieve: Sieve, dialect: dict[str, Any]) -> None:
        self._sieve, self._dialect = sieve, dialect
        self._delimiter, self._quote = dialect["delimiter"], dialect["quotechar"]
        # Cells lose a space at their start, and may lose an apostrophe.
        self._altered_starts = [f"{self._delimiter} ", f"{self._delimiter}'"]
        self._passed: list[int] = []

    def take_passed(self) -> Sequence[int]:
        passed, self._passed = self._passed, []
        return passed

    def parse_others(self, first: int, lines: list[str], header: Header) -> Block | None:
        """The records that are left. None unless each line is one record, under this header, all of which is read."""
        if not lines or first < header.data_from or len(wanted_places(header.names, self._sieve)) < header.width:
            return None
        text = "".join(lines)
        if "\0" in text or (self._dialect["escapechar"] or "\0") in text:
            return None
        spelled = text.replace(self._delimiter, "\0").encode().splitlines()
        places = self._sieve.places_of(digests_of(spelled, seed_for(header.names, self._sieve)))
        for mark in filter(text.__contains__, [self._quote, *self._altered_starts]):
            places = [-1 if mark in line else place for line, place in zip(lines, places, strict=True)]
        # One is always left, so that each block makes a batch and reports its progress.
        places[-1] = -1
        left = [index for index, place in enumerate(places) if place < 0 or lines[index][0] in " '"]
        try:
            rows = list(csv.reader([lines[index] for index in left], strict=True, **self._dialect))
        except csv.Error:
            return None
        names = {"", *(cell.strip().casefold() for cell in header.cells)}
        if len(rows) != len(left) or any(row and row[0].strip().casefold() in names for row in rows):
            return None
        for index in left:
            places[index] = -1
        self._passed += [place for place in places if place >= 0]
        return [first + index for index in left], rows
