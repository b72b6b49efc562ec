"""Looking many paths up at once gives what looking each up in each record gives."""

from hypothesis import given
from hypothesis import strategies as st

from datasources.formats.lookup import PathIndex, value_at
from datasources.values.base import MISSING

NAMES = st.sampled_from(["a", "A", " a", "b", "a.b", "A.B", "b.a"])
PATHS = ["a", "b", "c", "a.a", "a.b", "b.a", "b.b", "a.b.a", "a.b.b", "b.a.b", "b.b.b"]
VALUES = st.recursive(
    st.none() | st.integers(0, 99),
    lambda inner: st.dictionaries(NAMES, inner, max_size=2) | st.lists(inner, max_size=2),
    max_leaves=5,
)


@given(st.lists(st.dictionaries(NAMES, VALUES, max_size=2), max_size=2))
def test_the_index_agrees_with_a_search(records):
    index = PathIndex(records)
    for path in PATHS:
        assert index.column(path) == [value_at(record, path) for record in records]


def test_a_path_leads_through_objects_and_arrays_alike():
    records = [{"Order": {"Sku": 1}}, {"Order": [{"Sku": 2}, {"Sku": 3}]}, {"Order": []}, {"Order": None}, {}]
    assert PathIndex(records).column("order.sku") == [1, [2, 3], [], MISSING, MISSING]
