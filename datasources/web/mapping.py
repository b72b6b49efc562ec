"""The structure and mapping screen."""

import uuid
from collections import defaultdict
from typing import Any

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST
from django_htmx.http import HttpResponseClientRefresh

from datasources.inputs import latest_upload
from datasources.jobs import lifecycle
from datasources.jobs.starting import input_for, start, start_run
from datasources.mapping.entries import EMPTY_RULES
from datasources.models import Analysis, Source, Status, Trigger
from datasources.sources.saving import save_mapping
from datasources.values import FIELD_TYPES
from datasources.web.lookups import posted_upload, source_of
from datasources.web.mapping_form import MappingForm
from datasources.web.mapping_preview import sample_records
from datasources.web.runs import progress_context
from workspaces.models import Role
from workspaces.scoping import Request, workspace_view


def _form(request: Request, source: Source) -> MappingForm:
    analysis = source.analysis_set.filter(status=Status.SUCCEEDED).first()
    return MappingForm(
        source, analysis.structure if analysis else None, request.POST if request.method == "POST" else None
    )


def _context(form: MappingForm) -> dict[str, Any]:
    groups = defaultdict(list)
    for field in form.fields.values():
        groups[field.group].append(field)
    return {
        "source": form.source,
        "form": form,
        "groups": dict(groups),
        "types": FIELD_TYPES,
        "empty_rules": EMPTY_RULES,
    }


@workspace_view()
def mapping_page(request: Request, pk: int) -> HttpResponse:
    source = source_of(request, pk)
    analysis = source.analysis_set.defer("result").first()
    if request.htmx and not (analysis and analysis.is_active):
        return HttpResponseClientRefresh()
    form = _form(request, source)
    if request.method == "POST" and form.is_valid():
        save_mapping(source, form.mapping(), {"date_order": form.date_order}, form.seen_paths, request.user.email)
        if "import" in request.POST:
            return redirect(start_run(source, request.user.email))
        messages.success(request, "The mapping is saved.")
        return redirect(source)
    context = _context(form) | {
        "analysis": analysis,
        "has_input": bool(source.config["url"] or latest_upload(source)),
        "sample": sample_records(form),
        "was_refused": request.method == "POST",
    }
    return render(request, "datasources/mapping.html", context | (progress_context(analysis) if analysis else {}))


@require_POST
@workspace_view(post=Role.VIEWER)
def mapping_sample(request: Request, pk: int) -> HttpResponse:
    form = _form(request, source_of(request, pk))
    return render(request, "datasources/mapping_sample.html", {"sample": sample_records(form), "form": form})


@workspace_view(get=Role.EDITOR)
def mapping_row(request: Request, pk: int) -> HttpResponse:
    form = _form(request, source_of(request, pk))
    row = form.blank_row(f"r{uuid.uuid4().hex[:8]}")
    return render(request, "datasources/mapping_row.html", _context(form) | {"row": row})


@require_POST
@workspace_view()
def structure_start(request: Request, pk: int) -> HttpResponse:
    source = source_of(request, pk)
    upload = input_for(source, posted_upload(request, source))
    start(Analysis, source, upload, trigger=Trigger.HAND, actor=request.user.email)
    return redirect("mapping", pk)


@require_POST
@workspace_view()
def structure_cancel(request: Request, pk: int) -> HttpResponse:
    if analysis := lifecycle.active_job(Analysis, source_of(request, pk)):
        lifecycle.cancel(analysis)
    return redirect("mapping", pk)
