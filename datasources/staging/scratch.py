"""One run's temporary tables, and the statements that it runs over them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any, Self

from django.db import Error, connection
from django.utils import timezone

from datasources.staging.dialects import current_dialect

_FETCH_ROWS = 1000


class Scratch:
    """Statements name their values as %(name)s, from `values`.

    They join with CROSS JOIN … WHERE, which makes SQLite take the tables in the order written.
    """

    def __init__(self, check_cancelled: Callable[[], None] = lambda: None) -> None:
        self.dialect = current_dialect()
        self.values: dict[str, Any] = {}
        self._check_cancelled = check_cancelled
        self._tables: dict[str, dict[str, str]] = {}

    def __enter__(self) -> Self:
        self._run_all(self.dialect.tune())
        return self

    def __exit__(self, *_: object) -> None:
        # If the connection is gone, so are the tables.
        with suppress(Error):
            self._run_all([*(f"DROP TABLE IF EXISTS {name}" for name in self._tables), *self.dialect.untune()])

    def _run_all(self, statements: Iterable[str]) -> None:
        with connection.cursor() as cursor:
            for statement in statements:
                cursor.execute(statement)

    def expect_few_rows(self) -> None:
        self._run_all(self.dialect.tune_for_few_rows())

    def stamp(self) -> None:
        """Sets %(now)s."""
        self.values["now"] = connection.ops.adapt_datetimefield_value(timezone.now())

    def create(self, table: str, **columns: str) -> None:
        self._tables[table] = columns
        definitions = ", ".join(f"{name} {self.dialect.types[kind]}" for name, kind in columns.items())
        self._run_all([f"DROP TABLE IF EXISTS {table}", f"CREATE TEMPORARY TABLE {table} ({definitions})"])

    def load(self, table: str, rows: Iterable[Sequence[Any]]) -> None:
        self.dialect.bulk_load(table, list(self._tables[table]), rows)

    def analyze(self, table: str) -> None:
        self._run_all(
            self.dialect.analyze(table, [name for name, kind in self._tables[table].items() if kind != "json"])
        )

    def fill(self, table: str, query: str, **columns: str) -> int:
        """Create a table from a query, and return how many rows it has."""
        self.create(table, **columns)
        count = self.execute(f"INSERT INTO {table} {query}")
        self.analyze(table)
        return count

    def index(self, table: str, column: str) -> None:
        self._run_all(self.dialect.index(table, column))

    def execute(self, statement: str) -> int:
        self._check_cancelled()
        with connection.cursor() as cursor:
            cursor.execute(statement, self.values)
            return int(cursor.rowcount)

    def number(self, query: str) -> int:
        self._check_cancelled()
        with connection.cursor() as cursor:
            cursor.execute(query, self.values)
            return int(cursor.fetchone()[0] or 0)

    def first(self, query: str, count: int) -> list[tuple[Any, ...]]:
        with connection.cursor() as cursor:
            cursor.execute(f"{query} LIMIT {count}", self.values)
            return list(cursor.fetchall())

    def pages(self, query: str, size: int = _FETCH_ROWS) -> Iterator[list[tuple[Any, ...]]]:
        """The query's rows, a page at a time. Between pages the connection is free for other statements."""
        with connection.chunked_cursor() as cursor:
            cursor.execute(query, self.values)
            while page := cursor.fetchmany(size):
                self._check_cancelled()
                yield page
