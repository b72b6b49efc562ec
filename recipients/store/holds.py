"""Putting people on hold, and releasing them."""

from datasources.staging.scratch import Query
from recipients.models import Kind
from recipients.store.writing import ITS_RECIPIENT, Writing

_COLUMNS = "workspace_id, email, topic, source_id, source_name, run_id, doubt, detail, time, is_applied, is_decided"


def place(writing: Writing, doubts: Query, is_applied: bool) -> None:
    """`doubts` selects `email`, `topic`, `doubt` and `detail`, once for an address and topic. The actor is a source.

    A doubt that the source has raised before changes nothing, so what a member has decided about it stands.
    """
    actor = writing.actor
    sql = writing.sql(doubts, supplier=actor.id, name=actor.name, by_run=actor.run_id, is_applied=is_applied)
    same = """h.workspace_id = %(workspace)s AND h.email = d.email AND h.topic = d.topic AND h.source_id = %(supplier)s
              AND h.doubt = d.doubt AND h.detail = d.detail"""
    new = sql.query(f"SELECT * FROM ({doubts.sql}) d WHERE NOT EXISTS (SELECT 1 FROM recipients_hold h WHERE {same})")
    writing.log_each(
        Kind.HELD, new, recipient_id=ITS_RECIPIENT, email="x.email", now=sql.dialect.json_object(doubt="doubt")
    )
    sql.execute(
        f"""INSERT INTO recipients_hold AS h ({_COLUMNS})
            SELECT %(workspace)s, email, topic, %(supplier)s, %(name)s, %(by_run)s, doubt, detail, %(time)s,
                   %(is_applied)s, false
            FROM ({doubts.sql}) d WHERE true
            ON CONFLICT (workspace_id, email, topic, source_id) DO UPDATE SET run_id = excluded.run_id,
                is_decided = (h.is_decided AND h.doubt = excluded.doubt AND h.detail = excluded.detail),
                doubt = excluded.doubt, detail = excluded.detail, source_name = excluded.source_name,
                is_applied = excluded.is_applied
            WHERE excluded.is_applied OR NOT h.is_applied
                  OR (h.is_decided AND (h.doubt <> excluded.doubt OR h.detail <> excluded.detail))"""
    )


def release(writing: Writing, holds: Query, is_decided: bool = False) -> int:
    """End the holds whose `id` the query selects, and return how many people they had stopped.

    Those that a member has decided are remembered.
    """
    sql, chosen = writing.sql(holds), f"id IN (SELECT id FROM ({holds.sql}) chosen)"
    addresses = sql.query(f"SELECT DISTINCT email FROM recipients_hold WHERE NOT is_decided AND {chosen}")
    count = writing.log_each(Kind.RELEASED, addresses, recipient_id=ITS_RECIPIENT, email="x.email")
    sql.execute(
        f"UPDATE recipients_hold SET is_decided = true WHERE {chosen}"
        if is_decided
        else f"DELETE FROM recipients_hold WHERE {chosen}"
    )
    return count


def of_address(email: str, topic: str) -> Query:
    """Select the address's holds on the topic, for `release`."""
    which = "workspace_id = %(workspace)s AND email = %(of)s AND topic = %(of_topic)s"
    return Query(f"SELECT id FROM recipients_hold WHERE {which}", {"of": email, "of_topic": topic})


def of_run(run_id: int) -> Query:
    """Select the holds that a run has placed or confirmed, for `release`."""
    return Query(
        "SELECT id FROM recipients_hold WHERE workspace_id = %(workspace)s AND run_id = %(of)s", {"of": run_id}
    )


def copy(writing: Writing, moves: Query) -> None:
    """Give the holds of each `earlier` address to its `email` too."""
    copied = _COLUMNS.replace("email", "m.email")
    writing.sql(moves).execute(
        f"""INSERT INTO recipients_hold ({_COLUMNS}) SELECT {copied} FROM ({moves.sql}) m CROSS JOIN recipients_hold h
            WHERE h.workspace_id = %(workspace)s AND h.email = m.earlier
            ON CONFLICT (workspace_id, email, topic, source_id) DO NOTHING"""
    )


def carry_over(writing: Writing, moves: Query) -> None:
    """Move the holds of each `earlier` address to its `email`."""
    copy(writing, moves)
    writing.sql(moves).execute(
        f"""DELETE FROM recipients_hold WHERE workspace_id = %(workspace)s
            AND email IN (SELECT earlier FROM ({moves.sql}) m)"""
    )
