"""The pages for segments, saved and imported."""

from functools import partial
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpResponse, HttpResponseBase, QueryDict
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST

from core.conflicts import Conflict, Edit, EditingForm
from core.errors import SettingsError, UserError
from core.paging import page_of, search_text
from core.text import clean, fold
from datasources.mapping.conditions import as_text, from_text
from recipients.growth import segment_chart
from recipients.lists import unlisted_among
from recipients.mailable import unmailable_among
from recipients.models import Segment
from recipients.rules.wording import sentence
from recipients.search import matching
from recipients.segments.explaining import Explanation
from recipients.segments.finding import people_in, segments_of
from recipients.segments.ready import READY
from recipients.segments.saving import delete_segment, save_segment
from recipients.segments.sizes import count_people, is_quick_to_count, sizes_of
from recipients.web.browsing import PeopleFilter, PeopleTable
from recipients.web.builder import Builder, as_stored_text
from workspaces.models import Role
from workspaces.references import Thing, uses_of
from workspaces.scoping import Request, lock_for_saving, workspace_view
from workspaces.web.references import delete_or_ask

_CANDIDATES = 10


class SegmentForm(EditingForm, forms.Form):
    """It only carries values: `save_segment` judges them."""

    name = forms.CharField(max_length=200, widget=forms.TextInput({"placeholder": "Lapsed big spenders"}))

    def __init__(self, segment: Segment, posted: QueryDict | None, start: dict[str, str]) -> None:
        self.segment = segment
        shown = {"name": segment.name, "where": as_text(segment.where)} if segment.pk else start
        if posted is not None:
            posted = posted.copy()
            posted["where"] = as_stored_text(segment.workspace, str(posted.get("where", "")))
        if segment.pk:
            self.edit = Edit(shown, posted)
            posted = self.edit.data
        super().__init__(posted, initial=shown)
        text = str((shown if posted is None else posted).get("where", ""))
        self.builder = Builder(segment.workspace, text, summary_url=reverse("rule_summary"))

    def describe(self, name: str, value: Any) -> Conflict | None:
        if name == "where":
            return Conflict("The conditions", sentence(self.segment.where), "are saved as")
        return super().describe(name, value)


def _segment(request: Request, pk: int, is_imported: bool = False) -> Segment:
    if is_imported:
        return Segment.imported_as(get_object_or_404(request.workspace.fields, pk=pk, type="segment"))
    return get_object_or_404(request.workspace.segments, pk=pk)


def _row(segment: Segment, counts_now: bool) -> dict[str, Any]:
    row = {"segment": segment, "sentence": sentence(segment.where)}
    try:
        counted = count_people(segment.workspace, people_in(segment)) if counts_now else sizes_of(segment).last()
    except UserError as error:
        return row | {"error": str(error)}
    return row | {"counted": counted}


@workspace_view()
def segment_index(request: Request) -> HttpResponse:
    found = [one for one in segments_of(request.workspace) if fold(search_text(request)) in fold(one.name)]
    page, counts_now = page_of(request, found, 25), is_quick_to_count(request.workspace)
    context = {"page": page, "rows": [_row(one, counts_now) for one in page], "ready": READY}
    return render(request, "recipients/segment_index.html", context)


@workspace_view()
def segment_page(request: Request, pk: int, is_imported: bool = False) -> HttpResponse:
    segment = _segment(request, pk, is_imported)
    people_filter = PeopleFilter(request, segment)
    if elsewhere := people_filter.handed_on():
        return elsewhere
    table = PeopleTable(people_filter)
    size = table.page.paginator.count if table.page is not None and not people_filter.is_narrowed else None
    context = {
        "segment": segment,
        "sentence": sentence(segment.where),
        "table": table,
        "chart": segment_chart(request.workspace, sizes_of(segment), size),
    }
    return render(request, "recipients/segment.html", context)


@workspace_view(get=Role.EDITOR)
def segment_export(request: Request, pk: int, is_imported: bool = False) -> HttpResponseBase:
    segment = _segment(request, pk, is_imported)
    return PeopleFilter(request, segment).export(segment.name)


@workspace_view()
def segment_why(request: Request, pk: int, is_imported: bool = False) -> HttpResponse:
    """Mark each condition for the one person whom the search finds, or let the reader choose among several."""
    segment, workspace = _segment(request, pk, is_imported), request.workspace
    wanted = search_text(request)
    found = list(matching(workspace.recipients.order_by("email"), wanted)[:_CANDIDATES]) if wanted else []
    context: dict[str, Any] = {"segment": segment, "candidates": found}
    if len(found) == 1:
        [person] = found
        verdicts = list(map(Explanation(person).verdict, segment.where))
        context |= {"person": person, "verdicts": verdicts, "is_in": all(one.holds for one in verdicts)}
        context["objection"] = unmailable_among(workspace, [person.email]).get(person.email)
        context["is_unlisted"] = person.email in unlisted_among(workspace, [person.email])
    return render(request, "recipients/segment_why.html", context)


def _start_of_a_new_one(request: Request) -> dict[str, str]:
    if ready := READY.get(request.GET.get("ready", "")):
        return {"name": ready.name, "where": as_text(ready.rule_for(request.workspace))}
    if (copied := request.GET.get("copy", "")).isdecimal():
        original = _segment(request, int(copied[:18]))
        return {"name": f"{original} (copy)", "where": as_text(original.where)}
    return {"name": "", "where": clean(request.GET.get("where", ""))}


@workspace_view(get=Role.EDITOR)
def segment_edit(request: Request, pk: int | None = None) -> HttpResponse:
    is_posted, workspace = request.method == "POST", request.workspace
    start = {} if is_posted else _start_of_a_new_one(request)
    with lock_for_saving(request):
        segment = _segment(request, pk) if pk else Segment(workspace=workspace)
        form, name = SegmentForm(segment, request.POST if is_posted else None, start), segment.name
        if form.is_valid():
            try:
                definition = {"name": form.cleaned_data["name"], "where": from_text(form.builder.text)}
                save_segment(segment, definition, request.user.email)
            except SettingsError as error:
                for setting, message in error.messages.items():
                    form.add_error("name" if setting == "name" else None, message)
            except UserError as error:
                form.add_error(None, str(error))
            else:
                messages.success(request, "The segment is saved.")
                return redirect(segment)
    context = {
        "form": form,
        "name": name,
        "back": reverse("segment", args=[pk]) if pk else reverse("segments"),
        "uses": uses_of(Thing(workspace, "segment", name)) if pk else [],
    }
    return render(request, "recipients/segment_form.html", context)


@require_POST
@workspace_view()
def segment_delete(request: Request, pk: int) -> HttpResponse:
    delete = partial(delete_segment, actor=request.user.email)
    return delete_or_ask(request, "segment", _segment(request, pk), delete, "segments")
