"""The overview page."""

from collections.abc import Iterator
from typing import Any

from django.http import HttpResponse
from django.shortcuts import render

from datasources.jobs import health
from datasources.models import Condition, Run, Source, Status
from recipients.growth import growth_lines
from workspaces.scoping import Request, workspace_view

_SHOWN = 8


def _needing_attention(source: Source) -> Iterator[dict[str, Any]]:
    def item(state: str, tone: str, text: str, run: Run | None = None) -> dict[str, Any]:
        return {"source": source, "state": state, "tone": tone, "text": text, "url": (run or source).get_absolute_url()}

    if held := source.run_set.filter(status=Status.HELD).first():
        yield item("Held", "held", held.message, held)
    failed = source.run_set.filter(status=Status.FAILED, is_preview=False)
    if source.condition == Condition.FAILING and (run := failed.first()):
        yield item("Failing", "failed", run.message, run)
    if source.is_overdue:
        yield item("Overdue", "warning", "Its time has passed without a run. The scheduler may be down.")
    if source.is_stale:
        yield item("Stale", "warning", f"Its input has not changed for more than {source.config['max_age']} hours.")


@workspace_view()
def overview(request: Request) -> HttpResponse:
    sources = request.workspace.sources.order_by("name_key")
    context = {
        "has_sources": bool(sources),
        "alive": health.alive(),
        "attention": [item for source in sources for item in _needing_attention(source)],
        "runs": Run.objects.filter(source__workspace=request.workspace).select_related("source")[:_SHOWN],
        "growth": growth_lines(request.workspace),
        "upcoming": sources.filter(next_run_at__isnull=False).order_by("next_run_at")[:_SHOWN],
    }
    return render(request, "overview.html", context)
