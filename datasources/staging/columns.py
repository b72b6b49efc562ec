"""Model fields and expressions that behave alike on both databases."""

import json
from typing import Any

from django.core.serializers.json import DjangoJSONEncoder
from django.db import models


class KeyField(models.TextField):
    """Sorts by code point, as SQLite does. PostgreSQL also indexes that several times faster than by language."""

    def db_parameters(self, connection: Any) -> Any:
        return {**super().db_parameters(connection), "collation": "C" if connection.vendor == "postgresql" else None}


class CompactEncoder(DjangoJSONEncoder):
    """Writes what the import engine writes, since SQLite compares and looks up JSON by its spelling."""

    def encode(self, o: Any) -> str:
        return json.dumps(o, ensure_ascii=False, separators=(",", ":"), default=self.default)


class JsonMember(models.Func):
    """One member of a JSON column, as a value that compares and sorts by its type."""

    _TYPES: dict[str, tuple[type[models.Field], str]] = {
        "integer": (models.FloatField, "::numeric"),
        "number": (models.FloatField, "::numeric"),
        "subscription": (models.BooleanField, "::boolean"),
        "boolean": (models.BooleanField, "::boolean"),
    }

    def __init__(self, column: str, name: str, value_type: str = "text") -> None:
        output, self._cast = self._TYPES.get(value_type, (models.TextField, ""))
        super().__init__(column, models.Value(name), output_field=output())

    def as_sqlite(self, compiler: Any, connection: Any, **extra: Any) -> Any:
        template = """json_extract(%(expressions)s || '"')"""
        return self.as_sql(compiler, connection, template=template, arg_joiner=""", '$."' || """)

    def as_postgresql(self, compiler: Any, connection: Any, **extra: Any) -> Any:
        return self.as_sql(compiler, connection, template=f"(%(expressions)s){self._cast}", arg_joiner=" ->> ")
