import csv
import io
import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st

from core.downloads import csv_text
from core.text import clean
from datasources.errors import RunError
from tests.support.reading import positioned, records, through_reader
from tests.support.shop import ANN, BO

PEOPLE = [{"email": ANN, "name": "Žofie"}, {"email": BO, "name": "Bo, Jr"}]


@pytest.mark.parametrize(
    "content",
    [
        f'email,name\r\n{ANN},Žofie\r\n{BO},"Bo, Jr"',
        f"email;name\r{ANN};Žofie\r{BO};Bo, Jr\r",
        f"email|name\n{ANN}|Žofie\n\n  \n|\n{BO}|Bo, Jr\n",
        f"sep=#\nemail#name\n{ANN}#Žofie\n{BO}#Bo, Jr\n",
        f"Customers;\nExported by;owner@example.com\n;\n# A note\nemail;name\n{ANN};Žofie\n{BO};Bo, Jr\n",
        f'\ufeff"email","name"\n{ANN},Žofie\n\ufeff"Name","Email"\n"Bo, Jr",{BO}\n'.replace("Name", "name").replace(
            "Email", "email"
        ),
        f'email, name,,\n{ANN} , Z\u030cofie,,\n"{BO}" , "Bo, Jr",,\n',
        f"email\tname\n{ANN}\tŽo\0fie\n{BO}\tBo, Jr\n".encode("utf-16"),
    ],
)
def test_files_as_people_save_them_give_the_same_records(content, small_chunks):
    assert records(content) == PEOPLE


def test_a_contact_file_without_a_header_keeps_its_first_row():
    assert records(f"{ANN},Ann\n{BO},Bo\n") == [
        {"column_1": ANN, "column_2": "Ann"},
        {"column_1": BO, "column_2": "Bo"},
    ]


def test_a_header_is_found_whatever_its_names():
    assert records(f"Report\n\nWho,Where\n{ANN},Brno\n") == [{"Who": ANN, "Where": "Brno"}]


def test_the_header_row_can_be_set():
    content = "a,b\nc,d\n1,2\n"
    assert records(content, header_row=2) == [{"c": "1", "d": "2"}]
    assert len(records(content, header_row=0)) == 3
    with pytest.raises(RunError, match="header_row"):
        records(content, header_row=9)


def test_columns_of_one_name_are_numbered():
    assert list(records(f"email,tag,Tag,tag_2,,x\n{ANN},a,b,c,d,e\n")[0]) == [
        "email",
        "tag",
        "Tag_3",
        "tag_2",
        "column_5",
        "x",
    ]


def test_a_position_is_the_line_on_which_the_record_starts(small_chunks):
    assert list(positioned(f'Title\nemail,street\n{ANN},"A\nB\nC"\n\n{BO},D\n')) == [3, 7]


def test_quote_and_escape_can_be_set():
    assert records("a,b\n'x,\\'y',2\n", quote="'", escape="\\") == [{"a": "x,'y", "b": "2"}]
    assert records('a,b\n"x""y",2\n3,4\n', escape='"') == [{"a": 'x"y', "b": "2"}, {"a": "3", "b": "4"}]


def test_short_rows_warn_with_their_lines_or_are_rejected():
    def faults_and_warnings(reader):
        return [batch.positions[index] for batch in reader.batches() for index in batch.faults], reader.warnings

    content = f"email,city\n{ANN}\n{BO},Lyon\n{BO}\n{BO},Rue A,5\n"
    faults, [warning] = through_reader(content, faults_and_warnings)
    assert (faults, warning[:10]) == ([5], "Lines 2, 4")
    assert through_reader(content, faults_and_warnings, short_rows="reject") == ([2, 4, 5], [])


@pytest.mark.parametrize("rest", ["", f'{BO},"Lyon"\n'])
def test_an_open_quote_fails_and_names_its_line(rest):
    with pytest.raises(RunError, match="Line 3: a quote opens here"):
        records(f'email,city\n{BO},Gent\n{ANN},"Oslo\n{BO},Brno\n{rest}')


def test_bytes_that_do_not_decode_name_the_line_and_the_setting():
    content = f"email,name\n{ANN},Ann\n{BO},Dvořák\n".encode("cp1250")
    with pytest.raises(RunError, match=r"Line 3: .*`encoding`"):
        records(content)
    assert records(content, encoding="windows-1250")[1]["name"] == "Dvořák"


def test_a_long_value_is_kept_up_to_the_limit(settings):
    content = f'email,note\n{ANN},"' + "line\n" * 60_000 + 'x"\n'
    assert len(records(content)[0]["note"]) == 300_001
    settings.MAX_RECORD_MB = 0.1
    with pytest.raises(RunError, match=r"Line 2: .*HEADWATER_MAX_RECORD_MB"):
        records(content)


def test_the_header_over_long_lines_is_found_without_holding_many():
    content = ("Our customers\nemail;note\n" + f"{ANN};{'word ' * 40_000}\n" * 200).encode()
    tracemalloc.start()
    try:
        assert through_reader(content, lambda reader: reader.header) == ["email", "note"]
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < len(content) / 2


CELLS = st.text("ab,;|\t\"'=+-\r\n é\u2028", max_size=8)


@given(st.lists(st.tuples(CELLS, CELLS), max_size=6), st.sampled_from(",;\t|"), st.sampled_from(["\n", "\r\n"]))
def test_whatever_the_csv_module_writes_is_read_back(small_chunks, rows, delimiter, line_end):
    rows = [(ANN, *(cell.lstrip("'") for cell in row)) for row in rows]
    writer = csv.writer(stream := io.StringIO(), delimiter=delimiter, lineterminator=line_end, quoting=csv.QUOTE_ALL)
    writer.writerows([("email", "x", "y"), *rows])
    assert [tuple(record.values()) for record in records(stream.getvalue())] == [tuple(map(clean, row)) for row in rows]


@given(st.lists(CELLS.map(clean), max_size=6))
def test_a_download_has_no_formula_and_is_read_back_unchanged(cells):
    text = "".join(csv_text(["email", "x"], [(ANN, cell) for cell in cells]))
    assert not any(cell.startswith(tuple("=+-@")) for row in csv.reader(io.StringIO(text)) for cell in row)
    assert [record["x"] for record in records(text)] == cells


def test_short_rows_under_a_wide_header_come_in_bounded_batches(monkeypatch):
    monkeypatch.setattr("datasources.formats.table._MOST_CELLS", 6)
    content = f"email,city,zip\n{ANN},Brno\n{BO},Lyon\n{ANN},Oslo,1,surplus\n\n"

    def outline(reader):
        return [(list(batch.positions), batch.column("email"), list(batch.faults)) for batch in reader.batches()]

    assert through_reader(content, outline) == [([2, 3], [ANN, BO], []), ([4], [ANN], [0])]
