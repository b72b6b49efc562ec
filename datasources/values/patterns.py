"""Regular expressions that users write."""

import re
from functools import lru_cache
from math import prod
from typing import Any

import regex

from datasources.values.base import Invalid

MATCH_SECONDS = 0.25
# The library unrolls counted repeats while compiling, where no time-out applies.
_MOST_UNROLLED = 100_000


class Runaway(Invalid):
    """A template or pattern ran out of time. A few of these fail the run, which could otherwise take days."""


def _unrolled(pattern: str) -> int:
    """At least the copies that compiling makes: counts after a group multiply, and the others only add up."""
    repeats = re.findall(r"(\)?)[\s?+]*\{\s*(\d+)", pattern)
    return prod(max(1, int(count)) for group, count in repeats if group) * max(
        1, sum(int(count) for group, count in repeats if not group)
    )


@lru_cache(maxsize=256)
def compiled(pattern: str) -> Any:
    """Raises ValueError with a message for the user."""
    if len(pattern) > 2000 or _unrolled(pattern) > _MOST_UNROLLED or re.search(r"\(\?[a-zA-Z01]*x", pattern):
        raise ValueError("The pattern is too long, repeats too often, or uses the x flag.")
    try:
        return regex.compile(pattern)
    except (regex.error, RecursionError) as error:
        raise ValueError(f"The pattern is not a valid regular expression: {error}.") from None


def check_pattern(pattern: str) -> str:
    compiled(pattern)
    return pattern
