"""The overview page."""

from collections.abc import Iterator
from heapq import nlargest
from itertools import chain
from operator import itemgetter
from typing import Any

from django.db.models import F, OuterRef, Q, QuerySet, Subquery
from django.http import HttpResponse
from django.shortcuts import render
from django.utils import timezone

from core.jobs import health
from datasources.alerts.states import failures_of
from datasources.models import Condition, Run, Source, Status
from delivery.models import Campaign, Outcome, Send, SendStatus
from delivery.sending.problems import problems_in_words
from delivery.sending.queue import LATE_AFTER_ATTEMPTS
from destinations.web.overview import attention_of, recent_pushes
from headwater.first_steps import first_steps
from recipients.growth import growth_lines
from workspaces.models import Workspace
from workspaces.scoping import Request, workspace_view

_SHOWN = 8
_SENDS_SHOWN = 3
_STOPS_WITHOUT = {
    "scheduler": "Schedules are not running, because the scheduler has not been heard from.",
    "workers": "Imports are not running, because their workers have not been heard from.",
    "senders": "No email is going out, because the senders have not been heard from.",
}


def _silence() -> str:
    """Say what has stopped, or return "". It is the scheduler that asks the others, so its silence explains theirs."""
    silent = [part for part, is_alive in health.alive().items() if not is_alive]
    sentences = [_STOPS_WITHOUT[part] for part in (["scheduler"] if "scheduler" in silent else silent)]
    return " ".join([*sentences, "If this lasts, tell whoever runs Headwater."]) if silent else ""


def _sources_needing_attention(workspace: Workspace) -> Iterator[dict[str, Any]]:
    """Only the sources that may need it are loaded, so the page costs the same however many are fine."""
    held_runs = Run.objects.filter(source__workspace=workspace, status=Status.HELD).order_by("pk")
    held = {run.source_id: run for run in held_runs}
    is_suspect = Q(pk__in=held) | Q(condition=Condition.FAILING) | Q(next_run_at__lt=timezone.now())
    sources = workspace.sources.filter(is_suspect | Q(settings__has_key="max_age")).order_by("name_key")
    failures = failures_of(sources)
    for source in sources:
        yield from _needing_attention(source, held.get(source.pk), failures.get(source.pk))


def _needing_attention(source: Source, held: Run | None, failure: Run | None) -> Iterator[dict[str, Any]]:
    def item(state: str, tone: str, text: str, run: Run | None = None) -> dict[str, Any]:
        return {"name": source, "state": state, "tone": tone, "text": text, "url": (run or source).get_absolute_url()}

    if held:
        yield item("Held", "held", held.message, held)
    if failure:
        yield item("Failing", "failed", failure.message, failure)
    if source.is_overdue:
        yield item("Overdue", "warning", "Its time has passed without a run. The scheduler may be down.")
    if source.is_stale:
        yield item("Stale", "warning", f"Its input has not changed for more than {source.config['max_age']} hours.")


def _sends_needing_attention(campaign: Campaign) -> Iterator[dict[str, Any]]:
    """Yield the campaign's latest send if that is held up, and the latest few whose problems are not dealt with."""

    def item(send: Send) -> dict[str, Any]:
        (tone, state), text = send.badge, send.message or problems_in_words(send.counts, send.rejected)
        return {"name": campaign, "state": state, "tone": tone, "text": text, "url": send.get_absolute_url()}

    if send := campaign.sends.filter(finished_at=None).first() or campaign.sends.first():
        has_failed_to_start = send.status == SendStatus.FAILED and not send.prepared_at
        if has_failed_to_start or send.status == SendStatus.PAUSED or send.waits_until:
            yield item(send)
        elif late := send.messages.filter(status=Outcome.DEFERRED, attempts__gte=LATE_AFTER_ATTEMPTS).first():
            text = f"A message keeps being put off, and will be tried again. {late.detail}"
            yield item(send) | {"state": "Delayed", "tone": "warning", "text": text}
    for send in campaign.sends.filter(needs_attention=True)[:_SENDS_SHOWN]:
        yield item(send)


def _recent_runs(sources: QuerySet[Source]) -> QuerySet[Run]:
    """Each source's latest come from an index. Asked for the workspace's, SQLite would sort them all."""
    last_run = Subquery(Run.objects.filter(source=OuterRef("pk")).values("pk")[:1])
    lately_run = sources.alias(last_run=last_run).order_by(F("last_run").desc(nulls_last=True))[:_SHOWN]
    latest = (pk for source in lately_run for pk in source.run_set.values_list("pk", flat=True)[:_SHOWN])
    return Run.objects.filter(pk__in=nlargest(_SHOWN, latest)).select_related("source")


@workspace_view()
def overview(request: Request) -> HttpResponse:
    sources = request.workspace.sources.all()
    campaigns = request.workspace.campaigns.all()
    scheduled = sources.filter(next_run_at__isnull=False).order_by("next_run_at", "name_key")[:_SHOWN]
    upcoming = [(one.next_run_at, one, "Source") for one in scheduled]
    sends = [(one.next_send_at, one, "Campaign") for one in campaigns if one.next_send_at]
    destinations = list(request.workspace.destinations.all())
    pushes = [(one.next_push_at, one, "Destination") for one in destinations if one.next_push_at and not one.is_draft]
    context = {
        "has_sources": bool(campaigns or destinations) or sources.exists(),
        "steps": first_steps(request.workspace),
        "warnings": [text for text in (_silence(), health.hold_up()) if text],
        "attention": list(
            chain(
                *map(_sends_needing_attention, campaigns),
                _sources_needing_attention(request.workspace),
                attention_of(destinations),
            )
        ),
        "runs": _recent_runs(sources),
        "pushes": recent_pushes(destinations, _SHOWN),
        "growth": growth_lines(request.workspace),
        "upcoming": sorted([*upcoming, *sends, *pushes], key=itemgetter(0))[:_SHOWN],
    }
    return render(request, "overview.html", context)
