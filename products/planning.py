"""Which columns a table gets from an input, and which of them is its key."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from datasources.errors import RunError
from datasources.formats.base import Batch, path_key, quoted
from datasources.formats.tree import TreeBatch, groups_in
from datasources.mapping.entries import Entry
from datasources.mapping.fields import FieldSpec, snake_case, unused_name
from datasources.mapping.structure import Structure
from datasources.targets import Plan
from datasources.values.constraints import Constraints
from datasources.values.text import single
from products.columns import STANDARD_COLUMNS, UNTYPED, Column
from products.keys import LONGEST_KEY, USUAL_KEYS, KeySuggestion, suggest_key
from products.models import Table
from products.sales import SALE_PERIOD, SALE_PRICE
from products.settings import TableSettings

_KEY_CONSTRAINTS = Constraints(max_length=LONGEST_KEY)
_STANDARD_INDEXES = ["brand", "category", "price"]


@dataclass(frozen=True)
class TablePlan(Plan[TableSettings]):
    # It is set if the key was taken from the first records, and the whole input has yet to confirm it.
    key_suggestion: KeySuggestion | None = None
    # The standard feed that the input was recognised as.
    feed: str = ""


def wanted_indexes(plan: Plan[TableSettings], entries: Sequence[Entry]) -> list[str]:
    names = {path_key(entry.given): entry.field.name for entry in entries if entry.kind == "column"}
    names |= {path_key(entry.field.name): entry.field.name for entry in entries}
    given = [names.get(path_key(name), name) for name in plan.settings.indexes]
    return given or (_STANDARD_INDEXES if isinstance(plan, TablePlan) and plan.feed else [])


class PathColumns:
    """Gives each path its column: the one that it filled before, or else a new one named after it."""

    def __init__(self, existing: list[Column], is_standard: bool) -> None:
        self._by_path = {path_key(column.path): column for column in existing if column.path}
        self._is_standard = is_standard
        self._names: set[str] = set()
        self._taken: set[str] = set()
        self._repeating: tuple[str, ...] = ()

    def entry(self, path: str, repeats: bool, present: set[str]) -> Entry:
        column = self._by_path.get(path_key(path))
        # A name is free unless another path of this input had it before.
        reserved = {other.name for key, other in self._by_path.items() if key in present and other is not column}
        name = unused_name(column.name if column else snake_case(path), self._names | reserved)
        self._names.add(name)
        self._taken.add(path_key(path))
        repeats = repeats or bool(column and column.tally.repeats and not column.set_type)
        if repeats:
            self._repeating += (f"{path_key(path)}.",)
        value_type = STANDARD_COLUMNS.get(path, "") if self._is_standard else ""
        value_type = value_type or ("repeated" if repeats else "any")
        return Entry(FieldSpec(name, value_type, name), "column", path, value_type)

    def first_entries(self, sample: Structure) -> list[Entry]:
        present = {path_key(summary.path) for summary in sample.paths}
        entries = []
        for summary in sample.paths:
            if not summary.is_nested and not path_key(summary.path).startswith(self._repeating):
                entries.append(self.entry(summary.path, summary.repeats, present))
        return entries

    def later_entries(self, batch: Batch) -> list[Entry]:
        entries, present = [], set(map(path_key, batch.paths()))
        # Reading the objects at each level would copy all that is below it.
        groups = dict(groups_in(batch.records)) if type(batch) is TreeBatch else {}
        for path in batch.paths():
            if path_key(path) in self._taken or path_key(path) in groups or path_key(path).startswith(self._repeating):
                continue
            values = batch.column(path)
            repeats = list in set(map(type, values))
            groups_others = any(other.startswith(f"{path_key(path)}.") for other in present)
            if (
                repeats
                or not groups_others
                or any(type(one) in (str, int, float, bool) and one != "" for one in map(single, values))
            ):
                entries.append(self.entry(path, repeats, present))
        return entries


def _named(entries: list[Entry], name: str) -> str | None:
    """A key is given by its path or by its column's name."""
    by_path = (entry for entry in entries if entry.kind == "column" and path_key(entry.given) == path_key(name))
    by_name = (entry for entry in entries if path_key(entry.field.name) == path_key(name))
    found = next(by_name, None) or next(by_path, None)
    return found.field.name if found else None


def _suggested_key(entries: list[Entry], sample: Structure) -> KeySuggestion:
    usual = list(filter(None, (_named(entries, name) for name in USUAL_KEYS)))
    by_path = {path_key(summary.path): summary for summary in sample.paths}
    summaries = {
        entry.field.name: by_path[path_key(entry.given)]
        for entry in entries
        if entry.kind == "column" and not entry.member and path_key(entry.given) in by_path
    }
    return suggest_key(summaries, usual, sample.records)


def _key(
    plan: Plan[TableSettings], entries: list[Entry], table: Table | None, sample: Callable[[], Structure]
) -> tuple[list[str], KeySuggestion | None]:
    """Give the key's columns, and the suggestion if the whole input has yet to confirm them."""
    wanted = plan.settings.key or (table.key if table else [])
    if not entries or (plan.is_suggested and not sample().records):
        return [_named(entries, name) or snake_case(name) for name in wanted], None
    given = quoted(entry.field.name for entry in entries)
    for name in wanted:
        if not _named(entries, name):
            raise RunError(f"The table's `key` is “{name}”, but the input gives only {given}.")
    if wanted:
        return [_named(entries, name) or name for name in wanted], None
    # Other systems know a standard feed's products by their ids, so a repeated one is a duplicate.
    if sample().feed and (standard := _named(entries, "id")):
        return [standard], None
    suggestion = _suggested_key(entries, sample())
    return [suggestion.name], suggestion


def as_key(entry: Entry) -> Entry:
    value_type = "text" if entry.type in UNTYPED else entry.type
    return replace(entry, type=value_type, field=replace(entry.field, type="text", constraints=_KEY_CONSTRAINTS))


def _typed(entry: Entry, key: list[str], set_types: dict[str, str], is_standard: bool) -> Entry:
    if entry.field.name in key:
        return as_key(entry)
    is_price = is_standard and entry.kind == "column" and STANDARD_COLUMNS.get(entry.given) == "number"
    value_type = set_types.get(entry.field.name, "number" if is_price else "")
    if entry.type == "any" and not entry.member and value_type:
        return replace(entry, type=value_type, field=replace(entry.field, type=value_type))
    return entry


def _with_sale_period(entries: list[Entry], sample: Structure) -> list[Entry]:
    """A mapping that takes a feed's sale price without its dates would show the sale for ever."""
    if not sample.feed or not _named(entries, SALE_PRICE) or _named(entries, SALE_PERIOD):
        return entries
    if any(snake_case(path).removeprefix("g_") == SALE_PERIOD for entry in entries for path in entry.paths):
        return entries
    period = Entry(FieldSpec(SALE_PERIOD, "any", SALE_PERIOD), "column", SALE_PERIOD, "any")
    return [*entries, period] if any(summary.path == SALE_PERIOD for summary in sample.paths) else entries


def table_plan(plan: Plan[TableSettings], table: Table | None, sample: Callable[[], Structure]) -> TablePlan:
    """Complete the plan with the table's columns and key."""
    existing = table.columns if table else []
    is_standard = bool(sample().feed)
    paths = PathColumns(existing, is_standard)
    entries = paths.first_entries(sample()) if plan.is_suggested else _with_sale_period(plan.entries, sample())
    key, suggestion = _key(plan, entries, table, sample)
    if table and table.row_count and key != table.key and plan.settings.dataset != "full":
        raise RunError(f"The table's key is {quoted(table.key)}. Only a source with a full `dataset` can change it.")
    # A type that a user set through another source holds for this one too.
    set_types = {one.name: one.set_type for one in existing if one.set_type and one.set_by != plan.settings.source_id}
    return TablePlan(
        plan.settings,
        keys=key,
        key_suggestion=suggestion,
        feed=sample().feed,
        is_suggested=plan.is_suggested,
        warnings=plan.warnings,
        clears_absent_columns=plan.settings.dataset == "full",
        mapping={} if plan.is_suggested else plan.mapping,
        entries=[_typed(entry, key, set_types, is_standard) for entry in entries],
        grow=(lambda batch: [_typed(entry, key, set_types, is_standard) for entry in paths.later_entries(batch)])
        if plan.is_suggested
        else None,
    )
