"""Records in, rows and problems out."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from datasources.formats.base import Batch
from datasources.formats.tree import TreeBatch
from datasources.mapping.built_filter import BuiltFilter, Verdict
from datasources.mapping.columns import Column, LiquidNumbers, RunawayCounter
from datasources.mapping.conventions import best_readings, decimal_marks_found
from datasources.mapping.derived import is_json_or_xml
from datasources.mapping.entries import Entry, MappingError
from datasources.mapping.facts import RunFacts
from datasources.mapping.fields import FieldSpec
from datasources.mapping.filtering import condition_of, filter_paths, filter_reads_any_path
from datasources.mapping.members import by_field
from datasources.mapping.rows import RECORD_KEY, Problem, Rows
from datasources.values.base import AMBIGUOUS, EMPTY, MISSING, Blank, Filled, Invalid
from datasources.values.identifiers import LostDigits, with_lost_digits
from datasources.values.numbers import CONTESTED
from datasources.values.text import as_json, as_written, single

# Shared among the columns, so that memory does not grow with their number.
_REMEMBERED_VALUES = 250_000
_LONGEST_PROBLEM_VALUE = 1000
_MOST_GUESSES = 3
_Faults = dict[int, list[tuple[Entry, Any, Invalid]]]


class Mapper:
    """Maps an input's batches, and gathers on its `columns` what they show about dates and decimals."""

    def __init__(
        self,
        entries: Sequence[Entry],
        keys: Sequence[str],
        facts: RunFacts,
        readings: Mapping[str, str] | None = None,
        guesses: Sequence[Mapping[str, str]] = (),
        record_key: Sequence[str] = (),
    ) -> None:
        """A record needs a value in one of the fields in `keys`. The paths in `record_key` fill the column RECORD_KEY.

        `readings` decide, by each column's name, the values that could be read in two ways, whatever the input shows.
        The other columns go by the last of `guesses`, which the whole input may prove wrong.
        """
        self._settled = {name: way for name, way in (readings or {}).items() if way}
        if len(guesses) > _MOST_GUESSES:
            # How a condition reads a number decides which values are seen next, so the guesses can go in circles.
            self._settled.setdefault(LiquidNumbers.NAME, CONTESTED)
        self._guesses, self._readings = guesses, {**(guesses[-1] if guesses else {}), **self._settled}
        self._liquid = LiquidNumbers(facts, self._readings)
        self.keys, self.record_key, self.settings = keys, record_key, facts.settings
        self.facts = replace(facts, liquid_numbers=self._liquid.convention)
        self.entries: list[Entry] = []
        self.columns: list[Column] = []
        self._outermost: list[Column] = []
        self.paths: list[str] = []
        self.extend(entries)
        self._add_paths([*self.record_key, *filter_paths(self.settings.filter)])
        self._count_runaway = RunawayCounter("the filter")

    def extend(self, entries: Sequence[Entry]) -> None:
        self.entries += entries
        capacity = _REMEMBERED_VALUES // max(1, sum(entry.type not in ("text", "any") for entry in self.entries))
        added = [Column(entry, self.facts, self._readings, capacity) for entry in entries]
        for column in added:
            column.holds_identifiers |= column.entry.field.name in self.keys and column.entry.type != "email"
        self._outermost += added
        self.columns += [inner for column in added for inner in column.with_members()]
        has_liquid = self.settings.filter or any(column.entry.kind == "template" for column in self.columns)
        if has_liquid and self._liquid not in self.columns:
            self.columns.append(self._liquid)
        for column in self.columns:
            column.is_settled = column.name in self._settled
        self._add_paths(path for entry in entries for path in entry.paths)

    def _add_paths(self, paths: Iterable[str]) -> None:
        self.paths = list({path.casefold(): path for path in (*self.paths, *paths)}.values())

    @property
    def reads_any_path(self) -> bool:
        """Whether Liquid may read paths that are not among `paths`."""
        templates = [column.entry.template for column in self.columns if column.entry.kind == "template"]
        return filter_reads_any_path(self.settings.filter) or any(one.reads_any_path for one in templates)

    def reading_as(self, readings: Mapping[str, str]) -> "Mapper":
        """Make a mapper that tries these readings next."""
        guesses = self._guesses if readings in self._guesses[-1:] else [*self._guesses, readings]
        return Mapper(self.entries, self.keys, self.facts, self._settled, guesses, self.record_key)

    def primed_by(self, batch: Batch) -> "Mapper":
        """Make a mapper that expects the whole input to write its dates and numbers as this batch does."""
        self.map(batch)
        return self.reading_as(best_readings(self.columns))

    def map(self, batch: Batch) -> Rows:
        rows = Rows(batch.positions, {}, batch)
        if is_json_or_xml(batch):
            for column in self.columns:
                column.reads_json_or_xml = True
        verdicts = self._filter(batch, rows)
        # Shifted cells, and records that are not wanted, must not speak for a column's dates or numbers.
        batch.mute = batch.faults.keys() | rows.filtered
        faults: _Faults = defaultdict(list)
        for column in self._outermost:
            entry, raw = column.entry, column.read(batch)
            values = column.convert(raw, batch)
            if (values is not raw or column.members) and _has_faults(values):
                for index, value in enumerate(values):
                    if isinstance(value, Invalid):
                        faults[index].append((entry, raw[index], value))
                        rows.unreadable.setdefault(entry.field.name, set()).add(index)
                        values[index] = MISSING
            if entry.field.combine and entry.slot in rows.columns:
                pairs = zip(rows.columns[entry.slot], values, strict=True)
                values = [_combined(pair, entry.field.combine) for pair in pairs]
            rows.columns[entry.slot] = values
        self._require(rows, faults)
        blank_keys = (_blank_places(rows.column(name)) for name in self.keys)
        rows.keyless = set.intersection(*blank_keys) - rows.filtered if self.keys else set()
        if self.record_key:
            rows.columns[RECORD_KEY] = self._record_keys(batch, faults)
        self._liquid.locate_examples(batch)
        rows.decimal_marks = decimal_marks_found(self.columns)
        self._judge(batch, rows, faults, verdicts)
        return rows

    def _record_keys(self, batch: Batch, faults: _Faults) -> list[Any]:
        """Give each record's value of the source's `key`, and add the damaged ones to `faults`."""
        columns = {path: batch.column(path) for path in self.record_key}
        parts = zip(*(map(as_written, map(single, column)) for column in columns.values()), strict=True)
        keys: list[Any] = [(as_json(key) if key[1:] else key[0]) if any(key) else MISSING for key in parts]
        for path, column in columns.items():
            entry = Entry(FieldSpec(path, "text", identifies=True), "column", path, "text")
            for index in with_lost_digits(column):
                keys[index] = MISSING
                others = [fault for fault in faults[index] if fault[0].label.casefold() != path.casefold()]
                faults[index] = [(entry, column[index], LostDigits()), *others]
        return keys

    def _filter(self, batch: Batch, rows: Rows) -> dict[int, Invalid]:
        """Fills `rows.filtered`, and returns the records for which the filter failed."""
        if not self.settings.filter:
            return {}
        verdicts = self._verdicts(batch)
        rows.filtered = {index for index, verdict in enumerate(verdicts) if verdict is False} - batch.faults.keys()
        return {index: verdict for index, verdict in enumerate(verdicts) if isinstance(verdict, Invalid)}

    def _verdicts(self, batch: Batch) -> list[Verdict]:
        wanted = self.settings.filter
        if isinstance(wanted, list):
            return BuiltFilter(wanted, self._liquid.convention, self.settings.date_order).verdicts(batch)
        condition = condition_of(wanted)
        values = (self._count_runaway(condition.value(record, self.facts)) for record in batch.all_records)
        return [value if isinstance(value, Invalid) else value != "" for value in values]

    def _require(self, rows: Rows, faults: _Faults) -> None:
        required = {entry.field.name: entry for entry in self.entries if entry.field.constraints.required}
        slots = {entry.slot: rows.columns[entry.slot] for entry in self.entries if entry.field.name in required}
        for name, values in by_field(slots).items():
            for index, value in enumerate(values):
                if type(value) is Blank and all(entry.field.name != name for entry, _, _ in faults.get(index, ())):
                    faults[index].append((required[name], "", Invalid("is required, but has no value")))

    def _judge(self, batch: Batch, rows: Rows, faults: _Faults, failed_filter: dict[int, Invalid]) -> None:
        for index in sorted((faults.keys() | batch.faults.keys() | failed_filter.keys()) - rows.filtered):
            position, found = batch.positions[index], faults[index]
            if index in batch.faults:
                problems = [Problem(position, "", "", "", batch.faults[index].reason, rejected=True)]
            elif index in failed_filter:
                problems = [Problem(position, "", "The filter", "", str(failed_filter[index]), rejected=True)]
            elif index in rows.keyless and all(entry.field.name not in self.keys for entry, _, _ in found):
                continue
            else:
                rejected = self.settings.on_invalid == "reject_record" or any(
                    entry.field.rejects or entry.field.identifies or entry.field.name in self.keys
                    for entry, _, _ in found
                )
                problems = [_problem(position, *fault, rejected) for fault in found]
            keys = (rows.columns[name][index] for name in sorted(self.keys, reverse=True) if name in rows.columns)
            subject = next(filter(None, map(as_written, keys)), "")
            problems = [problem._replace(subject=subject) for problem in problems]
            if problems[0].rejected:
                rows.rejected.add(index)
            else:
                rows.invalid_values[index] = len(problems)
            rows.problems += problems
        rows.undecided = set(failed_filter) | (batch.faults.keys() if self.settings.filter else set())


def check_fixed_values(entries: Sequence[Entry], facts: RunFacts) -> None:
    """A fixed value that is invalid would be so in every record."""
    batch = TreeBatch([1], [{}])
    for entry in entries:
        for column in Column(entry, facts, {}, 0).with_members():
            if column.entry.kind in ("value", "variable"):
                raw = column.read(batch)
                [value] = column.convert(raw, batch)
                if column.kind.convention == "date_order" and AMBIGUOUS in column.convention.examples:
                    value = Invalid("could have the day or the month first: write it as 2024-01-31")
                if isinstance(value, Invalid):
                    raise MappingError(entry.field.name, f"“{_shown(raw[0])}” {value}.")


def _has_faults(values: list[Any]) -> bool:
    return type(values) is not Filled and any(issubclass(kind, Invalid) for kind in set(map(type, values)))


def _blank_places(values: list[Any]) -> set[int]:
    return set() if type(values) is Filled else {index for index, value in enumerate(values) if type(value) is Blank}


def _problem(position: int, entry: Entry, raw: Any, fault: Invalid, rejected: bool) -> Problem:
    label, value = fault.inside or (entry.label, raw)
    return Problem(position, entry.field.name, label, _shown(value), str(fault), rejected)


def _shown(value: Any) -> str:
    text = "" if isinstance(value, Invalid) else as_written(single(value))
    return text if len(text) <= _LONGEST_PROBLEM_VALUE else text[:_LONGEST_PROBLEM_VALUE] + "…"


def _combined(values: Sequence[Any], combine: Callable[[Iterable[Any]], Any]) -> Any:
    given = [value for value in values if type(value) is not Blank]
    return combine(given) if given else EMPTY if EMPTY in values else MISSING
