import io
import zipfile
from datetime import date

import openpyxl
import pytest
import xlwt
from hypothesis import given
from hypothesis import strategies as st
from odf import opendocument, table, text

from datasources.errors import RunError
from datasources.formats.workbooks.digit_formats import digit_format
from datasources.values.base import CellFault
from tests.support.reading import positioned, records, through_reader, workbook, zipped
from tests.support.shop import ANN, BO, CY, counts


def xlsx(**sheets):
    """In all three kinds, a tuple is a number, its format, and what that shows."""
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row, column, value in cells(rows):
            cell = sheet.cell(row + 1, column + 1, value[0] if type(value) is tuple else value)
            if type(value) is tuple:
                cell.number_format = value[1]
    book.save(stream := io.BytesIO())
    return stream.getvalue()


def xls(**sheets):
    book = xlwt.Workbook()
    for name, rows in sheets.items():
        sheet = book.add_sheet(name)
        for row, column, value in cells(rows):
            value, code, *_ = (
                value if type(value) is tuple else (value, "yyyy-mm-dd" if type(value) is date else "General")
            )
            sheet.write(row, column, value, xlwt.easyxf(num_format_str=code))
    book.save(stream := io.BytesIO())
    return stream.getvalue()


def ods(**sheets):
    book = opendocument.OpenDocumentSpreadsheet()
    for name, rows in sheets.items():
        book.spreadsheet.addElement(sheet := table.Table(name=name))
        for values in rows:
            sheet.addElement(row := table.TableRow())
            for value in values or [None]:
                row.addElement(ods_cell(value))
            row.addElement(table.TableCell(numbercolumnsrepeated=16000))
        sheet.addElement(rest := table.TableRow(numberrowsrepeated=1048000))
        rest.addElement(table.TableCell(numbercolumnsrepeated=16384))
    book.write(stream := io.BytesIO())
    return stream.getvalue()


def ods_cell(value):
    if value is None:
        return table.TableCell()
    if type(value) is tuple:
        cell, value = table.TableCell(valuetype="float", value=value[0]), value[2]
    elif type(value) is date:
        cell = table.TableCell(valuetype="date", datevalue=value.isoformat())
    else:
        cell = table.TableCell(valuetype="string")
    cell.addElement(text.P(text=str(value)))
    return cell


def cells(rows):
    return [(r, c, value) for r, row in enumerate(rows) for c, value in enumerate(row) if value is not None]


def edited(content, old, new):
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return zipped({name: archive.read(name).replace(old, new) for name in archive.namelist()})


def people(*addresses):
    return [["email"], *([address] for address in addresses)]


def warnings(content, **settings):
    return through_reader(content, lambda reader: list(reader.batches()) and reader.warnings, **settings)


every_kind = pytest.mark.parametrize("kind", [xlsx, xls, ods])


@every_kind
def test_codes_are_read_as_shown_and_amounts_as_numbers(kind):
    row = [ANN, (2139, "00000", "02139"), (6175550123, r"\(000\)\ 000\-0000", "(617) 555-0123")]
    row += [(1250, "#,##0", "1 250"), (12, "0.00", "12.00"), date(1990, 3, 14)]
    content = kind(Notes=[["x"]], People=[[], [None, "email", "zip", "phone", "points", "spent", "born"], [None, *row]])
    [(position, record)] = positioned(content).items()
    assert position == 3
    assert list(record.values()) == ["", ANN, "02139", "(617) 555-0123", 1250, 12, date(1990, 3, 14)]


@pytest.mark.parametrize(
    ("code", "number", "shown"),
    [
        ("00000", 1234567, "1234567"),
        ("00000", 0, "00000"),
        (r"000\ 00", 4001, "040 01"),
        (r"[<=9999999]###\-####;\(###\)\ ###\-####", 5550123, "555-0123"),
        (r"[<=9999999]###\-####;\(###\)\ ###\-####", 6175550123, "(617) 555-0123"),
        ('0#" "##" "##" "##" "##', 612345678, "06 12 34 56 78"),
        ('"+420 "000 000 000', 601123456, "+420 601 123 456"),
        (r"\+0", 420601123456, "+420601123456"),
        (r"\0#", 7700900123, "07700900123"),
        ('[$-409]"SKU-"0000;@', 42, "SKU-0042"),
    ],
)
def test_formats_that_make_a_code(code, number, shown):
    assert digit_format(code).show(number) == shown


@pytest.mark.parametrize(
    "code",
    [
        "General",
        "0",
        "0.00",
        "#,##0",
        r"#\ ##0",
        "00%",
        '0 "Kč"',
        '00" kg"',
        "$00",
        "[$€-407]00",
        "+0;-0",
        "# ?/?",
        "@",
    ],
)
def test_formats_of_amounts_are_left_alone(code):
    assert digit_format(code) is None


@given(st.text('0# -()"\\;[]<=9.x', max_size=12), st.integers(1, 10**15))
def test_no_format_loses_a_digit(code, number):
    if shown := (found := digit_format(code)) and found.show(number):
        rest = iter(shown)
        assert all(digit in rest for digit in str(number))


@every_kind
def test_a_column_without_a_heading_is_named_by_its_place(kind):
    rows = [["email", "city"], [ANN, "Brno", None, "a remark"], ["email", "city"], [BO, "Lyon"]]
    assert [(one["email"], one["column_4"]) for one in records(kind(People=rows))] == [(ANN, "a remark"), (BO, "")]


@every_kind
@pytest.mark.parametrize("names", [("Part 1", "Part 2"), ("Contacts", "Contacts (2)")])
def test_sheets_that_continue_the_first_are_read(kind, names):
    sheets = [[["Title"], ["email", "city"], [ANN, "Brno"]], [["City", "Email"], ["Lyon", BO, "a remark"]]]
    content = kind(**dict(zip(names, sheets, strict=True)))
    assert [tuple(one.values()) for one in records(content)] == [(ANN, "Brno", ""), (BO, "Lyon", "a remark")]
    assert warnings(content) == []


def test_a_problem_names_its_sheet_and_row(shop):
    run = shop.run(workbook(Part1=people(ANN, BO), Part2=people(CY, "broken")))
    assert counts(run) == {"created": 3, "rejected": 1}
    starts = through_reader(workbook(Part1=people(ANN, BO), Part2=people(CY)), lambda reader: reader.starts)
    assert starts == [("Part1", 0), ("Part2", 3)]


@pytest.mark.parametrize("names", [("Sheet1", "Sheet2"), ("Part 1", "Tabelle2"), ("1", "2")])
def test_a_further_sheet_whose_name_says_nothing_is_not_taken_for_people_to_mail(shop, names):
    content = workbook(**dict(zip(names, [people(ANN), people(BO)], strict=True)))
    [warning] = shop.run(content).warnings
    assert list(shop.people()) == [ANN] and f"“{names[1]}”" in warning and "unsubscribed" in warning
    assert counts(shop.run(content, sheet="*")) == {"created": 1, "unchanged": 1}


def test_a_sheet_of_other_people_is_named_and_can_be_asked_for():
    content = workbook(Customers=people(ANN), Suppliers=people(BO), Template=people())
    assert records(content) == [{"email": ANN}]
    assert "not from “Suppliers”." in warnings(content)[0]
    assert (len(records(content, sheet="*")), warnings(content, sheet="*")) == (2, [])
    with pytest.raises(RunError, match="different columns"):
        records(workbook(A=people(ANN), B=[["email", "status"], [BO, "unsubscribed"]]), sheet="*")


def test_a_second_sheet_of_products_is_read_or_named(shop):
    content = workbook(Sheet1=[["sku"], ["a"]], Sheet2=[["sku"], ["b"]], Archive=[["sku"], ["c"]])
    run = shop.run(content, target="table")
    assert counts(run) == {"created": 2} and "“Archive”" in run.warnings[0]


@pytest.mark.parametrize("name", ["Unsubscribed", "Do not mail", "Odhlášení"])
def test_people_on_a_sheet_of_opt_outs_are_not_made_mailable(shop, name):
    content = workbook(**{name: people(BO.upper(), CY), "Everyone": people(ANN, BO)})
    run = shop.run(content)
    assert list(shop.people()) == [ANN] and name in run.warnings[0]
    shop.run(content, name="Opt-outs", target="unsubscribes")
    assert shop.opted_out() == [BO, CY]


def test_an_unnamed_sheet_with_a_title_about_opt_outs_does_not_continue_the_first():
    content = workbook(Sheet1=people(ANN), Sheet2=[["Opted out in May"], *people(BO)])
    assert records(content) == [{"email": ANN}] and "“Sheet2” were not imported" in warnings(content)[0]


@every_kind
def test_a_workbook_that_is_cut_off_or_past_a_limit_fails(kind, settings):
    content = kind(People=[["email", "a", "b"], *[[ANN]] * 500])
    with pytest.raises(RunError, match="cut off"):
        records(content[: len(content) // 2])
    settings.MAX_COLUMNS = 2
    with pytest.raises(RunError, match="HEADWATER_MAX_COLUMNS"):
        records(content)
    settings.MAX_COLUMNS, settings.MAX_XLSX_MB = 1000, 1
    with pytest.raises(RunError, match="HEADWATER_MAX_XLSX_MB"):
        records(kind(People=[["email"], *[["x"]] * 2000, [*[None] * 250, "far"]]))


def test_the_repeats_in_ods_count_towards_the_limit():
    repeated = b'<table:table-row table:number-rows-repeated="900000">'
    with pytest.raises(RunError, match="HEADWATER_MAX_XLSX_MB"):
        records(edited(ods(People=people("x" * 1000)), b"<table:table-row>", repeated))


def test_an_error_cell_in_ods_is_neither_text_nor_empty():
    namespace = b"urn:org:documentfoundation:names:experimental:calc:xmlns:calcext:1.0"
    error = b' office:string-value="" xmlns:c="%s" c:value-type="error"><text:p>#N/A' % namespace
    content = edited(ods(People=[["email", "city"], [ANN, "#N/A"]]), b"><text:p>#N/A", error)
    assert records(content)[0]["city"] == CellFault("#N/A")
