"""The text by which a recipient is found, beside the address."""

from collections.abc import Sequence
from typing import Any

from datasources.mapping.rows import Rows
from datasources.values.text import fold

_SEARCHED = ("first_name", "last_name", "company", "client_id")


def search_text(fields: dict[str, Any]) -> str:
    return fold(" ".join(fields.get(name, "") for name in _SEARCHED))


def search_texts(rows: Rows) -> Sequence[str]:
    columns = [[value if type(value) is str else "" for value in rows.column(name)] for name in _SEARCHED]
    return list(map(fold, map(" ".join, zip(*columns, strict=True))))
