"""Reads a table's rows."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from django.db import connection

from datasources.staging.layout import decode_json
from products.columns import Column
from products.models import Table

Row = dict[str, Any]
_OPERATORS = {"eq": "=", "lt": "<", "lte": "<=", "gt": ">", "gte": ">="}
COMPARISONS = (*_OPERATORS, "ne", "in", "contains")


def _among(column: str, values: Sequence[Any]) -> str:
    return f"{column} IN ({', '.join(['%s'] * len(values)) or 'NULL'})"


def _matches(column: str) -> str:
    return f"CAST({column} AS text) {'~*' if connection.vendor == 'postgresql' else 'REGEXP'} %s"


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
    # Each is a column's name, one of COMPARISONS, and a value of the column's type.
    conditions: Sequence[tuple[str, str, Any]] = ()
    search: str = ""
    # Only rows with a later key.
    after: str | None = None
    # A column's name, with a minus before it for descending. Ties, and all rows by default, go by key.
    order: str = ""

    def __post_init__(self) -> None:
        self.columns = {column.name: column for column in self.table.columns}

    def _sql_name(self, name: str) -> str:
        return "_key" if [name] == self.table.key else f'"{self.columns[name].physical}"'

    def _condition(self, name: str, comparison: str, value: Any) -> tuple[str, Sequence[Any]]:
        column = self._sql_name(name)
        if comparison == "in":
            return _among(column, value), value
        if comparison == "contains":
            return _matches(column), ["(?i)" + re.escape(value)]
        if comparison == "ne":
            return f"({column} <> %s OR {column} IS NULL)", [value]
        return f"{column} {_OPERATORS[comparison]} %s", [value]

    def _where(self) -> tuple[str, list[Any]]:
        parts = [self._condition(*condition) for condition in self.conditions]
        if self.keys is not None:
            parts.append((_among("_key", self.keys), self.keys))
        if self.after is not None:
            parts.append(("_key > %s", [self.after]))
        # Anywhere in the row's JSON text, but not in the name of a member.
        parts += [(_matches("_values"), [f'(?i){re.escape(word)}(?![^"]*":)']) for word in self.search.split()]
        conditions, values = [sql for sql, _ in parts], [value for _, values in parts for value in values]
        return " AND ".join(conditions) or "1 = 1", values

    def query(self) -> tuple[str, list[Any]]:
        where, values = self._where()
        name, order = self.order.removeprefix("-"), "_key"
        if name in self.columns and self.columns[name].type != "json":
            order = f"{self._sql_name(name)} {'DESC' if self.order != name else 'ASC'} NULLS LAST, _key"
        selected = ", ".join(["_key", *(f'"{column.physical}"' for column in self.columns.values())])
        return f"SELECT {selected} FROM {self.table.sql_name} WHERE {where} ORDER BY {order}", values

    def _rows(self, query: str, values: list[Any], streamed: bool) -> Iterator[tuple[str, Row]]:
        with connection.chunked_cursor() if streamed else connection.cursor() as cursor:
            cursor.execute(query, values)
            while page := cursor.fetchmany(1000):
                for key, *cells in page:
                    pairs = zip(self.columns.values(), cells, strict=True)
                    yield key, {column.name: _python(column, cell) for column, cell in pairs}

    def __iter__(self) -> Iterator[tuple[str, Row]]:
        return self._rows(*self.query(), streamed=True)

    def __getitem__(self, part: slice) -> list[tuple[str, Row]]:
        query, values = self.query()
        window = [part.stop - (part.start or 0), part.start or 0]
        return list(self._rows(f"{query} LIMIT %s OFFSET %s", values + window, streamed=False))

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
