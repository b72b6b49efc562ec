"""Takes back what a run did to people, from its entries in the change log."""

from datasources.models import Run, Status
from datasources.staging import history
from datasources.staging.history import said
from datasources.targets import Undoing
from recipients.fields import stored_fields
from recipients.models import Kind, OwnValue
from recipients.search import search_text
from recipients.standard_fields import is_topic
from recipients.store import addresses, aliases, consent, holds, members, opt_outs, people, supplies, waiting
from recipients.store.removals import is_removed
from recipients.store.writing import Writing
from workspaces.actors import Actor, ActorKind

_OTHER_SOURCES = """FROM datasources_source o CROSS JOIN recipients_supply p
                    WHERE o.workspace_id = %(workspace)s AND o.id <> %(source)s AND p.source_id = o.id"""
_EDITS = ", ".join(f"'{kind}'" for kind in (Kind.CHANGED, Kind.READDRESSED, Kind.MERGED, Kind.JOINED, Kind.LEFT))


def _entries(kind: Kind) -> str:
    """Return SQL from FROM on for the run's entries `h` of this kind, with their recipients `r`."""
    return f"""FROM recipients_write w CROSS JOIN recipients_logentry h CROSS JOIN recipients_recipient r
               WHERE w.run_id = %(run)s AND w.actor_kind = '{ActorKind.SOURCE}' AND h.write_id = w.id
                 AND h.kind = '{kind}' AND r.id = h.recipient_id"""


class PeopleUndo:
    """Its steps return sentences that say what they did."""

    def __init__(self, undoing: Undoing) -> None:
        self.undoing, self.workspace, self.run_id = undoing, undoing.workspace, undoing.run_id
        self.scratch = undoing.scratch
        actor = Actor(ActorKind.UNDO, undoing.actor, undoing.source_id, undoing.run_id)
        self.writing = Writing(undoing.workspace, actor, undoing.scratch)

    def restore_supplies(self) -> None:
        """Else the source would go on keeping people whom only this run had. A later run of it has its own say."""
        supplies.forget_dissent(self.writing)
        aliases.forget_run(self.writing)
        if not Run.objects.filter(source=self.undoing.source_id, pk__gt=self.run_id, status=Status.SUCCEEDED).exists():
            supplies.take_back(self.writing, self.undoing.written.get("list"))

    def restore_fields(self) -> list[str]:
        known = [name for name in stored_fields(self.workspace) if not is_topic(name)]
        report = said(waiting.take_back(self.writing), "Records that wait for their client ID, put back as they were")
        return report + self._restore_values(known) + self._restore_addresses()

    def _restore_values(self, known: list[str]) -> list[str]:
        """A person has several entries if the run changed their consent too, or if a record of theirs had waited."""
        turns = f"SELECT h.id, row_number() OVER (PARTITION BY r.id ORDER BY h.id DESC) {_entries(Kind.CHANGED)}"
        self.scratch.fill("undone_changes", turns, id="id", turn="integer")
        report = []
        for turn in range(1, self.scratch.number("SELECT max(turn) FROM undone_changes") + 1):
            steps = f"""SELECT r.id, r.fields, h.was, h.now
                        FROM undone_changes u CROSS JOIN recipients_logentry h CROSS JOIN recipients_recipient r
                        WHERE u.turn = {turn} AND h.id = u.id AND r.id = h.recipient_id"""
            report += history.find_restorations(self.scratch, "changes", steps, search_text, known, OwnValue.of_each)
            # Nobody knows any more who gave the earlier values, so no source may clear them.
            people.change_fields(self.writing, people.changes_in(self.scratch, "changes"), known)
        return report

    def restore_consent(self) -> list[str]:
        """The run's noes stay, as its opt-outs do."""
        return said(
            consent.take_back(self.writing, noes=False), "Addresses whose yes or blank was taken off the record"
        )

    def _restore_addresses(self) -> list[str]:
        scratch, moved = self.scratch, _entries(Kind.READDRESSED)
        was, now = (scratch.dialect.member_text(column, "email") for column in ("h.was", "h.now"))
        has_it = f"o.workspace_id = %(workspace)s AND o.email = {was}"
        scratch.fill(
            "moves_back",
            f"""SELECT r.id, r.email, {was} {moved} AND r.email = {now}
                AND NOT EXISTS (SELECT 1 FROM recipients_recipient o WHERE {has_it})
                AND NOT EXISTS (SELECT 1 FROM recipients_alias o WHERE {has_it} AND o.recipient_id <> r.id)""",
            recipient_id="id",
            earlier="text",
            email="text",
        )
        total, moves = scratch.number(f"SELECT count(*) {moved}"), scratch.query("SELECT * FROM moves_back")
        count = addresses.readdress(self.writing, moves, keeps_earlier=False) if total else 0
        return said(count, "Got their earlier address back") + said(
            total - count, "Kept their address, because it has changed or the earlier one is taken"
        )

    def restore_members(self) -> list[str]:
        the_list = self.workspace.lists.filter(pk=self.undoing.written["list"]).first()
        if the_list is None:
            return ["Its list has been deleted."]
        scratch = self.scratch.given(list=the_list.pk)
        added_by = f"CAST({scratch.dialect.member_text('h.was', 'added_by_run')} AS bigint)"
        gone = f"SELECT r.id AS recipient_id, {added_by} AS added_by_run {_entries(Kind.LEFT)}"
        is_back = "SELECT 1 FROM recipients_membership m WHERE m.list_id = %(list)s AND m.recipient_id = r.id"
        returning = f"{gone} AND NOT EXISTS ({is_back}) AND NOT {is_removed('%(list)s', 'r.id')}"
        returned = members.join(self.writing, the_list, scratch.query(returning))
        supplies.set_list(self.writing, scratch.query(gone), the_list.pk)
        added = "FROM recipients_membership m WHERE m.list_id = %(list)s AND m.added_by_run = %(run)s"
        supplies.set_list(self.writing, scratch.query(f"SELECT m.recipient_id {added}"), None)
        supplied = f"SELECT 1 {_OTHER_SOURCES} AND p.recipient_id = m.recipient_id AND p.list_id = %(list)s"
        is_unwanted = f"NOT EXISTS ({supplied}) OR {is_removed('%(list)s', 'm.recipient_id')}"
        scratch.fill("unlisted", f"SELECT m.recipient_id {added} AND ({is_unwanted})", recipient_id="id")
        left = members.leave(self.writing, the_list, scratch.query("SELECT recipient_id FROM unlisted"))
        kept = scratch.number(f"SELECT count(*) {added}")
        report = said(returned, "Returned to the list") + said(left, "Left the list")
        return report + said(kept, "Stay on the list, because another source supplies them")

    def delete_created(self) -> list[str]:
        created = "FROM recipients_recipient r WHERE r.workspace_id = %(workspace)s AND r.created_by_run = %(run)s"
        self.scratch.fill(
            "unwanted",
            f"""SELECT r.id {created}
                AND NOT EXISTS (SELECT 1 FROM recipients_recipientlist l CROSS JOIN recipients_membership m
                                WHERE l.workspace_id = %(workspace)s AND m.list_id = l.id AND m.recipient_id = r.id)
                AND NOT EXISTS (SELECT 1 {_OTHER_SOURCES} AND p.recipient_id = r.id)
                AND NOT EXISTS (SELECT 1 FROM recipients_event e WHERE e.recipient_id = r.id)
                AND NOT EXISTS (SELECT 1 FROM recipients_logentry h CROSS JOIN recipients_write w
                                WHERE h.recipient_id = r.id AND h.kind IN ({_EDITS}) AND w.id = h.write_id
                                  AND w.actor_kind NOT IN ('{ActorKind.SOURCE}', '{ActorKind.UNDO}'))""",
            recipient_id="id",
        )
        count = people.delete(self.writing, self.scratch.query("SELECT recipient_id FROM unwanted"))
        kept = self.scratch.number(f"SELECT count(*) {created}")
        return said(count, "New recipients deleted") + said(
            kept, "New recipients who stay, because something else refers to them"
        )

    def lift_opt_outs(self) -> list[str]:
        """Lift the opt-outs, noes and holds that this run recorded."""
        own = "FROM recipients_optout WHERE workspace_id = %(workspace)s AND run_id = %(run)s"
        self.scratch.fill("lifted", f"SELECT DISTINCT email {own}", email="text")
        count = opt_outs.lift(self.writing, self.scratch.query(f"SELECT id {own}"), "The run was taken back.")
        kept = self.scratch.number(
            """SELECT count(DISTINCT o.email) FROM lifted l CROSS JOIN recipients_optout o
               WHERE o.workspace_id = %(workspace)s AND o.email = l.email"""
        )
        waiting.take_back_noes(self.writing)
        return [
            *said(count - kept, "Opt-outs lifted"),
            *said(kept, "Still opted out, because that was also recorded elsewhere"),
            *said(consent.take_back(self.writing, noes=True), "Addresses whose no was taken off the record"),
            *said(holds.release(self.writing, holds.of_run(self.run_id)), "Released from hold"),
        ]
