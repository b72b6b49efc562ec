"""On SQLite a wide table takes other ways than a narrow one, with the same results."""

import pytest
from django.db import connection, transaction
from django.test.utils import CaptureQueriesContext

from products import schema
from products.rows import Rows
from products.tables import table_named
from tests.support.shop import counts

ODD_VALUES = {
    "whole": [1, "2", None, -(2**63)],
    "amount": ["1.234,50", "2,00", "15 %", 3.0],
    "share": [0.1, 2.0, 1e18, "7"],
    "flag": [True, "no", "YES", False],
    "text": ['a"b', 12, 1.5, True],
    "tags": [["a"], "b", [], [{"c": 1.0}]],
    "größe": ["ü", "", "😀", "null"],
}


def rows_of(shop, **query):
    return list(Rows(table_named(shop.workspace, "Wide"), **query))


def wide(rows, **more):
    return [{"id": row, **{f"c{number}": row + number for number in range(60)}, **more} for row in range(rows)]


def load(shop, records, **settings):
    return shop.run(records, name="Wide", target="table", max_moved="off", **settings)


def test_the_cells_are_those_that_the_generated_columns_give(shop, monkeypatch):
    records = [one | {name: values[one["id"]] for name, values in ODD_VALUES.items()} for one in wide(4)]
    assert counts(load(shop, [*records, {"id": 9}])) == {"created": 5}
    found = rows_of(shop)
    monkeypatch.setattr(schema, "_WIDE", 1000)
    assert repr(found) == repr(rows_of(shop))


def test_columns_are_added_and_changed_without_a_statement_for_each_and_undone(shop):
    with CaptureQueriesContext(connection) as captured:
        load(shop, wide(3, note=1))
        second = load(shop, wide(4, note="text", extra=True))
    assert sum(query["sql"].startswith("ALTER") for query in captured) < 3
    assert len(rows_of(shop, conditions=[("note", "eq", "text"), ("extra", "eq", True), ("c59", "gt", 59)])) == 3
    shop.undo(second)
    assert [row["c1"] for _, row in rows_of(shop, conditions=[("note", "eq", 1)])] == [1, 2, 3]


def test_a_build_of_sqlite_that_guards_its_schema_gives_the_same_table(shop):
    if connection.vendor != "sqlite":
        pytest.skip("for the round on SQLite")

    def ignore_the_pragma(execute, sql, *arguments):
        """In its defensive mode, SQLite takes the pragma and does nothing."""
        return execute(sql.replace("writable_schema = ON", "writable_schema = OFF"), *arguments)

    with connection.execute_wrapper(ignore_the_pragma), CaptureQueriesContext(connection) as captured:
        load(shop, wide(3, note=1), indexes=["c5"])
        second = load(shop, wide(4, note="text", extra=True))
        assert len(rows_of(shop, conditions=[("note", "eq", "text"), ("extra", "eq", True), ("c59", "gt", 59)])) == 3
        shop.undo(second)
    assert sum(query["sql"].startswith("ALTER") for query in captured) > 60
    assert [row["c5"] for _, row in rows_of(shop, conditions=[("note", "eq", 1)])] == [5, 6, 7]


def test_an_index_stays_right_while_the_other_columns_are_away(shop):
    if connection.vendor != "sqlite":
        pytest.skip("for the round on SQLite")
    load(shop, wide(3), indexes=["c5"])
    load(shop, wide(4, c5=77))
    table = table_named(shop.workspace, "Wide")
    assert table.indexes == ["c5"]
    with pytest.raises(ZeroDivisionError), transaction.atomic():
        schema.lighten(table)
        raise ZeroDivisionError
    assert len(rows_of(shop, conditions=[("c5", "eq", 77), ("c6", "gt", 0)])) == 4
    assert connection.cursor().execute("PRAGMA integrity_check").fetchall() == [("ok",)]


def test_a_late_record_with_too_many_paths_is_refused(shop, settings):
    settings.MAX_COLUMNS = 10
    records = [{"id": number, "visits": {"day0": 1}} for number in range(3000)]
    run = shop.run([*records, {"id": -1, "visits": {f"day{number}": 1 for number in range(9)}}], target="table")
    assert (run.status, "HEADWATER_MAX_COLUMNS" in run.message) == ("failed", True)
