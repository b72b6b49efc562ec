"""Gives each staged event what it is known by: its id, or else a digest of its content."""

from collections.abc import Sequence
from dataclasses import replace
from hashlib import blake2b
from typing import Any

from datasources.mapping.columns import Column
from datasources.mapping.entries import Entry
from datasources.mapping.facts import RunFacts
from datasources.mapping.rows import RECORD_KEY, Rows
from datasources.staging.rules import canonical
from datasources.values.base import MISSING, Blank, Invalid
from recipients.importing.settings import EventSettings


def as_written(entry: Entry) -> Entry:
    """Return the entry without the type that one input has suggested for it."""
    return replace(entry, type="any") if entry.has_suggested_type else entry


class EventKeys:
    """It goes by properties as they are written, whatever type they are stored with.

    A total is a number in one input and text in the next, if that has “unknown” in it. It is the same event in both.
    """

    def __init__(self, properties: Sequence[Entry], settings: EventSettings) -> None:
        self._settings, facts = settings, RunFacts(settings.values)
        self._compared = sorted(entry.slot for entry in properties if not entry.is_passive)
        self._untyped = {
            one.slot: Column(as_written(one), facts, {}, 0) for one in properties if one.has_suggested_type
        }
        # The keys of rejected records that name nobody. A full dataset does not remove their events.
        self.rejected: set[str] = set()

    def ids_in(self, rows: Rows) -> list[Any]:
        return rows.column(RECORD_KEY if self._settings.key else "id")

    def add_to(self, rows: Rows) -> Rows:
        """Add the columns `event_id` and `digest`."""
        ids = self.ids_in(rows)
        rows.columns["event_id"] = [one if type(one) is Blank else f"#{one}" for one in ids]
        columns = [self._column(rows, slot) for slot in ("name", "time", *self._compared)]
        rows.columns["digest"] = [
            self._digest(*content) if type(one) is Blank else MISSING
            for one, *content in zip(ids, *columns, strict=True)
        ]
        for index in rows.rejected & rows.keyless if self._settings.dataset == "full" else ():
            keys = (rows.columns[name][index] for name in ("event_id", "digest"))
            self.rejected.update(key for key in keys if type(key) is str)
        return rows

    def _column(self, rows: Rows, slot: str) -> list[Any]:
        if slot not in self._untyped or rows.batch is None:
            return rows.column(slot)
        values = self._untyped[slot].convert(self._untyped[slot].read(rows.batch), rows.batch)
        return [MISSING if isinstance(value, Invalid) else value for value in values]

    def _digest(self, name: Any, time: Any, *values: Any) -> str:
        properties = [pair for pair in zip(self._compared, values, strict=True) if type(pair[1]) is not Blank]
        return blake2b(canonical((name, time, properties)), digest_size=12).hexdigest()
