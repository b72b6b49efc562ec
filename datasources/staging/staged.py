"""The table `staged`: every row of the input, before anything is known about the target."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, compress, groupby
from operator import itemgetter
from typing import Any

from datasources.mapping.rows import Rows
from datasources.staging.layout import NO_VALUE, Layout
from datasources.staging.rules import Rule
from datasources.staging.scratch import Scratch
from datasources.values.base import EMPTY, MISSING, Blank

_MERGED_AT_ONCE = 1000


class Staged:
    """Columns: `seq`, `position`, `data`, `marks`, `invalid` (a count), the target's `carried` columns, and

    - `live`: 0 for a row that is rejected or superseded, and stays only for its key and its opt-out;
    - `inspect`: 1 for a row that SQL cannot compare with the stored one;
    - `search`: the text by which people will find the row.
    """

    def __init__(
        self,
        scratch: Scratch,
        layout: Layout,
        rules: Sequence[Rule],
        carried: dict[str, str],
        search: Callable[[Rows], Sequence[str]],
    ) -> None:
        self.scratch, self.layout, self.rules = scratch, layout, rules
        self._carried, self._search = carried, search
        self._last_seq = 0
        self.live = self.invalid_values = 0
        self._columns = {"seq": "id", "position": "integer", "live": "integer", "inspect": "integer"}
        self._columns |= {"invalid": "integer", "data": "json", "marks": "text", "search": "text", **carried}
        scratch.create("staged", **self._columns)

    def load(self, batches: Iterable[Rows]) -> None:
        self.scratch.load("staged", chain.from_iterable(map(self._tuples, batches)))
        self.scratch.analyze("staged")

    def _tuples(self, rows: Rows) -> Iterator[tuple[Any, ...]]:
        count = len(rows)
        data, marks = self.layout.encode(rows)
        live, invalid = [1] * count, [0] * count
        for index in rows.rejected | rows.keyless:
            live[index] = 0
        for index, number in rows.invalid_values.items():
            invalid[index] = number
        self.live += sum(live)
        self.invalid_values += sum(invalid)
        carried = [[None if type(value) is Blank else value for value in rows.column(name)] for name in self._carried]
        seqs = range(self._last_seq + 1, self._last_seq + count + 1)
        self._last_seq += count
        columns = (seqs, rows.positions, live, self._inspect(marks), invalid, data, marks, self._search(rows), *carried)
        tuples = zip(*columns, strict=True)
        return compress(tuples, [index not in rows.keyless for index in range(count)]) if rows.keyless else tuples

    def _inspect(self, marks: list[str]) -> list[int]:
        if any(rule.holds_objects for rule in self.rules):
            return [1] * len(marks)
        clearing = [rule.slot for rule in self.rules if rule.empty == "clear"]
        verdicts = {row: int(any(row[slot] == NO_VALUE for slot in clearing)) for row in set(marks)}
        return list(map(verdicts.__getitem__, marks))

    def collapse(self, key: str) -> int:
        """Leave one live row for each value of the column, in which later values win. Returns how many went."""
        scratch = self.scratch
        repeated = f"SELECT {key} FROM staged WHERE live = 1 AND {key} IS NOT NULL GROUP BY {key} HAVING count(*) > 1"
        if not scratch.fill("repeated_keys", repeated, repeated_key="text"):
            return 0
        in_a_group = f"live = 1 AND {key} IN (SELECT repeated_key FROM repeated_keys)"
        live_before, invalid_before = self.live, self.invalid_values
        scratch.create("merged", **self._columns)
        columns = ", ".join([key, "position", "invalid", "data", "marks", *self._carried])
        members = chain.from_iterable(
            scratch.pages(f"SELECT {columns} FROM staged WHERE {in_a_group} ORDER BY {key}, seq")
        )
        for rows in self._merged(members):
            scratch.load("merged", self._tuples(rows))
        superseded = scratch.execute(f"UPDATE staged SET live = 0 WHERE {in_a_group}")
        scratch.execute("INSERT INTO staged SELECT * FROM merged")
        self.live -= superseded
        self.invalid_values = invalid_before
        return live_before - self.live

    def _merged(self, members: Iterator[tuple[Any, ...]]) -> Iterator[Rows]:
        names = [*self.layout.fields, *self._carried]
        rows = Rows([], {name: [] for name in names})
        for _, group in groupby(members, itemgetter(0)):
            merged: dict[str, Any] = {}
            for _, position, invalid, data, marks, *carried in group:  # noqa: B007
                for name, value in self.layout.decode(data, marks).items():
                    if value is not EMPTY or name not in merged:
                        merged[name] = value
                merged |= {name: value for name, value in zip(self._carried, carried, strict=True) if value is not None}
                rows.invalid_values[len(rows)] += invalid
            rows.positions = [*rows.positions, position]
            for name in names:
                rows.columns[name].append(merged.get(name, MISSING))
            if len(rows) == _MERGED_AT_ONCE:
                yield rows
                rows = Rows([], {name: [] for name in names})
        if len(rows):
            yield rows
