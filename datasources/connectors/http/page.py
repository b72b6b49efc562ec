"""A look inside one page of an answer."""

import json
from functools import cached_property
from hashlib import blake2b
from pathlib import Path
from typing import IO, Any, NamedTuple

import httpx

from datasources.connectors.base import Spool
from datasources.connectors.http.answers import next_link
from datasources.formats import open_reader
from datasources.formats.base import Input, path_key
from datasources.formats.decoding import text_chunks
from datasources.formats.detection import detect_format
from datasources.formats.envelopes import Envelope, envelope_in
from datasources.formats.json import JsonReader, envelope_of
from datasources.formats.lookup import value_at
from datasources.formats.outline import Steps
from datasources.formats.paging import Clue, Kind, clues_in_body, clues_in_headers
from datasources.formats.parts import record_path
from datasources.formats.settings import InputSettings
from datasources.limits import MB
from datasources.values.base import MISSING

# A larger answer is read with its arrays left empty.
_LARGEST_IN_MEMORY = 4 * MB
_ID_NAMES = ("id", "_id", "uuid", "node.id")


class Records(NamedTuple):
    """What paging needs to know of a page's records."""

    # A number for each, which is the same if the record comes again.
    identities: list[int]
    last: Any
    # Where they are, or None if that cannot be told.
    steps: Steps | None


class Page:
    """Its properties read a copy of the page when they are first used, so that must be before the next is copied."""

    def __init__(self, response: httpx.Response, spool: Spool, copy: IO[bytes], steps: Steps | None) -> None:
        """`steps` is where the pages before it had their records."""
        self.url, self.headers, self.size, self._steps = response.url, response.headers, spool.page_size, steps
        self.link = next_link(response.headers.get("Link", ""))
        self.header_clues = clues_in_headers(response.headers)
        self._spool, self._copy = spool, copy

    @cached_property
    def _input(self) -> Input:
        self._copy.seek(0)
        self._copy.truncate()
        self._copy.writelines(self._spool.page_chunks())
        self._copy.flush()
        spool, reading = self._spool, self._spool.needs.reading or InputSettings()
        return Input(Path(self._copy.name), reading, spool.limits, spool.needs.is_key, lambda _: spool.watch())

    @cached_property
    def format(self) -> str:
        return detect_format(self._input)

    @cached_property
    def _envelope(self) -> Envelope:
        with self._input.file.open("rb") as stream:
            return envelope_in(stream, self._input.settings.encoding)

    @cached_property
    def document(self) -> Any:
        """The JSON object around the records. For XML it has the single values, by their paths."""
        if self.format == "xml":
            return {".".join(steps): value for steps, value in self._envelope.items()}
        if self.format != "json" or JsonReader(self._input).is_array:
            return None
        if self.size <= _LARGEST_IN_MEMORY:
            try:
                text = "".join(text_chunks(self._input)).strip()
                document, end = json.JSONDecoder(strict=False).raw_decode(text)
                # In JSON Lines, the first value is a record.
                return document if end == len(text) else None
            except (ValueError, RecursionError):
                # The project's own reader names the fault.
                pass
        return envelope_of(self._input)

    @cached_property
    def records(self) -> Records:
        reader, identities, last = open_reader(self._input), list[int](), None
        if self._steps is not None and isinstance(reader, JsonReader):
            reader.expect_records_at(self._steps)
        for batch in reader.batches():
            records = list(map(batch.record, range(len(batch))))
            identities += map(_identity, records)
            last = records[-1] if records else last
        return Records(identities, last, record_path(reader))

    @cached_property
    def clues(self) -> list[Clue]:
        return [*self.header_clues, *clues_in_body(self._envelope, self.records.steps)]

    def says(self, kind: Kind) -> bool:
        return any(clue.kind == kind for clue in self.clues)

    def number(self, kind: Kind) -> int | None:
        return max((clue.number for clue in self.clues if clue.kind == kind), default=None)

    @property
    def total(self) -> int | None:
        """How many records all pages have. A `count` that is no more than this page's may be the page's own."""
        if (total := self.number(Kind.TOTAL)) is not None:
            return total
        count = self.number(Kind.COUNT)
        return count if count and count > len(self.records.identities) else None

    def value(self, path: str) -> Any:
        """Return the value beside the records, else in the last of them, else of the header with that name."""
        key, inside = path_key(path.replace("/", ".")), "".join(f"{step}." for step in self.records.steps or ())
        found = value_at(self.document, key)
        if (found is MISSING or type(found) is list) and key.startswith(inside):
            found = value_at(self.records.last, key.removeprefix(inside))
        return self.headers.get(path) if found is MISSING and path.isascii() else found


def _identity(record: dict[str, Any]) -> int:
    known_by = next((one for name in _ID_NAMES if (one := value_at(record, name)) not in (MISSING, None, "")), record)
    return int.from_bytes(blake2b(repr(known_by).encode(), digest_size=7).digest())
