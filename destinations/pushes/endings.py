"""Ends a push, and raises an alert when its destination's state changes."""

from collections import Counter
from typing import Any

from django.db import transaction
from django.utils import timezone

from core.alerts.outbox import raise_alert
from core.jobs.kinds import lock_of
from datasources.models import ACTIVE, Condition, Status
from destinations.models import Destination, Push, Trigger
from destinations.pushes.work import recount

_EVENTS = {
    Condition.FINE: ("recovered", "is working again"),
    Condition.FAILING: ("failing", "is failing"),
    Condition.HELD: ("held", "has a push that waits for your decision"),
}


def failure_of(destination: Destination) -> Push | None:
    """Return the push that shows why the destination is failing, if it is."""
    is_failing = destination.condition == Condition.FAILING
    return destination.pushes.filter(status=Status.FAILED, is_preview=False).first() if is_failing else None


def with_standing_outcomes(planned: dict[str, int], destination: Destination) -> dict[str, int]:
    """Add those people to the plan's counts for whom it has nothing to do."""
    counts = Counter(planned)
    standing = max(destination.rejected - counts["were_rejected"], 0)
    return planned | {
        "unchanged": max(destination.size - counts["were_confirmed"], 0),
        "rejected": counts["rejected"] + standing,
    }


def end(push: Push, status: Status, message: str = "", **results: Any) -> None:
    with transaction.atomic():
        destination = Destination.objects.select_for_update(no_key=True).filter(pk=push.destination_id).first()
        now = timezone.now()
        ending = {"status": status, "message": message, "finished_at": now, "place": {}, **results}
        if destination is None or not push.row().filter(status__in=ACTIVE).update(**ending):
            return
        push.refresh_from_db()
        push.changes.all().delete()
        if not push.is_preview:
            if push.done or push.planned.get("changes"):
                recount(destination)
            _note_outcome(push, destination)
    lock_of(push).discard()


def _note_outcome(push: Push, destination: Destination) -> None:
    now, has_worked = push.finished_at, push.has_succeeded
    destination.note(last_ended_at=now)
    if not push.is_consent_only:
        destination.note(failed_at=now if push.status == Status.FAILED else None)
    if has_worked and not push.is_consent_only:
        sent = push.done.get("created", 0) + push.done.get("updated", 0)
        push.done |= {"unchanged": max(destination.size - sent, 0), "rejected": destination.rejected}
        push.save(update_fields=["done"])
        destination.note(last_success_at=now)
    others = destination.pushes.exclude(pk=push.pk).filter(is_preview=False)
    if (has_worked or push.status == Status.HELD) and not push.is_consent_only:
        others.filter(status=Status.HELD).update(
            status=Status.CANCELLED, message=f"Held, and replaced by push {push.pk}."
        )
    if push.status == Status.FAILED:
        note_condition(destination, Condition.FAILING, push)
    elif push.status == Status.HELD:
        note_condition(destination, Condition.HELD, push)
    elif has_worked and not push.is_consent_only:
        note_condition(destination, Condition.FINE, push)
    elif has_worked and destination.condition == Condition.FAILING and not destination.failed_at:
        held = others.filter(status=Status.HELD).first()
        note_condition(destination, Condition.HELD if held else Condition.FINE, held or push)
    # The scheduler looks often. Of its pushes that did nothing, or failed alike, the latest says it all.
    repeats = others.filter(trigger=Trigger.SCHEDULER)
    if push.status == Status.UNCHANGED:
        repeats.filter(status=Status.UNCHANGED).delete()
    elif push.status == Status.FAILED:
        failures = others.filter(status=Status.FAILED, message=push.message)
        # The first of them stays too, since the alert links to it.
        repeats.filter(pk__in=list(failures.values_list("pk", flat=True))[:-1], done={}).delete()


def note_condition(destination: Destination, condition: Condition, push: Push) -> None:
    """Raise an alert once for each change of state, however many pushes meet it."""
    if condition != destination.condition and condition in _EVENTS:
        event, words = _EVENTS[condition]
        raise_alert(
            destination.workspace,
            f"destination.{event}",
            f"The destination “{destination}” {words}",
            "" if condition == Condition.FINE else push.message,
            push.get_absolute_url(),
            destination=destination.name,
            push=push.pk,
        )
    destination.note(condition=condition)
