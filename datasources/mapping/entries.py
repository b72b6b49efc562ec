"""Checks a saved mapping against a target's fields, and gives the entries that it stands for."""

import dataclasses
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from core.errors import UserError
from datasources.mapping.facts import INTEGER_VARIABLES
from datasources.mapping.fields import Fields, FieldSpec, own_name, shown_name, type_by_name
from datasources.mapping.members import slot_name
from datasources.mapping.options import clean_options, implied_type, kind_of, option_tables, own_type_of
from datasources.values import TYPES
from datasources.values.birthdays import is_yearly
from datasources.values.moments import lacks_year

if TYPE_CHECKING:
    from datasources.mapping.liquid.template import Template

# Makes the field for a name that the target lacks, from the type asked for and the type that the values come with.
NewField = Callable[[str, str, str], FieldSpec]
_DEEPEST = 20
_TYPES_WITH_OPTION = {"format": ("date", "datetime"), "separator": ("list",), "order": ("coordinates",)}
_TYPES_WITH_RULE = {"max": ("date", "datetime", "integer", "number"), "append": ("list", "json")}


class MappingError(UserError):
    def __init__(self, field: str, problem: str) -> None:
        super().__init__(f"In the mapping of “{shown_name(field)}”: {problem}")
        self.field, self.problem = field, problem


@dataclass(frozen=True)
class Entry:
    """Where the value of one field, or of one member inside it, comes from, and how it is read and written."""

    field: FieldSpec
    kind: str
    # The path, fixed value, variable or template.
    given: Any
    type: str
    member: tuple[str, ...] = ()
    members: tuple["Entry", ...] = ()
    values: dict[str, Any] = dataclasses.field(default_factory=dict)
    format: str = ""
    separator: str = ""
    strip: str = ""
    order: str = ""
    write: str = ""
    empty: str = ""
    priority: int | None = None
    objects: str = ""
    nulls: str = ""
    # The paths that are read in turn for a record that has nothing at `given`.
    fallbacks: tuple[str, ...] = ()
    # The field has no type, and this one was suggested by the values of one input.
    has_suggested_type: bool = False
    # It is a birthday or the like, whose dates may lack their year.
    is_year_optional: bool = False

    @property
    def slot(self) -> str:
        return slot_name(self.field.name, *self.member)

    @property
    def name(self) -> str:
        return ".".join((self.field.name, *self.member))

    @property
    def label(self) -> str:
        """Problems name the entry by this."""
        return " or ".join(self.paths) if self.kind in ("column", "each") else f"{own_name(self.name)} ({self.kind})"

    @property
    def template(self) -> "Template":
        from datasources.mapping.liquid.template import template_of

        return template_of(self.given)

    @property
    def paths(self) -> list[str]:
        """The entry reads these paths of a record."""
        if self.kind == "template":
            return self.template.paths
        if self.kind in ("column", "each"):
            return [self.given, *self.fallbacks]
        return [path for one in self.members for path in one.paths]

    @property
    def is_passive(self) -> bool:
        """Whether it is written only along with another change, because it would otherwise always be one."""
        if self.kind == "template":
            return self.template.changes_each_run
        return self.kind == "variable" or any(member.is_passive for member in self.members)


def _own_type(options: dict[str, Any], own_types: dict[str, str]) -> str:
    if (
        "values" in options
        and options["values"]
        and len(types := set(map(own_type_of, options["values"].values()))) == 1
    ):
        return types.pop()
    if "value" in options:
        return own_type_of(options["value"])
    if options.get("variable") in INTEGER_VARIABLES:
        return "integer"
    return "text" if options.get("values") else own_types.get(options.get("column", "").casefold(), "text")


def _entry(spec: FieldSpec, options: dict[str, Any], member: tuple[str, ...]) -> Entry:
    kind = kind_of(options)
    open_type = "any" if member else spec.type
    value_type = options.get("type") or (implied_type(options) if open_type in ("any", "text") else "") or open_type
    if open_type not in ("any", "text", value_type) and (open_type, value_type) != ("subscription", "boolean"):
        raise ValueError(f"the field's type is {TYPES[open_type].label.lower()}, so it cannot be read as {value_type}.")
    if "object" in options and (value_type != "json" or open_type == "text"):
        raise ValueError("an object needs a field of the type JSON.")
    for option, types in _TYPES_WITH_OPTION.items():
        if option in options and value_type not in types:
            raise ValueError(f"`{option}` is only for the type {' or '.join(types)}.")
    ordered_text = open_type == "text" and value_type in ("date", "datetime")
    types_for_rule = _TYPES_WITH_RULE.get(options.get("write", ""))
    if types_for_rule and (value_type not in types_for_rule or (open_type == "text" and not ordered_text)):
        raise ValueError(f"only the types {', '.join(types_for_rule)} can be written with “{options['write']}”.")
    if "strip" in options and kind != "column":
        raise ValueError("`strip` is only for a column.")
    if len(member) > _DEEPEST:
        raise ValueError(f"objects can nest {_DEEPEST} levels deep.")
    members = tuple(_member(spec, table, (*member, name)) for name, table in options.get("object", {}).items())
    rest = {name: value for name, value in options.items() if name not in (kind, "object", "type")}
    return Entry(spec, kind, None if kind == "object" else options[kind], value_type, member, members, **rest)


def _member(spec: FieldSpec, table: Any, member: tuple[str, ...]) -> Entry:
    try:
        return _entry(spec, clean_options({"column": table} if isinstance(table, str) else table), member)
    except ValueError as error:
        raise MappingError(spec.name, f"in the member “{'.'.join(member)}”, {error}") from None


def _leaves(entry: Entry) -> Iterator[Entry]:
    """An object that is merged is written member by member, each under its own rules."""
    if entry.kind != "object" or entry.objects == "replace":
        yield entry
        return
    for member in entry.members:
        yield from _leaves(replace(member, write=member.write or entry.write, empty=member.empty or entry.empty))


def _first_filled(spec: FieldSpec, options: list[dict[str, Any]]) -> Entry:
    if any(table.keys() - {"type"} != {"column"} for table in options):
        raise ValueError("several columns can feed the address, but only as plain columns without options.")
    return replace(_entry(spec, options[0], ()), fallbacks=tuple(table["column"] for table in options[1:]))


def _with_year_rule(entry: Entry, takes_birthdays: bool) -> Entry:
    if takes_birthdays and entry.type == "date" and is_yearly(entry.name):
        return replace(entry, is_year_optional=True)
    if lacks_year(entry.format):
        raise ValueError("the format needs a year (y). Only a birthday or an anniversary can go without.")
    return replace(entry, members=tuple(_with_year_rule(member, takes_birthdays) for member in entry.members))


def with_suggested_type(entry: Entry, value_type: str) -> Entry:
    """Return the entry of an untyped field, which reads this input's values as the type."""
    return _with_year_rule(replace(entry, type=value_type, has_suggested_type=True), takes_birthdays=True)


def entries_of(
    saved: Any, fields: Fields, new_field: NewField, own_types: dict[str, str], takes_birthdays: bool = False
) -> list[Entry]:
    if not isinstance(saved, dict):
        raise UserError("The mapping must be a table of fields and columns.")
    known, seen = {name.casefold(): spec for name, spec in fields.items()}, set()
    entries: list[Entry] = []
    for name, tables in saved.items():
        try:
            options = [clean_options(table) for table in option_tables(tables) or [{}]]
            asked = options[0].get("type") or type_by_name(name.rpartition(".")[2]) or implied_type(options[0])
            spec = known.get(name.casefold()) or new_field(name, asked, _own_type(options[0], own_types))
            if spec.refusal:
                raise ValueError(spec.refusal)
            has_alternatives = len(options) > 1 and not spec.combine
            if (has_alternatives and spec.type != "email") or name.casefold() in seen:
                raise ValueError("only one column can feed this field.")
            seen.add(name.casefold())
            whole = [_first_filled(spec, options)] if has_alternatives else [_entry(spec, one, ()) for one in options]
            entries += [leaf for entry in whole for leaf in _leaves(_with_year_rule(entry, takes_birthdays))]
        except ValueError as error:
            raise MappingError(name, str(error)) from None
    return entries
