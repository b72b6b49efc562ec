"""Which columns a table gets from an input, and which of them is its key."""

from collections.abc import Callable
from dataclasses import replace

from datasources.errors import RunError
from datasources.formats.base import Batch, path_key
from datasources.mapping.entries import Entry
from datasources.mapping.fields import FieldSpec, snake_case, unused_name
from datasources.mapping.structure import Structure
from datasources.runs.paths import quoted
from datasources.targets import Plan
from datasources.values.constraints import Constraints
from datasources.values.text import single
from products.columns import Column
from products.feeds import STANDARD_COLUMNS
from products.models import Table

_USUAL_KEYS = ("id", "sku", "code")
_KEY_CONSTRAINTS = Constraints(max_length=500)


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
        for path in batch.paths():
            if path_key(path) in self._taken or path_key(path).startswith(self._repeating):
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


def _key(
    plan: Plan, entries: list[Entry], table: Table | None, sample: Callable[[], Structure]
) -> tuple[list[str], bool]:
    """The key's columns, and whether they are only a guess."""
    wanted = plan.config["key"] or (table.key if table else [])
    if not entries or (plan.is_suggested and not sample().records):
        return [_named(entries, name) or snake_case(name) for name in wanted], False
    given = quoted(entry.field.name for entry in entries)
    for name in wanted:
        if not _named(entries, name):
            raise RunError(f"The table's `key` is “{name}”, but the input gives only {given}.")
    if wanted:
        return [_named(entries, name) or name for name in wanted], False
    if usual := next(filter(None, (_named(entries, name) for name in _USUAL_KEYS)), None):
        return [usual], False
    unique = [one for one in sample().paths if one.looks_unique and one.sql_type not in ("json", "decimal", "boolean")]
    unique.sort(key=lambda summary: not snake_case(summary.path).endswith(("id", "sku", "code", "ean", "gtin")))
    if guess := next(filter(None, (_named(entries, summary.path) for summary in unique)), None):
        return [guess], True
    raise RunError("No column tells the records apart. Set the source's `key` to the columns that do so together.")


def _typed(entry: Entry, key: list[str], set_types: dict[str, str]) -> Entry:
    if entry.field.name in key:
        value_type = "text" if entry.type in ("any", "repeated") else entry.type
        return replace(entry, type=value_type, field=replace(entry.field, type="text", constraints=_KEY_CONSTRAINTS))
    if entry.type == "any" and not entry.member and (value_type := set_types.get(entry.field.name, "")):
        return replace(entry, type=value_type, field=replace(entry.field, type=value_type))
    return entry


def table_plan(plan: Plan, table: Table | None, sample: Callable[[], Structure]) -> Plan:
    """Its config has `key_columns`, `key_is_guessed` and `recognised_feed`."""
    existing = table.columns if table else []
    paths = PathColumns(existing, is_standard=bool(sample().feed))
    entries = paths.first_entries(sample()) if plan.is_suggested else plan.entries
    key, is_guess = _key(plan, entries, table, sample)
    if table and table.row_count and key != table.key and plan.config["dataset"] != "full":
        raise RunError(f"The table's key is {quoted(table.key)}. Only a source with a full `dataset` can change it.")
    # A type that a user set through another source holds for this one too.
    set_types = {
        one.name: one.set_type for one in existing if one.set_type and one.set_by != plan.config.get("source_id")
    }
    return replace(
        plan,
        config={
            **plan.config,
            "key": [],
            "key_columns": key,
            "key_is_guessed": is_guess,
            "recognised_feed": sample().feed,
        },
        mapping={} if plan.is_suggested else plan.mapping,
        entries=[_typed(entry, key, set_types) for entry in entries],
        grow=(lambda batch: [_typed(entry, key, set_types) for entry in paths.later_entries(batch)])
        if plan.is_suggested
        else None,
    )
