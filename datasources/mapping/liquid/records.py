"""A record as Liquid sees it, and Liquid's values as the pipeline sees them."""

import math
from collections.abc import Mapping
from decimal import Decimal
from typing import Any

from liquid import Undefined

from datasources.formats.base import path_key
from datasources.formats.lookup import value_at
from datasources.values.base import MISSING, CellFault, Invalid
from datasources.values.text import as_written


class Members(dict[str, Any]):
    """Finds names as paths are found: whatever their letter case, and through points."""

    def __getitem__(self, name: Any) -> Any:
        value = self.get(name, MISSING) if isinstance(name, str) else MISSING
        if value is MISSING and isinstance(name, str):
            value = value_at(dict(self), path_key(name))
        if value is MISSING:
            raise KeyError(name)
        return for_liquid(value)


class _Element(str):
    """An XML element's text, which still has its attributes."""

    members: Members

    def __getitem__(self, key: Any) -> Any:
        return self.members[key] if isinstance(key, str) else super().__getitem__(key)


def for_liquid(value: Any) -> Any:
    if value is None or type(value) in (str, bool, int, float):
        return value
    if type(value) is list:
        return list(map(for_liquid, value))
    if type(value) is dict and "#text" in value:
        element = _Element(value["#text"])
        element.members = Members(value)
        return element
    if isinstance(value, CellFault):
        raise Invalid("met a spreadsheet error")
    return Members(value) if type(value) is dict else as_written(value)


def plain(value: Any) -> Any:
    """As a value that JSON could have held."""
    if value is None or isinstance(value, Undefined):
        return None
    if isinstance(value, bool | int):
        return value
    if isinstance(value, float | Decimal):
        if not math.isfinite(value):
            raise Invalid("gave a number that is too large")
        # Division leaves more digits than a number can keep.
        return float(f"{value:.15g}")
    if isinstance(value, Mapping):
        return {str(name): plain(member) for name, member in value.items()}
    if isinstance(value, list | tuple | range):
        return list(map(plain, value))
    return str(as_written(value))
