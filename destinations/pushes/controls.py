"""What people, commands and the scheduler ask of pushes."""

from django.db import IntegrityError, transaction

from core.errors import UserError
from core.jobs.runner import nudge, request, see_through, step, under_way
from datasources.models import ACTIVE, Condition, Status
from destinations.models import Destination, Push, Stage, Trigger
from destinations.pushes.endings import note_condition
from destinations.pushes.stepping import start_over
from workspaces.models import Activity


def _requested(destination: Destination, is_preview: bool, **details: object) -> tuple[Push, bool]:
    def check() -> None:
        if not destination.row().exists():
            raise UserError("The destination has been deleted.")

    pushes = destination.pushes.filter(is_preview=is_preview)
    about = {"destination": destination, "is_preview": is_preview, "revision": destination.revision}
    return request(pushes, check, **about, **details)


def _whole_push(destination: Destination, actor: str, trigger: Trigger, is_preview: bool) -> Push:
    """Return a new push, or the one that is under way. One that was only for opt-outs is made a whole one."""
    with transaction.atomic():
        # A push ends under this lock, so it cannot end between being found and being made whole.
        destination.row().select_for_update(no_key=True).first()
        if not is_preview:
            destination.note(is_draft=False)
        push, _ = _requested(destination, is_preview, actor=actor, trigger=trigger)
        push.row().filter(is_consent_only=True).update(is_consent_only=False, actor=actor, trigger=trigger)
    return push


def start_push(destination: Destination, actor: str, trigger: Trigger = Trigger.HAND, is_preview: bool = False) -> Push:
    nudge(push := _whole_push(destination, actor, trigger, is_preview))
    return push


def start_for_consent(destination: Destination) -> None:
    push, is_new = _requested(destination, False, trigger=Trigger.SCHEDULER, is_consent_only=True)
    if is_new:
        nudge(push)


def push_now(destination: Destination, actor: str, is_preview: bool = False) -> Push:
    """Push in this process. One that has begun earlier may not have the latest changes, so it is finished first."""
    earlier = under_way(destination.pushes.filter(is_preview=is_preview))
    if earlier and earlier.stage != Stage.READING:
        see_through(earlier)
    see_through(push := _whole_push(destination, actor, Trigger.COMMAND, is_preview))
    return push


def needs_a_preview(destination: Destination) -> bool:
    """Say whether its first push is still to come, and nobody has seen what that would do with the present settings."""
    if destination.last_success_at or (destination.tried and not destination.is_draft):
        return False
    return not destination.pushes.filter(status=Status.PREVIEWED, revision=destination.revision).exists()


def start_previewed_push(destination: Destination, actor: str) -> Push:
    if needs_a_preview(destination):
        raise UserError("Preview the first push before it runs, to see what it would do.")
    return start_push(destination, actor)


def _log(push: Push, actor: str, verb: str) -> None:
    text = f"{verb} push {push.pk} of “{push.destination}”."
    Activity.objects.create(workspace=push.destination.workspace, actor=actor, text=text)


def _not_held(push: Push) -> UserError:
    push.refresh_from_db()
    return UserError(f"{push} is not held: it is {push.status}. {push.message}".strip())


def approve(push: Push, actor: str) -> Push:
    """Let the push go on with people as they are by then. It is held again if it would do much more than was shown."""
    if push.status == Status.HELD and push.revision != push.destination.revision:
        raise UserError("The settings have changed since this push was held. Push again, and review that one.")
    approved = push.approved | {hold["topic"]: hold["count"] for hold in push.holds}
    try:
        with transaction.atomic():
            going_on: dict[str, object] = {"status": Status.QUEUED, "message": "", "holds": [], "finished_at": None}
            held = push.row().filter(status=Status.HELD, holds=push.holds)
            if not held.update(approved_by=actor, approved=approved, **going_on):
                raise _not_held(push)
            start_over(push)
            _log(push, actor, "Approved")
    except IntegrityError:
        raise UserError("Another push of this destination is under way. Try again when it has ended.") from None
    push.refresh_from_db()
    return push


def discard(push: Push, actor: str) -> None:
    """Send none of it. The differences stay, so a later push is held again unless they have gone by then."""
    with transaction.atomic():
        destination = push.destination.row().select_for_update(no_key=True).get()
        held = push.row().filter(status=Status.HELD)
        if not held.update(status=Status.CANCELLED, message=f"Held, and discarded by {actor}."):
            raise _not_held(push)
        _log(push, actor, "Discarded")
        if destination.condition == Condition.HELD:
            note_condition(destination, Condition.DISCARDED, push)
    push.refresh_from_db()


def cancel(push: Push) -> None:
    """The push ends itself after the batch that it is sending, or here if no process is at work on it."""
    if push.row().filter(status__in=ACTIVE).update(cancel_requested=True):
        step(push)


def retry_rejected(destination: Destination, actor: str) -> Push:
    """Send those again whom the platform has refused, although they have not changed here."""
    destination.placements.filter(rejection__gt="").exclude(refused="").update(refused="", is_unsure=True)
    return start_previewed_push(destination, actor)


def report_of(push: Push) -> dict[str, object]:
    return {
        "id": push.pk,
        "destination": push.destination.name,
        "status": push.status,
        "message": push.message,
        "counts": push.counts,
        "consent": push.consent_counts,
    }
