"""Creating people, changing their fields and addresses, and deleting them."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from datasources.staging.rules import same
from datasources.staging.scratch import Query, Scratch
from recipients.models import Kind, Recipient
from recipients.search import search_text
from recipients.store import aliases, own_values, supplies
from recipients.store.writing import Writing

_TABLE = Recipient._meta.db_table


@dataclass(frozen=True)
class Created:
    """New people. Each one's id is their `number` plus `offset`, and nobody else has an id in their range."""

    count: int = 0
    offset: int = 0
    first_id: int = 0
    last_id: int = 0


def create(writing: Writing, people: Query, numbers: range) -> Created:
    """`people` selects `number`, `email`, `fields` and `search`. Their numbers differ, and span the range."""
    if not numbers:
        return Created()
    before = writing.sql().dialect.reserve_ids(_TABLE, len(numbers))
    offset = before + 1 - numbers.start
    count = writing.sql(people, offset=offset, creator=writing.actor.run_id).execute(
        f"""INSERT INTO {_TABLE} (id, workspace_id, email, fields, search, created_at, updated_at, created_by_run)
            SELECT number + %(offset)s, %(workspace)s, email, fields, search, %(time)s, %(time)s,
                   CAST(%(creator)s AS bigint)
            FROM ({people.sql}) x"""
    )
    created = Created(count, offset, before + 1, before + len(numbers))
    writing.log(Kind.CREATED, recipient_id=created.first_id, last_id=created.last_id)
    return created


def create_one(writing: Writing, email: str) -> Recipient:
    """If the address is someone's alias, that is released."""
    aliases.release(writing, Query.of_row(email=email))
    created = create(writing, Query.of_row(number=0, email=email, fields={}, search=search_text({})), range(1))
    return Recipient.objects.get(pk=created.first_id)


def changes_in(scratch: Scratch, table: str) -> Query:
    """Select, for `change_fields`, the rows of a table of differences in which a value changes."""
    return scratch.query(f"SELECT row_id AS recipient_id, was, now, fields, search FROM {table} WHERE was IS NOT NULL")


def change_fields(writing: Writing, changes: Query, names: Collection[str]) -> None:
    """`changes` selects `recipient_id`, the changed fields as `was` and `now`, all as `fields`, and `search`.

    `names` has every field that changes for anyone.
    """
    if not writing.log_each(Kind.CHANGED, changes, recipient_id="recipient_id", was="was", now="now"):
        return
    writing.sql(changes).execute(
        f"""UPDATE {_TABLE} AS r SET fields = x.fields, search = x.search, updated_at = %(time)s
            FROM ({changes.sql}) x WHERE r.id = x.recipient_id"""
    )
    supplies.note_changes(writing, changes, names)


def set_fields(writing: Writing, recipient: Recipient, values: dict[str, Any]) -> None:
    """Write those of the values that differ from the recipient's. None clears a field.

    After a change of `client_id`, call `arrivals.apply_waiting`.
    """
    now = {name: value for name, value in values.items() if not same(recipient.fields.get(name), value)}
    if not now:
        return
    was = {name: recipient.fields.get(name) for name in now}
    recipient.fields = {name: value for name, value in (recipient.fields | now).items() if value is not None}
    row = {"was": was, "now": now, "fields": recipient.fields, "search": search_text(recipient.fields)}
    change_fields(writing, Query.of_row(recipient_id=recipient.pk, **row), now)


def delete(writing: Writing, people: Query, kind: Kind = Kind.DELETED, keeps_history: bool = False) -> int:
    """Delete those whose `recipient_id` the query selects, with their events and history. Opt-outs stay."""
    sql, ids = writing.sql(people), f"(SELECT recipient_id FROM ({people.sql}) x)"
    if sql.exists((to_aliases := aliases.moves_back(people)).sql):
        # A source may add them again under an earlier address, for which their noes must then hold.
        aliases.leave_noes(writing, to_aliases)
    aliases.forget_people(writing, people)
    own_values.forget_people(writing, people)
    if not keeps_history:
        sql.execute(
            f"DELETE FROM recipients_logentry WHERE recipient_id IN {ids} AND last_id IS NULL AND email IS NULL"
        )
    count = writing.log_each(kind, people, recipient_id="recipient_id")
    # The tables' keys start with the list and the source, so these go by each of those.
    for recipient_list in writing.workspace.lists.values_list("pk", flat=True):
        of_list = sql.given(of_list=recipient_list)
        left = of_list.execute(
            f"DELETE FROM recipients_membership WHERE list_id = %(of_list)s AND recipient_id IN {ids}"
        )
        of_list.execute(f"DELETE FROM recipients_removal WHERE list_id = %(of_list)s AND recipient_id IN {ids}")
        if left:
            of_list.execute(f"UPDATE recipients_recipientlist SET size = size - {left} WHERE id = %(of_list)s")
    for source in writing.workspace.sources.values_list("pk", flat=True):
        of_source = sql.given(of_source=source)
        of_source.execute(f"DELETE FROM recipients_supply WHERE source_id = %(of_source)s AND recipient_id IN {ids}")
    sql.execute(f"DELETE FROM recipients_event WHERE recipient_id IN {ids}")
    sql.execute(f"DELETE FROM {_TABLE} WHERE id IN {ids}")
    return count
