"""Deleting people so that they can be brought back, and bringing them back."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

from django.db import connection
from django.db.models import Field, JSONField, Model, Q, QuerySet

from datasources.staging.changes import change_row, create_changes
from datasources.staging.dialects import note_growth
from datasources.staging.layout import decode_json
from datasources.staging.scratch import Query
from recipients.models import (
    AddressRecord,
    Alias,
    DeletedPerson,
    DeletedRow,
    Event,
    Kind,
    LogEntry,
    Membership,
    OwnValue,
    Recipient,
    Removal,
    Standing,
    Supply,
    Write,
)
from recipients.search import search_text
from recipients.standard_fields import is_topic
from recipients.store import arrivals, consent, holds, members, opt_outs, own_values, people, removals
from recipients.store.writing import Writing
from workspaces.models import Workspace

_AT_ONCE = 500
# The tables whose rows go with a person. Where a key starts with another column, that column and its table.
_BELONGINGS: dict[type[Model], tuple[str, str] | None] = {
    Membership: ("list_id", "recipients_recipientlist"),
    Removal: ("list_id", "recipients_recipientlist"),
    Supply: ("source_id", "datasources_source"),
    Event: None,
    Alias: None,
    AddressRecord: None,
}
_SOURCE_EXISTS = "k.source_id IN (SELECT id FROM datasources_source)"
_IS_TAKEN = "EXISTS (SELECT 1 FROM recipients_{} t WHERE t.workspace_id = %(workspace)s AND t.email = {})"
# An event can have been imported again, and then belongs to the person already, or waits for their client ID.
# These columns say so where the keys are equal, each with SQL for the events `e` for which it counts.
_SIGNS_OF_ONE_EVENT = {"recipient_id": "true", "client_id": "true", "source_id": "substr(e.key, 1, 1) = '#'"}


class Returned(NamedTuple):
    """How many are back as they were, and how many had been added again and got back what they lacked."""

    restored: int
    completed: int


def _kept_fields(model: type[Model]) -> list[Field]:
    return [field for field in model._meta.concrete_fields if field.column != "recipient_id"]


def _columns(model: type[Model]) -> list[str]:
    return [str(field.column) for field in _kept_fields(model)]


def _as_member(field: Field) -> str:
    """SQLite would keep a JSON column as text, which PostgreSQL could not read after a move."""
    is_text = isinstance(field, JSONField) and connection.vendor == "sqlite"
    return f'json(t."{field.column}")' if is_text else f't."{field.column}"'


def delete(writing: Writing, chosen: Query) -> int:
    """Delete those whose `recipient_id` the query selects. Their history stays for as long as they can return."""
    sql = writing.sql(chosen, by_write=writing.write.pk)
    sql.execute(
        f"""INSERT INTO recipients_deletedperson
                (recipient_id, write_id, email, fields, search, created_at, created_by_run)
            SELECT r.id, %(by_write)s, r.email, r.fields, r.search, r.created_at, r.created_by_run
            FROM ({chosen.sql}) x CROSS JOIN recipients_recipient r WHERE r.id = x.recipient_id"""
    )
    with_own_values = f"""SELECT DISTINCT recipient_id FROM recipients_ownvalue
                          WHERE recipient_id IN (SELECT recipient_id FROM ({chosen.sql}) x)"""
    for page in sql.pages(with_own_values, _AT_ONCE):
        found = OwnValue.of_each([pk for (pk,) in page]).items()
        DeletedPerson.objects.bulk_update([DeletedPerson(pk, own_values=one) for pk, one in found], ["own_values"])
    for model, leader in _BELONGINGS.items():
        table = model._meta.db_table
        content = sql.dialect.json_object(**{str(one.column): _as_member(one) for one in _kept_fields(model)})
        before, also = "", ""
        if leader:
            before, also = f"{leader[1]} l CROSS JOIN", f"AND l.workspace_id = %(workspace)s AND t.{leader[0]} = l.id"
        sql.execute(
            f"""INSERT INTO recipients_deletedrow (write_id, recipient_id, origin, email, content)
                SELECT %(by_write)s, t.recipient_id, '{table}', {"t.email" if model is Alias else "NULL"}, {content}
                FROM {before} ({chosen.sql}) x CROSS JOIN {table} t WHERE t.recipient_id = x.recipient_id {also}"""
        )
    return people.delete(writing, chosen, keeps_history=True)


def _kept(model: type[Model]) -> str:
    """Return SQL for the model's kept rows, with their person's present id, and whether that is the old one."""
    table = model._meta.db_table
    if connection.vendor == "postgresql":
        columns = [f't."{name}"' for name in _columns(model)]
        unpacked = f"CROSS JOIN jsonb_populate_record(CAST(NULL AS {table}), d.content) t"
    else:
        columns, unpacked = [f"""json_extract(d.content, '$.{name}') AS "{name}\"""" for name in _columns(model)], ""
    return f"""(SELECT b.recipient_id, b.recipient_id = b.old_id AS is_restored, {", ".join(columns)}
                FROM coming_back b CROSS JOIN recipients_deletedrow d {unpacked}
                WHERE d.recipient_id = b.old_id AND d.origin = '{table}') k"""


def _put_back(writing: Writing, model: type[Model], which: str) -> None:
    columns = ", ".join(f'"{name}"' for name in ("recipient_id", *_columns(model)))
    writing.sql().execute(
        f"INSERT INTO {model._meta.db_table} ({columns}) SELECT {columns} FROM {_kept(model)} WHERE {which}"
    )


def bring_back(writing: Writing, deletion: Write, only: int | None = None) -> Returned:
    """Undo the deletion, for everyone or for one id. Whoever's address is now an earlier one of another stays away."""
    sql = writing.sql(deletion=deletion.pk, only=only)
    count = sql.fill(
        "coming_back",
        f"""SELECT d.recipient_id, coalesce(r.id, d.recipient_id), d.email FROM recipients_deletedperson d
            LEFT JOIN recipients_recipient r ON r.workspace_id = %(workspace)s AND r.email = d.email
            WHERE d.write_id = %(deletion)s AND NOT {_IS_TAKEN.format("alias", "d.email")}
            {"AND d.recipient_id = %(only)s" if only else ""}""",
        old_id="id",
        recipient_id="integer",
        email="text",
    )
    restored = _restore_people(writing)
    _complete_people(writing)
    _restore_belongings(writing)
    _catch_up_with_noes(writing, deletion)
    for table in ("deletedperson", "deletedrow"):
        sql.execute(f"DELETE FROM recipients_{table} WHERE recipient_id IN (SELECT old_id FROM coming_back)")
    # Those who were added again go on under their new ids, to which no older history leads.
    sql.execute(
        f"""DELETE FROM recipients_logentry WHERE last_id IS NULL AND email IS NULL AND kind <> '{Kind.DELETED}'
            AND recipient_id IN (SELECT old_id FROM coming_back WHERE old_id <> recipient_id)"""
    )
    arrivals.apply_waiting(writing)
    return Returned(restored, count - restored)


def _restore_people(writing: Writing) -> int:
    sql = writing.sql()
    theirs = """FROM coming_back b CROSS JOIN recipients_deletedperson d
                WHERE d.recipient_id = b.old_id AND b.recipient_id = b.old_id"""
    count = sql.execute(
        f"""INSERT INTO recipients_recipient
                (id, workspace_id, email, fields, search, created_at, updated_at, created_by_run)
            SELECT d.recipient_id, %(workspace)s, d.email, d.fields, d.search, d.created_at, %(time)s, d.created_by_run
            {theirs}"""
    )
    note_growth(Recipient, count, 0, "id", "workspace_id", "email")
    writing.log_each(Kind.RESTORED, sql.query(f"SELECT d.recipient_id {theirs}"), recipient_id="recipient_id")
    for page in sql.pages(f"SELECT d.recipient_id, d.own_values {theirs} AND d.own_values IS NOT NULL"):
        for pk, values in page:
            own_values.note(pk, decode_json(values))
    return count


def _complete_people(writing: Writing) -> None:
    """Give those who have been added again the values that they lack."""
    sql, names = writing.sql(), set[str]()
    create_changes(sql, "completed")
    for page in sql.pages(
        """SELECT r.id, r.fields, d.fields FROM coming_back b CROSS JOIN recipients_deletedperson d
           CROSS JOIN recipients_recipient r
           WHERE b.recipient_id <> b.old_id AND d.recipient_id = b.old_id AND r.id = b.recipient_id"""
    ):
        rows = []
        for pk, *texts in page:
            fields, earlier = map(decode_json, texts)
            if lacking := {name: value for name, value in earlier.items() if name not in fields and not is_topic(name)}:
                fields |= lacking
                names.update(lacking)
                rows.append(change_row(pk, "", dict.fromkeys(lacking), fields, search_text(fields)))
        sql.load("completed", rows)
    sql.analyze("completed")
    people.change_fields(writing, people.changes_in(sql, "completed"), names)


def _restore_belongings(writing: Writing) -> None:
    sql = writing.sql()
    sql.fill(
        "rejoining",
        f"""SELECT k.list_id, k.recipient_id, k.added_by_run FROM {_kept(Membership)} WHERE NOT EXISTS (
                SELECT 1 FROM recipients_membership m
                WHERE m.list_id = k.list_id AND m.recipient_id = k.recipient_id)""",
        **dict.fromkeys(("list_id", "recipient_id", "added_by_run"), "integer"),
    )
    for the_list in writing.workspace.lists.all():
        members.join(writing, the_list, Query("SELECT * FROM rejoining WHERE list_id = %(of)s", {"of": the_list.pk}))
    is_new = f"NOT {removals.is_removed('k.list_id', 'k.recipient_id')}"
    _put_back(writing, Removal, f"k.list_id IN (SELECT id FROM recipients_recipientlist) AND {is_new}")
    _put_back(writing, Supply, f"k.is_restored AND {_SOURCE_EXISTS}")
    _put_back(writing, Alias, " AND ".join(f"NOT {_IS_TAKEN.format(one, 'k.email')}" for one in ("recipient", "alias")))
    _restore_events(writing)
    _put_back(writing, AddressRecord, f"k.is_restored AND {_SOURCE_EXISTS}")


def _restore_events(writing: Writing) -> None:
    sql = writing.sql()
    columns = {"id": "id", "event_key": "text", "recipient_id": "integer", "client_id": "text", "source_id": "integer"}
    sql.fill("returning_events", f"SELECT id, key, recipient_id, client_id, source_id FROM {_kept(Event)}", **columns)
    # Everyone who did the same at the same time has an event with the same key, so keys alone must not be paired.
    for sign, counts in _SIGNS_OF_ONE_EVENT.items():
        sql.execute(
            f"""DELETE FROM returning_events WHERE (event_key, {sign}) IN (
                    SELECT e.key, e.{sign} FROM recipients_event e WHERE e.workspace_id = %(workspace)s
                    AND e.key IN (SELECT event_key FROM returning_events) AND {counts})"""
        )
    returns = "EXISTS (SELECT 1 FROM returning_events x WHERE x.id = k.id)"
    gained = sql.query(f"SELECT k.id, k.recipient_id FROM {_kept(Event)} WHERE {returns} AND NOT k.is_restored")
    writing.log_each(Kind.EVENT_ATTACHED, gained, recipient_id="recipient_id", subject_id="id")
    _put_back(writing, Event, returns)


def _catch_up_with_noes(writing: Writing, deletion: Write) -> None:
    """What was said meanwhile under any of their addresses counts for them."""
    sql = writing.sql(deleted_in=deletion.number, deleted_at=connection.ops.adapt_datetimefield_value(deletion.time))
    moves = """SELECT b.recipient_id, a.email AS earlier, b.email FROM coming_back b CROSS JOIN recipients_alias a
               WHERE a.recipient_id = b.recipient_id"""
    # An opt-out that was lifted for the main address may linger under an earlier one, and is no news.
    has_opted_out = f"""SELECT 1 FROM recipients_logentry h CROSS JOIN recipients_write w
                        WHERE h.email = a.email AND h.kind = '{Kind.OPTED_OUT}' AND w.id = h.write_id
                          AND w.workspace_id = %(workspace)s AND w.number > %(deleted_in)s"""
    has_refused = f"""SELECT 1 FROM recipients_consententry c WHERE c.workspace_id = %(workspace)s AND c.email = a.email
                      AND c.time > %(deleted_at)s AND c.standing IN ('{Standing.NO}', '{Standing.WITHDRAWN}')"""
    opt_outs.carry_over(writing, sql.query(f"{moves} AND EXISTS ({has_opted_out})"))
    holds.carry_over(writing, sql.query(moves))
    consent.carry_over(writing, sql.query(f"{moves} AND EXISTS ({has_refused})"))
    consent.show_in_fields(writing, sql.query("SELECT email FROM coming_back"))


def imported_under_aliases(deletion: Write, only: int | None = None) -> list[tuple[str, Recipient]]:
    """Return the address of each deleted person with whomever a run has added under one of their earlier ones."""
    rows = DeletedRow.objects.filter(write=deletion, email__isnull=False, **{"recipient_id": only} if only else {})
    imported = deletion.workspace.recipients.filter(email__in=rows.values("email"), created_by_run__isnull=False)
    found = []
    for double in imported.order_by("pk"):
        alias = rows.get(email=double.email)
        person = DeletedPerson.objects.get(pk=alias.recipient_id)
        client_ids = {person.fields.get("client_id"), alias.content["client_id"]} - {None}
        # A source may have given the address to another of its clients.
        if not client_ids or double.fields.get("client_id") in {None, *client_ids}:
            found.append((person.email, double))
    return found


def deleted_in(workspace: Workspace) -> QuerySet[DeletedPerson]:
    return DeletedPerson.objects.filter(write__workspace=workspace)


def deleted_at(workspace: Workspace, addresses: Collection[str]) -> QuerySet[DeletedPerson]:
    """Return those who had one of the addresses, as their main one or as an earlier one."""
    by_alias = DeletedRow.objects.filter(email__in=addresses).values_list("recipient_id", flat=True)
    return deleted_in(workspace).filter(Q(email__in=addresses) | Q(pk__in=list(by_alias)))


def forget(ids: Collection[int]) -> Iterable[int]:
    """Make their deletion final, and return the sources that had supplied them. The caller holds the lock."""
    rows = DeletedRow.objects.filter(recipient_id__in=ids)
    sources = {content["source_id"] for content in rows.values_list("content", flat=True) if "source_id" in content}
    rows.delete()
    DeletedPerson.objects.filter(pk__in=ids).delete()
    LogEntry.objects.filter(recipient_id__in=ids, last_id=None, email=None).exclude(kind=Kind.DELETED).delete()
    return sources
