"""Slots: a field, or one member inside a field that holds an object."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from datasources.values.base import EMPTY, MISSING, Blank

# No name holds this character.
_INSIDE = "\x1f"


def slot_name(*steps: str) -> str:
    return _INSIDE.join(steps)


def steps_of(slot: str) -> list[str]:
    return slot.split(_INSIDE)


def member_at(value: Any, steps: Sequence[str]) -> Any:
    for step in steps:
        value = value.get(step) if type(value) is dict else None
    return value


def object_of(names: Sequence[str], values: Sequence[Any]) -> Any:
    """Without its blank members. If all are blank, so is the object."""
    members = {name: value for name, value in zip(names, values, strict=True) if type(value) is not Blank}
    return members or (EMPTY if EMPTY in values else MISSING)


def by_field(columns: Mapping[str, list[Any]]) -> dict[str, list[Any]]:
    """Columns by slot become columns by field, with members gathered into objects."""
    gathered: dict[str, dict[str, list[Any]]] = defaultdict(dict)
    for slot, column in columns.items():
        name, _, inner = slot.partition(_INSIDE)
        gathered[name][inner] = column
    fields = {}
    for name, inside in gathered.items():
        if "" in inside:
            fields[name] = inside[""]
        else:
            members = by_field(inside)
            fields[name] = [object_of(list(members), values) for values in zip(*members.values(), strict=True)]
    return fields
