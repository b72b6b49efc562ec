"""Merges the table `staged` into recipients' fields, for lists and events alike."""

from collections.abc import Sequence
from typing import Any

from datasources.corrections.newer import sparing_newer
from datasources.errors import RunError
from datasources.mapping.entries import Entry
from datasources.mapping.fields import shown_name
from datasources.models import Source
from datasources.staging.changes import find_changes, may_differ
from datasources.staging.dialects import note_growth
from datasources.staging.layout import NO_VALUE, Layout
from datasources.staging.rules import rules_for
from datasources.staging.staged import Staged
from datasources.staging.summary import ChangeSummary
from datasources.targets import Diff, Import
from recipients.fields import mapping_fields, stored_fields
from recipients.importing import newer
from recipients.importing.arbitration import GIVES_WAY, Arbitration
from recipients.importing.consent.staged import StagedConsent
from recipients.models import Field, Recipient, Supply
from recipients.search import search_text, search_texts
from recipients.standard_fields import is_topic
from recipients.store import people, supplies
from recipients.store.people import Created
from recipients.store.writing import Writing

_MARKS = f"replace(coalesce(c.marks, d.owned, k.owned, d.marks, s.marks), '{GIVES_WAY}', '{NO_VALUE}')"
# With so many, the index of addresses outgrows the database's cache, and is much quicker to fill in its own order.
_SORTED_FROM = 2_000_000
_DISSENT_CHANGES = "coalesce(d.dissent, '{}') <> coalesce(k.dissent, '{}')"


class Profiles:
    """Stages what a run's rows say about people, compares that with the recipients, and hands it to the store."""

    def __init__(
        self, run: Import[Any], entries: Sequence[Entry], consent: StagedConsent, empty: str, carried: dict[str, str]
    ) -> None:
        self.run, self.scratch, self._consent = run, run.scratch, consent
        self.fields = {entry.field.name: entry.field for entry in entries}
        self._source = Source.objects.filter(pk=run.source_id)
        layout = Layout(self._source.get().slots, [entry.slot for entry in entries])
        rules = [rule for rule in rules_for(entries, layout, empty) if not is_topic(rule.slot)]
        carried = {"email": "text", **carried, **consent.carried}
        self.staged = Staged(self.scratch, layout, rules, carried, search_texts, ranked=consent.carried)
        self.changes = ChangeSummary()

    def find_known(self, is_recipient: str, list_id: int | None = None) -> None:
        """Fill `known` with the staged rows `s`, live or not, for which the SQL finds a recipient `r`."""
        self._check_fields()
        self.scratch.given(list=list_id).fill(
            "known",
            f"""SELECT s.seq, r.id, s.live, CASE WHEN m.list_id IS NULL THEN 0 ELSE 1 END, p.marks, p.list_id,
                       p.dissent,
                       {may_differ(self.staged, "r.fields", "p.marks")}
                FROM staged s CROSS JOIN recipients_recipient r
                LEFT JOIN recipients_membership m ON m.list_id = %(list)s AND m.recipient_id = r.id
                LEFT JOIN recipients_supply p ON p.source_id = %(source)s AND p.recipient_id = r.id
                WHERE r.workspace_id = %(workspace)s AND {is_recipient}""",
            seq="id",
            recipient_id="integer",
            live="integer",
            is_member="integer",
            owned="text",
            supplied_to="integer",
            dissent="json",
            may_differ="integer",
        )

    def _check_fields(self) -> None:
        """Someone may have made, changed or deleted a field while the input was being read."""
        present = mapping_fields(self.run.workspace)
        now = {name.casefold(): (name, field.refusal or field.type) for name, field in present.items()}
        for field in self.fields.values():
            expected = (field.name, field.type)
            if now.get(field.name.casefold(), expected if field.is_new else None) != expected:
                raise RunError(
                    f"The field “{shown_name(field.name)}” was changed during this run. Run the source again."
                )

    def find_changes(self, is_changed_already: str) -> None:
        """Fill `changes`. Where the SQL over `k` and `s` holds, variables are written too."""
        self._arbitration = Arbitration(self.staged, self._source.get())
        self._arbitration.decide()
        self.changes = find_changes(
            self.staged,
            "changes",
            f"""SELECT r.id, r.email, r.fields, coalesce(d.owned, k.owned), coalesce(d.data, s.data),
                       coalesce(d.marks, s.marks), {is_changed_already}
                FROM known k CROSS JOIN staged s CROSS JOIN recipients_recipient r LEFT JOIN decided d ON d.seq = k.seq
                WHERE k.live = 1 AND k.may_differ = 1 AND s.seq = k.seq AND r.id = k.recipient_id""",
            search_text,
            spare=sparing_newer(self.run.run_id, newer.recipient_creators, newer.changed_fields),
        )

    def describe(self, diff: Diff) -> None:
        """Add what the run leaves to others. Those records are read again, since the others may give way."""
        if left := self._arbitration.left:
            diff.notes.append(f"Values left to another source, or to an edit by hand: {left:,}.")
        pairs = "FROM decided d CROSS JOIN known k WHERE k.seq = d.seq"
        diff.writes_more |= self.scratch.exists(f"SELECT 1 {pairs} AND {_DISSENT_CHANGES}")
        dissenting = self.scratch.pages(f"SELECT k.recipient_id {pairs} AND d.dissent IS NOT NULL")
        diff.entangled = [*diff.entangled, *(pk for page in dissenting for (pk,) in page)]

    def apply(self, writing: Writing, list_id: int | None = None, has_waiting: bool = False) -> Created:
        """Write consent and the fields. Afterwards, `added` has the `seq` and `number` of each new recipient.

        With `has_waiting`, some rows wait for their people, and need their fields although none is written yet.
        """
        existing = stored_fields(self.run.workspace)
        for field in self.fields.values():
            if field.name not in existing and (self.staged.live or has_waiting):
                Field.objects.create(workspace=self.run.workspace, name=field.name, type=field.type)
        self._source.update(slots=self.staged.layout.slots)
        self._consent.record(writing)
        supplied, created = self._update_known(writing, list_id), self._insert_new(writing, list_id)
        self._consent.show(writing)
        known = self.staged.live - created.count + (self.run.ledger.passed if self.run.ledger else 0)
        note_growth(Recipient, created.count, known, "id", "workspace_id", "email")
        note_growth(Supply, created.count + supplied, known - supplied, "source_id", "recipient_id", "list_id")
        return created

    def _update_known(self, writing: Writing, list_id: int | None) -> int:
        people.change_fields(writing, people.changes_in(self.scratch, "changes"), self.changes.changed)
        news = self.scratch.given(list=list_id or 0).query(
            f"""SELECT k.recipient_id, {_MARKS} AS marks,
                       CASE WHEN d.seq IS NULL THEN k.dissent ELSE d.dissent END AS dissent
                FROM known k CROSS JOIN staged s LEFT JOIN changes c ON c.row_id = k.recipient_id
                LEFT JOIN decided d ON d.seq = k.seq WHERE k.live = 1 AND s.seq = k.seq
                  AND (k.owned IS NULL OR {_MARKS} <> k.owned OR coalesce(k.supplied_to, 0) <> %(list)s
                       OR (d.seq IS NOT NULL AND {_DISSENT_CHANGES}))"""
        )
        return supplies.supply_known(writing, news, list_id)

    def _insert_new(self, writing: Writing, list_id: int | None) -> Created:
        scratch = self.scratch
        new = "FROM staged s WHERE s.live = 1 AND NOT EXISTS (SELECT 1 FROM known k WHERE k.seq = s.seq)"
        number = "s.seq" if self.staged.live < _SORTED_FROM else "row_number() OVER (ORDER BY s.email)"
        numbered = f"SELECT {number}, s.seq, s.marks {new}"
        if not scratch.fill("added", numbered, number="id", seq="integer", marks="text"):
            return Created()
        [(first, last)] = scratch.first("SELECT min(number), max(number) FROM added", 1)
        rows = scratch.query(f"SELECT {number} AS number, s.email, s.data AS fields, s.search {new}")
        created = people.create(writing, rows, range(first, last + 1))
        marks = scratch.query(f"SELECT number + {created.offset} AS recipient_id, marks FROM added")
        supplies.supply_created(writing, marks, list_id)
        return created
