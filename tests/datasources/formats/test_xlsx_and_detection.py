import gzip
from datetime import date

import pytest

from datasources.errors import RunError
from datasources.values.base import CellFault
from tests.support.reading import positioned, records, workbook
from tests.support.shop import ANN, BO


def test_cell_types_carry_over_and_rows_keep_their_numbers():
    rows = [[], [None, "Customers"], [None, "email", "born", "n", "vip", "zip", "sum"]]
    rows.append([None, ANN, date(1990, 4, 3), 601123456, True, "01234", 0.1 + 0.2])
    [(position, record)] = positioned(workbook(People=rows)).items()
    assert position == 4
    assert [value for value in record.values() if value] == [ANN, date(1990, 4, 3), 601123456, True, "01234", 0.3]


def test_an_error_cell_is_neither_text_nor_empty():
    assert records(workbook(People=[["email", "city"], [ANN, "#N/A"]]))[0]["city"] == CellFault("#N/A")


def test_the_sheet_is_the_first_with_the_key_or_the_one_named():
    content = workbook(Blank=[], Notes=[["a"], [1]], Old=[["email"], [ANN]], New=[["email"], [BO]])
    assert (records(content), records(content, sheet="new")) == ([{"email": ANN}], [{"email": BO}])
    with pytest.raises(RunError, match="no sheet “Other”"):
        records(content, sheet="Other")


def test_a_workbook_past_a_limit_is_refused_before_it_is_opened(settings):
    with pytest.raises(RunError, match="HEADWATER_MAX_COLUMNS"):
        records(workbook(People=[["email"], {"XFD": 1}]))
    settings.MAX_XLSX_MB = 0.05
    with pytest.raises(RunError, match="HEADWATER_MAX_XLSX_MB"):
        records(workbook(People=[["email"], *[[ANN]] * 2000]))


@pytest.mark.parametrize("given_format", ["", "csv", "xml"])
@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        ("\ufeff \r\n", "is empty"),
        ("<!-- portal -->\n<!DOCTYPE HTML><title>Sign in</title>", "web page"),
        ('<?xml version="1.0"?><html xmlns="http://www.w3.org/1999/xhtml"/>', "web page"),
        (f"email\n{ANN}\n".encode("utf-16-le"), "utf-16"),
        (b"%PDF-1.7", "PDF"),
        (gzip.compress(gzip.compress(b"email\n", mtime=0), mtime=0), "only once"),
    ],
)
def test_what_is_not_data_is_named(content, message, given_format):
    with pytest.raises(RunError, match=message):
        records(content, format=given_format)


def test_a_workbook_that_is_cut_off_fails():
    with pytest.raises(RunError, match="cut off"):
        records(workbook(People=[["email"], [ANN]])[:-100])


@pytest.mark.parametrize("first_line", ["[Export] Customers", "{draft}", "<3 our customers"])
def test_a_title_does_not_make_a_csv_file_json_or_xml(first_line):
    assert records(f"{first_line}\nemail,city\n{ANN},Brno\n") == [{"email": ANN, "city": "Brno"}]
