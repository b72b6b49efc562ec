"""Appending to the consent record, and keeping recipients' fields in step with what it comes to."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime

from datasources.staging.changes import change_row, create_changes
from datasources.staging.layout import decode_json
from datasources.staging.scratch import Query, Scratch
from recipients.models import ConsentEntry, Kind, Said, Standing, Voice
from recipients.search import search_text
from recipients.standing import field_value, verdict_on
from recipients.store import people
from recipients.store.writing import Writing

Record = list[ConsentEntry]
_AT_ONCE = 500
_OF_STATEMENT = "c.workspace_id = %(workspace)s AND c.email = s.email AND c.topic = s.topic"
_HAS_RECORD = "SELECT 1 FROM recipients_consententry c WHERE c.workspace_id = %(workspace)s AND c.email = a.email"
# An origin's first yes or blank that need not be weighed against a no. A second source's first load is mostly these.
_IS_PLAIN_NEWS = f"""s.said IN ('{Said.YES}', '{Said.NOTHING}') AND NOT EXISTS (
    SELECT 1 FROM recipients_consententry c
    WHERE {_OF_STATEMENT} AND (c.origin = %(origin)s OR c.standing = '{Standing.WITHDRAWN}'
                               OR (c.standing = '{Standing.NO}' AND s.stated_at IS NOT NULL)))"""
# What one statement alone comes to.
_ALONE = {Said.YES: Standing.YES, Said.NO: Standing.NO, Said.NEVER: Standing.NO, Said.NOTHING: Standing.NO_AGREEMENT}


def records_of(workspace_id: int, emails: Iterable[str]) -> dict[tuple[str, str], Record]:
    """Return the entries by address and topic, oldest first."""
    records = defaultdict(list)
    for entry in ConsentEntry.objects.filter(workspace=workspace_id, email__in=set(emails)).order_by("time", "pk"):
        records[entry.email, entry.topic].append(entry)
    return records


def weigh(writing: Writing, statements: Query, voice: Voice, table: str) -> int:
    """Fill the table with those of the actor's statements that are news, and return their number. It writes nothing.

    `statements` selects `email`, `topic`, `said`, `stated_at` as a datetime's text, and `proof`, with one row at most
    for an address and topic. The table adds the standing before and after, as `was` and `standing`.
    """
    sql = writing.sql(statements, origin=writing.actor.origin)
    columns = dict.fromkeys(("email", "topic", "said", "stated_at", "proof", "was", "standing"), "text")
    alone = " ".join(f"WHEN '{said}' THEN '{standing}'" for said, standing in _ALONE.items())
    count = sql.fill(
        table,
        f"""SELECT email, topic, said, stated_at, proof, '{Standing.UNSET}', CASE said {alone} END
            FROM ({statements.sql}) s
            WHERE NOT EXISTS (SELECT 1 FROM recipients_consententry c WHERE {_OF_STATEMENT})""",
        **columns,
    )
    if count == sql.number(f"SELECT count(*) FROM ({statements.sql}) s"):
        return count
    count += sql.execute(
        f"""INSERT INTO {table} SELECT s.email, s.topic, s.said, s.stated_at, s.proof, t.standing,
                   CASE WHEN s.said = '{Said.YES}' THEN '{Standing.YES}' ELSE t.standing END
            FROM ({statements.sql}) s CROSS JOIN recipients_consententry t
            WHERE {_OF_STATEMENT.replace("c.", "t.")} AND t.standing <> '' AND {_IS_PLAIN_NEWS}"""
    )
    for page in sql.pages(_perhaps_news(sql, statements, voice), _AT_ONCE):
        records = records_of(writing.workspace.pk, (row[0] for row in page))
        news = [row for statement in page if (row := _weighed(writing, voice, records, *statement))]
        sql.load(table, news)
        count += len(news)
    sql.analyze(table)
    return count


def _perhaps_news(sql: Scratch, statements: Query, voice: Voice) -> str:
    """Return SQL that leaves out plain repeats, which most statements are, so that the rules need not see them."""
    is_same = f"""c.said = s.said OR (c.said = '{Said.WITHDREW}' AND s.said = '{Said.NO}')
                  OR s.said = '{Said.NOTHING}' OR (s.said = '{Said.NEVER}' AND c.said <> '{Said.NOTHING}')"""
    is_no_later = f"s.stated_at IS NULL OR {sql.dialect.timestamp('s.stated_at')} <= coalesce(c.stated_at, c.time)"
    if voice == Voice.EVENT:
        is_no_later += f" OR s.said = '{Said.YES}'"
    can_repeat = {Voice.SOURCE: "true", Voice.EVENT: "true", Voice.UPLOAD: f"s.said <> '{Said.NO}'"}.get(voice, "false")
    return f"""SELECT email, topic, said, stated_at, proof FROM ({statements.sql}) s
               WHERE EXISTS (SELECT 1 FROM recipients_consententry c WHERE {_OF_STATEMENT}) AND NOT ({_IS_PLAIN_NEWS})
                 AND NOT EXISTS (SELECT 1 FROM recipients_consententry c
                                 WHERE {_OF_STATEMENT} AND c.origin = %(origin)s AND c.is_origins_latest
                                   AND {can_repeat} AND ({is_same}) AND ({is_no_later}))"""


def _weighed(
    writing: Writing,
    voice: Voice,
    records: dict[tuple[str, str], Record],
    email: str,
    topic: str,
    said: str,
    stated_at: str | None,
    proof: str | None,
) -> tuple[str | None, ...] | None:
    verdict = verdict_on(records[email, topic])
    stated = datetime.fromisoformat(stated_at) if stated_at else None
    entry = ConsentEntry(said=said, origin=writing.actor.origin, voice=voice, time=writing.time, stated_at=stated)
    if not verdict.is_news(entry):
        return None
    if verdict.is_withdrawal(entry):
        entry.said = Said.WITHDREW.value
    was = verdict.standing.value
    verdict.hear(entry)
    return email, topic, entry.said, stated_at, proof, was, verdict.standing.value


def append(writing: Writing, news: str, voice: Voice) -> None:
    """Append what `weigh` has put into the table. Call this before creating people, whose creation says enough."""
    actor = writing.actor
    sql = writing.sql(
        origin=actor.origin, name=actor.name, kind=actor.kind.value, voice=voice.value, by_run=actor.run_id
    )
    if not sql.exists(f"SELECT 1 FROM {news}"):
        return
    writing.leave_a_trace()
    _log(writing, sql.query(f"SELECT email FROM {news}"))
    sql.execute(
        f"""UPDATE recipients_consententry AS c
            SET standing = '', is_origins_latest = (c.is_origins_latest AND c.origin <> %(origin)s)
            WHERE c.id IN (SELECT c.id FROM {news} s CROSS JOIN recipients_consententry c
                           WHERE s.was <> '{Standing.UNSET}' AND {_OF_STATEMENT})"""
    )
    sql.execute(
        f"""INSERT INTO recipients_consententry (workspace_id, email, topic, said, origin, origin_name, actor_kind,
                voice, run_id, time, stated_at, proof, standing, is_origins_latest)
            SELECT %(workspace)s, email, topic, said, %(origin)s, %(name)s, %(kind)s, %(voice)s,
                   CAST(%(by_run)s AS bigint), %(time)s, {sql.dialect.timestamp("stated_at")},
                   coalesce(proof, ''), standing, true FROM {news}"""
    )


def _log(writing: Writing, addresses: Query) -> None:
    known = f"""SELECT DISTINCT r.id, r.email FROM ({addresses.sql}) a CROSS JOIN recipients_recipient r
                WHERE r.workspace_id = %(workspace)s AND r.email = a.email"""
    writing.log_each(Kind.CONSENT, Query(known, addresses.values), recipient_id="id", email="email")


def say(writing: Writing, statements: Query, voice: Voice) -> None:
    """Weigh, append and show statements in one step."""
    if weigh(writing, statements, voice, "said_now"):
        append(writing, "said_now", voice)
        show_in_fields(writing, writing.sql().query("SELECT email FROM said_now"))


def one(email: str, topic: str, said: Said, proof: str = "") -> Query:
    """Select one statement that has no time of its own."""
    row = Query.of_row(email=email, topic=topic, said=said.value, proof=proof)
    return Query(f"{row.sql}, CAST(NULL AS text) AS stated_at", row.values)


def _pages(writing: Writing, addresses: Query) -> Iterator[list[str]]:
    for page in writing.sql(addresses).pages(f"SELECT DISTINCT email FROM ({addresses.sql}) a", _AT_ONCE):
        yield [email for (email,) in page]


def show_in_fields(writing: Writing, addresses: Query, topics: Sequence[str] = ()) -> None:
    """Give the recipients with these addresses the values that their records come to.

    The fields of `topics` are cleared too where a record has no entry left.
    """
    sql = writing.sql(addresses)
    create_changes(sql, "consent_fields")
    for page in sql.pages(
        f"""SELECT r.id, r.email, r.fields FROM (SELECT DISTINCT email FROM ({addresses.sql}) d) a
            CROSS JOIN recipients_recipient r WHERE r.workspace_id = %(workspace)s AND r.email = a.email
            AND {"true" if topics else f"EXISTS ({_HAS_RECORD})"}""",
        _AT_ONCE,
    ):
        wanted: dict[str, dict[str, bool | None]] = defaultdict(lambda: dict.fromkeys(topics))
        current = writing.workspace.consents.filter(email__in=[row[1] for row in page]).exclude(standing="")
        for email, topic, standing in current.values_list("email", "topic", "standing"):
            wanted[email][topic] = field_value(standing)
        rows = []
        for pk, email, stored in page:
            fields = decode_json(stored)
            if was := {
                topic: fields.get(topic) for topic, value in wanted[email].items() if fields.get(topic) != value
            }:
                fields = {name: value for name, value in (fields | wanted[email]).items() if value is not None}
                rows.append(change_row(pk, "", was, fields, search_text(fields)))
        sql.load("consent_fields", rows)
    sql.analyze("consent_fields")
    # No source's marks are concerned, since the record alone decides these fields.
    people.change_fields(writing, people.changes_in(sql, "consent_fields"), names=())


def rework(writing: Writing, addresses: Query, topics: Sequence[str] = ()) -> None:
    """Work the records out afresh, after entries have come or gone out of turn."""
    for emails in _pages(writing, addresses):
        # The ids of the entries that need other marks, by those marks.
        marked = defaultdict(list)
        for record in records_of(writing.workspace.pk, emails).values():
            verdict = verdict_on(record)
            for entry in record:
                marks = verdict.standing if entry is record[-1] else "", verdict.latest.get(entry.origin) is entry
                if marks != (entry.standing, entry.is_origins_latest):
                    marked[marks].append(entry.pk)
        for (standing, is_latest), ids in marked.items():
            for start in range(0, len(ids), _AT_ONCE):
                entries = ConsentEntry.objects.filter(pk__in=ids[start : start + _AT_ONCE])
                entries.update(standing=standing, is_origins_latest=is_latest)
    _log(writing, addresses)
    show_in_fields(writing, addresses, topics)


def carry_over(writing: Writing, moves: Query) -> None:
    """Copy the record of each `earlier` address to its `email`, once the recipients have moved."""
    sql = writing.sql(moves)
    kept = "topic, said, origin, origin_name, actor_kind, voice, run_id, time, stated_at, proof"
    sql.execute(
        f"""INSERT INTO recipients_consententry (workspace_id, email, {kept}, standing, is_origins_latest)
            SELECT c.workspace_id, m.email, {kept}, '', false FROM ({moves.sql}) m CROSS JOIN recipients_consententry c
            WHERE c.workspace_id = %(workspace)s AND c.email = m.earlier AND NOT EXISTS (
                SELECT 1 FROM recipients_consententry o WHERE o.workspace_id = %(workspace)s AND o.email = m.email
                AND o.topic = c.topic AND o.origin = c.origin AND o.time = c.time AND o.said = c.said)
            ORDER BY c.id"""
    )
    rework(writing, sql.query(f"SELECT email FROM ({moves.sql}) a WHERE EXISTS ({_HAS_RECORD})"))


def take_back(writing: Writing, noes: bool) -> int:
    """Delete either the noes or the other entries of the run that the actor undoes. Count their addresses."""
    sql = writing.sql(by_run=writing.actor.run_id)
    its_own = f"""FROM recipients_consententry WHERE workspace_id = %(workspace)s AND run_id = %(by_run)s
                  AND said {"" if noes else "NOT"} IN ('{Said.NO}', '{Said.WITHDREW}')"""
    count = sql.fill("taken_back", f"SELECT DISTINCT email {its_own}", email="text")
    if count:
        topics = [topic for page in sql.pages(f"SELECT DISTINCT topic {its_own}") for (topic,) in page]
        sql.execute(f"DELETE {its_own}")
        rework(writing, sql.query("SELECT email FROM taken_back"), topics)
    return count
