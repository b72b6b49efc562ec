"""Display structure: what an input holds at each path."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from core.setting import MASK
from datasources.formats.base import Batch, Reader, path_key
from datasources.formats.tree import TreeBatch, groups_in
from datasources.mapping.column_types import TypeTally
from datasources.mapping.derived import batch_of
from datasources.mapping.fields import looks_secret
from datasources.mapping.suggested_types import TypeFinder, TypeFinding, sound_values
from datasources.values import TYPES
from datasources.values.base import AMBIGUOUS, EMPTY_WORDS, MISSING, Invalid, Reading
from datasources.values.birthdays import is_yearly
from datasources.values.collections import as_it_comes
from datasources.values.consent import STATUSES, status_word
from datasources.values.emails import is_email
from datasources.values.text import as_written, clean_value, single

FIRST_RECORDS = 5
_SAMPLES = 3
_LONGEST_SAMPLE = 120
_LONGEST_KEPT = 10_000
_FEW_WORDS = 20
_FEW_VALUES = 60
_COMPARED = 2000
_ADDRESSES_CHECKED = 500
_REMEMBERED_VALUES = 400_000
# In order of preference: 0 and 1 are numbers before they are booleans.
_GUESSABLE = ("integer", "number", "gender", "boolean", "date", "json", "list")
_NOT_A_QUANTITY = re.compile(r"0\d|\+\d{7}").match


@dataclass
class PathSummary:
    path: str
    type: str = "text"
    filled: int = 0
    max_length: int = 0
    samples: list[str] = field(default_factory=list)
    # The type that the values came with, in formats that have types.
    own_type: str = "text"
    address_share: float = 0
    # The distinct values if there are few, and else those that are subscription statuses.
    words: list[str] = field(default_factory=list)
    has_more_words: bool = False
    # The distinct values as they are written, if there are few. A filter offers them.
    values: list[str] = field(default_factory=list)
    date_orders: list[str] = field(default_factory=list)
    has_ambiguous_dates: bool = False
    # It lies inside something that repeats, whose own path holds it too.
    is_nested: bool = False
    repeats: bool = False
    # What a table would make of it.
    sql_type: str = ""
    # Whether every record has a value, and the first ones all differ.
    looks_unique: bool = False
    # `type` says what most values look like. This says which type would keep every one of them.
    finding: TypeFinding = field(default_factory=TypeFinding)


@dataclass
class Structure:
    records: int
    paths: list[PathSummary]
    unit: str
    first_positions: list[int]
    first_records: list[dict[str, Any]]
    warnings: list[str]
    # The standard feed that the records were recognised as, if any.
    feed: str = ""
    # The names of the input's files, as its batches have them.
    file_names: list[str] = field(default_factory=list)
    sheet_labels: list[str] = field(default_factory=list)

    @property
    def findings(self) -> dict[str, TypeFinding]:
        return {summary.path.casefold(): summary.finding for summary in self.paths}

    @property
    def date_orders(self) -> set[str]:
        return {order for summary in self.paths if summary.type == "date" for order in summary.date_orders}

    def first_batch(self) -> Batch:
        batch = batch_of(self.unit, self.first_positions, self.first_records)
        batch.file_name = next(iter(self.file_names), "")
        return batch


class _Tally:
    """Gathers the summary of one path, a batch at a time."""

    def __init__(self, path: str) -> None:
        self.summary = PathSummary(path)
        self.value_types: set[type] = set()
        self._finder = TypeFinder(path)
        self._readings = {name: Reading() for name in _GUESSABLE}
        self._readings["number"].convention.assumed = "."
        self._readings["date"].is_year_optional = is_yearly(path)
        self._candidates = {name: TYPES[name].converter(self._readings[name]) for name in _GUESSABLE}
        self._judged: set[str] = set()
        self._sql = TypeTally()
        self._first_hashes: list[int] = []
        self._words: set[str] = set()
        self._values: set[str] = set()
        self._checked = self._addresses = self._dates_judged = self._bad_dates = 0

    def add(self, column: list[Any], capacity: int) -> None:
        self._finder.add(column)
        if set(map(type, column)) == {str}:
            texts = list(filter(None, column))
            self.value_types |= {str} if texts else set()
            self._sql.add(texts)
        else:
            values = [value if type(value) is list else single(value) for value in column]
            values = [value for value in values if value is not MISSING and value not in (None, "", [], {})]
            self.value_types.update(map(type, values))
            self._sql.add(list(map(as_it_comes, values)))
            if not self.value_types.isdisjoint((list, dict)):
                values = list(map(without_secrets, values))
            texts = [as_written(single(value)) for value in values]
        summary = self.summary
        summary.filled += len(texts)
        if len(self._values) <= _FEW_VALUES:
            self._values.update(texts)
        self._first_hashes += map(hash, texts[: _COMPARED - len(self._first_hashes)])
        summary.max_length = max(summary.max_length, max(map(len, texts), default=0))
        for text in texts[: _ADDRESSES_CHECKED - self._checked]:
            self._checked += 1
            self._addresses += is_email(text)
        if len(summary.samples) < _SAMPLES:
            shortened = (text[:_LONGEST_SAMPLE] for text in texts)
            summary.samples = list(dict.fromkeys([*summary.samples, *shortened]))[:_SAMPLES]
        if self._candidates or self._words or not summary.has_more_words:
            self._judge(set(texts) - self._judged, capacity)

    def add_groups(self, objects: list[dict[str, Any]], capacity: int) -> None:
        """Their members are tallied under paths of their own. To judge all here too would repeat that at each level."""
        self.add(clean_value(objects[:_SAMPLES]), capacity)
        self.summary.filled += len(objects[_SAMPLES:])

    def _judge(self, texts: set[str], capacity: int) -> None:
        if len(self._judged) < capacity:
            self._judged.update(text for text in texts if len(text) < 40)
        texts = {text for text in texts if len(text) > 5 or text.lower() not in EMPTY_WORDS}
        self._note_words(texts)
        for name in list(self._candidates):
            misfits = (text for text in texts if not self._fits(name, text))
            if name == "date":
                # A few mistyped dates leave it a date column, whose order still matters.
                self._dates_judged += len(texts)
                self._bad_dates += len(list(islice(misfits, len(texts) // 2 + _FEW_WORDS)))
                if self._bad_dates >= self._dates_judged // 3 + _FEW_WORDS:
                    del self._candidates[name]
            elif any(misfits):
                del self._candidates[name]

    def _fits(self, name: str, text: str) -> bool:
        if name in ("integer", "number") and _NOT_A_QUANTITY(text):
            return False
        try:
            self._candidates[name](text)
        except Invalid:
            return False
        return name != "list" or text[0] == "[" or "|" in text

    def _note_words(self, texts: set[str]) -> None:
        if self._words or not self.summary.has_more_words:
            self._words.update(status_word(text[:40]) for text in texts)
        if len(self._words) > _FEW_WORDS:
            self.summary.has_more_words = True
        if self.summary.has_more_words:
            self._words &= STATUSES.keys()

    def finish(self, records: int, decimal: str) -> PathSummary:
        summary = self.summary
        summary.repeats, summary.sql_type = list in self.value_types, self._sql.sql_type(decimal)
        summary.looks_unique = summary.filled == records and len(set(self._first_hashes)) == len(self._first_hashes)
        summary.finding = self._finder.finding()
        summary.own_type = summary.finding.own
        summary.address_share = self._addresses / max(1, self._checked)
        summary.words = sorted(self._words)
        if len(self._values) <= _FEW_VALUES and not self._addresses and not looks_secret(summary.path):
            summary.values = sorted(text for text in self._values if len(text) <= _LONGEST_SAMPLE)
        if self._bad_dates * 10 > self._dates_judged:
            self._candidates.pop("date", None)
        if summary.own_type != "text":
            summary.type = "integer" if self.value_types == {int} else summary.own_type
        elif summary.address_share > 0.5:
            summary.type = "email"
        elif self._words or summary.has_more_words:
            summary.type = next(iter(self._candidates), "text")
        dates = self._readings["date"].convention
        summary.date_orders, summary.has_ambiguous_dates = dates.proven, AMBIGUOUS in dates.examples
        if looks_secret(summary.path):
            summary.samples, summary.words = [MASK] * len(summary.samples), []
        return summary


def without_secrets(value: Any) -> Any:
    if type(value) is dict:
        return {name: MASK if looks_secret(name) else without_secrets(member) for name, member in value.items()}
    return list(map(without_secrets, value)) if type(value) is list else value


def _kept(value: Any) -> Any:
    """Return a record as it may be stored for the mapping screen."""
    if type(value) is dict:
        return {name: _kept(member) for name, member in value.items()}
    if type(value) is list:
        return [_kept(item) for item in value[:100]]
    return value if value is None or type(value) in (bool, int, float) else as_written(value)[:_LONGEST_KEPT]


def _summaries(tallies: dict[str, _Tally], records: int, decimal: str) -> list[PathSummary]:
    repeating = tuple(f"{key}." for key, tally in tallies.items() if list in tally.value_types)
    parents = {key.rpartition(".")[0] for key in tallies}
    summaries = []
    for key, tally in tallies.items():
        # An object that only groups other paths is shown through them.
        if key not in parents or not tally.value_types <= {dict}:
            summaries.append(tally.finish(records, decimal))
            summaries[-1].is_nested = key.startswith(repeating)
    return summaries


def analyse(reader: Reader, batches: Iterable[Batch]) -> Structure:
    tallies = {path_key(path): _Tally(path) for path in reader.header or ()}
    structure = Structure(
        0, [], reader.unit, [], [], [], reader.feed, list(reader.file_names), list(reader.sheet_labels)
    )
    for batch in batches:
        structure.records += len(batch)
        paths = {path_key(path): path for path in batch.paths()}
        reader.input.limits.check_columns(len(tallies.keys() | paths.keys()))
        groups = dict(groups_in(batch.records)) if type(batch) is TreeBatch else {}
        for key, path in paths.items():
            if key not in tallies:
                tallies[key] = _Tally(path)
            capacity = _REMEMBERED_VALUES // max(len(tallies), 15)
            if key in groups:
                tallies[key].add_groups(groups[key], capacity)
            else:
                tallies[key].add(sound_values(batch, path), capacity)
        for index in range(len(batch)):
            if len(structure.first_records) == FIRST_RECORDS:
                break
            if index not in batch.faults:
                structure.first_positions.append(batch.positions[index])
                structure.first_records.append(_kept(without_secrets(batch.record(index))))
    structure.paths, structure.warnings = (
        _summaries(tallies, structure.records, reader.input.settings.decimal),
        reader.warnings,
    )
    return structure
