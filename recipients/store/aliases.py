"""Keeping and releasing earlier addresses, and what each source has said under them."""

from collections.abc import Sequence
from typing import Any

from core.downloads import utc_text
from datasources.mapping.members import member_at, steps_of
from datasources.models import Source
from datasources.staging.layout import NO_VALUE, VALUE, decode_json
from datasources.staging.scratch import Query
from recipients.models import AddressRecord, ConsentEntry, Kind, Said, Standing, Voice
from recipients.standard_fields import is_topic
from recipients.store import holds, opt_outs
from recipients.store.writing import Writing
from workspaces.actors import ActorKind

_AT_ONCE = 500


def keep_earlier(writing: Writing, moves: Query) -> None:
    """`moves` selects the `recipient_id` and `earlier` address of people who have just got another."""
    actor = writing.actor
    mover = actor.id if actor.kind == ActorKind.SOURCE else None
    writing.sql(moves, mover=mover).execute(
        f"""INSERT INTO recipients_alias (workspace_id, email, recipient_id, moved_by_source, created_at)
            SELECT %(workspace)s, earlier, recipient_id, CAST(%(mover)s AS bigint), %(time)s FROM ({moves.sql}) m"""
    )
    for source in writing.workspace.sources.exclude(pk=mover or 0):
        remember_supplies(writing, source, Query(f"SELECT recipient_id, earlier FROM ({moves.sql}) m", moves.values))


def drop(writing: Writing, addresses: Query) -> None:
    """Delete the aliases with an `email` that the query selects, which is about to be someone's main address."""
    writing.sql(addresses).execute(
        f"""DELETE FROM recipients_alias
            WHERE workspace_id = %(workspace)s AND email IN (SELECT email FROM ({addresses.sql}) a)"""
    )


def release(writing: Writing, addresses: Query) -> None:
    """Part each `email` that the query selects from the person whose alias it is. Their merges are then final.

    The address keeps the person's noes, which have covered it until now.
    """
    moves = f"""SELECT r.id AS recipient_id, r.email AS earlier, a.email
                FROM ({addresses.sql}) x CROSS JOIN recipients_alias a CROSS JOIN recipients_recipient r
                WHERE a.workspace_id = %(workspace)s AND a.email = x.email AND r.id = a.recipient_id"""
    if writing.sql(addresses).exists(moves):
        leave_noes(writing, Query(moves, addresses.values))
        give_away(writing, addresses)


def give_away(writing: Writing, addresses: Query) -> None:
    """As `release`, but without the person's later noes, for an address that a source gives to another client."""
    sql = writing.sql(addresses)
    chosen = f"""SELECT recipient_id, email FROM recipients_alias
                 WHERE workspace_id = %(workspace)s AND email IN (SELECT email FROM ({addresses.sql}) a)"""
    was = sql.dialect.json_object(email="x.email")
    if writing.log_each(Kind.ALIAS_RELEASED, sql.query(chosen), recipient_id="recipient_id", was=was):
        sql.execute(f"DELETE FROM recipients_addressrecord WHERE (recipient_id, email) IN ({chosen})")
        _forget_merges(writing, sql.query(chosen))
        drop(writing, addresses)


def _forget_merges(writing: Writing, people: Query) -> None:
    """The history of those who were merged into these people goes too, since nothing leads to it any more."""
    sql = writing.sql(people)
    theirs = f"FROM recipients_merge WHERE recipient_id IN (SELECT recipient_id FROM ({people.sql}) x)"
    sql.execute(
        f"""DELETE FROM recipients_logentry WHERE recipient_id IN (SELECT other_id {theirs})
            AND last_id IS NULL AND email IS NULL AND kind <> '{Kind.DELETED}'"""
    )
    sql.execute(f"DELETE {theirs}")


def forget_people(writing: Writing, people: Query) -> None:
    """`people` selects the `recipient_id` of those who are about to be deleted."""
    sql, ids = writing.sql(people), f"(SELECT recipient_id FROM ({people.sql}) x)"
    _forget_merges(writing, people)
    for table in ("alias", "addressrecord"):
        sql.execute(f"DELETE FROM recipients_{table} WHERE recipient_id IN {ids}")


def moves_back(people: Query) -> Query:
    """Select a move from the main address of each `recipient_id` to each of their aliases."""
    return Query(
        f"""SELECT r.id AS recipient_id, r.email AS earlier, a.email
            FROM ({people.sql}) x CROSS JOIN recipients_alias a CROSS JOIN recipients_recipient r
            WHERE a.recipient_id = x.recipient_id AND r.id = a.recipient_id""",
        people.values,
    )


def leave_noes(writing: Writing, moves: Query) -> None:
    """Copy all that stops mail to each `earlier` address to its `email`, which is about to be nobody's."""
    opt_outs.carry_over(writing, moves)
    holds.copy(writing, moves)
    _copy_refusals(writing, moves)


def _copy_refusals(writing: Writing, moves: Query) -> None:
    """Where the record of an `earlier` address comes to a no, put it in place of that of `email`, which nobody has."""
    sql = writing.sql(moves)
    if not sql.fill(
        "refused_topics",
        f"""SELECT m.earlier, m.email, c.topic FROM ({moves.sql}) m CROSS JOIN recipients_consententry c
            WHERE c.workspace_id = %(workspace)s AND c.email = m.earlier
              AND c.standing IN ('{Standing.NO}', '{Standing.WITHDRAWN}')""",
        **dict.fromkeys(("earlier", "email", "topic"), "text"),
    ):
        return
    sql.execute(
        """DELETE FROM recipients_consententry
           WHERE workspace_id = %(workspace)s AND (email, topic) IN (SELECT email, topic FROM refused_topics)"""
    )
    kept = "said, origin, origin_name, actor_kind, voice, run_id, time, stated_at, proof, standing, is_origins_latest"
    sql.execute(
        f"""INSERT INTO recipients_consententry (workspace_id, email, topic, {kept})
            SELECT c.workspace_id, t.email, c.topic, {kept} FROM refused_topics t CROSS JOIN recipients_consententry c
            WHERE c.workspace_id = %(workspace)s AND c.email = t.earlier AND c.topic = t.topic ORDER BY c.id"""
    )


def said_by_source(
    slots: Sequence[str], marks: str, dissent: dict[str, list[Any]], fields: dict[str, Any]
) -> dict[str, Any]:
    """Return by place what a source with these marks last said about a person, with None for an empty cell."""
    said = {}
    for place, (slot, mark) in enumerate(zip(slots, marks, strict=False)):
        if is_topic(slot):
            continue
        if mark == VALUE:
            said[str(place)] = member_at(fields, steps_of(slot))
        elif str(place) in dissent or mark == NO_VALUE:
            said[str(place)] = dissent.get(str(place), [None])[0]
    return said


def remember_supplies(writing: Writing, source: Source, people: Query) -> None:
    """File what the source has said so far under the `earlier` address of each `recipient_id`, unless it is filed."""
    for page in writing.sql(people, supplier=source.pk).pages(
        f"""SELECT r.id, x.earlier, r.fields, p.marks, p.dissent
            FROM ({people.sql}) x CROSS JOIN recipients_supply p CROSS JOIN recipients_recipient r
            WHERE p.source_id = %(supplier)s AND p.recipient_id = x.recipient_id AND r.id = x.recipient_id""",
        _AT_ONCE,
    ):
        filed = AddressRecord.objects.filter(recipient__in=[row[0] for row in page], source_id=source.pk)
        known = set(filed.values_list("recipient", flat=True))
        records = {
            email: AddressRecord(
                recipient_id=pk,
                source_id=source.pk,
                email=email,
                values=said_by_source(source.slots, marks, decode_json(dissent or "{}"), decode_json(fields)),
            )
            for pk, email, fields, marks, dissent in page
            if pk not in known
        }
        latest = writing.workspace.consents.filter(
            email__in=records, origin=f"{ActorKind.SOURCE}:{source.pk}", is_origins_latest=True
        )
        for entry in latest.exclude(voice=Voice.UPLOAD):
            if answer := _answer_in(entry):
                records[entry.email].answers[entry.topic] = answer
        AddressRecord.objects.bulk_create(records.values())


def _answer_in(entry: ConsentEntry) -> str:
    if entry.said == Said.YES:
        return Said.YES + (utc_text(entry.stated_at) if entry.stated_at else "")
    return Said.NO.value if entry.said in (Said.NO, Said.WITHDREW) else ""


def file_records(writing: Writing, records: Query) -> None:
    """`records` selects `recipient_id`, `email`, `said`, `outdated` and `answers`. The actor is a source."""
    writing.sql(records, supplier=writing.actor.id, by_run=writing.actor.run_id).execute(
        f"""INSERT INTO recipients_addressrecord (recipient_id, source_id, email, "values", outdated, answers, run_id)
            SELECT recipient_id, %(supplier)s, email, said, outdated, answers, %(by_run)s FROM ({records.sql}) x
            WHERE true ON CONFLICT (recipient_id, source_id, email) DO UPDATE SET "values" = excluded."values",
                outdated = excluded.outdated, answers = excluded.answers, run_id = excluded.run_id"""
    )


def forget_run(writing: Writing) -> None:
    """Drop what the run that the actor undoes has said, so that it is news if it is said again."""
    AddressRecord.objects.filter(source_id=writing.actor.id or 0, run_id=writing.actor.run_id).delete()


def forget_source(source_id: int) -> None:
    AddressRecord.objects.filter(source_id=source_id).delete()


def forget_slot(writing: Writing, source_id: int, place: int) -> None:
    sql = writing.sql(supplier=source_id, key=str(place))
    without = sql.dialect.without_member('"values"', "%(key)s")
    sql.execute(f'UPDATE recipients_addressrecord SET "values" = {without} WHERE source_id = %(supplier)s')


def rename_topic(writing: Writing, old: str, new: str) -> None:
    for record in AddressRecord.objects.filter(recipient__workspace=writing.workspace, answers__has_key=old):
        record.answers[new] = record.answers.pop(old)
        record.save()
