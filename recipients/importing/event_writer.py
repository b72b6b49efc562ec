"""Merges staged events into the stored ones, and what they say about people into recipients."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from datasources.corrections.newer import sparing_newer
from datasources.mapping.rows import Rows
from datasources.staging.changes import find_changes, may_differ
from datasources.staging.layout import VALUE, Layout
from datasources.staging.rules import rules_for
from datasources.staging.staged import Sameness, Staged
from datasources.targets import Diff, Import
from datasources.values.base import MISSING
from recipients.importing import event_matching, newer, ownerless
from recipients.importing.aliases import StagedAliases
from recipients.importing.client_ids import CLIENT
from recipients.importing.consent.staged import EVERYONE, StagedConsent
from recipients.importing.event_identity import identity_of
from recipients.importing.event_keys import EventKeys, as_written
from recipients.importing.event_matching import WHO
from recipients.importing.event_people import find_people
from recipients.importing.ownerless import OWNERLESS_AT
from recipients.importing.people_writer import ConsentWriter
from recipients.importing.profiles import Profiles
from recipients.importing.settings import EventSettings
from recipients.importing.waiting import StagedWaiting
from recipients.standard_fields import PROFILE
from recipients.store import arrivals, consent, events, people
from recipients.store.writing import Writing

_OWN_FIELDS = ("email", "client_id", "name", "time", "id")
# Examples are filed under the person's address, so that erasing finds them.
_PERSON = "LEFT JOIN recipients_recipient r ON r.id = p.recipient_id"
_LABEL = "coalesce(r.email, s.email, p.client_id)"
_SAME_PERSON = Sameness("coalesce(email, client_id)", "event ID")


class EventWriter(ConsentWriter[EventSettings]):
    """Events are staged in `incoming`, and under their `profile_seq` what they say about recipients in `staged`."""

    def __init__(self, run: Import[EventSettings]) -> None:
        super().__init__(run)
        self.result = Diff()
        about_people = [entry for entry in run.entries if entry.field.name.startswith(PROFILE)]
        properties = [
            entry for entry in run.entries if entry not in about_people and entry.field.name not in _OWN_FIELDS
        ]
        layout, untyped = Layout([], [entry.slot for entry in properties]), list(map(as_written, properties))
        carried = dict.fromkeys(("email", "client_id", "name", "time", "event_id", "digest"), "text")
        carried |= {OWNERLESS_AT: "integer", "profile_seq": "integer"}
        self.events = Staged(
            run.scratch, layout, rules_for(untyped, layout, run.settings.empty), carried, table="incoming"
        )
        self._keys = EventKeys(properties, run.settings)
        self._has_ids = bool(run.settings.key) or any(entry.field.name == "id" for entry in run.entries)
        name = next((entry for entry in run.entries if entry.field.name == "name"), None)
        self._identity = identity_of(name, untyped, self._has_ids, run.settings)
        profile = [
            replace(entry, field=replace(entry.field, name=entry.field.name.removeprefix(PROFILE)))
            for entry in about_people
        ]
        self.consent = StagedConsent(run, self.erasures, by_client_id=True, events_prefix=PROFILE)
        # One event without a value says nothing about the person.
        self.profiles = Profiles(run, profile, self.consent, "keep", {CLIENT: "text"})
        topics = self.consent.columns.topics
        self.aliases = StagedAliases(self.profiles.staged, run.source_id, topics)
        self.waiting = StagedWaiting(self.profiles.staged, topics, are_events=True)
        self._enriches = bool(profile)

    def screen(self, rows: Rows) -> None:
        super().screen(rows)
        ownerless.admit(rows, self._keys.ids_in(rows))

    def stage(self, batches: Iterable[Rows]) -> None:
        if self._enriches:
            for rows in map(self._keys.add_to, batches):
                self._stage_with_profiles(rows)
        else:
            self.events.load(map(self._keys.add_to, batches))
        self.events.analyze()
        if self._has_ids:
            self.result.counts["duplicates"] = self.events.collapse("event_id", self.settings.duplicates, _SAME_PERSON)

    def _stage_with_profiles(self, rows: Rows) -> None:
        """A record that names nobody writes no profile, and does not displace a duplicate that does."""
        about_nobody = {index for index, position in enumerate(rows.column(OWNERLESS_AT)) if position is not MISSING}
        first = self.events.size + 1
        rows.columns["profile_seq"] = [
            MISSING if index in about_nobody else first + index for index in range(len(rows))
        ]
        self.events.load([rows])
        about_people = {
            slot.removeprefix(PROFILE): column
            for slot, column in rows.columns.items()
            if slot.startswith(PROFILE) or slot in self.consent.carried
        }
        keys = {"email": rows.column("email"), CLIENT: rows.column("client_id")}
        self.profiles.staged.load([replace(rows, columns=about_people | keys, keyless=rows.keyless | about_nobody)])

    def diff(self) -> Diff:
        scratch, counts = self.scratch, self.result.counts
        self.check_erasures()
        find_people(scratch, self.run.workspace)
        event_matching.find_stored(scratch, self.run.source_id, self._identity)
        self.result.unidentified = ownerless.find_owners(self.events)
        if self.settings.mode != "upsert":
            is_stored = "EXISTS (SELECT 1 FROM stored k WHERE k.seq = incoming.seq)"
            counts["skipped"] = self.events.retire(is_stored if self.settings.mode == "create" else f"NOT {is_stored}")
        known = scratch.number("SELECT count(*) FROM stored k CROSS JOIN incoming s WHERE s.seq = k.seq AND s.live = 1")
        updated = self._find_updates()
        updated += min(known - updated, self._find_profile_changes())
        counts.update(created=self.events.live - known, updated=updated, unchanged=known - updated)
        counts.update(invalid_values=self.events.invalid_values())
        if self.settings.dataset == "full":
            counts.update(removed=event_matching.find_dropped(scratch, self._keys.rejected))
        self._note_waiting()
        self.result.known = known
        if counts["removed"]:
            self.result.size = self.run.workspace.events.filter(source_id=self.run.source_id).count()
            dropped = """SELECT r.email FROM dropped d CROSS JOIN recipients_event e CROSS JOIN recipients_recipient r
                         WHERE e.id = d.event_id AND r.id = e.recipient_id"""
            self.result.changes.add_examples(scratch, "removed", dropped)
        new = f"FROM incoming s CROSS JOIN people p {_PERSON} WHERE p.seq = s.seq AND s.live = 1"
        new += " AND NOT EXISTS (SELECT 1 FROM stored k WHERE k.seq = s.seq)"
        self.result.changes.add_examples(scratch, "created", f"SELECT {_LABEL}, s.data {new}")
        return self.result

    def _find_updates(self) -> int:
        """Fill `event_changes` with new properties, and `updates` with every event that changes in any way."""
        scratch = self.scratch
        pairs = f"""FROM stored k CROSS JOIN incoming s CROSS JOIN people p CROSS JOIN recipients_event e {_PERSON}
                   WHERE s.seq = k.seq AND p.seq = k.seq AND e.id = k.event_id
                     AND s.live = 1 AND (s.event_id IS NOT NULL OR e.key <> s.digest)"""
        moved = f"""(e.key <> coalesce(s.event_id, s.digest)
                     OR e.name <> s.name OR e.time <> {scratch.dialect.timestamp("s.time")}
                     OR {WHO.format("e")} <> coalesce({WHO.format("p")}, 'new'))"""
        all_owned = f"'{VALUE * len(self.events.layout.slots)}'"
        self.result.changes = find_changes(
            self.events,
            "event_changes",
            f"""SELECT e.id, {_LABEL},
                       e.properties, CASE WHEN e.source_id = %(source)s THEN {all_owned} END,
                       s.data, s.marks, {moved}
                {pairs} AND e.properties <> s.data
                  AND (s.marks <> {all_owned} OR {may_differ(self.events, "e.properties", None)} = 1)""",
            known="stored",
            spare=sparing_newer(self.run.run_id, newer.event_creators, newer.changed_properties),
        )
        self.result.changes.note_merges(self.events.merges)
        return scratch.fill(
            "updates",
            f"""SELECT k.seq, e.id {pairs}
                AND ({moved} OR e.id IN (SELECT row_id FROM event_changes WHERE was IS NOT NULL))""",
            seq="id",
            event_id="integer",
        )

    def _find_profile_changes(self) -> int:
        """Return how many recipients change although none of their events does."""
        scratch, staged = self.scratch, self.profiles.staged
        if self._enriches:
            scratch.index("incoming", "profile_seq")
            staged.retire("NOT EXISTS (SELECT 1 FROM incoming s WHERE s.profile_seq = staged.seq AND s.live = 1)")
            scratch.execute(
                """UPDATE staged AS s SET email = coalesce(p.alias, r.email)
                   FROM people p CROSS JOIN recipients_recipient r
                   WHERE p.seq = s.seq AND r.id = p.recipient_id
                     AND coalesce(s.email, '') <> coalesce(p.alias, r.email)"""
            )
            scratch.execute("DELETE FROM staged WHERE live = 0")
            staged.analyze()
            staged.collapse("email", "by_rules")
        self._set_aside_waiting()
        self.aliases.find()
        self.aliases.combine()
        self.consent.weigh()
        self.waiting.compare(self.result)
        self.profiles.find_known("s.live = 1 AND r.email = s.email")
        scratch.fill(
            "active_people",
            """SELECT DISTINCT p.recipient_id FROM incoming s CROSS JOIN people p
               LEFT JOIN stored k ON k.seq = s.seq LEFT JOIN updates u ON u.seq = s.seq
               WHERE s.live = 1 AND p.seq = s.seq AND p.recipient_id IS NOT NULL
                 AND (k.seq IS NULL OR u.seq IS NOT NULL)""",
            recipient_id="id",
        )
        is_active = "EXISTS (SELECT 1 FROM active_people a WHERE a.recipient_id = {})"
        self.profiles.find_changes("k.recipient_id IN (SELECT recipient_id FROM active_people)")
        self.result.changes.include(self.profiles.changes, PROFILE)
        self.consent.describe(self.result, among=scratch.query(EVERYONE))
        self.profiles.describe(self.result)
        changed = f"SELECT row_id FROM changes WHERE was IS NOT NULL UNION {self.consent.changed_people()}"
        return scratch.number(f"SELECT count(*) FROM ({changed}) c WHERE NOT {is_active.format('c.row_id')}")

    def _set_aside_waiting(self) -> None:
        """What events say about a client ID that nobody has yet waits with them."""
        staged = self.profiles.staged
        if self.scratch.exists("SELECT 1 FROM staged WHERE email IS NULL"):
            self.scratch.execute(f"UPDATE staged SET {CLIENT} = NULL WHERE email IS NOT NULL")
            staged.collapse(CLIENT, "by_rules")
        self.waiting.set_aside(CLIENT, "email IS NULL")
        staged.retire("email IS NULL")
        self.scratch.execute("DELETE FROM staged WHERE email IS NULL")

    def _note_waiting(self) -> None:
        is_waiting = "p.seq = s.seq AND s.live = 1 AND p.recipient_id IS NULL AND s.email IS NULL"
        if count := self.scratch.number(f"SELECT count(*) FROM incoming s CROSS JOIN people p WHERE {is_waiting}"):
            self.result.notes.append(f"Events that wait until someone has their client ID: {count:,}.")

    def apply(self) -> dict[str, Any]:
        scratch, writing = self.scratch, self.start_writing()
        self.aliases.apply(writing)
        self.profiles.apply(writing, has_waiting=bool(self.waiting.count))
        self._create_people(writing)
        columns = f"""p.recipient_id, p.client_id, coalesce(s.event_id, s.digest) AS event_key, s.name,
                      {scratch.dialect.timestamp("s.time")} AS time"""
        if self.settings.dataset == "full":
            events.remove(writing, scratch.query("SELECT event_id FROM dropped"))
        changed = f"""SELECT u.event_id, {columns}, c.fields AS properties
                      FROM updates u CROSS JOIN incoming s CROSS JOIN people p
                      LEFT JOIN event_changes c ON c.row_id = u.event_id WHERE s.seq = u.seq AND p.seq = u.seq"""
        events.change(writing, scratch.query(changed))
        new = f"""SELECT s.seq, {columns}, s.data AS properties FROM incoming s CROSS JOIN people p
                  WHERE s.live = 1 AND p.seq = s.seq AND NOT EXISTS (SELECT 1 FROM stored k WHERE k.seq = s.seq)"""
        events.add(writing, scratch.query(new))
        self._note_aliases(writing)
        self.waiting.apply(writing)
        if "client_id" in self.profiles.fields:
            arrivals.apply_waiting(writing)
        return self._identity._asdict()

    def _note_aliases(self, writing: Writing) -> None:
        """Undoing a merge gives a new event to the person whose address it came under."""
        if self.run.workspace.aliases.exists():
            new = """SELECT DISTINCT e.id AS event_id, e.recipient_id, p.alias
                     FROM people p CROSS JOIN incoming s CROSS JOIN recipients_event e
                     WHERE p.alias IS NOT NULL AND p.recipient_id IN (SELECT recipient_id FROM recipients_merge)
                       AND s.seq = p.seq AND s.live = 1 AND NOT EXISTS (SELECT 1 FROM stored k WHERE k.seq = s.seq)
                       AND e.workspace_id = %(workspace)s AND e.key = coalesce(s.event_id, s.digest)
                       AND e.recipient_id = p.recipient_id AND e.created_by_run = %(run)s"""
            events.note_aliases(writing, self.scratch.query(new))

    def _create_people(self, writing: Writing) -> None:
        """An unknown address becomes a recipient who is on no list."""
        scratch = self.scratch
        count = scratch.fill(
            "strangers",
            """SELECT row_number() OVER (), email FROM (
                   SELECT DISTINCT s.email FROM incoming s CROSS JOIN people p
                   WHERE s.live = 1 AND p.seq = s.seq AND p.recipient_id IS NULL AND s.email IS NOT NULL) addresses
               WHERE NOT EXISTS (SELECT 1 FROM recipients_recipient r
                                 WHERE r.workspace_id = %(workspace)s AND r.email = addresses.email)""",
            number="id",
            email="text",
        )
        nothing = scratch.dialect.cast("'{}'", "json")
        strangers = scratch.query(f"SELECT number, email, {nothing} AS fields, '' AS search FROM strangers")
        people.create(writing, strangers, range(1, count + 1))
        consent.show_in_fields(writing, scratch.query("SELECT email FROM strangers"))
        scratch.execute(
            """UPDATE people AS p SET recipient_id = r.id FROM incoming s CROSS JOIN recipients_recipient r
               WHERE p.recipient_id IS NULL AND s.seq = p.seq
                 AND r.workspace_id = %(workspace)s AND r.email = s.email"""
        )
