"""A source clears only what it gave, so a value stops being its own once something else writes that field."""

from collections.abc import Collection

from datasources.models import Source
from datasources.staging.layout import decode_json
from datasources.staging.rules import disowned
from datasources.targets import Import
from recipients.models import Recipient, Supply


def disown_by_hand(recipient: Recipient, changed: Collection[str]) -> None:
    for source in recipient.workspace.sources.all():
        if supply := Supply.objects.filter(source=source, recipient=recipient).first():
            supply.marks = disowned(supply.marks, source.slots, changed)
            supply.save(update_fields=["marks"])


def disown_changes(run: Import, changed_fields: Collection[str]) -> None:
    """For the rows in `changes`."""
    scratch = run.scratch
    for other in Source.objects.filter(workspace=run.workspace).exclude(pk=run.source_id):
        if set(other.slots).isdisjoint(changed_fields):
            continue
        scratch.values["other"] = other.pk
        scratch.create("disowned", recipient_id="id", marks="text")
        for page in scratch.pages(
            """SELECT c.row_id, p.marks, c.was FROM changes c CROSS JOIN recipients_supply p
               WHERE c.was IS NOT NULL AND p.source_id = %(other)s AND p.recipient_id = c.row_id"""
        ):
            scratch.load("disowned", [(pk, disowned(marks, other.slots, decode_json(was))) for pk, marks, was in page])
        scratch.execute(
            """UPDATE recipients_supply AS p SET marks = d.marks FROM disowned d
               WHERE p.source_id = %(other)s AND p.recipient_id = d.recipient_id AND p.marks <> d.marks"""
        )
