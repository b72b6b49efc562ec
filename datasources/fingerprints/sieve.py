"""The stage that skips known records. It knows no Django, since it may run in the second process."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import repeat
from pickle import PickleBuffer
from typing import Any

from xxhash import xxh3_64_intdigest

from datasources.formats.base import Batch, RawBatch, Reader

_ENOUGH_LEFT = 300
# With more, progress would be shown too seldom.
_MOST_GATHERED = 10_000


def digests_of(texts: Iterable[bytes], seed: int) -> list[int]:
    return list(map(xxh3_64_intdigest, texts, repeat(seed)))


@dataclass
class Sifted:
    """What is left of one batch. It may be empty."""

    batch: Batch
    # The digest of each record that is left.
    digests: Sequence[int] = ()
    # For each record that was passed over, its place among the known digests.
    passed: Sequence[int] = ()

    def __len__(self) -> int:
        return len(self.batch) + len(self.passed)


def _gathered(batches: Iterator[Sifted]) -> Iterator[Sifted]:
    """Join what is left of neighbouring batches, since mapping has a cost for each batch however small it is."""
    waiting = next(batches, None)
    if waiting is None:
        return
    for later in batches:
        # Only a batch that has lost records, since one of large records is short for a reason.
        is_small = len(waiting.batch) < min(_ENOUGH_LEFT, len(waiting.passed)) and len(waiting) < _MOST_GATHERED
        if is_small and (joined := waiting.batch.followed_by(later.batch)) is not None:
            waiting = Sifted(joined, [*waiting.digests, *later.digests], [*waiting.passed, *later.passed])
        else:
            yield waiting
            waiting = later
    yield waiting


def keep_all(reader: Reader) -> Iterator[Sifted]:
    """Stand in for a sieve where there are no fingerprints."""
    return map(Sifted, reader.batches())


@dataclass(frozen=True)
class Sieve:
    """Builds only the records whose raw text does not have a known digest."""

    seed: int
    # The paths that the mapping reads, or None if it may read any.
    paths: Sequence[str] | None
    # The digests of the records to pass over, sorted.
    known: memoryview

    def __call__(self, reader: Reader) -> Iterator[Sifted]:
        sifted = map(self._sift, reader.raw_batches())
        # A batch must not span files.
        return sifted if reader.has_several_files else _gathered(sifted)

    def __reduce__(self) -> tuple[Any, ...]:
        """Send the digests so that neither process holds a second copy."""
        return _sieve_of, (self.seed, self.paths, PickleBuffer(self.known))

    def _sift(self, raw: RawBatch) -> Sifted:
        heading, texts = raw.texts(self.paths)
        digests = digests_of(texts, xxh3_64_intdigest(heading, self.seed))
        if not self.known:
            return Sifted(raw.whole(), digests)
        places = self._places_of(digests)
        for index in raw.faults:
            places[index] = -1
        left = [index for index, place in enumerate(places) if place < 0]
        return Sifted(raw.only(left), [digests[index] for index in left], [place for place in places if place >= 0])

    @cached_property
    def _places_of(self) -> Callable[[Sequence[int]], list[int]]:
        # Imported here to spare other commands the start-up of NumPy.
        from datasources.fingerprints.lookup import Lookup

        return Lookup(self.known).places_of


def _sieve_of(seed: int, paths: Sequence[str] | None, known: bytes) -> Sieve:
    return Sieve(seed, paths, memoryview(known).cast("Q"))
