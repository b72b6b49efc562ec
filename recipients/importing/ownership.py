"""A source clears only what it gave, so a value stops being its own once something else writes that field."""

from collections.abc import Collection, Iterable
from typing import Any

from datasources.mapping.members import steps_of
from datasources.models import Source
from datasources.staging.layout import decode_json
from datasources.staging.rules import disowned
from datasources.staging.scratch import Scratch
from recipients.models import Recipient, Supply


def disown_by_hand(recipient: Recipient, was: dict[str, Any]) -> None:
    for source in recipient.workspace.sources.all():
        if supply := Supply.objects.filter(source=source, recipient=recipient).first():
            supply.marks = disowned(supply.marks, source.slots, was, recipient.fields)
            supply.save(update_fields=["marks"])


def disown_changes(scratch: Scratch, sources: Iterable[Source], changed_fields: Collection[str]) -> None:
    """For the rows in `changes`."""
    for other in sources:
        if all(steps_of(slot)[0] not in changed_fields for slot in other.slots):
            continue
        scratch.values["other"] = other.pk
        scratch.create("disowned", recipient_id="id", marks="text")
        for page in scratch.pages(
            """SELECT c.row_id, p.marks, c.was, c.fields FROM changes c CROSS JOIN recipients_supply p
               WHERE c.was IS NOT NULL AND p.source_id = %(other)s AND p.recipient_id = c.row_id"""
        ):
            rows = [
                (pk, disowned(marks, other.slots, decode_json(was), decode_json(now))) for pk, marks, was, now in page
            ]
            scratch.load("disowned", rows)
        scratch.execute(
            """UPDATE recipients_supply AS p SET marks = d.marks FROM disowned d
               WHERE p.source_id = %(other)s AND p.recipient_id = d.recipient_id AND p.marks <> d.marks"""
        )
