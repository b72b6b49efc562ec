"""Files that are wide, sparse, deep or past a limit."""

import json
import random
import zipfile
from itertools import chain, repeat
from pathlib import Path

from openpyxl import Workbook

from benchmarks.measuring import Figure
from benchmarks.shapes.trial import Trial, shape


def _wide(trial: Trial, rows: int, columns: int, values: int, seed: int) -> Path:
    chance = random.Random(seed)
    header = ["id", *(f"c{number}" for number in range(1, columns))]
    return trial.csv(header, ([row, *chance.choices(range(values), k=columns - 1)] for row in range(rows)))


def _redrawn(trial: Trial, columns: int, values: int) -> Figure:
    trial.command("load", _wide(trial, 200, columns, values, seed=1), "--table", "Wide", "--set", "max_moved=off")
    return trial.command("load", _wide(trial, 200, columns, values, seed=2), "--table", "Wide")


@shape(100, "200 rows and {} columns of 0 or 1, all redrawn")
def wide_flags(trial: Trial, size: int) -> Figure:
    return _redrawn(trial, size, values=2)


@shape(100, "200 rows and {} columns of numbers that often coincide, all redrawn")
def wide_numbers(trial: Trial, size: int) -> Figure:
    return _redrawn(trial, size, values=size // 3)


@shape(100, "Exporting 1,000 rows of {} columns")
def wide_export(trial: Trial, size: int) -> Figure:
    trial.command("load", _wide(trial, 1000, size, 10, seed=1), "--table", "Wide")
    return trial.command("export", "table", "Wide", "--format", "csv")


@shape(20, "Refusing a JSON record of {} MB, as one long array")
def long_array(trial: Trial, size: int) -> Figure:
    pieces = chain(['[{"email": "ann@example.com", "scores": ['], repeat("1," * 500_000, size), ["1]}]"])
    return trial.command("load", trial.file("a.json", pieces), "--list", "People", refusal="MAX_RECORD_MB")


@shape(20, "Refusing a JSON record of {} MB, as one long text")
def long_text(trial: Trial, size: int) -> Figure:
    pieces = chain(['[{"email": "ann@example.com", "note": "'], repeat("a" * 1_000_000, size), ['"}]'])
    return trial.command("load", trial.file("a.json", pieces), "--list", "People", refusal="MAX_RECORD_MB")


@shape(20, "Refusing a CSV file of {} MB whose quote is never closed")
def open_quote(trial: Trial, size: int) -> Figure:
    pieces = chain(['email,note\nann@example.com,"'], repeat("a line,xy\n" * 100_000, size))
    return trial.command("load", trial.file("a.csv", pieces), "--list", "People", refusal="Line 2")


@shape(3, "Refusing an XML record of {} MB, as repeated elements")
def long_element(trial: Trial, size: int) -> Figure:
    person = "<person><email>{}@example.com</email>"
    start = ["<people>", *(f"{person.format(number)}</person>" for number in range(3)), person.format("ann")]
    pieces = chain(start, repeat("<t>1234567890123</t>" * 50_000, size + 5), ["</person></people>"])
    return trial.command("load", trial.file("a.xml", pieces), "--list", "People", refusal="MAX_RECORD_MB")


@shape(20_000, "Two JSON records with {} items each")
def long_lists(trial: Trial, size: int) -> Figure:
    records = [{"id": number, "items": list(range(size))} for number in range(2)]
    return trial.command("load", trial.file("a.json", [json.dumps(records)]), "--table", "Lists")


@shape(90, "5,000 JSON records with three of {} paths each")
def scattered_paths(trial: Trial, size: int) -> Figure:
    chance = random.Random(1)
    records = ({"id": row} | {f"p{path}": "x" for path in chance.sample(range(size), 3)} for row in range(5000))
    return trial.command("load", trial.file("a.jsonl", (json.dumps(one) + "\n" for one in records)), "--table", "Odd")


@shape(90, "200 JSON records with {} capitalised names inside an object")
def wide_objects(trial: Trial, size: int) -> Figure:
    records = ({"id": row, "properties": {f"Name{number}": "x" for number in range(size)}} for row in range(200))
    return trial.command("load", trial.file("a.jsonl", (json.dumps(one) + "\n" for one in records)), "--table", "Odd")


@shape(2000, "Refusing a late JSON record with {} paths")
def late_paths(trial: Trial, size: int) -> Figure:
    records = [{"id": row, "visits": {"day0": 1}} for row in range(4000)]
    records.append({"id": 4000, "visits": {f"day{number}": 1 for number in range(size)}})
    file = trial.file("a.jsonl", (json.dumps(one) + "\n" for one in records))
    return trial.command("load", file, "--table", "Odd", refusal="MAX_COLUMNS")


@shape(90, "500 rows under {} equal headings")
def equal_headings(trial: Trial, size: int) -> Figure:
    rows = ([row, *["some answer"] * size] for row in range(500))
    return trial.command("load", trial.csv(["id", *["Response"] * size], rows), "--table", "Survey")


@shape(90, "8,000 rows of two cells under {} headings")
def short_rows(trial: Trial, size: int) -> Figure:
    header = ["id", *(f"c{number}" for number in range(1, size))]
    return trial.command("load", trial.csv(header, ([row, "some answer"] for row in range(8000))), "--table", "Odd")


@shape(6, "2,000 JSON records nested {} deep")
def deep_records(trial: Trial, size: int) -> Figure:
    lines = (f'{{"id": {row}, "a": ' + '{"a": ' * size + str(row) + "}" * size + "}\n" for row in range(2000))
    return trial.command("load", trial.file("a.jsonl", lines), "--table", "Deep")


@shape(30, "{} records with a cell of 200 KB")
def large_cells(trial: Trial, size: int) -> Figure:
    rows = ([row, f"{row} word " * 25_000] for row in range(size))
    return trial.command("load", trial.csv(["id", "text"], rows), "--table", "Texts")


@shape(104_857, "An xlsx with three cells, one in column Z of row {}")
def far_cell(trial: Trial, size: int) -> Figure:
    book = Workbook()
    book.active["A1"], book.active["A2"], book.active[f"Z{size}"] = "email", "ann@example.com", "stray"
    book.save(trial.folder / "a.xlsx")
    return trial.command("load", trial.folder / "a.xlsx", "--list", "People")


@shape(30, "A workbook of {} sheets")
def many_sheets(trial: Trial, size: int) -> Figure:
    book = Workbook()
    for number in range(size):
        sheet = book.create_sheet(f"Part {number}")
        sheet.append(["email", "zip"])
        sheet.append([f"p{number}@example.com", number])
        sheet["B2"].number_format = "00000"
    book.save(trial.folder / "a.xlsx")
    return trial.command("load", trial.folder / "a.xlsx", "--list", "People")


@shape(90, "A ZIP archive of {} files")
def many_members(trial: Trial, size: int) -> Figure:
    with zipfile.ZipFile(trial.folder / "a.zip", "w") as archive:
        for number in range(size):
            archive.writestr(f"part{number}.csv", f"email,city\np{number}@example.com,Brno\n")
    return trial.command("load", trial.folder / "a.zip", "--list", "People")


@shape(100_000, "Two records with {} blank lines between them")
def blank_lines(trial: Trial, size: int) -> Figure:
    pieces = ["email,city\nann@example.com,Brno\n", "\n" * size, "bo@example.com,Oslo\n"]
    return trial.command("load", trial.file("a.csv", pieces), "--list", "People")
