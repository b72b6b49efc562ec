"""Lists and opt-outs as streams of text."""

from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter
from typing import Any

from django.db import connection
from django.db.models import QuerySet, TextField
from django.db.models.functions import Cast

from core.downloads import csv_text, json_line, utc_text
from core.streaming import streamed
from datasources.staging.layout import decode_json
from recipients.fields import readable_fields
from recipients.mailable import objection
from recipients.models import Event, OptOutKind, Recipient
from recipients.rules.computed import ComputedFields
from workspaces.models import Workspace

_KINDS = frozenset(OptOutKind.values)


def export_recipients(workspace: Workspace, recipients: QuerySet[Recipient], as_csv: bool) -> Iterator[str]:
    if connection.vendor == "sqlite":
        # Reading people by id and then sorting them takes a quarter of the time of going by the index of addresses.
        recipients = Recipient.objects.filter(pk__in=recipients.values("pk"))
    stored = recipients.annotate(objection=objection(workspace)).order_by("email")
    computed = ComputedFields(workspace)
    selected = stored.values_list("email", "objection", Cast("fields", TextField()), *computed.columns)

    def people() -> Iterator[tuple[str, bool, bool, dict[str, Any]]]:
        for email, reason, text, *cells in streamed(selected):
            # This takes a fifth of the time that Django's own decoding does.
            fields = decode_json(text)
            yield email, reason in _KINDS, reason is None, fields | computed.read(cells) if cells else fields

    rows = people()
    header, names = ["email", "unsubscribed", "mailable"], list(readable_fields(workspace))
    if as_csv:
        return csv_text([*header, *names], ((*first, *map(fields.get, names)) for *first, fields in rows))
    return (
        json_line(
            dict(zip(header, first, strict=True)) | {"fields": {name: fields[name] for name in names if name in fields}}
        )
        for *first, fields in rows
    )


def _addresses(workspace: Workspace) -> Iterator[dict[str, Any]]:
    stored = workspace.opt_outs.order_by("email", "time", "pk").values_list("email", "time", "origin_name", "kind")
    for email, group in groupby(stored.iterator(), itemgetter(0)):
        _, times, names, kinds = (list(dict.fromkeys(column)) for column in zip(*group, strict=True))
        yield {"email": email, "time": utc_text(times[0]), "origins": names, "kinds": kinds}


def export_opt_outs(workspace: Workspace, as_csv: bool) -> Iterator[str]:
    if as_csv:
        lines = _addresses(workspace)
        rows = ((one["email"], one["time"], "; ".join(one["origins"]), "; ".join(one["kinds"])) for one in lines)
        return csv_text(["email", "unsubscribed_at", "origins", "kinds"], rows)
    return map(json_line, _addresses(workspace))


def export_events(workspace: Workspace, as_csv: bool, among: QuerySet[Event] | None = None) -> Iterator[str]:
    """Events that still wait for their recipient are left out."""
    events = (workspace.events if among is None else among).filter(recipient__isnull=False).order_by("time", "pk")
    header = ["email", "name", "time", "properties"]
    stored = events.values_list("recipient__email", *header[1:]).iterator()
    rows = ((email, name, utc_text(time), properties) for email, name, time, properties in stored)
    return csv_text(header, rows) if as_csv else (json_line(dict(zip(header, row, strict=True))) for row in rows)
