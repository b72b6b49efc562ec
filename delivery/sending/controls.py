"""What people and the schedule do to a send."""

from datetime import timedelta

from django.db import IntegrityError, transaction
from django.db.models import F
from django.utils import timezone

from delivery.campaigns.audience import Audience
from delivery.campaigns.content import current_items, use_up
from delivery.campaigns.declarations import WORDING
from delivery.campaigns.names import names_in
from delivery.campaigns.saving import log
from delivery.models import OPEN, WORKING, Campaign, Outcome, Send, SendStatus
from delivery.sending.queue import add_messages
from workspaces.errors import UserError
from workspaces.locking import writing_to
from workspaces.queueing import queue_after_commit

# If nothing has been heard of a send by then, its task was lost or its worker has died.
LOOK_AGAIN_AFTER = timedelta(seconds=30)


def nudge(send: Send) -> None:
    send.row().update(turn=F("turn") + 1, due_at=timezone.now() + LOOK_AGAIN_AFTER)
    turn = send.row().values_list("turn", flat=True).first()
    queue_after_commit(
        "delivery.step", send.pk, turn, queue="transactional" if send.config["transactional"] else "sends"
    )


def open_send(campaign: Campaign) -> Send | None:
    return campaign.sends.filter(finished_at=None).first()


def begin(campaign: Campaign, actor: str, after: int | None = None) -> Send:
    """A new send, or the one that is under way. The caller sees to it that someone works on it.

    `after` is the campaign's latest send when the person was asked, or 0. A second click then starts nothing.
    """
    with transaction.atomic():
        campaign = Campaign.objects.select_for_update(no_key=True).get(pk=campaign.pk)
        later = None if after is None else campaign.sends.filter(pk__gt=after).first()
        if send := open_send(campaign) or later:
            return send
        if not campaign.config["schedule"]:
            Campaign.objects.filter(pk=campaign.pk).update(next_send_at=None)
        if actor:
            log(campaign, actor, "Started a send of")
        return campaign.sends.create(actor=actor, settings=campaign.settings)


def start(campaign: Campaign, actor: str, after: int | None = None) -> Send:
    with transaction.atomic():
        send = begin(campaign, actor, after)
        if send.is_moving:
            nudge(send)
    return send


def _change(send: Send, allowed: tuple[SendStatus, ...], did: str, actor: str, **values: object) -> None:
    with transaction.atomic():
        if not send.row().filter(status__in=allowed).update(**values):
            send.refresh_from_db()
            raise UserError(f"{send} is {send.status}.")
        log(send.campaign, actor, f"{did} send {send.pk} of")
        send.refresh_from_db()
        if send.is_moving:
            nudge(send)


def pause(send: Send, actor: str) -> None:
    _change(send, WORKING, "Paused", actor, status=SendStatus.PAUSED, message=f"Paused by {actor}.")


def resume(send: Send, actor: str) -> None:
    """With the campaign's wording as it is now, since a mistake in it is the usual reason to pause."""
    send.refresh_from_db()
    settings = send.settings | {name: send.campaign.config[name] for name in WORDING}
    state = {"status": SendStatus.SENDING} if send.prepared_at else {"status": SendStatus.REFRESHING}
    times = {} if send.prepared_at else {"refresh_from": timezone.now()}
    _change(send, (SendStatus.PAUSED,), "Resumed", actor, message="", settings=settings, **state, **times)


def cancel(send: Send, actor: str) -> None:
    _change(send, OPEN, "Cancelled", actor, status=SendStatus.CANCELLED, message=f"Cancelled by {actor}.")


def resend_unknown(send: Send, actor: str) -> None:
    try:
        with transaction.atomic():
            reopened = send.row().filter(status=SendStatus.SENT, is_expired=False, finished_at__isnull=False)
            if not reopened.update(status=SendStatus.SENDING, finished_at=None):
                raise UserError("Only the messages of a send that has reached its end, and not expired, can be resent.")
            if not send.messages.filter(status=Outcome.UNKNOWN).update(status=Outcome.QUEUED, detail=""):
                raise UserError("No message of this send is unknown.")
            log(send.campaign, actor, f"Resent the unknown messages of send {send.pk} of")
            nudge(send)
    except IntegrityError:
        raise UserError("Another send of this campaign is under way. Try again when it has ended.") from None


def mark_as_sent(campaign: Campaign, actor: str) -> None:
    """What the feed and the templates' `new` hold now will not be sent."""
    with writing_to(campaign.workspace):
        if open_send(campaign):
            raise UserError("This campaign is being sent. Try again when that has ended.")
        if campaign.config["feed"]:
            audience = Audience(campaign, campaign.config | {"min_days_between": 0, "resend": False})
            add_messages(campaign, None, audience.due, Outcome.MARKED)
        for source in names_in(campaign.workspace, campaign.config).new.values():
            use_up(campaign, source.pk, current_items(campaign, source))
        log(campaign, actor, "Marked the present items as sent for")
