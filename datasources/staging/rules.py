"""What an incoming row does to a stored one. Both databases run this same code, and only on rows that differ."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import msgspec

from datasources.staging.layout import NO_VALUE, UNTOUCHED, VALUE

_canonical = msgspec.json.Encoder(order="sorted").encode


@dataclass(frozen=True)
class Rule:
    field: str
    slot: int
    empty: str
    holds_objects: bool = False


def same(stored: Any, incoming: Any) -> bool:
    # Python takes [true] for [1].
    return stored == incoming and (type(stored) is str or _canonical(stored) == _canonical(incoming))


def write(
    stored: dict[str, Any], incoming: dict[str, Any], marks: str, owned: str, rules: Sequence[Rule]
) -> dict[str, Any]:
    """Changes `stored`, and returns what each changed field held before.

    `owned` are the marks from when this source last supplied the row.
    """
    before = {}
    for rule in rules:
        mark, name = marks[rule.slot], rule.field
        if mark == VALUE:
            if not same(stored.get(name), incoming[name]):
                before[name], stored[name] = stored.get(name), incoming[name]
        elif mark == NO_VALUE and name in stored:  # noqa: SIM102
            if rule.empty == "clear" or (rule.empty == "own" and owned[rule.slot : rule.slot + 1] == VALUE):
                before[name] = stored.pop(name)
    return before


def ownership(marks: str, owned: str) -> str:
    """The marks to remember. A source goes on owning a value about which this row says nothing."""
    if UNTOUCHED not in marks:
        return marks
    return "".join(
        VALUE if mark == UNTOUCHED and earlier == VALUE else mark
        for mark, earlier in zip(marks, owned.ljust(len(marks)), strict=True)
    )


def disowned(owned: str, slots: Sequence[str], changed: Any) -> str:
    """A source's marks after something else has written the `changed` fields."""
    return "".join(UNTOUCHED if name in changed else mark for name, mark in zip(slots, owned, strict=False))
