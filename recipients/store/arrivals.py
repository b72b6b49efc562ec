"""Giving people what has waited for their client ID: events, values, lists and consent."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from datasources.mapping.members import member_at, steps_of
from datasources.models import Source
from datasources.staging.changes import change_row, create_changes
from datasources.staging.layout import UNTOUCHED, VALUE, decode_json
from datasources.staging.rules import WRITES, same, with_member
from datasources.staging.scratch import Scratch
from recipients.claims import Claimant, Contest, Dissent, decided_by_the_person, priority_of
from recipients.client_ids import find_holders
from recipients.models import OwnValue, Said, Standing, Supply, Voice
from recipients.search import search_text
from recipients.standard_fields import is_topic
from recipients.store import consent, events, members, opt_outs, people, supplies
from recipients.store.opt_outs import KINDS
from recipients.store.removals import is_removed
from recipients.store.waiting import NO_SOURCE
from recipients.store.writing import Writing
from workspaces.actors import Actor, ActorKind

_AT_ONCE = 500
_TABLES = ("recipients_waitingrecord", "recipients_waitingstatement")
# What waits, of one run, for those who have arrived.
_THEIRS = """FROM arrived h CROSS JOIN {} w CROSS JOIN recipients_recipient r
             WHERE w.source_id = %(supplier)s AND w.client_id = h.client_id AND w.run_id = %(of_run)s
               AND r.id = h.recipient_id"""
_OPT_OUTS = f"""SELECT r.email, w.said AS kind, w.stated_at AS time {_THEIRS.format("recipients_waitingstatement")}
                AND w.said IN ({KINDS})"""


def apply_waiting(writing: Writing) -> set[int]:
    """Call this when people may have got a client ID. It returns the ids of those whose fields it has changed.

    Each waiting record is written in the name of its own run, whose undo so takes it back.
    """
    events.attach_waiting(writing)
    sql = writing.sql()
    waiting = " UNION ALL ".join(
        f"SELECT client_id, source_id, run_id FROM {table} WHERE workspace_id = %(workspace)s" for table in _TABLES
    )
    if not sql.exists(waiting):
        return set()
    find_holders(sql, f"SELECT client_id FROM ({waiting}) w", "arrived")
    sql.execute("DELETE FROM arrived WHERE recipient_id IS NULL")
    is_theirs = "client_id IN (SELECT client_id FROM arrived)"
    runs = sql.pages(f"SELECT DISTINCT run_id, source_id FROM ({waiting}) w WHERE {is_theirs} ORDER BY run_id")
    sources, changed = writing.workspace.sources.in_bulk(), set()
    for run_id, source_id in [run for page in runs for run in page]:
        if source_id == NO_SOURCE:
            out = writing.sql(supplier=NO_SOURCE, of_run=run_id).query(_OPT_OUTS)
            opt_outs.record(writing, out, origin=("client id", "Before their address was known"))
            continue
        source = sources[source_id]
        of_run = writing.in_the_name_of(Actor(ActorKind.SOURCE, source.name, source_id, run_id))
        changed |= _Values(of_run, source).apply()
        _apply_statements(of_run, source)
    for table in _TABLES:
        sql.execute(f"DELETE FROM {table} WHERE workspace_id = %(workspace)s AND {is_theirs}")
    return changed


def _sql(writing: Writing) -> Scratch:
    return writing.sql(supplier=writing.actor.id, of_run=writing.actor.run_id)


def _apply_statements(writing: Writing, source: Source) -> None:
    sql, theirs = _sql(writing), _THEIRS.format("recipients_waitingstatement")
    opt_outs.record(writing, sql.query(_OPT_OUTS))
    has_refused = f"""SELECT 1 FROM recipients_consententry c WHERE c.workspace_id = %(workspace)s AND c.email = r.email
                      AND c.topic = w.topic AND c.standing IN ('{Standing.NO}', '{Standing.WITHDRAWN}')"""
    # A yes that has waited is older than any no on record. Under two client IDs of one person, a no comes first.
    sql.fill(
        "arrived_answers",
        f"""SELECT email, topic, said, stated_at, proof FROM (
                SELECT r.email, w.topic, w.said, w.stated_at, w.proof, row_number() OVER (
                           PARTITION BY r.id, w.topic ORDER BY w.said <> '{Said.NO}', w.said DESC) AS place
                {theirs} AND w.said NOT IN ({KINDS}) AND (w.said <> '{Said.YES}' OR NOT EXISTS ({has_refused}))
            ) ranked WHERE place = 1""",
        **dict.fromkeys(("email", "topic", "said", "stated_at", "proof"), "text"),
    )
    voice = Voice.EVENT if source.common.target == "events" else Voice.SOURCE
    consent.say(writing, sql.query("SELECT * FROM arrived_answers"), voice)


class _Values:
    """Writes one run's waiting records. They are older than what the person has, so only a priority overwrites that."""

    def __init__(self, writing: Writing, source: Source) -> None:
        self._writing, self._source, self._sql = writing, source, _sql(writing)
        self._slots = [
            (str(place), slot, steps_of(slot), priority_of(source, slot))
            for place, slot in enumerate(source.slots)
            if not is_topic(slot)
        ]
        self._claimants = {one.pk: Claimant(one) for one in writing.workspace.sources.all()}

    def apply(self) -> set[int]:
        sql, names, changed, seen = self._sql, set[str](), set[int](), set[int]()
        create_changes(sql, "arrived_changes")
        sql.create("arrived_supplies", recipient_id="id", marks="text", dissent="json", list_id="integer")
        theirs = _THEIRS.format("recipients_waitingrecord")
        # Of two records for one person, that under their main client ID counts.
        is_earlier_id = f"w.client_id <> {sql.dialect.member_text('r.fields', 'client_id')}"
        for page in sql.pages(
            f"""SELECT r.id, r.fields, w.fields, w.rules, w.list_id {theirs} AND w.fields IS NOT NULL
                ORDER BY {is_earlier_id}""",
            _AT_ONCE,
        ):
            ids, changes, claims = [row[0] for row in page], [], []
            own_values, supplied = OwnValue.of_each(ids), self._supplies_of(ids)
            for pk, stored, said, rules, list_id in page:
                if pk in seen:
                    continue
                seen.add(pk)
                before = decode_json(stored)
                fixed = decided_by_the_person(own_values[pk], before) | {"client_id"}
                fields, marks, dissent = self._written(
                    before, decode_json(said), decode_json(rules), supplied[pk], fixed
                )
                claims.append((pk, marks, supplies.dissent_text(dissent), list_id))
                if was := {name: before.get(name) for name in fields if not same(before.get(name), fields[name])}:
                    changes.append(change_row(pk, "", was, fields, search_text(fields)))
                    names |= was.keys()
                    changed.add(pk)
            sql.load("arrived_changes", changes)
            sql.load("arrived_supplies", claims)
        for table in ("arrived_changes", "arrived_supplies"):
            sql.analyze(table)
        people.change_fields(self._writing, people.changes_in(sql, "arrived_changes"), names)
        self._supply()
        return changed

    def _supplies_of(self, ids: Sequence[int]) -> dict[int, dict[int, Supply]]:
        found: dict[int, dict[int, Supply]] = defaultdict(dict)
        for supply in Supply.objects.filter(source__in=self._claimants, recipient__in=ids):
            found[supply.recipient_id][supply.source_id] = supply
        return found

    def _written(
        self,
        fields: dict[str, Any],
        said: dict[str, Any],
        rules: dict[str, str],
        supplied: dict[int, Supply],
        fixed: set[str],
    ) -> tuple[dict[str, Any], str, Dissent]:
        """Return the person's fields, and the source's marks and dissent, after its record. `fixed` fields stay."""
        own = supplied.pop(self._source.pk, Supply())
        marks, dissent = list(own.marks.ljust(len(self._source.slots), UNTOUCHED)), dict(own.dissent or {})
        for place, slot, steps, priority in self._slots:
            value, held = member_at(said, steps), member_at(fields, steps)
            if value is None:
                continue
            rivals = [
                claim
                for pk, one in supplied.items()
                if (claim := self._claimants[pk].claim(slot, one.marks, one.dissent or {}, held))
            ]
            if steps[0] in fixed:
                result = held
            elif place in rules and held is not None:
                result = WRITES[rules[place]](held, value)
            else:
                wins = held is None or Contest(held, priority, UNTOUCHED, value, rivals, False).is_won_with(value)
                result = value if wins else held
            fields = with_member(fields, steps, result) or {}
            marks[int(place)] = VALUE if same(result, value) else UNTOUCHED
            dissent.pop(place, None)
            if place not in rules and not same(result, value):
                dissent[place] = [value, self._writing.write.number]
        return fields, "".join(marks), dissent

    def _supply(self) -> None:
        lists = self._writing.workspace.lists.in_bulk()
        wanted = self._sql.pages("SELECT DISTINCT list_id FROM arrived_supplies")
        for list_id in [pk for page in wanted for (pk,) in page]:
            sql = self._sql.given(of_list=list_id or 0)
            theirs = "FROM arrived_supplies s WHERE coalesce(s.list_id, 0) = %(of_list)s"
            claims = sql.query(f"SELECT recipient_id, marks, dissent {theirs}")
            supplies.supply_known(self._writing, claims, list_id if list_id in lists else None)
            if list_id in lists:
                joining = f"""SELECT recipient_id, CAST(%(of_run)s AS bigint) AS added_by_run {theirs} AND NOT EXISTS (
                                  SELECT 1 FROM recipients_membership m
                                  WHERE m.list_id = %(of_list)s AND m.recipient_id = s.recipient_id)
                              AND NOT {is_removed("%(of_list)s", "s.recipient_id")}"""
                members.join(self._writing, lists[list_id], sql.query(joining))
