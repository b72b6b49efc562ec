"""Lines of CSV whose cells are just the text between delimiters, so that they can be compared without being parsed."""

from collections.abc import Iterable, Sequence, Set
from itertools import repeat
from typing import Any


class PlainLines:
    """Each line is held as `spelled_rows` would give its cells, which is with a zero byte between them."""

    def __init__(self, spelled: list[bytes]) -> None:
        self.spelled = spelled

    @classmethod
    def among(cls, lines: Sequence[str], dialect: dict[str, Any]) -> "PlainLines | None":
        """Return None unless every cell is quoted or none is, and no cell needs more than its quotes taken off."""
        text, delimiter, quote = "".join(lines), dialect["delimiter"], dialect["quotechar"]
        if not lines or any(mark in text for mark in filter(None, ("\0", dialect["escapechar"]))):
            return None
        # An apostrophe at a cell's start may guard a formula.
        if "'" in text and any(f"{before}'" in f"\n{text}" for before in (delimiter, quote, "\n", "\r")):
            return None
        spelled = _all_quoted(text, delimiter, quote) if quote in text else _unquoted(text, lines, delimiter)
        return cls(spelled) if len(spelled) == len(lines) else None

    def are_all_records(self, width: int, suspects: Set[str]) -> bool:
        """Say whether each has so many cells, and a first one that is not among the suspects."""
        if set(map(bytes.count, self.spelled, repeat(0))) != {width - 1}:
            return False
        firsts = b"\0".join([line.partition(b"\0")[0] for line in self.spelled]).decode().casefold()
        return suspects.isdisjoint(map(str.strip, firsts.split("\0")))

    def cells(self, indexes: Iterable[int] | None = None) -> list[list[str]]:
        lines = self.spelled if indexes is None else map(self.spelled.__getitem__, indexes)
        return [line.decode().split("\0") for line in lines]

    def columns(self, width: int) -> list[list[str]]:
        """Every line must have so many cells. Splitting all at once takes half the time of splitting each."""
        cells = b"\0".join(self.spelled).decode().split("\0")
        return [cells[place::width] for place in range(width)]


def _unquoted(text: str, lines: Sequence[str], delimiter: str) -> list[bytes]:
    """Return nothing if a cell would lose a space at its start."""
    if f"{delimiter} " in text or any(map(str.startswith, lines, repeat(" "))):
        return []
    return text.encode().replace(delimiter.encode(), b"\0").splitlines()


def _all_quoted(text: str, delimiter: str, quote: str) -> list[bytes]:
    """Return fewer lines than the text has, if a cell lacks its quotes or holds a quote or a line break."""
    line_end = "\r\n" if text.endswith("\r\n") else text[-1]
    if line_end not in "\r\n" or not text.startswith(quote) or not text[1:].endswith(quote + line_end):
        return []
    inner = text[1 : -len(quote + line_end)].encode().replace(f"{quote}{delimiter}{quote}".encode(), b"\0")
    spelled = inner.split(f"{quote}{line_end}{quote}".encode())
    return [] if quote.encode() in b"".join(spelled) else spelled
