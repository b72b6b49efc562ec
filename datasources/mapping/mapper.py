"""Records in, rows and problems out."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from datasources.formats.base import Batch
from datasources.mapping.columns import Column
from datasources.mapping.conventions import best_readings
from datasources.mapping.entries import Entry
from datasources.mapping.rows import Problem, Rows
from datasources.setting import Config
from datasources.values import TYPES
from datasources.values.base import EMPTY, MISSING, Blank, Convention, Invalid
from datasources.values.text import as_written, single

# Shared among the columns, so that memory does not grow with their number.
_REMEMBERED_VALUES = 250_000
_LONGEST_PROBLEM_VALUE = 1000
_Fault = tuple[Entry, Any, Invalid]


class Mapper:
    def __init__(self, entries: Sequence[Entry], key: str, config: Config, readings: Sequence[str] = ()) -> None:
        """`readings` has, for each entry, the way to read values that could be read in two."""
        self.entries, self.key, self.config = entries, key, config
        capacity = _REMEMBERED_VALUES // max(1, sum(entry.type != "text" for entry in entries))
        self.columns = [
            Column(entry, self._convention(entry, reading), 0 if entry.type == "text" else capacity)
            for entry, reading in zip(entries, readings or [""] * len(entries), strict=True)
        ]
        self.paths = list({entry.column.casefold(): entry.column for entry in entries}.values())

    def _convention(self, entry: Entry, reading: str) -> Convention:
        chosen = self.config.get(TYPES[entry.type].convention)
        return Convention(chosen, fixed=True) if chosen else Convention(reading)

    def reading_as(self, readings: Sequence[str]) -> "Mapper":
        return Mapper(self.entries, self.key, self.config, readings)

    def primed_by(self, batch: Batch) -> "Mapper":
        """A new mapper that expects the whole input to write its dates and numbers as this batch does."""
        self.map(batch)
        return self.reading_as(best_readings(self.columns))

    def map(self, batch: Batch) -> Rows:
        rows = Rows(batch.positions, {})
        faults: dict[int, list[_Fault]] = defaultdict(list)
        for column in self.columns:
            field, raw = column.entry.field, column.read(batch)
            values = column.convert(raw, batch)
            if values is not raw and Invalid in set(map(type, values)):
                for index, value in enumerate(values):
                    if type(value) is Invalid:
                        faults[index].append((column.entry, raw[index], value))
                        values[index] = MISSING
            if field.combine and field.name in rows.columns:
                values = [_combined(pair, field.combine) for pair in zip(rows.columns[field.name], values, strict=True)]
            rows.columns[field.name] = values
        rows.keyless = {index for index, key in enumerate(rows.column(self.key)) if type(key) is Blank}
        self._judge(batch, rows, faults)
        return rows

    def _judge(self, batch: Batch, rows: Rows, faults: dict[int, list[_Fault]]) -> None:
        written: list[list[Any]] = []
        for index in sorted(faults.keys() | batch.faults.keys()):
            position, found = batch.positions[index], faults[index]
            if index in batch.faults:
                problems = [Problem(position, "", "", "", batch.faults[index].reason, rejected=True)]
            elif index in rows.keyless and all(entry.field.name != self.key for entry, _, _ in found):
                continue
            else:
                rejected = self.config["on_invalid"] == "reject_record" or any(e.field.strict for e, _, _ in found)
                problems = [
                    Problem(position, entry.field.name, entry.column, _shown(raw), str(fault), rejected)
                    for entry, raw, fault in found
                ]
            if problems[0].rejected:
                rows.rejected.add(index)
                written = written or [batch.column(path) for path in self.paths]
                surplus = batch.faults[index].surplus if index in batch.faults else ()
                record = [as_written(value) for value in (*(column[index] for column in written), *surplus)]
                problems[0] = problems[0]._replace(record=record)
            else:
                rows.invalid_values[index] = len(problems)
            rows.problems += problems


def _shown(value: Any) -> str:
    text = as_written(single(value))
    return text if len(text) <= _LONGEST_PROBLEM_VALUE else text[:_LONGEST_PROBLEM_VALUE] + "…"


def _combined(values: Sequence[Any], combine: Callable[[Iterable[Any]], Any]) -> Any:
    given = [value for value in values if type(value) is not Blank]
    return combine(given) if given else EMPTY if EMPTY in values else MISSING
