from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from datasources.errors import RunError
from datasources.formats.database_rows import MARK, RowWriter
from datasources.inputs import installation_limits
from tests.support.reading import column, records

TEXTS = st.text('aé\n"\\,', max_size=5).map(str.strip)
KINDS = [
    TEXTS,
    st.booleans(),
    st.integers(-(2**63), 2**63 - 1),
    st.dates(),
    st.datetimes().map(lambda time: time.replace(fold=0)),
    st.lists(TEXTS, max_size=2),
]


def spooled(names, *blocks):
    chunks = []
    writer = RowWriter(names, chunks.append, installation_limits())
    for rows in filter(None, blocks):
        writer.add(rows)
    writer.finish()
    return b"".join(chunks)


@given(st.lists(st.lists(st.tuples(*(st.none() | kind for kind in KINDS)), max_size=3), max_size=3))
def test_rows_come_back_with_their_types(blocks):
    found = records(spooled(list("abcdef"), *blocks))
    assert repr([tuple(record.values()) for record in found]) == repr([row for rows in blocks for row in rows])


@given(st.decimals(allow_nan=False, allow_infinity=False) | st.integers())
def test_a_number_is_kept_exactly(number):
    [found] = column(spooled(["a"], [(number,)]), "a")
    assert Decimal(str(found)) == number


@given(st.data())
def test_rows_that_are_cut_off_fail(data):
    whole = spooled(["a", "a"], [(1, 2)], [(3, 4)])
    assert records(whole) == [{"a": 1, "a_2": 2}, {"a": 3, "a_2": 4}]
    with pytest.raises(RunError, match="cut off"):
        records(whole[: data.draw(st.integers(len(MARK), len(whole) - 1))])
