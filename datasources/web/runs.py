"""The run page, and what people do from it."""

from typing import Any

from django.http import HttpResponse, HttpResponseBase
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from datasources.jobs import health, lifecycle
from datasources.jobs.starting import start_run
from datasources.models import Job, Status
from datasources.runs.problems import correction_overrides, rejected_records
from datasources.web.lookups import posted_upload, run_of
from workspaces.downloads import csv_download
from workspaces.errors import UserError
from workspaces.models import Role
from workspaces.paging import page_of
from workspaces.scoping import Request, workspace_view


def progress_context(job: Job) -> dict[str, Any]:
    if not job.is_active:
        return {}
    return {
        "progress": lifecycle.progress_of(job),
        "no_workers": job.status == Status.QUEUED and not health.alive()["workers"],
    }


@workspace_view()
def run_page(request: Request, pk: int) -> HttpResponse:
    run = run_of(request, pk)
    groups = dict(enumerate(run.problem_groups, 1))
    chosen = next((number for number in groups if str(number) == request.GET.get("reason")), None)
    problems = run.problems.defer("record")
    if chosen:
        problems = problems.filter(**{name: groups[chosen][name] for name in ("path", "reason", "rejected")})
    context = {
        "run": run,
        "source": run.source,
        "counts": run.all_counts,
        "changed_fields": sorted(run.changed_fields.items(), key=lambda item: -item[1]),
        "groups": groups,
        "chosen": chosen,
        "page": page_of(request, problems, 25),
    }
    return render(request, "datasources/run.html", context | progress_context(run))


@require_POST
@workspace_view()
def run_cancel(request: Request, pk: int) -> HttpResponse:
    run = run_of(request, pk)
    lifecycle.cancel(run)
    return redirect(run)


@workspace_view(get=Role.EDITOR)
def run_rejected(request: Request, pk: int) -> HttpResponseBase:
    run = run_of(request, pk)
    return csv_download(f"rejected-run-{run.pk}", rejected_records(run))


@require_POST
@workspace_view()
def run_correct(request: Request, pk: int) -> HttpResponse:
    run = run_of(request, pk)
    upload = posted_upload(request, run.source, is_whole=False)
    if upload is None:
        raise UserError("Choose the corrected file.")
    return redirect(
        start_run(run.source, request.user.email, upload, overrides=correction_overrides(run), may_save_mapping=False)
    )
