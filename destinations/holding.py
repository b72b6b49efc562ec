"""Where a person has been pushed: on their page, handed over, and erased."""

from typing import Any

from django.db.models import Q

from core.secrets import seal
from datasources.models import ACTIVE
from destinations.models import Change, Example, Placement
from destinations.pushes.consent import OPT_OUTS
from recipients.aliases import addresses_of
from recipients.mailable import objections_to
from recipients.models import Recipient


def _placements(recipient: Recipient, addresses: list[str]) -> list[Placement]:
    """Return those under these addresses, and under earlier ones that nobody else has now."""
    found: dict[Any, Placement] = {}
    for destination in recipient.workspace.destinations.all():
        for theirs in (Q(email__in=addresses), Q(recipient_id=recipient.pk)):
            found |= {one.pk: one for one in destination.placements.filter(theirs)}
    others = recipient.workspace.recipients.filter(email__in=[one.email for one in found.values()])
    taken = set(others.exclude(pk=recipient.pk).values_list("email", flat=True))
    return [one for one in found.values() if one.email not in taken]


class Pushed:
    panel = "destinations/recipient_placements.html"

    def panel_context(self, recipient: Recipient) -> dict[str, Any]:
        placements = _placements(recipient, addresses_of(recipient))
        return {
            "placements": [one for one in placements if one.pushed_at or one.block or one.rejection or one.is_unsure]
        }

    def hand_over(self, recipient: Recipient, addresses: list[str]) -> dict[str, Any]:
        return {
            "destinations": [
                {"destination": one.destination.name, "email": one.email, "in_audience": one.is_member}
                | {
                    "fields": one.fields or {},
                    "pushed_at": one.pushed_at,
                    "opt_out": one.block,
                    "rejection": one.rejection,
                }
                for one in _placements(recipient, addresses)
            ]
        }

    def erase(self, recipient: Recipient, addresses: list[str]) -> list[int]:
        workspace = recipient.workspace
        # A push stores its progress under this lock, so it cannot write an address back that is deleted here.
        destinations = list(workspace.destinations.select_for_update(no_key=True))
        placements = _placements(recipient, addresses)
        emails = {*addresses, *(one.email for one in placements)}
        is_out = any(reason in OPT_OUTS for reason in objections_to(workspace, emails).values())
        for one in placements:
            about = {"email": one.email, "is_out": is_out, "block": one.block, "was_member": one.is_member}
            one.destination.pending_erasures.create(sealed=seal(about))
            one.delete()
        Example.objects.filter(push__destination__in=destinations, label__in=emails).delete()
        for destination in destinations:
            pushes = list(destination.pushes.filter(status__in=ACTIVE))
            Change.objects.filter(push__in=pushes, email__in=emails).delete()
        return []
