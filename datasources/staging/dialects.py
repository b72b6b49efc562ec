"""Everything in which SQLite and PostgreSQL differ for the import engine."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import Any

from django.db import connection, transaction
from django.db.models import Model


class Dialect(ABC):
    # Column types: "id" is a unique integer by which the table is joined.
    types: dict[str, str]

    @abstractmethod
    def bulk_load(self, table: str, columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
        """The rows' iterator must not use the database."""

    def load_bytes(self, table: str, columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
        """Do as `bulk_load` does, for a few rows that hold megabytes of binary data."""
        self.bulk_load(table, columns, rows)

    @abstractmethod
    def may_change(self, stored: str, incoming: str) -> str:
        """SQL that is true at least whenever writing the members of `incoming` would change `stored`.

        It need not see members that are objects.
        """

    @abstractmethod
    def without_member(self, column: str, parameter: str) -> str: ...

    @abstractmethod
    def with_member_renamed(self, column: str, old: str, new: str) -> str:
        """`old` and `new` are SQL for names, and the column must have the old one."""

    @abstractmethod
    def has_member(self, column: str, parameter: str) -> str: ...

    @abstractmethod
    def cast(self, value: str, kind: str) -> str:
        """`kind` is integer, text or json."""

    @abstractmethod
    def member_text(self, column: str, name: str) -> str:
        """`name` is one of our own, never a user's."""

    @abstractmethod
    def member_json(self, column: str, parameter: str) -> str:
        """The member as JSON, or null."""

    @abstractmethod
    def json_object(self, **members: str) -> str: ...

    @abstractmethod
    def timestamp(self, text: str) -> str:
        """From a value of the type `datetime` to what a DateTimeField holds."""

    @abstractmethod
    def reserve_ids(self, table: str, count: int) -> int:
        """That many consecutive ids for new rows, in the present transaction. Returns the one before the first.

        Knowing them beforehand spares a large insert a join. The table's ids must all come from here.
        """

    @abstractmethod
    def tune(self) -> list[str]:
        """Statements that set the connection up for bulk work."""

    @abstractmethod
    def untune(self) -> list[str]: ...

    def tune_for_few_rows(self) -> list[str]:
        """For the rest of the transaction."""
        return []

    def plan_as_now(self) -> list[str]:
        """Return the statements that take `tune_for_few_rows` back."""
        return []

    def analyze(self, table: str, columns: Sequence[str]) -> list[str]:
        return []

    def index(self, table: str, column: str) -> list[str]:
        """For joining by the column. PostgreSQL hashes instead."""
        return []


def _pairs(members: dict[str, str]) -> str:
    return ", ".join(f"'{name}', {value}" for name, value in members.items())


class PostgreSQL(Dialect):
    types = {"id": "bigint", "integer": "bigint", "text": 'text COLLATE "C"', "json": "jsonb"}
    _TUNING = {
        # A table that has just been filled has no statistics yet, and a nested loop over it would take hours.
        "enable_nestloop": "off",
        "work_mem": "'64MB'",
        "cursor_tuple_fraction": "1",
        # A tenth of the usual sample tells a table's size well enough, and autovacuum takes a full one later.
        "default_statistics_target": "10",
    }
    _FOR_FEW_ROWS = {"enable_nestloop": "on", "enable_material": "off", "random_page_cost": "1.1"}

    def bulk_load(self, table: str, columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
        statement = f"COPY {table} ({', '.join(columns)}) FROM STDIN"
        with connection.cursor() as cursor, connection.wrap_database_errors, cursor.copy(statement) as copy:
            for row in rows:
                copy.write_row(row)

    def load_bytes(self, table: str, columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
        # Imported here to spare installations on SQLite its start-up.
        import psycopg

        statement = f"INSERT INTO {table} ({', '.join(columns)}) VALUES ({', '.join(['%s'] * len(columns))})"
        # The driver's own cursor sends bytes as they are. Django's, like COPY, would spell them out.
        with connection.wrap_database_errors, psycopg.Cursor(connection.connection) as cursor:
            for row in rows:
                cursor.execute(statement, row)

    def may_change(self, stored: str, incoming: str) -> str:
        return f"({stored} || {incoming}) <> {stored}"

    def without_member(self, column: str, parameter: str) -> str:
        return f"{column} - {parameter}"

    def with_member_renamed(self, column: str, old: str, new: str) -> str:
        old, new = self.cast(old, "text"), self.cast(new, "text")
        return f"({column} - {old}) || jsonb_build_object({new}, {column} -> {old})"

    def has_member(self, column: str, parameter: str) -> str:
        return f"jsonb_exists({column}, {parameter})"

    def cast(self, value: str, kind: str) -> str:
        return f"CAST({value} AS {self.types[kind].split()[0]})"

    def member_text(self, column: str, name: str) -> str:
        return f"({column} ->> '{name}')"

    def member_json(self, column: str, parameter: str) -> str:
        return f"({column} -> {self.cast(parameter, 'text')})"

    def json_object(self, **members: str) -> str:
        return f"jsonb_build_object({_pairs(members)})"

    def timestamp(self, text: str) -> str:
        return f"CAST({text} AS timestamptz)"

    def reserve_ids(self, table: str, count: int) -> int:
        sequence = "pg_get_serial_sequence(%(table)s, 'id')"
        with transaction.atomic(), connection.cursor() as cursor:
            cursor.execute("SELECT pg_advisory_xact_lock(hashtext(%s))", [table])
            cursor.execute(
                f"SELECT setval({sequence}, nextval({sequence}) + %(count)s - 1)", {"table": table, "count": count}
            )
            [last] = cursor.fetchone()
            # That lets go of the lock at once, and leaves the sequence as it is.
            transaction.set_rollback(True)
        return int(last) - count

    def tune(self) -> list[str]:
        return [f"SET {name} = {value}" for name, value in self._TUNING.items()]

    def untune(self) -> list[str]:
        return [f"RESET {name}" for name in self._TUNING]

    def tune_for_few_rows(self) -> list[str]:
        return [f"SET LOCAL {name} = {value}" for name, value in self._FOR_FEW_ROWS.items()]

    def plan_as_now(self) -> list[str]:
        with connection.cursor() as cursor:
            cursor.execute(
                "SELECT name, current_setting(name) FROM unnest(%s::text[]) name", [list(self._FOR_FEW_ROWS)]
            )
            return [f"SET LOCAL {name} = {value}" for name, value in cursor.fetchall()]

    def analyze(self, table: str, columns: Sequence[str]) -> list[str]:
        return [f"ANALYZE {table} ({', '.join(columns)})"]


def _path_to(name: str) -> str:
    return f"""('$."' || {name} || '"')"""


class SQLite(Dialect):
    types = {"id": "INTEGER PRIMARY KEY", "integer": "INTEGER", "text": "TEXT", "json": "TEXT"}

    def bulk_load(self, table: str, columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
        database = connection.connection
        with connection.wrap_database_errors:
            # Unlike atomic(), a savepoint takes no lock on the main file while it fills a temporary table.
            database.execute("SAVEPOINT bulk_load")
            try:
                marks = ", ".join("?" * len(columns))
                database.executemany(f"INSERT INTO {table} ({', '.join(columns)}) VALUES ({marks})", rows)
            finally:
                if database.in_transaction:
                    database.execute("RELEASE bulk_load")

    def may_change(self, stored: str, incoming: str) -> str:
        return f"json_patch({stored}, {incoming}) <> {stored}"

    def without_member(self, column: str, parameter: str) -> str:
        return f"json_remove({column}, {_path_to(parameter)})"

    def with_member_renamed(self, column: str, old: str, new: str) -> str:
        # Renaming it in place keeps the spelling of its value, by which SQLite compares.
        return f"""(SELECT '{{' || group_concat(json_quote(CASE WHEN key = {old} THEN {new} ELSE key END) || ':'
                                                || ({column} -> {_path_to("key")}), ',') || '}}'
                    FROM json_each({column}))"""

    def has_member(self, column: str, parameter: str) -> str:
        return f"json_type({column}, {_path_to(parameter)}) IS NOT NULL"

    def cast(self, value: str, kind: str) -> str:
        return value

    def member_text(self, column: str, name: str) -> str:
        return f"json_extract({column}, '$.{name}')"

    def member_json(self, column: str, parameter: str) -> str:
        return f"({column} -> {_path_to(parameter)})"

    def json_object(self, **members: str) -> str:
        return f"json_object({_pairs(members)})"

    def timestamp(self, text: str) -> str:
        return f"replace(rtrim({text}, 'Z'), 'T', ' ')"

    def reserve_ids(self, table: str, count: int) -> int:
        with connection.cursor() as cursor:
            cursor.execute("SELECT coalesce(max(seq), 0) FROM sqlite_sequence WHERE name = %s", [table])
            return int(cursor.fetchone()[0])

    def tune(self) -> list[str]:
        # The temporary file has no name, and overwriting it before it goes would take longer than filling it.
        return ["PRAGMA main.cache_size = -49152", "PRAGMA temp.cache_size = -16384", "PRAGMA temp.secure_delete = 0"]

    def index(self, table: str, column: str) -> list[str]:
        return [f"CREATE INDEX {table}_{column} ON {table} ({column})"]

    def untune(self) -> list[str]:
        return ["PRAGMA main.cache_size = -2000", "PRAGMA temp.cache_size = -2000"]


def current_dialect() -> Dialect:
    return PostgreSQL() if connection.vendor == "postgresql" else SQLite()


def note_growth(model: type[Model], added: int, before: int, *columns: str) -> None:
    """Until autovacuum comes by, PostgreSQL would plan for the few rows that there were, and could take hours."""
    if added > max(500, before / 10):
        with connection.cursor() as cursor:
            for statement in current_dialect().analyze(model._meta.db_table, columns):
                cursor.execute(statement)
