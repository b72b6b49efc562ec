import pytest

from datasources.formats.table_batches import TableBatch
from datasources.mapping.conventions import best_readings, were_read_right
from datasources.mapping.entries import Entry
from datasources.mapping.facts import RunFacts
from datasources.mapping.fields import FieldSpec, names_an_identifier
from datasources.mapping.mapper import Mapper
from datasources.mapping.settings import ValueSettings
from tests.support.shop import ANN, BO, counts, problems

NUMBERS = {"email": "email", "bonus_points": "points", "spent": {"column": "spent", "type": "number"}}


def points(shop):
    return shop.people()[ANN].get("bonus_points")


@pytest.mark.parametrize(
    ("first", "second", "stored"),
    [
        ("1.250;", "2,5;", 1250),
        ("1.250;", "0.375;", 1.25),
        ("1.250;", "980;12,50", 1250),
        ("1.250;", "980;12.50", 1.25),
        ("1.250;", "980;1.299 EUR", 1250),
        ("1.250;", "2.000 €;12.50", 1250),
        ("1.299 EUR;", "1,299 USD;", 1299),
        ("1.250;", "980;", None),
        ("1.799 EUR;", "0.375 EUR;", None),
        ("1.250;1,5", "980;1.5", None),
    ],
)
def test_the_whole_file_settles_a_number_or_the_run_asks(shop, first, second, stored):
    filler = "".join(f"p{n}@example.com;1;\n" for n in range(7000))
    run = shop.run(f"email;points;spent\n{ANN};{first}\n{filler}{BO};{second}\n", mapping=NUMBERS)
    assert (points(shop), "`decimal`" in str(problems(run))) == (stored, stored is None)


@pytest.mark.parametrize(("written", "stored"), [("1.250", 1.25), ("1,250", None), ("1.250 EUR", 1250)])
def test_json_and_xml_write_a_point(shop, written, stored):
    shop.run([{"email": ANN, "bonus_points": written}])
    assert points(shop) == stored
    shop.run(f"<all><one><email>{BO}</email><bonus_points>{written}</bonus_points></one></all>")
    assert shop.people()[BO].get("bonus_points") == stored


@pytest.mark.parametrize(("other", "stored"), [("2,5", 2500), ("2.5", 2.5), ("3", None)])
def test_arithmetic_reads_numbers_by_the_same_evidence(shop, other, stored):
    mapping = {"email": "email", "bonus_points": {"template": "{{ x | times: 2 }}"}}
    for _ in range(2):
        shop.run(f"email;x\n{ANN};1.250\n{BO};{other}\n", mapping=mapping)
        assert points(shop) == stored


def test_numbers_that_the_mapping_makes_have_a_point_whatever_the_file_has(shop):
    calculated = {"template": "{% if x %}{{ x | times: 0.75 }}{% endif %}"}
    fixed, plain = {"value": "1.250", "type": "number"}, {"column": "x", "type": "number"}
    shop.run(f"email;x\n{ANN};2,5\n", mapping={"email": "email", "bonus_points": calculated, "a": fixed, "b": plain})
    assert shop.people()[ANN] == {"bonus_points": 1.875, "a": 1.25, "b": 2.5}


def test_a_filter_that_hides_its_own_evidence_ends_by_asking(shop):
    run = shop.run(f"email;x;points;spent\n{ANN};1.250;2,5;\n{BO};1;1;\n", mapping=NUMBERS, filter="x < 100")
    assert (list(shop.people()), "`decimal`" in str(problems(run))) == ([BO], True)


def test_a_reading_that_is_handed_in_decides():
    entries = [Entry(FieldSpec("x", "number"), "column", "x", "number")]
    batch = TableBatch(["x"], [1, 2], [["2.500"], ["0.5"]], {})
    mapper = Mapper(entries, [], RunFacts(ValueSettings()), {"x": ","}).primed_by(batch)
    assert mapper.map(batch).columns["x"] == [2500, 0.5]
    assert were_read_right(mapper.columns, best_readings(mapper.columns))


@pytest.mark.parametrize("column", ["phone", "mobile", "fax", "client_id", "card_number"])
@pytest.mark.parametrize("damaged", ["4.47701E+11", "4,47701E+11"])
def test_lost_digits_replace_nothing(shop, column, damaged):
    mapping = {"email": "email", column: "x"}
    shop.run(f"email;x\n{ANN};447700900123\n{BO};12E45\n", mapping=mapping)
    run = shop.run(f"email;x\n{ANN};{damaged}\n{BO};12E45\n", mapping=mapping)
    assert counts(run) == {"unchanged": 2, "invalid_values": 1}
    assert "a spreadsheet took it for a number" in problems(run)[0]
    assert [one[column] for one in shop.people().values()] == ["447700900123", "12E45"]


def test_lost_digits_in_the_sources_key_merge_nobody(shop):
    run = shop.run(f"email,x\n{ANN},4.47701E+11\n{BO},4.47701E+11\ncy@example.net,7\n", key=["x"])
    assert counts(run) == {"created": 1, "rejected": 2}


def test_quantities_are_not_identifiers():
    assert all(map(names_an_identifier, ["Order ID", "EAN13", "phone_2", "Kundennummer", "address.zip", "Číslo karty"]))
    assert not any(map(names_an_identifier, ["amount_paid", "number_of_orders", "mobile_sessions", "price"]))
