"""What must not wait: opt-outs and erasures go out before any other work, whatever the schedule and guards."""

from collections.abc import Collection, Iterable
from typing import Any

from django.db.models import QuerySet
from django.utils import timezone

from core.alerts.outbox import raise_alert
from core.secrets import unseal
from destinations.addresses import present_addresses
from destinations.models import Destination, Placement
from destinations.platforms.spelling import in_parts
from destinations.pushes.work import Work
from recipients.choices import waiting_choices
from recipients.mailable import Objection, objections_to
from recipients.models import Alias, Kind, LogEntry, OptOutKind
from recipients.store import log
from workspaces.models import Workspace

# These are blocked on the platform. A first no is ended by any yes, so it only takes someone off, although at once.
OPT_OUTS = frozenset({*OptOutKind.values, Objection.WITHDRAWN.value})
URGENT = OPT_OUTS | {Objection.NO.value}
OFF_THE_AUDIENCE: dict[str, Any] = {"is_member": False, "is_unsure": False, "rejection": "", "refused": ""}
_MOST_AT_ONCE = 1000
_ABOUT_CONSENT = (Kind.OPTED_OUT, Kind.OPT_OUT_LIFTED, Kind.CONSENT, Kind.MERGED)


def _mentioned(destination: Destination) -> Iterable[QuerySet[Placement]]:
    """Yield the placements about whose consent there is news since the cursor, in the inbox or in the log."""
    placements = destination.placements
    if waiting := [email for email, one in waiting_choices(destination.workspace).items() if one.kind]:
        yield placements.filter(email__in=waiting, block="")
    writes = log.writes_after(destination.workspace, destination.consent_cursor)
    if writes is None:
        yield placements.all()
    elif (entries := LogEntry.objects.filter(write__in=writes.order_by(), kind__in=_ABOUT_CONSENT)).exists():
        yield placements.filter(email__in=entries.values("email"))
        # The platform may still have them under an earlier address.
        aliases = Alias.objects.filter(recipient__in=entries.values("recipient_id"))
        yield placements.filter(email__in=aliases.values("email"))
        yield placements.filter(recipient_id__in=entries.values("recipient_id"))


def has_news(destination: Destination) -> bool:
    return any(rows.filter(needs_check=False).exists() for rows in _mentioned(destination))


def is_owed(destination: Destination) -> bool:
    return destination.pending_erasures.exists() or destination.placements.filter(needs_check=True).exists()


def objections_of(workspace: Workspace, placements: Collection[Placement]) -> dict[str, str]:
    """Return the urgent objection to each address: its own, or that of its person, who may have another by now."""
    present = present_addresses(
        workspace, {one.email: one.recipient_id if one.may_be_there else None for one in placements}
    )
    found = objections_to(workspace, {*(one.email for one in placements), *present.values()})
    objections = {}
    for one in placements:
        theirs = found.get(present.get(one.email, ""))
        reasons = [found.get(one.email), None if theirs == Objection.BOUNCED else theirs]
        if urgent := [reason for reason in reasons if reason and reason in URGENT]:
            objections[one.email] = min(urgent, key=list(Objection).index).value
    return objections


def _note_news(work: Work) -> None:
    position = log.position(work.workspace)
    mentioned = list(_mentioned(work.destination))
    if mentioned or position != work.destination.consent_cursor:
        with work.recording():
            for placements in mentioned:
                placements.update(needs_check=True)
            work.destination.note(consent_cursor=position)


def _send_opt_outs(work: Work) -> bool:
    platform, sizes = work.platform, work.platform.sizes
    waiting = work.placements.filter(needs_check=True).order_by("email")
    if not (batch := list(waiting[: min(sizes.opt_out, _MOST_AT_ONCE)])):
        return False
    objections = objections_of(work.workspace, batch)
    out = [one for one in batch if objections.get(one.email) in OPT_OUTS and not one.block]
    off = [one for one in batch if objections.get(one.email) == Objection.NO and one.may_be_there]
    refused = platform.opt_out([one.email for one in out]) if out else {}
    kept = {email for part in in_parts([one.email for one in off], sizes.remove) for email in platform.remove(part)}
    off = [one for one in off if one.email not in kept]

    def rows(chosen: Iterable[Placement]) -> QuerySet[Placement]:
        return work.placements.filter(email__in=[one.email for one in chosen])

    with work.recording():
        rows(batch).update(needs_check=False, is_lifted=False)
        rows(one for one in batch if one.block and objections.get(one.email) not in OPT_OUTS).update(is_lifted=True)
        rows(out).update(block=OptOutKind.UNSUBSCRIBED)
        rows([*out, *off]).update(pushed_at=timezone.now(), **OFF_THE_AUDIENCE)
        if work.destination.ticket:
            # The queued job may put them back, so they are checked again when it has ended.
            rows(off).update(is_unsure=True)
        work.count(opted_out=len(out) - len(refused), removed=sum(one.is_member for one in (*out, *off)))
        still_here = rows(out).exclude(email__in=refused).values_list("email", flat=True)
        work.show("opted_out", ((email, str(Objection(objections[email]).label)) for email in still_here))
        _report_refusals(work, {one.email: refused[one.email] for one in rows(out) if one.email in refused})
    return True


def _report_refusals(work: Work, refused: dict[str, str]) -> None:
    if not refused:
        return
    work.show("refused_opt_out", refused.items())
    if not work.push.done.get("refused_opt_outs"):
        title = f"The destination “{work.destination}” has refused an opt-out"
        message = "Opt these people out there by hand. The push names them."
        about = {"destination": work.destination.name, "push": work.push.pk}
        raise_alert(work.workspace, "destination.refused", title, message, work.push.get_absolute_url(), **about)
    work.count(refused_opt_outs=len(refused))


def _send_erasures(work: Work) -> bool:
    pending = work.destination.pending_erasures
    # A queued job could bring an erased person back, so erasures wait for it.
    if work.destination.ticket or not (batch := list(pending.order_by("pk")[: work.platform.sizes.erase])):
        return False
    people = [unseal(one.sealed) for one in batch]
    if unblocked := [one["email"] for one in people if one["is_out"] and not one["block"]]:
        work.platform.opt_out(unblocked)
    blocked = {one["email"] for one in people if one["is_out"] or one["block"]}
    work.platform.erase([one["email"] for one in people], blocked)
    with work.recording():
        pending.filter(pk__in=[one.pk for one in batch]).delete()
        work.count(erased=len(people), removed=sum(one["was_member"] for one in people))
    return True


def send_what_cannot_wait(work: Work) -> bool:
    """Send one batch, and say whether there was any."""
    _note_news(work)
    return _send_opt_outs(work) or _send_erasures(work)
