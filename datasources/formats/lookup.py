"""Finds the values at a path in nested records, whatever the letter case of their names."""

from collections.abc import Iterable, Sequence
from itertools import accumulate, chain
from typing import Any

from datasources.formats.base import path_key
from datasources.values.base import MISSING


def value_at(value: Any, path: str) -> Any:
    """Return the value at a path that `path_key` has folded. Through an array, it is the list of the items' values."""
    if type(value) is list:
        found = [member for item in value if (member := value_at(item, path)) is not MISSING]
        if value and not found:
            return MISSING
        return [item for member in found for item in (member if type(member) is list else [member])]
    if type(value) is not dict:
        return MISSING
    if path in value:
        return value[path]
    for name, member in value.items():
        key = name.strip().casefold() if name.isascii() else path_key(name)
        if key == path:
            return member
        # A name may itself hold a point.
        if path.startswith(f"{key}.") and (inner := value_at(member, path[len(key) + 1 :])) is not MISSING:
            return inner
    return MISSING


def leading_paths(path: str) -> list[str]:
    """Return “a”, “a.b” and “a.b.c” for “a.b.c”."""
    return list(accumulate(path.split("."), "{}.{}".format))


class PathIndex:
    """Gives what `value_at` gives, for many paths of the same values.

    That function goes through an object's names for each path. Here they are gone through once.
    """

    def __init__(self, values: Sequence[Any], names: Iterable[str] | None = None) -> None:
        """`names` are those of all the objects among the values, if the caller has them already."""
        self._values = values
        self._objects = [value if type(value) is dict else {} for value in values]
        self._arrays = [index for index, value in enumerate(values) if type(value) is list]
        self._spellings: dict[str, list[str]] = {}
        for name in dict.fromkeys(chain.from_iterable(self._objects)) if names is None else names:
            self._spellings.setdefault(path_key(name), []).append(name)
        self._inner: dict[str, PathIndex] = {}

    def column(self, path: str) -> list[Any]:
        """Return what each value has at a path that `path_key` has folded."""
        ways = [(key, name) for key in leading_paths(path) for name in self._spellings.get(key, ())]
        if len(ways) > 1:
            # The order of each object's own names decides.
            return [value_at(value, path) for value in self._values]
        found = self._through(*ways[0], path) if ways else [MISSING] * len(self._values)
        for index in self._arrays:
            found[index] = value_at(self._values[index], path)
        return found

    def _through(self, key: str, name: str, path: str) -> list[Any]:
        if key == path:
            return [one.get(name, MISSING) for one in self._objects]
        if name not in self._inner:
            self._inner[name] = PathIndex([one.get(name) for one in self._objects])
        return self._inner[name].column(path[len(key) + 1 :])
