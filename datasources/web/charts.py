"""The small chart of a source's recent runs."""

from collections.abc import Sequence
from typing import Any

from datasources.models import Run

RECENT_RUNS = 12
_STEP, _HEIGHT, _LOWEST = 7, 24, 6


def run_bars(newest_first: Sequence[Run]) -> list[dict[str, Any]]:
    """A bar for each run, as high as the number of records that it read."""
    most = max((run.all_counts["read"] for run in newest_first), default=0) or 1
    bars = []
    for number, run in enumerate(reversed(newest_first)):
        height = _LOWEST + (_HEIGHT - _LOWEST) * run.all_counts["read"] // most
        bars.append({"run": run, "x": number * _STEP, "y": _HEIGHT - height, "height": height})
    return bars
