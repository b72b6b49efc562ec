"""The first stage: brings the platform's unsubscribes, bounces and complaints into the consent record."""

from collections.abc import Iterable
from datetime import datetime, timedelta

from django.utils import timezone

from core.downloads import utc_text
from datasources.staging.scratch import Scratch
from datasources.values.base import Invalid
from datasources.values.emails import to_email
from destinations.addresses import present_addresses
from destinations.models import Action, Change, Placement
from destinations.platforms.base import Contact, MailPlatform
from destinations.pushes.consent import OFF_THE_AUDIENCE
from destinations.pushes.work import Work
from recipients.erasures import Erasures
from recipients.models import OptOutKind
from recipients.store import opt_outs
from recipients.store.writing import Writing
from workspaces.actors import Actor, ActorKind

# The platform's clock may differ from ours, and it may list a change some time after making it.
_OVERLAP = timedelta(minutes=30)
_LIFTED_AT_ONCE = 100


def by_address(contacts: Iterable[Contact]) -> dict[str, Contact]:
    """Spell each address as Headwater does. One that is not valid cannot be anybody's here."""
    found = {}
    for contact in contacts:
        try:
            found[to_email(contact.email)] = contact
        except Invalid:
            continue
    return found


def bring_back(work: Work, contacts: Iterable[Contact]) -> None:
    """Record the blocks that are news. One that Headwater wrote, or has read before, is not."""
    blocked = by_address(one for one in contacts if one.block)
    known = set(work.placements.filter(email__in=blocked).values_list("email", "block"))
    if not (news := {email: one for email, one in blocked.items() if (email, one.block) not in known}):
        return
    with work.recording(with_people=True):
        erasures = Erasures(work.workspace)
        erased = [erasures.digest(email) for email in news if email in erasures]
        news = {email: one for email, one in news.items() if email not in erasures}
        opted_out = _with_present_addresses(work, news)
        if work.push.is_preview:
            changes = [Change(push=work.push, action=Action.BLOCKED, email=email) for email, _ in opted_out]
            Change.objects.bulk_create(changes, ignore_conflicts=True)
            work.push.planned["brought_back"] = work.push.planned.get("brought_back", 0) + len(news)
        else:
            _record(work, news, opted_out, erased)
        work.show("brought_back", ((email, OptOutKind(one.block).label) for email, one in news.items()))


def _with_present_addresses(work: Work, news: dict[str, Contact]) -> list[tuple[str, Contact]]:
    """An opt-out is the person's, whatever their address is by now. A bounce belongs to its address alone."""
    personal = [email for email, one in news.items() if one.block != OptOutKind.BOUNCED]
    sent_for = dict(work.placements.filter(email__in=personal).values_list("email", "recipient_id"))
    present = present_addresses(work.workspace, dict.fromkeys(personal) | sent_for)
    return [*news.items(), *((present[email], news[email]) for email in present)]


def _record(work: Work, news: dict[str, Contact], opted_out: list[tuple[str, Contact]], erased: list[str]) -> None:
    placements = list(work.placements.filter(email__in=news))
    now, name = timezone.now(), work.destination.name
    rows = [(email, str(one.block), utc_text(min(one.blocked_at or now, now))) for email, one in opted_out]
    with Scratch(is_bulk=False) as scratch:
        writing = Writing(work.workspace, Actor(ActorKind.PROVIDER, name), scratch)
        scratch.create("brought_back", email="text", kind="text", time="text")
        scratch.load("brought_back", rows)
        origin = (f"destination:{work.destination.pk}", name)
        opt_outs.record(writing, scratch.query("SELECT * FROM brought_back"), origin)
        opt_outs.set_for_erased(writing, erased, is_out=True)
    fresh = [Placement(destination=work.destination, email=email) for email in news]
    Placement.objects.bulk_create(fresh, ignore_conflicts=True)
    for kind in OptOutKind.values:
        emails = [email for email, one in news.items() if one.block == kind]
        work.placements.filter(email__in=emails).update(block=kind, is_lifted=False, **OFF_THE_AUDIENCE)
    work.count(brought_back=len(news), removed=sum(one.is_member for one in placements))


def forget_blocks(work: Work, emails: Iterable[str]) -> None:
    """The platform no longer blocks these people, so it will be news if it does again, and they are looked at anew."""
    chosen = work.placements.filter(email__in=list(emails))
    chosen.filter(rejection__gt="").update(is_unsure=True, rejection="")
    chosen.update(block="", is_lifted=False, needs_check=True)


def _look_at_lifted(work: Work, platform: MailPlatform) -> None:
    lifted = work.placements.filter(is_lifted=True).order_by("seen_by", "email")
    if emails := list(lifted.values_list("email", flat=True)[:_LIFTED_AT_ONCE]):
        # Someone whom the platform has deleted keeps their block here, since deleting is no consent.
        free = [email for email, one in by_address(platform.look_up(emails)).items() if not one.block]
        with work.recording():
            work.placements.filter(email__in=emails).update(seen_by=work.push.pk)
            forget_blocks(work, free)
            if free:
                work.destination.note(tried={})


def read_a_page(work: Work, platform: MailPlatform) -> bool:
    """Say whether it was the last."""
    destination, place, now = work.destination, work.push.place, timezone.now()
    if "began" not in place:
        last, last_of_all = destination.read_at, destination.read_all_at
        since = last - _OVERLAP if last and last_of_all and now - last_of_all < platform.reads_all_every else None
        if not work.push.is_preview:
            _look_at_lifted(work, platform)
        place |= {"began": now.isoformat(), "since": since and since.isoformat(), "page": None}
    page = platform.opt_outs(place["since"] and datetime.fromisoformat(place["since"]), place["page"])
    bring_back(work, page.contacts)
    with work.recording():
        place["page"] = page.next
        if page.next is None and not work.push.is_preview:
            began = datetime.fromisoformat(place["began"])
            destination.note(read_at=began, **{} if place["since"] else {"read_all_at": began})
    return page.next is None
