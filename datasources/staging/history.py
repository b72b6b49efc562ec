"""Writes rows' history in bulk, and finds what taking a run back would restore."""

from collections import Counter
from collections.abc import Callable, Container, Mapping
from typing import Any

from django.db import connection
from django.utils import timezone

from datasources.mapping.fields import shown_name
from datasources.staging.changes import change_row, create_changes
from datasources.staging.layout import decode_json
from datasources.staging.rules import same
from datasources.staging.scratch import Scratch

# The history of the run in %(run)s, for use in FROM … WHERE.
OF_RUN = "h.run_id = %(run)s AND h.subject = %(subject)s"


def record(
    scratch: Scratch, subject: str, action: str, row: str, was: str, now: str, rows: str, undone_by: str = ""
) -> None:
    """Log a change for each of `rows`, which is SQL that starts with FROM. `row`, `was` and `now` are SQL over it.

    The change is the run's own, unless `undone_by` names who is taking that run back.
    """
    scratch = scratch.given(
        subject=subject, actor=undone_by, now=connection.ops.adapt_datetimefield_value(timezone.now())
    )
    by = "CAST(NULL AS bigint), %(actor)s" if undone_by else "%(run)s, ''"
    scratch.execute(
        f"""INSERT INTO datasources_change (run_id, actor, subject, "row", action, was, now, time)
            SELECT {by}, %(subject)s, CAST({row} AS text), '{action}', {was}, {now}, %(now)s {rows}"""
    )


def restored(held: Any, was: Any, now: Any) -> Any:
    """Return what a value goes back to. One that has changed since stays, member by member in an object."""
    if same(held, now):
        return was
    if type(held) is not dict or type(now) is not dict or not isinstance(was, dict | None):
        return held
    earlier = was or {}
    members = {name: restored(held.get(name), earlier.get(name), now.get(name)) for name in {**held, **earlier, **now}}
    return {name: value for name, value in members.items() if value is not None or held.get(name, ...) is None} or None


def find_restorations(
    scratch: Scratch,
    table: str,
    steps: str,
    search: Callable[[dict[str, Any]], str] = lambda _: "",
    names: Container[str] | None = None,
    confirmed: Callable[[list[int]], Mapping[int, Mapping[str, Any]]] = lambda _: {},
) -> list[str]:
    """Fill a table like that of `find_changes`, and return sentences about it.

    `steps` selects a stored row's id and fields, and the `was` and `now` of the run's change to it. `names` are the
    fields that still exist, where fields can be deleted. `confirmed` gives, by id, values that stay wherever a row
    still holds them.
    """
    create_changes(scratch, table)
    count, left_alone = 0, Counter[str]()
    for page in scratch.pages(steps):
        changes, staying = [], confirmed([row[0] for row in page])
        for row_id, *texts in page:
            fields, was, now = map(decode_json, texts)
            values = {
                name: restored(fields.get(name), was[name], now[name]) for name in was if names is None or name in names
            }
            for name, value in staying.get(row_id, {}).items():
                if name in values and same(fields.get(name), value):
                    values[name] = value
            left_alone.update(name for name, value in values.items() if not same(value, was[name]))
            if before := {
                name: fields.get(name) for name, value in values.items() if not same(fields.get(name), value)
            }:
                fields = {name: value for name, value in (fields | values).items() if value is not None}
                changes.append(change_row(row_id, "", before, fields, search(fields)))
        scratch.load(table, changes)
        count += len(changes)
    scratch.analyze(table)
    return said(count, "Got their earlier values back") + [
        f"Left alone, because {shown_name(name)} has changed since: {number:,}." for name, number in left_alone.items()
    ]


def said(count: int, what: str) -> list[str]:
    return [f"{what}: {count:,}."] if count else []
