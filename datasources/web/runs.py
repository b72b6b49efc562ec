"""The run page, and what people do from it."""

from collections import defaultdict
from typing import Any

from django.core.exceptions import PermissionDenied
from django.db.models import F
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from core.errors import UserError
from core.jobs import atomic, health
from core.jobs.runner import nudge
from core.models.jobs import AtomicJob
from core.paging import page_of, searched, sorted_by_request
from datasources.jobs.starting import start_run
from datasources.models import ACTIVE, Run, Status
from datasources.runs import decisions
from datasources.web.corrections import correction_context
from datasources.web.lookups import run_of
from workspaces.scoping import Request, workspace_view

_WRITES = {"created": "create", "updated": "update", "removed": "remove"}


def _wording(run: Run) -> dict[str, str]:
    """Return the labels of the run's writes, and their heading, in the tense that is true of it."""
    if run.has_written:
        heading = "What it had changed" if run.status == Status.UNDONE else "Changes"
        return {done: done.capitalize() for done in _WRITES} | {"heading": heading}
    if run.status in (Status.HELD, Status.PREVIEWED):
        return {done: f"Would {do}" for done, do in _WRITES.items()} | {"heading": "What would change"}
    return {done: f"Would have {done}" for done in _WRITES} | {"heading": "What it would have changed"}


def progress_context(job: AtomicJob) -> dict[str, Any]:
    if not job.is_active:
        return {}
    return {
        "progress": atomic.progress_of(job),
        "no_workers": job.status == Status.QUEUED and not health.alive()["workers"],
    }


@workspace_view()
def run_page(request: Request, pk: int) -> HttpResponse:
    run = run_of(request, pk)
    groups = dict(enumerate(run.problem_groups, 1))
    chosen = next((number for number in groups if str(number) == request.GET.get("reason")), None)
    problems = searched(request, run.problems.defer("record"), "subject", "field", "value")
    if "sort" in request.GET:
        problems = sorted_by_request(request, problems, {"order": F("pk"), "place": F("position"), "field": F("field")})
    if chosen:
        problems = problems.filter(**{name: groups[chosen][name] for name in ("path", "reason", "rejected")})
    examples = defaultdict(list)
    for example in run.examples.all():
        examples[example.topic].append(example)
    wording = _wording(run)
    headings = {topic: wording[topic] for topic in ("updated", "created", "removed")}
    headings["opted out"] = "Opted out or said no" if run.has_written else "Said no"
    undos = list(run.undos.order_by("pk"))
    undo = undos[-1] if undos else None
    context = {
        "run": run,
        "source": run.source,
        "wording": wording,
        "counts": run.all_counts,
        "tone_of_writes": "good" if run.status == Status.SUCCEEDED else "",
        "changed_fields": sorted(run.changed_fields.items(), key=lambda item: -item[1]),
        "holds": [(hold["text"], examples.get(hold["topic"], [])) for hold in run.holds],
        "has_questions": any(hold.get("answer") for hold in run.holds),
        "has_only_questions": all(hold.get("answer") for hold in run.holds),
        "examples": [(heading, examples[topic]) for topic, heading in headings.items() if topic in examples],
        "follower": run.followers.first(),
        "undo": undo,
        "undo_report": [sentence for done in undos if done.status == Status.SUCCEEDED for sentence in done.report],
        "can_lift": request.member.is_admin
        and "opted out" in examples
        and not run.is_expired
        and not any(done.with_opt_outs and done.status == Status.SUCCEEDED for done in undos),
        "can_discard_noes": "opted out" in examples and not decisions.doubts_its_noes(run),
        "groups": groups,
        "chosen": chosen,
        "page": page_of(request, problems, 25),
    }
    if request.member.can_edit:
        context |= correction_context(run)
    return render(request, "datasources/run.html", context | progress_context(undo if undo and undo.is_active else run))


@require_POST
@workspace_view()
def run_cancel(request: Request, pk: int) -> HttpResponse:
    run = run_of(request, pk)
    atomic.cancel(run.undos.filter(status__in=ACTIVE).first() or run)
    return redirect(run)


@require_POST
@workspace_view()
def run_approve(request: Request, pk: int) -> HttpResponse:
    run = decisions.approve(run_of(request, pk), request.user.email)
    nudge(run)
    return redirect(run)


@require_POST
@workspace_view()
def run_discard(request: Request, pk: int) -> HttpResponse:
    run = run_of(request, pk)
    decisions.discard(run, request.user.email, "with_noes" in request.POST)
    return redirect(run)


@require_POST
@workspace_view()
def run_undo(request: Request, pk: int) -> HttpResponse:
    run, with_opt_outs = run_of(request, pk), "with_opt_outs" in request.POST
    if with_opt_outs and not request.member.is_admin:
        raise PermissionDenied
    decisions.start_undo(run, request.user.email, with_opt_outs)
    return redirect(run)


@require_POST
@workspace_view()
def run_again(request: Request, pk: int) -> HttpResponse:
    """On the same input, which a previewed or failed run keeps."""
    run = run_of(request, pk)
    if run.file_name:
        raise UserError("A drop's files are taken in their order. Run the source instead.")
    if run.upload is None:
        raise UserError("This run's input is no longer kept. Run the source instead.")
    if run.source.run_set.filter(pk__gt=run.pk, status__in=(Status.SUCCEEDED, Status.UNCHANGED)).exists():
        raise UserError("A newer run has imported since, and this older input would overwrite it.")
    return redirect(start_run(run.source, request.user.email, run.upload, **run.request_details))
