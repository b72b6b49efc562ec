"""The mapping kinds: where each entry's unconverted values come from."""

from collections.abc import Callable
from itertools import islice
from typing import TYPE_CHECKING, Any

from datasources.formats.base import Batch, path_key
from datasources.formats.lookup import value_at
from datasources.formats.tree import TreeBatch
from datasources.mapping.members import object_of
from datasources.values.base import EMPTY, EMPTY_WORDS, MISSING, Invalid
from datasources.values.collections import to_json
from datasources.values.text import single

if TYPE_CHECKING:
    from datasources.mapping.columns import Column

# Only a target's planner makes entries of this kind. A saved mapping cannot have it.
FILE_NAME = "file name"


def _is_empty(value: Any) -> bool:
    value = single(value)
    return value.lower() in EMPTY_WORDS if type(value) is str else value in (MISSING, None, [])


def _column(column: "Column", batch: Batch) -> list[Any]:
    values = batch.column(column.entry.given)
    if start := column.entry.strip:
        values = [value.removeprefix(start) if type(value) is str else value for value in values]
    for path in column.entry.fallbacks:
        pairs = zip(values, batch.column(path), strict=True)
        values = [other if other is not MISSING and _is_empty(value) else value for value, other in pairs]
    return values


def _template(column: "Column", batch: Batch) -> list[Any]:
    template, values = column.entry.template, []
    paths = [path_key(path) for path in template.paths]
    for record in batch.all_records:
        value = column.count_runaway(template.value(record, column.facts))
        # What a record lacks clears nothing, in a template either.
        lacking = value in (None, "") and any(value_at(record, path) is MISSING for path in paths)
        values.append(MISSING if lacking else value)
    return values


def _member_values(column: "Column", batch: Batch) -> list[tuple[Any, ...]]:
    columns = []
    for member in column.members:
        raw = member.read(batch)
        values = member.convert(raw, batch)
        for index, value in enumerate(values):
            if isinstance(value, Invalid) and not value.inside:
                values[index] = fault = Invalid(str(value))
                fault.inside = (member.entry.label, raw[index])
        columns.append(values)
    return list(zip(*columns, strict=True))


def _first_fault(values: Any) -> Invalid | None:
    return next((value for value in values if isinstance(value, Invalid)), None)


def _object(column: "Column", batch: Batch) -> list[Any]:
    names = [member.entry.member[-1] for member in column.members]
    return [_first_fault(values) or object_of(names, values) for values in _member_values(column, batch)]


def _items(value: Any) -> Any:
    if value is MISSING:
        return MISSING
    if value in (None, "", []):
        return EMPTY
    try:
        value = to_json(value)
    except Invalid:
        return Invalid("is not an array")
    # XML cannot tell one item from an array of one.
    return [item if type(item) is dict else {"value": item} for item in (value if type(value) is list else [value])]


def _each(column: "Column", batch: Batch) -> list[Any]:
    arrays = list(map(_items, batch.column(column.entry.given)))
    items = [
        (position, item)
        for position, array in zip(batch.positions, arrays, strict=True)
        if type(array) is list
        for item in array
    ]
    inner = TreeBatch([position for position, _ in items], [item for _, item in items])
    rows = iter(_member_values(column, inner))
    names, left_out = [member.entry.member[-1] for member in column.members], {MISSING}
    if column.entry.nulls == "omit":
        left_out.add(EMPTY)

    def item_of(values: tuple[Any, ...]) -> Any:
        members = (
            (name, value)
            for name, value in zip(names, values, strict=True)
            if not any(value is blank for blank in left_out)
        )
        return _first_fault(values) or {name: None if value is EMPTY else value for name, value in members}

    built = (list(map(item_of, islice(rows, len(array)))) if type(array) is list else array for array in arrays)
    return [(_first_fault(array) or array) if type(array) is list else array for array in built]


ORIGINS: dict[str, Callable[["Column", Batch], list[Any]]] = {
    "column": _column,
    "value": lambda column, batch: [column.entry.given] * len(batch),
    "null": lambda column, batch: [None] * len(batch),
    "variable": lambda column, batch: [column.facts.variables[column.entry.given]] * len(batch),
    FILE_NAME: lambda column, batch: [batch.file_name] * len(batch),
    "template": _template,
    "object": _object,
    "each": _each,
}
