"""Gathers every no in an input, wherever it stands: in rejected, duplicate and filtered records too."""

import marshal
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from tempfile import TemporaryFile
from typing import Any, NamedTuple

from django.conf import settings

from core.text import BOOLEANS
from datasources.formats.base import Batch, path_key
from datasources.formats.table_batches import TableBatch
from datasources.mapping.rows import Rows
from datasources.staging.scratch import Scratch
from datasources.values.base import MISSING, Blank
from datasources.values.consent import NEVER, NO, STATUSES, status_word
from datasources.values.text import as_written
from recipients.erasures import Erasures, addresses_in
from recipients.importing.consent.columns import Statements
from recipients.models import SUBSCRIBED, Doubt, OptOutKind

_LONGEST_DETAIL = 200
COLUMNS = dict.fromkeys(("email", "client_id", "topic", "said", "stated_at", "detail"), "text")
COLUMNS |= {"is_filtered": "integer", "is_stray": "integer"}


class No(NamedTuple):
    """One row of the table of noes."""

    email: str | None
    client_id: str | None
    topic: str
    # No, never, a kind of opt-out, or a doubt.
    said: str
    stated_at: str | None = None
    # The proof, or for a doubt what stood in the cell.
    detail: str | None = None
    is_filtered: int = 0
    # The address stands in the record, but is not the one by which the record is known.
    is_stray: int = 0


def _text(column: Sequence[Any], index: int) -> str | None:
    return (column[index] or None) if column and type(column[index]) is not Blank else None


class Noes:
    """They wait in a file while the rows are staged, since PostgreSQL loads one table at a time."""

    def __init__(
        self, address_paths: Sequence[str], watched: Mapping[str, tuple[str, Sequence[str]]], erasures: Erasures
    ) -> None:
        """`watched` is that of `ConsentColumns`."""
        self._address_paths, self._watched, self._erasures = address_paths, watched, erasures
        self._file = TemporaryFile(dir=settings.DATA_DIR / "spool")  # noqa: SIM115
        # The digests of erased addresses that opt out. Nothing else about them may be stored.
        self.erased_opt_outs: set[str] = set()

    def gather(self, rows: Rows, statements: Statements) -> None:
        found = list(self._with_addresses(rows, [*self._stated(rows, statements), *self._doubts(rows)]))
        if self._erasures.digests:
            found = list(self._without_erased(found))
        if found:
            marshal.dump(list(map(tuple, found)), self._file)

    def _without_erased(self, noes: Sequence[No]) -> Iterator[No]:
        for no in noes:
            by_address = self._erasures.digest(no.email) if no.email and no.email in self._erasures else None
            digest = by_address or (no.client_id and self._erasures.of_client_id(no.client_id))
            if not digest:
                yield no
                continue
            if no.said in OptOutKind.values and not no.is_filtered:
                self.erased_opt_outs.add(digest)
            if no.email and not by_address:
                # The record is skipped, so its no counts only as a filtered one does: for someone whom the source has.
                yield no._replace(client_id=None, is_filtered=1)

    def _stated(self, rows: Rows, statements: Statements) -> Iterator[tuple[int, No]]:
        shifted = rows.batch.faults if rows.batch else {}
        for topic, column in statements.said.items():
            for index, word in enumerate(column):
                # In a shifted row, the word may belong to another column.
                if word in (NO, NEVER) and index not in shifted:
                    time, proof = _text(statements.times, index), _text(statements.proofs, index)
                    yield index, No(None, None, topic, word, time, proof)
        for index, opt_outs in statements.opt_outs.items():
            yield from ((index, No(None, None, SUBSCRIBED, kind, time or None)) for kind, time in opt_outs)

    def _doubts(self, rows: Rows) -> Iterator[tuple[int, No]]:
        if rows.batch is None:
            return
        for topic in sorted({topic for topic, _ in self._watched.values()}):
            yield from ((index, No(None, None, topic, Doubt.SHIFTED.value, detail="")) for index in rows.batch.faults)
        if isinstance(rows.batch, TableBatch):
            for name, (topic, paths) in self._watched.items():
                for index in (at for path in paths for at in _noes_further_left(rows.batch, path, name)):
                    yield index, No(None, None, topic, Doubt.SHIFTED.value, detail="")
        for name in sorted(rows.unreadable.keys() & self._watched.keys()):
            topic, paths = self._watched[name]
            cells = list(map(rows.batch.column, paths))
            for index in sorted(rows.unreadable[name] - rows.batch.faults.keys()):
                text = " ".join(filter(None, (as_written(column[index]) for column in cells)))
                yield index, No(None, None, topic, Doubt.UNREADABLE.value, detail=text[:_LONGEST_DETAIL])

    def _with_addresses(self, rows: Rows, noes: Sequence[tuple[int, No]]) -> Iterator[No]:
        emails, client_ids = rows.column("email"), rows.column("client_id")
        cells = [rows.batch.column(path) for path in self._address_paths] if rows.batch and noes else []
        for index, bare in noes:
            own = _text(emails, index)
            no = No(own, _text(client_ids, index), *bare[2:6], int(index in rows.filtered))
            yield no
            if rows.batch and (others := _other_cells(rows.batch, index, no, cells)):
                strays = sorted(set(addresses_in(others)) - {own})
                yield from (no._replace(email=email, client_id=None, is_stray=1) for email in strays)

    def load(self, scratch: Scratch, table: str) -> None:
        scratch.create(table, **COLUMNS)
        with self._file:
            self._file.seek(0)
            scratch.load(table, self._read_back())
        scratch.analyze(table)

    def _read_back(self) -> Iterator[tuple[Any, ...]]:
        with suppress(EOFError):
            while True:
                yield from marshal.load(self._file)


def _noes_further_left(batch: TableBatch, path: str, name: str) -> Iterator[int]:
    """Yield the short rows that lack the column, and have a no where it would stand had they lost an earlier cell.

    Other short rows are usual, since some programs leave out the empty cells at a row's end.
    """
    keys, column = list(map(path_key, batch.header)), batch.column(path)
    if path_key(path) not in keys or MISSING not in column:
        return
    from_the_end = len(keys) - keys.index(path_key(path))
    for index in (at for at, cell in enumerate(column) if cell is MISSING):
        for cell in list(batch.record(index).values())[-from_the_end:][:1]:
            word = status_word(cell)
            is_plain_no = name not in OptOutKind.values and word.isalpha() and BOOLEANS.get(word) is False
            if is_plain_no or STATUSES.get(word) in (NO, *OptOutKind.values):
                yield index


def _other_cells(batch: Batch, index: int, no: No, address_columns: Sequence[Sequence[Any]]) -> Collection[Any]:
    """Return the cells of the record that may have another address for which its no holds."""
    if no.said == Doubt.SHIFTED and index in batch.faults:
        return [*batch.record(index).values(), *batch.faults[index].surplus]
    # A cell with two addresses is no address, and a second column's may be the one that is stored.
    has_others = no.email is None or (address_columns[1:] and no.said != OptOutKind.BOUNCED)
    return [column[index] for column in address_columns] if has_others and index not in batch.faults else ()
