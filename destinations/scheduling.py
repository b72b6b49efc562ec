"""What the scheduler does for destinations. It reads the change log, and never the people."""

from contextlib import suppress
from datetime import datetime, timedelta

from django.conf import settings
from django.utils import timezone

from core.errors import UserError
from core.jobs.health import is_time_for
from datasources.models import ACTIVE, Condition, Status
from destinations.audience import Audience
from destinations.models import Destination, Push, Trigger
from destinations.pushes import comparing, consent
from destinations.pushes.controls import start_for_consent, start_push

# How often a platform is asked for its opt-outs when nothing else happens.
_READ_EVERY = timedelta(minutes=15)
# Changes that come in a stream are gathered for this long after each push.
_GATHERING = timedelta(seconds=30)
_RETRY_CONSENT, _RETRY_CHANGES = timedelta(seconds=30), timedelta(minutes=5)


def _is_longer_ago(time: datetime | None, interval: timedelta) -> bool:
    return time is None or timezone.now() - time >= interval


def _has_changes(destination: Destination) -> bool:
    try:
        return Audience(destination).mark() != destination.tried
    except UserError:
        # What it names may be yet to come from a source's first run. If it has been there, the push says what is wrong.
        return destination.last_success_at is not None


def _wants_a_push(destination: Destination) -> bool:
    now, common = timezone.now(), destination.common
    if common.paused:
        return False
    if destination.next_push_at and destination.next_push_at <= now:
        # Counted from now, so that downtime leaves one push to make up. Of two schedulers, one makes this update.
        return bool(
            destination.row().filter(next_push_at=destination.next_push_at).update(**destination.schedule_after(now))
        )
    if destination.failed_at:
        return _is_longer_ago(destination.failed_at, _RETRY_CHANGES)
    if common.schedule:
        return False
    # Pushes that were only for opt-outs do not count, or a stream of them would keep changes waiting.
    last = (
        destination.pushes.filter(is_preview=False, is_consent_only=False).values_list("finished_at", flat=True).first()
    )
    has_rested = _is_longer_ago(last, _RETRY_CHANGES)
    # A newer push replaces a held one, which must not happen while someone is looking at it.
    is_ready = _is_longer_ago(last, _GATHERING) if destination.condition == Condition.FINE else has_rested
    return (is_ready and _has_changes(destination)) or (
        has_rested and last is not None and comparing.is_due(destination)
    )


def _wants_an_exchange_of_consent(destination: Destination) -> bool:
    if consent.has_news(destination):
        return True
    if consent.is_owed(destination):
        return destination.condition != Condition.FAILING or _is_longer_ago(destination.last_ended_at, _RETRY_CONSENT)
    if not _is_longer_ago(destination.last_ended_at, _RETRY_CHANGES):
        return False
    is_unread = destination.keeps_opt_outs and _is_longer_ago(destination.read_at, _READ_EVERY)
    return is_unread and bool(destination.read_at or destination.last_success_at)


def tick() -> None:
    busy = Push.objects.filter(status__in=ACTIVE, is_preview=False).values("destination")
    for destination in Destination.objects.filter(is_draft=False).exclude(pk__in=busy).select_related("workspace"):
        # It may be deleted meanwhile.
        with suppress(UserError):
            if _wants_a_push(destination):
                start_push(destination, "", Trigger.SCHEDULER)
            elif _wants_an_exchange_of_consent(destination):
                start_for_consent(destination)
        if destination.next_push_at and destination.scheduled_in != destination.workspace.timezone:
            destination.note(**destination.schedule_after(timezone.now()))
    if is_time_for("expired pushes", timedelta(hours=1)):
        limit = timezone.now() - timedelta(days=settings.HISTORY_DAYS)
        Push.objects.filter(finished_at__lt=limit).exclude(status=Status.HELD).delete()
