"""Reads the files of an archive, or the pages of an answer, as one input."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import accumulate
from typing import Any

from datasources.errors import RunError
from datasources.formats import open_reader
from datasources.formats.archives import Part
from datasources.formats.base import Batch, Input, Reader, path_key
from datasources.formats.completeness import Completeness
from datasources.formats.json import JsonReader, envelope_of
from datasources.formats.lookup import value_at
from datasources.formats.outline import Steps
from datasources.formats.second_process import batches_of
from datasources.formats.tree import TreeReader
from datasources.formats.whole_input import WholeInput
from datasources.formats.xml import XmlReader
from datasources.values.base import MISSING

Adapt = Callable[[Reader], Reader]
_MOST_WARNINGS = 10


def open_parts(data: Input, parts: list[Part], adapt: Adapt) -> WholeInput:
    """Open the whole input. `adapt` is given the reader of each part."""
    members = [part.name for part in parts if part.name and not part.is_page]
    file_names = members or list(filter(None, [data.file_name]))
    if len(parts) > 1:
        joined = (PagesReader if parts[0].is_page else PartsReader)(data, parts, adapt)
        return WholeInput(joined, file_names, Completeness(data, parts, lambda: record_path(joined.open_part(0))))
    reader = open_reader(replace(data, file=parts[0].file))
    return WholeInput(_adapted(reader, adapt), file_names, Completeness(data, parts, lambda: record_path(reader)))


def record_path(reader: Reader) -> Steps | None:
    """Return where the records are, as an envelope spells its paths."""
    if isinstance(reader, XmlReader):
        return reader.steps_below_root
    return reader.steps if isinstance(reader, TreeReader) else ()


def _adapted(reader: Reader, adapt: Adapt) -> Reader:
    adapted = adapt(reader)
    adapted.has_last_line_end, adapted.starts = reader.has_last_line_end, reader.starts
    adapted.sheet_labels = reader.sheet_labels
    return adapted


@contextmanager
def naming(name: str) -> Iterator[None]:
    try:
        yield
    except RunError as error:
        raise RunError(f"{name}: {error}") from None


class PartsReader(Reader):
    """Positions run on from one part to the next, and `starts` tells them apart again."""

    has_several_files = True

    def __init__(self, data: Input, parts: list[Part], adapt: Adapt) -> None:
        super().__init__(data)
        self._parts, self._adapt = parts, adapt
        self._bounds = [0, *accumulate(part.file.stat().st_size for part in parts)]
        self._survey()

    def _survey(self) -> None:
        # The readers are not kept, since one of a workbook holds it in memory.
        kinds: set[tuple[str, str, bool]] = set()
        headers: dict[frozenset[str], tuple[str, list[str] | None]] = {}
        for index, part in enumerate(self._parts):
            with naming(part.name):
                reader = _adapted(self.open_part(index), self._adapt)
            if reader.has_last_line_end is not None and self.has_last_line_end is not False:
                self.has_last_line_end = reader.has_last_line_end
            self.sheet_labels = [*self.sheet_labels, *reader.sheet_labels]
            kinds.add((reader.unit, reader.feed, reader.uniform))
            headers.setdefault(frozenset(map(path_key, reader.header or ())), (part.name, reader.header))
        self.part_headers = [(name, header) for name, header in headers.values() if header]
        if len(kinds) == 1:
            self.unit, self.feed, uniform = kinds.pop()
            self.uniform = uniform and len(headers) == 1
        if len(headers) == 1 and self.part_headers:
            self.header, self.part_headers = self.part_headers[0][1], []

    def open_part(self, index: int) -> Reader:
        start, end, total = self._bounds[index], self._bounds[index + 1], self._bounds[-1]

        def on_progress(share: float) -> None:
            self.input.on_progress((start + share * (end - start)) / total)

        data = replace(self.input, file=self._parts[index].file, on_progress=on_progress)
        return open_reader(data)

    def _note_start(self, index: int, offset: int) -> None:
        if index == len(self.starts):
            self.starts = [*self.starts, (self._parts[index].name, offset)]

    def batches(self) -> Iterator[Batch]:
        last, warnings = 0, list[str]()
        for index, part in enumerate(self._parts):
            offset = last
            self._note_start(index, offset)
            with naming(part.name):
                reader = self._adapt(self.open_part(index))
                for batch in batches_of(reader):
                    batch.positions = [offset + position for position in batch.positions]
                    last = batch.positions[-1]
                    yield batch
            warnings += (f"{part.name}: {warning}" for warning in reader.warnings)
        self.warnings = warnings[:_MOST_WARNINGS]


def _is_an_error(envelope: Any, records: Any) -> bool:
    """Some servers write an empty last page as null, so that alone is no error."""
    error, *others = (value_at(envelope, name) for name in ("error", "errors", "message"))
    explains = [one for one in (error, *others) if one not in (MISSING, None, False, "")]
    return records is MISSING or bool(error is not MISSING and error) or (records is None and bool(explains))


class PagesReader(PartsReader):
    """Every page of JSON has its records where the first has them: a last page is too short to tell by itself."""

    _steps: Steps | None = None
    _is_array = False

    def open_part(self, index: int) -> Reader:
        reader = super().open_part(index)
        if self._steps is None:
            if isinstance(reader, JsonReader):
                self._steps, self._is_array = reader.steps, reader.is_array
            return reader
        if not isinstance(reader, JsonReader) or reader.is_array != self._is_array:
            raise RunError("The answer is not like the pages before it. It is probably an error message.")
        reader.input = replace(reader.input, settings=replace(reader.input.settings, records=""))
        reader.expect_records_at(self._steps)
        return reader

    def _survey(self) -> None:
        super()._survey()
        if not self._steps or self._is_array:
            return
        for part in self._parts:
            with naming(part.name):
                # An error that came with status 200 must not pass for the end of the data.
                envelope = envelope_of(replace(self.input, file=part.file))
                if _is_an_error(envelope, value_at(envelope, ".".join(self._steps))):
                    raise RunError(
                        f"The answer has no “{'/'.join(self._steps)}”, where the records should be, or has an error "
                        "beside them. It is probably an error message."
                    )

    def _note_start(self, index: int, offset: int) -> None:
        """Records are numbered through all pages."""
