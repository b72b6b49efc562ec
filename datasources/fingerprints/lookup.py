"""Finds digests among millions of others, in a time that does not grow with their number."""

from array import array
from collections.abc import Sequence

import numpy as np

_DIGESTS_PER_BUCKET = 8


class Lookup:
    """Digests are spread evenly, so their first bits say roughly where each stands. Bisecting would wait for memory."""

    def __init__(self, known: memoryview) -> None:
        """The digests are sorted, and there is at least one."""
        self._known = np.frombuffer(known, np.uint64)
        bits = max(1, (len(known) // _DIGESTS_PER_BUCKET).bit_length())
        self._shift = np.uint64(64 - bits)
        self._starts = np.searchsorted(self._known, np.arange(2**bits, dtype=np.uint64) << self._shift)
        fullest = int(np.diff(self._starts, append=len(known)).max())
        self._steps = [2**power for power in reversed(range(fullest.bit_length()))]

    def places_of(self, digests: Sequence[int]) -> list[int]:
        """Return each digest's index among the known ones, or -1."""
        wanted, last = np.frombuffer(array("Q", digests), np.uint64), len(self._known) - 1
        places = np.minimum(self._starts[wanted >> self._shift], last)
        for step in self._steps:
            further = np.minimum(places + step, last)
            places = np.where(self._known[further] <= wanted, further, places)
        return list(np.where(self._known[places] == wanted, places, -1).tolist())
