"""The bulk actions that add people to a list, and remove them from one."""

from collections.abc import Mapping

from core.errors import SettingsError, UserError
from datasources.staging.history import said
from recipients.bulk.action import CHOSEN, Action, Settings, entries_of
from recipients.lists import list_named
from recipients.models import BulkAction, Kind, RecipientList
from recipients.store import members, removals
from recipients.store.writing import Writing
from workspaces.models import Workspace

# It stands for no run. With null, a member would count as added singly by hand, for whom agreement is presumed.
_IN_BULK = 0
_IS_MEMBER = "EXISTS (SELECT 1 FROM recipients_membership m WHERE m.list_id = %(list)s AND m.recipient_id = {})"


def _is_last_word(done: BulkAction) -> str:
    """Return SQL that is true if the entry `h` is the latest about its person and list."""
    return f"""NOT EXISTS (SELECT 1 FROM recipients_logentry later WHERE later.recipient_id = h.recipient_id
                           AND later.id > h.id AND later.subject_id = h.subject_id AND later.last_id IS NULL
                           AND later.kind = h.kind AND later.write_id NOT IN (
                               SELECT write_id FROM recipients_bulkaction WHERE workspace_id = {done.workspace_id}
                               AND write_id IS NOT NULL AND (status = 'undone' OR undoes_id IS NOT NULL)))"""


class _OnAList(Action):
    asks_for = ("list",)

    def settings_from(self, workspace: Workspace, given: Mapping[str, str]) -> Settings:
        if (the_list := list_named(workspace, given["list"])) is None:
            raise SettingsError({"list": "There is no list with this name."})
        return {"list_id": the_list.pk, "list": the_list.name}

    def _list(self, writing: Writing, settings: Settings) -> RecipientList:
        if (the_list := writing.workspace.lists.filter(pk=settings["list_id"]).first()) is None:
            raise UserError(f"The list “{settings['list']}” has been deleted.")
        return the_list

    def _members(self, writing: Writing, settings: Settings) -> int:
        sql = writing.sql(list=settings["list_id"])
        return sql.number(f"SELECT count(*) FROM chosen c WHERE {_IS_MEMBER.format('c.recipient_id')}")


class AddToList(_OnAList):
    label, symbol = "Add to a list", "list-plus"

    def title(self, settings: Settings) -> str:
        return f"Add to the list “{settings['list']}”"

    def foresee(self, looking: Writing, settings: Settings) -> list[str]:
        return said(self._members(looking, settings), "On the list already")

    def perform(self, writing: Writing, job: BulkAction) -> list[str]:
        the_list, already = self._list(writing, job.settings), self._members(writing, job.settings)
        new = f"""SELECT recipient_id, {_IN_BULK} AS added_by_run FROM chosen c
                  WHERE NOT {_IS_MEMBER.format("c.recipient_id")}"""
        count = members.join(writing, the_list, writing.sql(list=the_list.pk).query(new))
        return said(count, "Added to the list") + said(already, "Were on the list already")

    def undo(self, writing: Writing, done: BulkAction) -> list[str]:
        the_list = self._list(writing, done.settings)
        sql = writing.sql(list=the_list.pk)
        added = f"{entries_of(done, Kind.JOINED)} AND {_IS_MEMBER.format('r.id')}"
        is_supplied = """SELECT 1 FROM datasources_source o CROSS JOIN recipients_supply p
                         WHERE o.workspace_id = %(workspace)s AND p.source_id = o.id AND p.recipient_id = r.id
                           AND p.list_id = %(list)s"""
        is_unwanted = f"NOT EXISTS ({is_supplied}) OR {removals.is_removed('%(list)s', 'r.id')}"
        leaving = f"SELECT r.id {added} AND {_is_last_word(done)} AND ({is_unwanted})"
        sql.fill("chosen", leaving, recipient_id="id")
        report = said(members.leave(writing, the_list, CHOSEN), "Left the list")
        return report + said(sql.number(f"SELECT count(*) {added}"), "Stay, because they have been added again since")


class RemoveFromList(_OnAList):
    label, symbol = "Remove from a list", "list-minus"

    def title(self, settings: Settings) -> str:
        return f"Remove from the list “{settings['list']}”"

    def foresee(self, looking: Writing, settings: Settings) -> list[str]:
        others = looking.sql().number("SELECT count(*) FROM chosen") - self._members(looking, settings)
        return [
            *said(others, "Not on that list"),
            "No source adds them to this list again. They stay on their other lists.",
        ]

    def perform(self, writing: Writing, job: BulkAction) -> list[str]:
        return said(removals.remove(writing, self._list(writing, job.settings), CHOSEN), "Removed from the list")

    def undo(self, writing: Writing, done: BulkAction) -> list[str]:
        the_list = self._list(writing, done.settings)
        sql = writing.sql(list=the_list.pk)
        added_by = f"CAST({sql.dialect.member_text('h.was', 'added_by_run')} AS bigint)"
        away = f"{entries_of(done, Kind.LEFT)} AND NOT {_IS_MEMBER.format('r.id')}"
        sql.fill(
            "returning_members",
            f"SELECT r.id, {added_by} {away} AND {_is_last_word(done)}",
            recipient_id="id",
            added_by_run="integer",
        )
        returning = sql.query("SELECT * FROM returning_members")
        removals.forget(writing, the_list, returning)
        report = said(members.join(writing, the_list, returning), "Returned to the list")
        return report + said(sql.number(f"SELECT count(*) {away}"), "Stay off it, because they have left again since")
