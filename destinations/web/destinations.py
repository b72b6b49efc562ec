"""The pages that list, show, add and change destinations."""

from functools import partial
from typing import Any

from django.conf import settings
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST

from core.errors import SettingsError, UserError
from core.paging import page_of, searched
from datasources.models import ACTIVE, Status
from destinations import saving
from destinations.access import token_of
from destinations.models import Destination
from destinations.platforms.base import MailPlatform
from destinations.publishing import format_of, is_published
from destinations.pushes import controls
from destinations.pushes.endings import failure_of
from destinations.web.asking import asking
from destinations.web.form import DestinationForm
from recipients.lists import list_named
from recipients.segments.finding import segment_named
from workspaces.models import Role
from workspaces.scoping import Request, lock_for_saving, workspace_view
from workspaces.web.references import delete_or_ask


def destination_of(request: Request, pk: int) -> Destination:
    return get_object_or_404(request.workspace.destinations, pk=pk)


@workspace_view()
def destination_list(request: Request) -> HttpResponse:
    page = page_of(request, searched(request, request.workspace.destinations.all(), "name"))
    return render(request, "destinations/destination_list.html", {"page": page})


def _secret_of(request: Request, destination: Destination) -> dict[str, str]:
    """Return the secret that Headwater has made, where one is in use and the member may export people."""
    if not request.member.can_edit or destination.keeps_opt_outs or "password" in destination.settings:
        return {}
    try:
        token = token_of(destination)
    except UserError as error:
        return {"error": str(error)}
    if not is_published(destination):
        return {"label": "Signing secret", "value": token}
    path = reverse("destination_feed", args=[destination.pk, token, format_of(destination)])
    return {
        "label": "Secret address",
        "value": settings.BASE_URL + path if settings.BASE_URL else request.build_absolute_uri(path),
    }


@workspace_view()
def destination_page(request: Request, pk: int) -> HttpResponse:
    destination = destination_of(request, pk)
    common, workspace, pushes = destination.common, request.workspace, destination.pushes
    context = {
        "destination": destination,
        "people": list_named(workspace, common.list) if common.list else segment_named(workspace, common.segment),
        "address": saving.shown_url(destination, request.member.can_edit),
        "secret": _secret_of(request, destination),
        "failure": failure_of(destination),
        "held": pushes.filter(status=Status.HELD).first(),
        "needs_a_preview": controls.needs_a_preview(destination),
        "erasures": destination.pending_erasures.count(),
        "page": page_of(request, pushes.all(), 20),
        "is_busy": pushes.filter(status__in=ACTIVE).exists(),
    }
    return render(request, "destinations/destination.html", context)


def _with_audiences(form: DestinationForm) -> dict[str, Any]:
    form.is_valid()
    try:
        with asking(saving.drafted(form.destination, form.access_changes() | {"audience": None})) as platform:
            audiences = platform.audiences() if isinstance(platform, MailPlatform) else {}
    except SettingsError as error:
        labelled = (f"{form.declared[name].label}: {text}" for name, text in error.messages.items())
        return {"trouble": " ".join(labelled)}
    except UserError as error:
        return {"trouble": str(error)}
    form.offer_audiences(audiences)
    return {"is_connected": True, "audiences": audiences}


def _render_form(request: Request, form: DestinationForm) -> HttpResponse:
    context: dict[str, Any] = {"form": form, "destination": form.destination}
    context["back_url"] = form.destination.get_absolute_url() if form.destination.pk else reverse("destinations")
    if form.redrawing and form.account and "connect" in request.POST:
        context |= _with_audiences(form)
    elif form.is_bound and not form.redrawing:
        form.ask_for_secrets_again()
    return render(request, "destinations/destination_form.html", context)


@workspace_view(get=Role.EDITOR)
def destination_edit(request: Request, pk: int | None = None) -> HttpResponse:
    with lock_for_saving(request):
        destination = destination_of(request, pk) if pk else Destination(workspace=request.workspace)
        form = DestinationForm(destination, request.POST if request.method == "POST" else None, bool(request.htmx))
        if form.redrawing or not form.is_valid():
            return _render_form(request, form)
        try:
            saving.save_destination(destination, form.changes(), request.user.email, as_draft=True)
        except SettingsError as error:
            form.show_errors(error)
            return _render_form(request, form)
    if not pk:
        return redirect("destination_mapping", destination.pk)
    messages.success(request, "The settings are saved.")
    return redirect(destination)


@workspace_view()
def destination_rejections(request: Request, pk: int) -> HttpResponse:
    destination = destination_of(request, pk)
    if request.method == "POST":
        return redirect(controls.retry_rejected(destination, request.user.email))
    rejected = searched(request, destination.placements.filter(rejection__gt=""), "email", "rejection")
    page = page_of(request, rejected.order_by("email"))
    known = set(request.workspace.recipients.filter(email__in=[one.email for one in page]).values_list("pk", flat=True))
    return render(request, "destinations/rejections.html", {"destination": destination, "page": page, "known": known})


@require_POST
@workspace_view()
def destination_push(request: Request, pk: int) -> HttpResponse:
    return redirect(controls.start_previewed_push(destination_of(request, pk), request.user.email))


@require_POST
@workspace_view(post=Role.VIEWER)
def destination_preview(request: Request, pk: int) -> HttpResponse:
    return redirect(controls.start_push(destination_of(request, pk), request.user.email, is_preview=True))


@require_POST
@workspace_view()
def destination_pause(request: Request, pk: int) -> HttpResponse:
    destination = destination_of(request, pk)
    saving.save_destination(destination, {"paused": "resume" not in request.POST}, request.user.email)
    return redirect(destination)


@require_POST
@workspace_view()
def destination_new_secret(request: Request, pk: int) -> HttpResponse:
    saving.replace_token(destination := destination_of(request, pk), request.user.email)
    messages.success(request, "The earlier secret no longer works. Give the other side the new one.")
    return redirect(destination)


@require_POST
@workspace_view()
def destination_delete(request: Request, pk: int) -> HttpResponse:
    delete = partial(saving.delete_destination, actor=request.user.email)
    return delete_or_ask(request, "destination", destination_of(request, pk), delete, "destinations")
