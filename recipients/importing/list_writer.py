"""Merges staged rows into recipients and one list."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import Any

from datasources.mapping.rows import RECORD_KEY, Rows
from datasources.models import Source
from datasources.staging.staged import Sameness
from datasources.staging.summary import EXAMPLES
from datasources.targets import Diff, Import
from recipients.importing.aliases import StagedAliases
from recipients.importing.client_ids import CLIENT, ClientMatch
from recipients.importing.consent.outlook import mailable_note
from recipients.importing.consent.staged import StagedConsent
from recipients.importing.derived import stored_entries
from recipients.importing.people_writer import ConsentWriter
from recipients.importing.profiles import Profiles
from recipients.importing.settings import ListSettings
from recipients.importing.waiting import StagedWaiting
from recipients.lists import list_named
from recipients.models import RecipientList
from recipients.store import addresses, arrivals, members, removals, supplies

_IDS_AT_ONCE = 20_000
# Below one staged row in this many, looking each up beats reading the whole table.
_FEW = 20
_IS_MEMBER = "EXISTS (SELECT 1 FROM known k WHERE k.seq = s.seq AND k.is_member = 1)"
_KEY_LABELS = {RECORD_KEY: "key", "client_id": "client ID"}


class ListWriter(ConsentWriter[ListSettings]):
    def __init__(self, run: Import[ListSettings]) -> None:
        super().__init__(run)
        self.list_name = run.settings.list_name
        by_id = run.settings.match == "client_id"
        carried = {RECORD_KEY: "text"} if run.settings.key else {}
        carried |= {CLIENT: "text", "recipient_id": "integer"} if by_id else {}
        self.consent = StagedConsent(run, self.erasures, by_id)
        self.profiles = Profiles(run, stored_entries(run.entries), self.consent, run.settings.empty, carried)
        self.staged = self.profiles.staged
        self.client_match = ClientMatch(self.staged) if by_id else None
        self.aliases = StagedAliases(self.staged, run.source_id, self.consent.columns.topics, by_id)
        self.waiting = StagedWaiting(self.staged, self.consent.columns.topics)
        self.result = Diff()

    @property
    def _passed(self) -> int:
        return self.run.ledger.passed if self.run.ledger else 0

    def stage(self, batches: Iterable[Rows]) -> None:
        self.staged.load(_with_client_column(batches))
        self.staged.analyze()
        ledger = self.run.ledger
        keys = {RECORD_KEY: RECORD_KEY} if self.settings.key else {}
        for key, column in (keys | ({"client_id": CLIENT} if self.client_match else {"email": "email"})).items():
            if ledger is None or ledger.may_repeat(key):
                sameness = Sameness("email", _KEY_LABELS[key]) if key in _KEY_LABELS else None
                self.result.counts["duplicates"] += self.staged.collapse(column, self.settings.duplicates, sameness)

    def diff(self) -> Diff:
        self._list = existing = list_named(self.run.workspace, self.list_name)
        # From here on, its statements can name the list.
        self.scratch = scratch = self.scratch.given(list=existing.pk if existing else 0)
        counts = self.result.counts
        self.check_erasures()
        if self._passed > _FEW * self.staged.size:
            scratch.expect_few_rows()
        if self.client_match:
            self._match_client_ids(self.client_match)
        else:
            self.aliases.find()
            counts["duplicates"] += self.aliases.combine()
        self.profiles.find_known(
            "r.id = s.recipient_id" if self.client_match else "r.email = s.email", existing.pk if existing else None
        )
        self._keep_removed_off(existing)
        counts["skipped"] += self._pass_over_by_mode()
        self._find_other_changes()
        self.profiles.find_changes("k.is_member = 0 OR k.recipient_id IN (SELECT recipient_id FROM otherwise_changed)")
        self.result.changes = self.profiles.changes
        self.result.changes.note_merges(self.staged.merges)
        known_members = scratch.number("SELECT count(*) FROM known WHERE live = 1 AND is_member = 1")
        updated = scratch.number(
            """SELECT count(*) FROM known WHERE live = 1 AND is_member = 1 AND recipient_id IN (
                   SELECT row_id FROM changes WHERE was IS NOT NULL UNION SELECT recipient_id FROM otherwise_changed)"""
        )
        counts.update(
            created=self.staged.live - known_members,
            updated=updated,
            unchanged=known_members - updated,
            removed=self._find_leavers(),
            invalid_values=self.staged.invalid_values(),
        )
        self._describe(existing)
        return self.result

    def _match_client_ids(self, match: ClientMatch) -> None:
        counts = self.result.counts
        match.find_holders()
        self.aliases.find()
        counts["rejected"] += match.resolve()
        self.result.rejections = match.rejections()
        # A source that only updates members has nothing to say about someone who appears later.
        self.waiting.set_aside(CLIENT, "false" if self.settings.mode == "update" else "email IS NULL")
        counts["skipped"] += self.staged.retire("email IS NULL")
        counts["duplicates"] += self.aliases.combine() + self.staged.collapse("email", self.settings.duplicates)

    def _describe(self, existing: RecipientList | None) -> None:
        scratch, result = self.scratch, self.result
        result.size, result.writes_more = (existing.size, self._claims_change()) if existing else (0, True)
        result.known = scratch.number("SELECT count(*) FROM known WHERE live = 1") + self._passed
        on_the_list = """SELECT r.email FROM recipients_membership m CROSS JOIN recipients_recipient r
                         WHERE m.list_id = %(list)s AND r.id = m.recipient_id"""
        self.consent.describe(result, among=scratch.query(on_the_list))
        self.profiles.describe(result)
        result.entangled = [*result.entangled, *self.aliases.entangled()]
        if self.client_match:
            self.waiting.compare(result, f"SELECT {CLIENT} FROM staged" if self.settings.dataset == "full" else None)
        if count := self.waiting.count:
            result.notes.append(f"Records without an address, which wait until someone has their client ID: {count:,}.")
        if result.counts["created"]:
            result.changes.add_examples(
                scratch, "created", f"SELECT email, data FROM staged s WHERE live = 1 AND NOT {_IS_MEMBER}"
            )
        if result.counts["removed"]:
            leavers = "SELECT r.email FROM leavers l CROSS JOIN recipients_recipient r WHERE r.id = l.recipient_id"
            result.changes.add_examples(scratch, "removed", leavers)
        if self._moves:
            result.changes.changed["email"] = self._moves
            for earlier, email in scratch.first("SELECT earlier, email FROM moves", EXAMPLES):
                result.changes.examples["updated"].append((email, {"email": earlier}, {"email": email}))

    def _claims_change(self) -> bool:
        """Say whether the source starts or stops supplying someone, which no count shows and undo needs."""
        claimed = "SELECT count(*) FROM known WHERE live = 1 AND coalesce(supplied_to, 0) <> %(list)s"
        is_full = self.settings.dataset == "full"
        return bool(self.scratch.number(claimed) or (is_full and self.scratch.number("SELECT count(*) FROM dropped")))

    def _keep_removed_off(self, existing: RecipientList | None) -> None:
        """Those whom a member has removed pass for members, so their records apply and they do not join.

        A quick upload is a member's own doing, and adds them. A source that only updates members adds nobody anyway.
        """
        if not existing or self.settings.mode == "update" or not existing.removals.exists():
            return
        if not Source.objects.get(pk=self.run.source_id).is_quick:
            is_removed = removals.is_removed("%(list)s", "known.recipient_id")
            self.scratch.execute(f"UPDATE known SET is_member = 1 WHERE is_member = 0 AND {is_removed}")

    def _pass_over_by_mode(self) -> int:
        if self.settings.mode == "upsert":
            return 0
        is_member = "EXISTS (SELECT 1 FROM known k WHERE k.seq = staged.seq AND k.is_member = 1)"
        count = self.staged.retire(is_member if self.settings.mode == "create" else f"NOT {is_member}")
        self.scratch.execute(f"UPDATE known SET live = 0 WHERE is_member = {int(self.settings.mode == 'create')}")
        return count

    def _find_other_changes(self) -> None:
        """Fill `otherwise_changed` with the recipients whose consent or address changes."""
        self.consent.weigh()
        self.scratch.fill("otherwise_changed", self.consent.changed_people(), recipient_id="integer")
        self._moves = self.client_match.find_moves() if self.client_match else 0
        if self._moves:
            self.scratch.execute("INSERT INTO otherwise_changed SELECT recipient_id FROM moves")
        self.scratch.analyze("otherwise_changed")

    def _find_leavers(self) -> int:
        """Fill `dropped` with those whom the source no longer lists, and `leavers` with those who go for that."""
        if self.settings.dataset != "full":
            return 0
        self.scratch.index("known", "recipient_id")
        unstaged = """SELECT p.recipient_id FROM recipients_supply p
                      WHERE p.source_id = %(source)s AND p.list_id = %(list)s
                        AND NOT EXISTS (SELECT 1 FROM known k WHERE k.recipient_id = p.recipient_id)"""
        if self.run.ledger and self._passed:
            self.scratch.create("dropped", recipient_id="id")
            for ids in filter(None, self.run.ledger.without_passed(self.scratch.pages(unstaged, _IDS_AT_ONCE))):
                self.scratch.load("dropped", zip(ids))
            self.scratch.analyze("dropped")
        else:
            self.scratch.fill("dropped", unstaged, recipient_id="id")
        return self.scratch.fill(
            "leavers",
            """SELECT d.recipient_id FROM dropped d CROSS JOIN recipients_membership m
               WHERE m.list_id = %(list)s AND m.recipient_id = d.recipient_id AND m.added_by_run IS NOT NULL
                 AND NOT EXISTS (
                     SELECT 1 FROM datasources_source o CROSS JOIN recipients_supply p
                     WHERE o.workspace_id = %(workspace)s AND o.id <> %(source)s
                       AND p.source_id = o.id AND p.recipient_id = d.recipient_id AND p.list_id = %(list)s)""",
            recipient_id="id",
        )

    def apply(self) -> dict[str, Any]:
        scratch, writing = self.scratch, self.start_writing()
        the_list = self._list or RecipientList.objects.create(workspace=self.run.workspace, name=self.list_name)
        self.aliases.apply(writing)
        self._created = created = self.profiles.apply(writing, the_list.pk, bool(self.waiting.count))
        joining = "SELECT {} AS recipient_id, %(run)s AS added_by_run FROM {}"
        members.join(
            writing, the_list, scratch.query(joining.format("recipient_id", "known WHERE live = 1 AND is_member = 0"))
        )
        members.join_created(
            writing, the_list, created, scratch.query(joining.format(f"number + {created.offset}", "added"))
        )
        if self.settings.dataset == "full":
            supplies.set_list(writing, scratch.query("SELECT recipient_id FROM dropped"), None)
            leavers = scratch.query("SELECT recipient_id FROM leavers")
            # They leave by the source's word, so its word can bring them back.
            removals.forget(writing, the_list, leavers)
            members.leave(writing, the_list, leavers)
        # After the noes, which then cover both addresses. Holds move too, and are settled under the new one.
        if self.client_match and addresses.readdress(writing, self.client_match.moves()):
            self.consent.holds.settle(writing)
        if self.client_match:
            self.waiting.apply(writing, the_list.pk)
        self._enriched = arrivals.apply_waiting(writing) if "client_id" in self.profiles.fields else set()
        return {"list": the_list.pk}

    def closing_notes(self) -> list[str]:
        return [*self._mailable_notes(), *super().closing_notes()]

    def _mailable_notes(self) -> list[str]:
        source, created = Source.objects.get(pk=self.run.source_id), self.result.counts["created"]
        note, written = (
            partial(mailable_note, self.run.workspace, self.scratch),
            "SELECT email FROM staged s WHERE live = 1",
        )
        if source.last_success_at is None and self.staged.live:
            return [note(written, self.staged.live, "Can be mailed")]
        if source.is_quick and created:
            return [note(f"{written} AND NOT {_IS_MEMBER}", created, "New members who can be mailed")]
        return []

    def written_rows(self) -> Iterable[Sequence[Sequence[int]]]:
        """Those whom waiting records have changed since are left out, so that the next run reads them."""
        pages = self.scratch.pages(
            f"""SELECT seq, recipient_id FROM known WHERE live = 1
                UNION ALL SELECT seq, number + {self._created.offset} FROM added""",
            _IDS_AT_ONCE,
        )
        return ([row for row in page if row[1] not in self._enriched] for page in pages) if self._enriched else pages


def _with_client_column(batches: Iterable[Rows]) -> Iterator[Rows]:
    for rows in batches:
        rows.columns[CLIENT] = rows.column("client_id")
        yield rows
