"""The bulk actions that opt people out, and delete them."""

from datasources.staging.history import said
from recipients import merging
from recipients.bulk.action import CHOSEN, CHOSEN_PEOPLE, Action, Settings
from recipients.models import BulkAction, DeletedPerson, OptOutKind, Write
from recipients.store import deleted, opt_outs
from recipients.store.writing import Writing

_IS_OUT = "EXISTS (SELECT 1 FROM recipients_optout o WHERE o.workspace_id = %(workspace)s AND o.email = r.email)"


def _origin(job: BulkAction) -> str:
    """Each action is an origin of its own, so that undoing it lifts nothing that anyone else has recorded."""
    return f"bulk:{job.pk}"


def _sources_that_bring_back(looking: Writing) -> list[str]:
    """Name each source that wants some of the chosen in a list."""
    remarks = []
    for source in looking.workspace.sources.order_by("name_key"):
        count = not source.is_quick and looking.sql(supplier=source.pk).number(
            """SELECT count(*) FROM chosen c CROSS JOIN recipients_supply p WHERE p.source_id = %(supplier)s
               AND p.recipient_id = c.recipient_id AND p.list_id IS NOT NULL"""
        )
        if count:
            remarks.append(
                f"The source “{source}” has {count:,} of them, and adds them again while its input lists them. "
                "To stop mail to them for good, opt them out instead."
            )
    return remarks


def bring_back(writing: Writing, deletion: Write, only: int | None = None) -> tuple[deleted.Returned, int]:
    """Undo a deletion, and merge in those whom an import has added under an earlier address. Count these too."""
    doubles, merged = deleted.imported_under_aliases(deletion, only), 0
    returned = deleted.bring_back(writing, deletion, only)
    for email, double in doubles:
        if (person := writing.workspace.recipients.filter(email=email).first()) and person != double:
            merging.merge(person, double, writing.actor)
            merged += 1
    return returned, merged


class OptOut(Action):
    label, symbol = "Opt out", "mail-x"
    is_harsh = only_admins_undo = True

    def foresee(self, looking: Writing, settings: Settings) -> list[str]:
        already = looking.sql().number(f"SELECT count(*) {CHOSEN_PEOPLE} AND {_IS_OUT}")
        return [*said(already, "Opted out already"), "No import lifts an opt-out, and only an admin can undo this."]

    def perform(self, writing: Writing, job: BulkAction) -> list[str]:
        rows = f"SELECT r.email, '{OptOutKind.UNSUBSCRIBED}' AS kind, CAST(NULL AS text) AS time {CHOSEN_PEOPLE}"
        return said(opt_outs.record(writing, writing.sql().query(rows), (_origin(job), job.actor)), "Opted out")

    def undo(self, writing: Writing, done: BulkAction) -> list[str]:
        sql = writing.sql(of_action=_origin(done))
        own = "FROM recipients_optout WHERE workspace_id = %(workspace)s AND origin = %(of_action)s"
        sql.fill("lifted", f"SELECT DISTINCT email {own}", email="text")
        count = opt_outs.lift(writing, sql.query(f"SELECT id {own}"), "The bulk action was undone.")
        kept = sql.number(f"SELECT count(*) FROM lifted r WHERE {_IS_OUT}")
        return said(count - kept, "Opt-outs lifted") + said(
            kept, "Still opted out, because that was also recorded elsewhere"
        )


class Delete(Action):
    label, symbol = "Delete", "trash-2"
    is_harsh = True

    def foresee(self, looking: Writing, settings: Settings) -> list[str]:
        always = "They leave every list, and their events go with them. Their opt-outs and consent stay on record."
        return [always, *_sources_that_bring_back(looking)]

    def perform(self, writing: Writing, job: BulkAction) -> list[str]:
        return said(deleted.delete(writing, CHOSEN), "Deleted")

    def undo(self, writing: Writing, done: BulkAction) -> list[str]:
        assert done.write
        (restored, completed), merged = bring_back(writing, done.write)
        away = DeletedPerson.objects.filter(write=done.write).count()
        return [
            *said(restored, "Are back"),
            *said(completed, "Had been added again, and got back their lists, events and missing values"),
            *said(merged, "Had been imported again under an earlier address, and were merged with that copy"),
            *said(away, "Stay deleted, because their address now leads to someone else"),
        ]
