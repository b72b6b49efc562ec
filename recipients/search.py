"""The text by which a recipient is found, beside the address."""

import re
from collections.abc import Sequence
from typing import Any

from django.db import connection
from django.db.models import Exists, OuterRef, Q, QuerySet, Value
from django.db.models.functions import StrIndex
from django.db.models.lookups import GreaterThan

from core.text import unaccented
from datasources.mapping.rows import Rows
from datasources.values.base import Filled
from recipients.models import Alias, Recipient

_WORDS = ("first_name", "last_name", "company", "client_id")
_PHONES = ("mobile", "phone")
# What people write between a phone number's digits.
_PUNCTUATION = b" +-./()"
_LIKE_A_PHONE = re.compile(r"[\d +./()-]*\d[\d +./()-]*", re.ASCII).fullmatch
# The end of a number is the same with or without its country's code and its leading zero.
_DIGITS_COMPARED = 9
_FEWEST_DIGITS = 5
# With more people found, reading everyone again is quicker than naming each in a statement.
_MOST_LISTED = 20_000


def _digits(text: str) -> str:
    return text.encode().translate(None, _PUNCTUATION).decode()


def search_text(fields: dict[str, Any]) -> str:
    parts = [*(fields.get(name, "") for name in _WORDS), *(_digits(fields.get(name, "")) for name in _PHONES)]
    return unaccented(" ".join(parts)).rstrip()


def _texts(rows: Rows, name: str) -> Sequence[str]:
    if name not in rows.columns:
        return [""] * len(rows)
    column = rows.columns[name]
    return column if type(column) is Filled else [value if type(value) is str else "" for value in column]


def search_texts(rows: Rows) -> Sequence[str]:
    """Do as `search_text` does, to a whole batch at once. No text holds a NUL, which so can part them."""
    phones = [_digits("\0".join(_texts(rows, name))).split("\0") for name in _PHONES] if len(rows) else []
    texts = map(" ".join, zip(*(_texts(rows, name) for name in _WORDS), *phones, strict=True))
    return [text.lower().rstrip() if text.isascii() else unaccented(text).rstrip() for text in texts]


def _has(column: str, text: str) -> Q:
    # SQLite's LIKE ignores letter case, which takes longer, and both texts are in lower case already.
    if connection.vendor == "sqlite":
        return Q(GreaterThan(StrIndex(column, Value(text)), 0))
    return Q(**{f"{column}__contains": text})


def _is_found(text: str) -> Q:
    found = Q(*(_has("search", unaccented(word)) | _has("email", word.lower()) for word in text.split()))
    digits = _digits(text).lstrip("0")[-_DIGITS_COMPARED:] if _LIKE_A_PHONE(text) else ""
    if len(digits) >= _FEWEST_DIGITS:
        found |= _has("search", digits)
    earlier = Alias.objects.filter(Q(email=text.lower()) | Q(client_id=text)).values_list("recipient", flat=True)
    return found | Q(pk__in=list(earlier))


def matching(recipients: QuerySet[Any], text: str, few: bool = False) -> QuerySet[Any]:
    """Keep the one who has exactly this address, or else those who have every word somewhere.

    It reads everyone once, so that counting, sorting and paging the result need not. With `few`, it leaves the reading
    to a query that wants only the first in some order, and can stop early.
    """
    if not text.split():
        return recipients
    if "@" in text and (exact := recipients.filter(email=text.lower())).exists():
        return exact
    found = _is_found(text)
    if few:
        return recipients.filter(found)
    searched = everyone_found = recipients.filter(found)
    if connection.vendor == "sqlite":
        # Given a workspace, SQLite goes through its index of addresses, which is far slower than a scan or than ids.
        scanned = Recipient.objects.filter(found)
        searched = scanned.filter(Exists(recipients.filter(pk=OuterRef("pk"))))
        # This one does not nest a segment's rule, which may be as deep as SQLite can parse.
        everyone_found = recipients.filter(pk__in=scanned.values("pk"))
    ids = list(searched.order_by().values_list("pk", flat=True)[: _MOST_LISTED + 1])
    if len(ids) > _MOST_LISTED:
        return everyone_found
    return Recipient.objects.filter(pk__in=ids).order_by(*recipients.query.order_by)
