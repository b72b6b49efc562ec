"""A mapping as it is saved and written in the configuration file, and the entries that it stands for."""

from dataclasses import dataclass
from typing import Any

from datasources.mapping.fields import Fields, FieldSpec, check_field_name
from datasources.setting import Setting
from datasources.values import FIELD_TYPES, TYPES
from workspaces.errors import UserError

SavedMapping = dict[str, Any]
EMPTY_RULES = {
    "own": "Clears a value that this source gave",
    "clear": "Always clears the stored value",
    "keep": "Never clears the stored value",
}
OPTIONS = {
    option.name: option
    for option in (
        Setting("column", "Path"),
        Setting("type", "Read as", kind="choice", choices=FIELD_TYPES),
        Setting("separator", "Items are separated by", kind="verbatim", max_length=10, placeholder="|"),
        Setting("empty", "An empty value", kind="choice", choices=EMPTY_RULES),
    )
}


class MappingError(UserError):
    def __init__(self, field: str, problem: str) -> None:
        super().__init__(f"In the mapping of “{field}”: {problem}")
        self.field, self.problem = field, problem


@dataclass(frozen=True)
class Entry:
    """Where one field's value comes from, and how it is read."""

    field: FieldSpec
    column: str
    type: str
    separator: str = ""
    empty: str = ""


def option_tables(saved: Any) -> list[dict[str, Any]]:
    """One field's mapping in its longest spelling: a list of tables."""
    return [{"column": one} if isinstance(one, str) else one for one in (saved if isinstance(saved, list) else [saved])]


def shortest(tables: list[dict[str, Any]]) -> Any:
    spelled = [table["column"] if set(table) == {"column"} else table for table in tables]
    return spelled[0] if len(spelled) == 1 else spelled


def _clean_options(name: str, table: Any) -> dict[str, Any]:
    if not isinstance(table, dict):
        raise MappingError(name, 'give a column\'s name, or a table such as { column = "Born" }.')
    cleaned = {}
    for key, value in table.items():
        if key not in OPTIONS:
            raise MappingError(name, f"“{key}” is not known. Use {', '.join(OPTIONS)}.")
        try:
            cleaned[key] = OPTIONS[key].clean(value)
        except ValueError as error:
            raise MappingError(name, f"“{key}” is not valid. {error}") from None
    if not cleaned.get("column"):
        raise MappingError(name, "name the column that it comes from.")
    return {key: value for key, value in cleaned.items() if value != ""}


def _new_field(name: str, options: dict[str, Any], own_type: str) -> FieldSpec:
    try:
        check_field_name(name)
    except ValueError as error:
        raise MappingError(name, str(error)) from None
    return FieldSpec(name, options.get("type") or ("list" if "separator" in options else own_type), is_new=True)


def _entry(field: FieldSpec, options: dict[str, Any]) -> Entry:
    entry = Entry(field, **({"type": field.type} | options))
    if entry.type != field.type and field.type != "text":
        raise MappingError(
            field.name, f"the field's type is {TYPES[field.type].label.lower()}, so it cannot be read as {entry.type}."
        )
    if entry.separator and entry.type != "list":
        raise MappingError(field.name, "only a list has a separator.")
    return entry


def entries_of(saved: Any, fields: Fields, own_types: dict[str, str] | None = None) -> list[Entry]:
    """Checks a mapping against the target's fields. `own_types` has the type that each path's values came with."""
    if not isinstance(saved, dict):
        raise UserError("The mapping must be a table of fields and columns.")
    known = {name.casefold(): field for name, field in fields.items()}
    entries: list[Entry] = []
    for name, tables in saved.items():
        options = [_clean_options(name, table) for table in option_tables(tables)]
        if not options:
            raise MappingError(name, "name the column that it comes from.")
        own_type = (own_types or {}).get(options[0]["column"].casefold(), "text")
        field = known.get(name.casefold()) or _new_field(name, options[0], own_type)
        if (len(options) > 1 and not field.combine) or any(e.field.name.casefold() == name.casefold() for e in entries):
            raise MappingError(name, "only one column can feed this field.")
        entries += [_entry(field, table) for table in options]
    return entries
