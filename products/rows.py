"""Reads a table's rows."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

from django.db import connection

from datasources.staging.layout import decode_json
from products.columns import Column
from products.models import Table

Row = dict[str, Any]


def _python(column: Column, value: Any) -> Any:
    if value is None:
        return None
    if isinstance(value, Decimal):
        return int(value) if value == value.to_integral_value() else float(value)
    if column.type == "json":
        return decode_json(value) if isinstance(value, str) else value
    return bool(value) if column.type == "boolean" else value


@dataclass
class Rows:
    """A query that can be counted, sliced and streamed. Each row comes with its key."""

    table: Table
    keys: Sequence[str] | None = None
    equal: Mapping[str, Any] = field(default_factory=dict)
    search: str = ""
    # A column's name, with a minus before it for descending. Ties, and all rows by default, go by key.
    order: str = ""

    def __post_init__(self) -> None:
        self.columns = {column.name: column for column in self.table.columns}

    def _sql_name(self, name: str) -> str:
        return "_key" if [name] == self.table.key else f'"{self.columns[name].physical}"'

    def _where(self) -> tuple[str, list[Any]]:
        conditions = [f"{self._sql_name(name)} = %s" for name in self.equal]
        values = list(self.equal.values())
        if self.keys is not None:
            conditions.append(f"_key IN ({', '.join(['%s'] * len(self.keys)) or 'NULL'})")
            values += self.keys
        for word in self.search.split():
            # Anywhere in the row's JSON text, but not in the name of a member.
            conditions.append(f"CAST(_values AS text) {'~*' if connection.vendor == 'postgresql' else 'REGEXP'} %s")
            values.append("(?i)" + re.escape(word) + r'(?![^"]*":)')
        return " AND ".join(conditions) or "1 = 1", values

    def query(self) -> tuple[str, list[Any]]:
        where, values = self._where()
        name, order = self.order.removeprefix("-"), "_key"
        if name in self.columns and self.columns[name].type != "json":
            order = f"{self._sql_name(name)} {'DESC' if self.order != name else 'ASC'} NULLS LAST, _key"
        selected = ", ".join(["_key", *(f'"{column.physical}"' for column in self.columns.values())])
        return f"SELECT {selected} FROM {self.table.sql_name} WHERE {where} ORDER BY {order}", values

    def _rows(self, query: str, values: list[Any]) -> Iterator[tuple[str, Row]]:
        with connection.chunked_cursor() as cursor:
            cursor.execute(query, values)
            while page := cursor.fetchmany(1000):
                for key, *cells in page:
                    pairs = zip(self.columns.values(), cells, strict=True)
                    yield key, {column.name: _python(column, cell) for column, cell in pairs}

    def __iter__(self) -> Iterator[tuple[str, Row]]:
        return self._rows(*self.query())

    def __getitem__(self, part: slice) -> list[tuple[str, Row]]:
        query, values = self.query()
        return list(
            self._rows(f"{query} LIMIT %s OFFSET %s", [*values, part.stop - (part.start or 0), part.start or 0])
        )

    def created_by_run(self, key: str) -> int | None:
        with connection.cursor() as cursor:
            cursor.execute(f"SELECT max(_run) FROM {self.table.sql_name} WHERE _key = %s", [key])
            return cursor.fetchone()[0]

    def count(self) -> int:
        where, values = self._where()
        if where == "1 = 1":
            return self.table.row_count
        with connection.cursor() as cursor:
            cursor.execute(f"SELECT count(*) FROM {self.table.sql_name} WHERE {where}", values)
            return int(cursor.fetchone()[0])
