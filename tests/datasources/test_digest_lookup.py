"""Finding digests among the known ones."""

from array import array

from hypothesis import given
from hypothesis import strategies as st

from datasources.fingerprints.lookup import Lookup

# Small numbers crowd into one bucket, and the largest test the last.
DIGESTS = st.integers(0, 2**64 - 1) | st.integers(0, 100) | st.integers(2**64 - 100, 2**64 - 1)


@given(st.sets(DIGESTS, min_size=1, max_size=200), st.lists(DIGESTS))
def test_every_known_digest_is_found_at_its_place_and_no_other_is(known, others):
    ordered = sorted(known)
    wanted = [*others, *known]
    expected = [ordered.index(digest) if digest in known else -1 for digest in wanted]
    assert Lookup(memoryview(array("Q", ordered))).places_of(wanted) == expected
