"""A push's page, and what can be decided there."""

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from core.jobs.runner import nudge
from datasources.models import Status
from destinations.models import Push, Stage
from destinations.pushes import controls
from workspaces.scoping import Request, workspace_view

# The title of each topic's examples: when a push has done it, and when it only would.
_TOPICS = {
    "refused_opt_out": ("Opt-outs that the platform refused", ""),
    "rejected": ("Newly rejected", "Would be rejected"),
    "brought_back": ("Opt-outs brought back", "Opt-outs that would be brought back"),
    "opted_out": ("Opted out there", ""),
    "created": ("Added", "Would be added"),
    "updated": ("Updated", "Would be updated"),
    "removed": ("Taken off", "Would be taken off"),
}
# These are done before the guards judge a push, and even if it then fails.
_ABOUT_CONSENT = ("refused_opt_out", "brought_back", "opted_out")


def _push(request: Request, pk: int) -> Push:
    return get_object_or_404(
        Push.objects.select_related("destination"), pk=pk, destination__workspace=request.workspace
    )


@workspace_view()
def push_page(request: Request, pk: int) -> HttpResponse:
    push = _push(request, pk)
    examples = [] if push.is_moving else list(push.examples.all())
    in_holds, sections = {hold["topic"] for hold in push.holds}, []
    for topic, (did, would) in _TOPICS.items():
        is_done = not push.is_preview and (push.has_succeeded or topic in _ABOUT_CONSENT)
        rows = [one for one in examples if one.topic == topic]
        if rows and topic not in in_holds and (is_done or push.shows_its_plan or topic == "rejected"):
            sections.append((would if push.shows_its_plan and not is_done else did, rows))
    sent = sum(push.done.get(name, 0) for name in ("created", "updated", "removed"))
    context = {
        "push": push,
        "destination": push.destination,
        "holds": [(hold["text"], [one for one in examples if one.topic == hold["topic"]]) for hold in push.holds],
        "sections": sections,
        "sent": sent if push.stage == Stage.SENDING else 0,
        "held_instead": push.destination.pushes.filter(status=Status.HELD, pk__gt=push.pk).first(),
        "is_outdated": push.revision != push.destination.revision,
    }
    return render(request, "destinations/push.html", context)


@require_POST
@workspace_view()
def push_approve(request: Request, pk: int) -> HttpResponse:
    nudge(push := controls.approve(_push(request, pk), request.user.email))
    return redirect(push)


@require_POST
@workspace_view()
def push_discard(request: Request, pk: int) -> HttpResponse:
    controls.discard(push := _push(request, pk), request.user.email)
    return redirect(push)


@require_POST
@workspace_view()
def push_cancel(request: Request, pk: int) -> HttpResponse:
    controls.cancel(push := _push(request, pk))
    return redirect(push)
