"""Digests of records as they were read, by which those that a source has already applied are passed over."""

import marshal
from array import array
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import repeat
from pickle import PickleBuffer
from typing import Any

from xxhash import xxh3_64_intdigest


@dataclass(frozen=True)
class Sieve:
    seed: int
    # The paths that the mapping reads, or None if it may read any.
    paths: Sequence[str] | None
    # The digests of the records to pass over, sorted.
    known: memoryview

    def __reduce__(self) -> tuple[Any, ...]:
        """Neither process then holds a second copy."""
        return _sieve_of, (self.seed, self.paths, PickleBuffer(self.known))

    def place_of(self, digest: int) -> int:
        """Its index in `known`, or -1."""
        place = bisect_left(self.known, digest)
        return place if place < len(self.known) and self.known[place] == digest else -1

    def places_of(self, digests: Sequence[int]) -> list[int]:
        if not self.known:
            return [-1] * len(digests)
        # Imported here to spare other commands its start-up.
        import numpy as np

        known, wanted = np.frombuffer(self.known, np.uint64), np.frombuffer(array("Q", digests), np.uint64)
        # In this order, most of a search's steps find their numbers in the processor's cache.
        order, places = np.argsort(wanted), np.empty(len(wanted), np.intp)
        places[order] = np.searchsorted(known[:-1], wanted[order])
        return list(np.where(known[places] == wanted, places, -1).tolist())


def _sieve_of(seed: int, paths: Sequence[str] | None, known: bytes) -> Sieve:
    return Sieve(seed, paths, memoryview(known).cast("Q"))


def digests_of(spellings: Iterable[bytes], seed: int) -> list[int]:
    return list(map(xxh3_64_intdigest, spellings, repeat(seed)))


def spelled(value: Any) -> bytes:
    """Equal only for equal values."""
    try:
        # Later versions spell a value by what else refers to it.
        return marshal.dumps(value, 2)
    except ValueError:
        return ascii(value).encode()


def spelled_rows(rows: Sequence[Sequence[Any]]) -> list[bytes]:
    """`spelled`, but several times faster for rows of text."""
    try:
        lines = list(map(str.encode, map("\0".join, rows)))
    except (TypeError, UnicodeEncodeError):
        return [spelled_rows([row])[0] for row in rows] if rows[1:] else [b"\xff" + spelled(rows[0])]
    if b"".join(lines).count(b"\0") == sum(map(len, rows)) - len(rows):
        return lines
    return [b"\xff" + spelled(row) for row in rows]
