"""The least that any importer must do: get untyped text into a table, and upsert it by its first column."""

import csv
import shutil
import sqlite3
from collections import deque
from contextlib import closing
from pathlib import Path
from typing import Any

import ijson
import psycopg
from lxml import etree


def _sql(file: Path, differs: str) -> tuple[int, str, str]:
    with file.open(encoding="utf-8") as stream:
        key, *others = next(csv.reader(stream))
    table = f"CREATE TABLE IF NOT EXISTS bare ({key} text UNIQUE, {' text, '.join(others)} text)"
    stored, incoming = (f"({', '.join(f'{row}.{name}' for name in others)})" for row in ("bare", "excluded"))
    on_conflict = (
        f"ON CONFLICT ({key}) DO UPDATE SET ({', '.join(others)}) = {incoming} WHERE {stored} {differs} {incoming}"
    )
    return len(others) + 1, table, on_conflict


def load_sqlite(file: Path, database: Path) -> None:
    width, table, on_conflict = _sql(file, "IS NOT")
    with closing(sqlite3.connect(database)) as connection, file.open(encoding="utf-8", newline="") as stream:
        connection.executescript(f"PRAGMA journal_mode = WAL; PRAGMA cache_size = -65536; {table}")
        next(stream)
        connection.executemany(f"INSERT INTO bare VALUES ({','.join('?' * width)}) {on_conflict}", csv.reader(stream))
        connection.commit()


def load_postgresql(file: Path, url: str) -> None:
    _, table, on_conflict = _sql(file, "IS DISTINCT FROM")
    with psycopg.connect(url) as connection, file.open("rb") as stream:
        connection.execute(f"{table}; CREATE TEMPORARY TABLE incoming (LIKE bare)")
        with connection.cursor().copy("COPY incoming FROM STDIN (FORMAT csv, HEADER)") as copy:
            shutil.copyfileobj(stream, copy)
        connection.execute(f"INSERT INTO bare TABLE incoming {on_conflict}")


def parse_json(file: Path) -> None:
    with file.open("rb") as stream:
        deque(ijson.items(stream, "item"), maxlen=0)


def parse_xml(file: Path, tag: str) -> None:
    """Each item into a dictionary, and nothing else."""

    def as_dict(element: Any) -> dict[str, Any]:
        return {child.tag: as_dict(child) if len(child) else child.text for child in element}

    for _, item in etree.iterparse(str(file), tag=tag):
        as_dict(item)
        item.clear()
        while item.getprevious() is not None:
            del item.getparent()[0]
