"""A feed's file. It has what the last push confirmed, without anyone who may not be mailed by now."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import msgspec
from lxml import etree

from core.downloads import csv_text
from datasources.values.text import as_written
from destinations.addresses import present_addresses
from destinations.models import Destination
from destinations.platforms.feed import Feed
from recipients.mailable import Objection, may_be_mailed, objections_to

Row = Sequence[Any]
_PAGE = 5000
# A spreadsheet cannot run these, and an apostrophe before one would reach the platform.
_PHONE_OR_NUMBER = re.compile(r"[+-][0-9][0-9 .]*").fullmatch
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def _rows(destination: Destination, names: Sequence[str]) -> Iterator[Row]:
    workspace, after = destination.workspace, ""
    while True:
        members = destination.placements.filter(may_be_mailed(workspace), is_member=True, email__gt=after)
        if not (page := list(members.order_by("email").values_list("email", "recipient_id", "fields")[:_PAGE])):
            return
        # Since the last push, someone may have got another address, and have said no under that.
        present = present_addresses(workspace, {email: pk for email, pk, _ in page})
        objections = objections_to(workspace, set(present.values()))
        barred = {email for email, now in present.items() if objections.get(now) not in (None, Objection.BOUNCED)}
        yield from ([email, *map((fields or {}).get, names)] for email, _, fields in page if email not in barred)
        after = page[-1][0]


def _as_csv(header: Sequence[str], rows: Iterator[Row]) -> Iterator[str]:
    def cell(value: Any) -> Any:
        return msgspec.Raw(value) if isinstance(value, str) and _PHONE_OR_NUMBER(value) else value

    return csv_text(header, (list(map(cell, row)) for row in rows))


def _as_json(header: Sequence[str], rows: Iterator[Row]) -> Iterator[str]:
    yield "["
    for number, row in enumerate(rows):
        yield ("," if number else "") + "\n" + msgspec.json.encode(dict(zip(header, row, strict=True))).decode()
    yield "\n]\n"


def _element_name(name: str) -> str:
    try:
        return str(etree.QName(name.replace("{", "_")).localname)
    except ValueError:
        return "_" + re.sub(r"[^A-Za-z0-9_.-]", "_", name)


def _as_xml(header: Sequence[str], rows: Iterator[Row]) -> Iterator[str]:
    names = list(map(_element_name, header))
    yield '<?xml version="1.0" encoding="UTF-8"?>\n<recipients>\n'
    for row in rows:
        recipient = etree.Element("recipient")
        for name, value in zip(names, row, strict=True):
            for item in value if isinstance(value, list) else [value]:
                etree.SubElement(recipient, name).text = _NOT_IN_XML.sub("", as_written(item))
        yield etree.tostring(recipient, encoding="unicode") + "\n"
    yield "</recipients>\n"


_FORMATS: dict[str, tuple[str, Callable[[Sequence[str], Iterator[Row]], Iterator[str]]]] = {
    "csv": ("text/csv", _as_csv),
    "json": ("application/json", _as_json),
    "xml": ("application/xml", _as_xml),
}


def is_published(destination: Destination) -> bool:
    return destination.platform is Feed


def format_of(destination: Destination) -> str:
    return str(destination.settings.get("format", "csv"))


def published(destination: Destination) -> tuple[str, Iterator[str]]:
    """Return the file's media type and its text."""
    media_type, write = _FORMATS[format_of(destination)]
    names = list(destination.mapping)
    return f"{media_type}; charset=utf-8", write(["email", *names], _rows(destination, names))
