"""Takes back what a run did to recipients, a list and opt-outs."""

from datasources.models import Change, Run, Status
from datasources.staging import history
from datasources.staging.history import OF_RUN, said
from datasources.staging.layout import decode_json
from datasources.staging.scratch import Scratch
from datasources.targets import Undoing
from recipients.fields import stored_fields
from recipients.importing.ownership import disown_changes
from recipients.importing.profiles import write_changes
from recipients.models import RECIPIENT, RecipientList
from recipients.opt_outs import carry_over
from recipients.search import search_text

_OF_RECIPIENTS = (
    f'FROM datasources_change h CROSS JOIN recipients_recipient r WHERE {OF_RUN} AND r.id = CAST(h."row" AS bigint)'
)
_OTHER_SOURCES = """FROM datasources_source o CROSS JOIN recipients_supply p
                    WHERE o.workspace_id = %(workspace)s AND o.id <> %(source)s AND p.source_id = o.id"""


def restore_fields(undoing: Undoing) -> list[str]:
    scratch = undoing.scratch
    scratch.values["subject"] = RECIPIENT
    is_move = f"{scratch.dialect.member_text('h.was', 'email')} IS NOT NULL"
    steps = f"{_OF_RECIPIENTS} AND h.action = 'changed'"
    known = stored_fields(undoing.workspace)
    report = history.find_restorations(
        scratch, "changes", f"SELECT r.id, r.fields, h.was, h.now {steps} AND NOT {is_move}", search_text, known
    )
    write_changes(scratch)
    # Nobody knows any more who gave the earlier values, so no source may clear them.
    disown_changes(scratch, undoing.workspace.sources.all(), known)
    moves = [row for page in scratch.pages(f"SELECT r.id, h.was, h.now {steps} AND {is_move}") for row in page]
    moved = sum(_move_back(undoing, pk, decode_json(was), decode_json(now)) for pk, was, now in moves)
    return (
        report
        + said(moved, "Got their earlier address back")
        + said(len(moves) - moved, "Kept their address, because it has changed or the earlier one is taken")
    )


def _move_back(undoing: Undoing, pk: int, was: dict[str, str], now: dict[str, str]) -> bool:
    recipients = undoing.workspace.recipients
    if recipients.filter(email=was["email"]).exists() or not recipients.filter(pk=pk, email=now["email"]).update(**was):
        return False
    carry_over(undoing.workspace, now["email"], was["email"])
    actor = undoing.scratch.values["actor"]
    Change.objects.create(subject=RECIPIENT, row=str(pk), action="changed", was=now, now=was, actor=actor)
    return True


def restore_supplies(undoing: Undoing) -> None:
    """Else the source would go on keeping people whom only this run had. A later run of it has its own say."""
    scratch = undoing.scratch
    later = Run.objects.filter(source=scratch.values["source"], pk__gt=scratch.values["run"], status=Status.SUCCEEDED)
    if not later.exists():
        scratch.values["list"] = undoing.written.get("list")
        scratch.execute("DELETE FROM recipients_supply WHERE source_id = %(source)s AND made_by_run = %(run)s")
        scratch.execute(
            """UPDATE recipients_supply SET list_id = CASE WHEN list_id IS NULL THEN CAST(%(list)s AS bigint) END
               WHERE source_id = %(source)s AND listed_by_run = %(run)s"""
        )


def restore_members(undoing: Undoing) -> list[str]:
    scratch = undoing.scratch
    scratch.values |= {"list": undoing.written["list"], "subject": RECIPIENT}
    if not undoing.workspace.lists.filter(pk=undoing.written["list"]).exists():
        return ["Its list has been deleted."]
    gone = f"{_OF_RECIPIENTS} AND h.action = 'removed from'"
    returned = scratch.execute(
        f"""INSERT INTO recipients_membership (list_id, recipient_id, added_by_run)
            SELECT %(list)s, r.id, CAST({scratch.dialect.member_text("h.was", "added_by_run")} AS bigint) {gone}
            ON CONFLICT (list_id, recipient_id) DO NOTHING"""
    )
    own_supply = "UPDATE recipients_supply SET list_id = {} WHERE source_id = %(source)s AND recipient_id IN ({})"
    scratch.execute(own_supply.format("%(list)s", f"SELECT r.id {gone}"))
    added = "FROM recipients_membership AS m WHERE m.list_id = %(list)s AND m.added_by_run = %(run)s"
    scratch.execute(own_supply.format("NULL", f"SELECT m.recipient_id {added}"))
    left = scratch.execute(
        f"""DELETE {added} AND NOT EXISTS (
                SELECT 1 {_OTHER_SOURCES} AND p.recipient_id = m.recipient_id AND p.list_id = %(list)s)"""
    )
    RecipientList(pk=undoing.written["list"]).grow(returned - left)
    kept = scratch.number(f"SELECT count(*) {added}")
    return (
        said(returned, "Returned to the list")
        + said(left, "Left the list")
        + said(kept, "Stay on the list, because another source supplies them")
    )


def delete_created(undoing: Undoing) -> list[str]:
    scratch = undoing.scratch
    scratch.values["subject"] = RECIPIENT
    created = "FROM recipients_recipient r WHERE r.workspace_id = %(workspace)s AND r.created_by_run = %(run)s"
    count = scratch.fill(
        "unwanted",
        f"""SELECT r.id {created}
            AND NOT EXISTS (SELECT 1 FROM recipients_recipientlist l CROSS JOIN recipients_membership m
                            WHERE l.workspace_id = %(workspace)s AND m.list_id = l.id AND m.recipient_id = r.id)
            AND NOT EXISTS (SELECT 1 {_OTHER_SOURCES} AND p.recipient_id = r.id)
            AND NOT EXISTS (SELECT 1 FROM recipients_event e WHERE e.recipient_id = r.id)
            AND NOT EXISTS (SELECT 1 FROM datasources_change h
                            WHERE h."row" = CAST(r.id AS text) AND h.subject = %(subject)s AND h.run_id IS NULL
                              AND h.actor NOT LIKE '%%, undoing run %%')""",
        recipient_id="id",
    )
    unwanted = "(SELECT recipient_id FROM unwanted)"
    scratch.execute(f"DELETE FROM recipients_supply WHERE source_id = %(source)s AND recipient_id IN {unwanted}")
    scratch.execute(
        """DELETE FROM datasources_change
           WHERE subject = %(subject)s AND "row" IN (SELECT CAST(recipient_id AS text) FROM unwanted)"""
    )
    scratch.execute(f"DELETE FROM recipients_recipient WHERE id IN {unwanted}")
    kept = scratch.number(f"SELECT count(*) {created}")
    return said(count, "New recipients deleted") + said(
        kept, "New recipients who stay, because something else refers to them"
    )


def lift_opt_outs(scratch: Scratch) -> list[str]:
    scratch.fill(
        "lifted",
        "SELECT DISTINCT email FROM recipients_optout WHERE workspace_id = %(workspace)s AND run_id = %(run)s",
        email="text",
    )
    count = scratch.number("SELECT count(*) FROM lifted")
    scratch.execute("DELETE FROM recipients_optout WHERE workspace_id = %(workspace)s AND run_id = %(run)s")
    kept = scratch.number(
        """SELECT count(DISTINCT o.email) FROM lifted l CROSS JOIN recipients_optout o
           WHERE o.workspace_id = %(workspace)s AND o.email = l.email"""
    )
    return said(count - kept, "Opt-outs lifted") + said(
        kept, "Still opted out, because that was also recorded elsewhere"
    )
