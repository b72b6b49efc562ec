"""The mapping screen's rows: from a saved or suggested mapping, from what was posted, and back to a mapping."""

import re
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

from django.http import QueryDict

from datasources.formats.base import path_key
from datasources.mapping.entries import OPTIONS, Entry, MappingError, SavedMapping, option_tables, shortest
from datasources.mapping.fields import snake_case
from datasources.mapping.structure import PathSummary, Structure
from datasources.models import Source
from datasources.runs.planning import new_paths
from datasources.values import TYPES
from datasources.values.text import clean

NEW_FIELD = "+"
_IDENTIFIER = re.compile(r"(?:^|_)(?:id|code|number|no|zip|phone)$").search


@dataclass
class MappingRow:
    key: str
    options: dict[str, Any]
    # The field that is chosen, NEW_FIELD, or "" for a path that is not imported.
    choice: str = ""
    new_name: str = ""
    new_type: str = "text"
    summary: PathSummary | None = None
    is_new_path: bool = False
    error: str = ""

    @property
    def field_name(self) -> str:
        return self.new_name if self.choice == NEW_FIELD else self.choice

    @property
    def has_options(self) -> bool:
        return bool(self.options.keys() - {"column"})

    @property
    def type_label(self) -> str:
        return TYPES[self.summary.type].label if self.summary else ""

    def table(self) -> dict[str, Any]:
        return self.options | ({"type": self.new_type} if self.choice == NEW_FIELD else {})


def _suggested_type(summary: PathSummary | None) -> str:
    if summary is None or (summary.own_type == "text" and _IDENTIFIER(snake_case(summary.path))):
        return "text"
    # Whole numbers today do not rule out fractions tomorrow.
    return "number" if summary.type == "integer" else summary.type


class MappingForm:
    def __init__(self, source: Source, structure: Structure | None, posted: QueryDict | None = None) -> None:
        self.source, self.structure, self.target = source, structure, source.target
        self.fields = self.target.fields(source.workspace)
        self.summaries = {path_key(summary.path): summary for summary in (structure.paths if structure else ())}
        self.is_suggestion = not source.mapping
        self.error = self.date_order_error = ""
        orders = structure.date_orders if structure else set()
        self.date_order = source.config["date_order"] or (min(orders) if len(orders) == 1 else "")
        if posted is None:
            self.rows = self._rows_of(
                source.mapping or (self.target.suggest(structure, self.fields) if structure else {})
            )
        else:
            self.rows = [self._posted_row(key, posted) for key in posted.getlist("row")]
            if posted.get("date_order") in ("", "dmy", "mdy"):
                self.date_order = posted.get("date_order", "")
        mapped = [row.options.get("column", "") for row in self.rows if row.choice]
        added = set(new_paths(source, self.seen_paths, mapped))
        for row in self.rows:
            row.is_new_path = bool(row.summary and row.summary.path in added)

    @property
    def seen_paths(self) -> list[str]:
        return [summary.path for summary in self.summaries.values()] if self.structure else self.source.seen_paths

    @property
    def asks_date_order(self) -> bool:
        return bool(self.date_order) or any(summary.has_ambiguous_dates for summary in self.summaries.values())

    def blank_row(self, key: str, path: str = "") -> MappingRow:
        summary = self.summaries.get(path_key(path))
        name = snake_case(path) if path else ""
        return MappingRow(key, {"column": path}, new_name=name, new_type=_suggested_type(summary), summary=summary)

    def _rows_of(self, mapping: SavedMapping) -> list[MappingRow]:
        known = {name.casefold(): field for name, field in self.fields.items()}
        rows_by_path: dict[str, list[MappingRow]] = {key: [] for key in self.summaries}
        for name, saved in mapping.items():
            for table in option_tables(saved):
                row, field = self.blank_row("", table["column"]), known.get(name.casefold())
                row.options = dict(table)
                if field is None:
                    as_run = "list" if "separator" in table else row.summary.own_type if row.summary else "text"
                    row.choice, row.new_name = NEW_FIELD, name
                    row.new_type = row.options.pop("type", row.new_type if self.is_suggestion else as_run)
                else:
                    row.choice = field.name
                    if table.get("type") == field.type:
                        del row.options["type"]
                rows_by_path.setdefault(path_key(table["column"]), []).append(row)
        rows = [
            row
            for key, found in rows_by_path.items()
            for row in found or [self.blank_row("", self.summaries[key].path)]
        ]
        for number, row in enumerate(rows):
            row.key = f"r{number}"
        return rows

    def _posted_row(self, key: str, posted: QueryDict) -> MappingRow:
        def given(name: str) -> str:
            return posted.get(f"{key}-{name}", "")

        row = self.blank_row(key, clean(given("column")))
        row.options |= {name: given(name) for name in OPTIONS if name != "column" and given(name)}
        row.choice, row.new_name, row.new_type = given("field"), clean(given("name")), given("new_type")
        return row

    def mapping(self) -> SavedMapping:
        tables = defaultdict(list)
        for row in self.rows:
            if row.choice:
                tables[row.field_name].append(row.table())
        return {name: shortest(options) for name, options in tables.items()}

    def entries(self) -> list[Entry] | None:
        """None if the mapping cannot be used, with the reason on its rows."""
        try:
            return self.target.entries(self.mapping(), self.fields)
        except MappingError as error:
            problem = error.problem[0].upper() + error.problem[1:]
            culprits = [row for row in self.rows if row.choice and row.field_name.casefold() == error.field.casefold()]
            for row in culprits:
                row.error = problem
            self.error = str(error) if culprits and error.field else problem
            return None

    def is_valid(self) -> bool:
        entries = self.entries()
        for entry in entries or ():
            summary = self.summaries.get(path_key(entry.column))
            reads_dates = TYPES[entry.type].convention == "date_order"
            if (
                reads_dates
                and not self.date_order
                and summary
                and summary.has_ambiguous_dates
                and len(summary.date_orders) != 1
            ):
                self.date_order_error = self.error = (
                    f"Choose whether the dates in {entry.column} have the day or the month first."
                )
        return not self.error
