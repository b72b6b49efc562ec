"""Finds the stored event that each staged one is."""

from datasources.staging.scratch import Scratch

# Tells waiting events apart, as the recipient does the others.
WHO = "coalesce('r' || {0}.recipient_id, 'c' || {0}.client_id)"


def find_stored(scratch: Scratch) -> None:
    """Fills `stored` with the staged events, live or not, that are there already."""
    # Two systems can both have an event 1, so an id counts across sources only under the same name.
    scratch.fill(
        "stored",
        """SELECT s.seq, coalesce(min(CASE WHEN e.source_id = %(source)s THEN e.id END), min(e.id))
           FROM incoming s CROSS JOIN recipients_event e
           WHERE e.workspace_id = %(workspace)s AND e.key = s.event_id
             AND (e.source_id = %(source)s OR e.name = s.name)
           GROUP BY s.seq""",
        seq="id",
        event_id="integer",
    )
    # Without an id, the second equal record is the second equal event.
    if scratch.fill(
        "equal_events",
        f"""SELECT e.id, e.key || {WHO.format("e")} || '/'
                   || row_number() OVER (PARTITION BY e.key, {WHO.format("e")} ORDER BY e.id)
            FROM recipients_event e
            WHERE e.workspace_id = %(workspace)s AND e.key IN (SELECT digest FROM incoming)""",
        event_id="integer",
        occurrence="text",
    ):
        scratch.index("equal_events", "occurrence")
        scratch.execute(
            f"""INSERT INTO stored SELECT n.seq, q.event_id FROM (
                    SELECT s.seq, s.digest || {WHO.format("p")} || '/'
                           || row_number() OVER (
                               PARTITION BY s.digest, {WHO.format("p")} ORDER BY s.live DESC, s.seq
                           ) AS occurrence
                    FROM incoming s CROSS JOIN people p WHERE p.seq = s.seq AND s.digest IS NOT NULL
                ) n CROSS JOIN equal_events q WHERE q.occurrence = n.occurrence"""
        )
        scratch.analyze("stored")


def find_remapped(scratch: Scratch) -> None:
    """Adds the events without an id that runs up to %(remapped_after)s stored, when the mapping had other properties.

    Their digests can no longer be worked out, so person, name and time stand in.
    """
    time = scratch.dialect.timestamp("s.time")
    scratch.execute(
        f"""INSERT INTO stored SELECT n.seq, o.id FROM (
                SELECT s.seq, {WHO.format("p")} AS who, s.name, {time} AS moment,
                       row_number() OVER (PARTITION BY {WHO.format("p")}, s.name, s.time ORDER BY s.seq) AS number
                FROM incoming s CROSS JOIN people p
                WHERE p.seq = s.seq AND s.live = 1 AND NOT EXISTS (SELECT 1 FROM stored k WHERE k.seq = s.seq)
            ) n JOIN (
                SELECT e.id, {WHO.format("e")} AS who, e.name, e.time AS moment,
                       row_number() OVER (PARTITION BY {WHO.format("e")}, e.name, e.time ORDER BY e.id) AS number
                FROM recipients_event e
                WHERE e.workspace_id = %(workspace)s AND e.source_id = %(source)s AND substr(e.key, 1, 1) <> '#'
                  AND e.created_by_run <= %(remapped_after)s
                  AND NOT EXISTS (SELECT 1 FROM stored k WHERE k.event_id = e.id)
            ) o ON o.who = n.who AND o.name = n.name AND o.moment = n.moment AND o.number = n.number"""
    )
    scratch.analyze("stored")


def find_dropped(scratch: Scratch, rejected_keys: set[str]) -> int:
    """Fills `dropped` with the source's events that the input lacks. One that may be a rejected record's stays."""
    scratch.create("rejected_keys", event_key="text")
    scratch.load("rejected_keys", zip(rejected_keys))
    scratch.index("rejected_keys", "event_key")
    scratch.fill(
        "rejected_people",
        f"""SELECT DISTINCT {WHO.format("p")} FROM incoming s CROSS JOIN people p
            WHERE p.seq = s.seq AND s.live = 0 AND s.event_id IS NULL
              AND NOT EXISTS (SELECT 1 FROM stored k WHERE k.seq = s.seq)""",
        who="text",
    )
    scratch.index("rejected_people", "who")
    return scratch.fill(
        "dropped",
        f"""SELECT e.id FROM recipients_event e WHERE e.workspace_id = %(workspace)s AND e.source_id = %(source)s
            AND NOT EXISTS (SELECT 1 FROM stored k WHERE k.event_id = e.id)
            AND NOT EXISTS (SELECT 1 FROM rejected_keys r WHERE r.event_key = e.key)
            AND NOT EXISTS (SELECT 1 FROM rejected_people r WHERE r.who = {WHO.format("e")})""",
        event_id="id",
    )
