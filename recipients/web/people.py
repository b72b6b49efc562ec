"""The pages for one recipient."""

from django.contrib import messages
from django.http import HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from core.errors import SettingsError, UserError
from core.paging import page_of
from datasources.values.text import for_display
from recipients import editing, lists, privacy
from recipients.consent_story import Story
from recipients.fields import stored_fields
from recipients.holdings import HOLDINGS
from recipients.mailable import with_objection
from recipients.models import Recipient
from recipients.origins import origins_of
from recipients.rules.computed import ComputedFields
from recipients.rules.wording import figure_in_words
from recipients.segments.explaining import Explanation
from recipients.store.removals import lists_removed_from
from recipients.web.forms import RecipientForm
from recipients.web.history import history_context
from recipients.web.lists import list_of
from recipients.web.merging import aliases_context
from workspaces.actors import member
from workspaces.models import Role
from workspaces.scoping import Request, lock_for_saving, workspace_view


def _recipient(request: Request, pk: int) -> Recipient:
    return get_object_or_404(with_objection(request.workspace, request.workspace.recipients.all()), pk=pk)


def _computed_values(recipient: Recipient) -> list[tuple[str, str, str]]:
    computed = ComputedFields(recipient.workspace)
    values = computed.values_of([recipient.pk])[recipient.pk]
    return [(one.name, for_display(values.get(one.name)), figure_in_words(one.compute)) for one in computed.fields]


@workspace_view()
def recipient_page(request: Request, pk: int) -> HttpResponse:
    recipient, workspace = _recipient(request, pk), request.workspace
    origins = origins_of(recipient)
    disputed = {name for name, origin in origins.items() if origin.others}
    held = [one for name, one in stored_fields(workspace).items() if name in recipient.fields or name in disputed]
    context = {
        "recipient": recipient,
        "values": [(one.label, for_display(recipient.fields.get(one.name)), origins.get(one.name)) for one in held],
        "computed_values": _computed_values(recipient),
        "segments": Explanation(recipient).segments(),
        "lists": lists.lists_of(recipient),
        "removed_from": lists_removed_from(recipient),
        "sources": workspace.sources.filter(supplies__recipient=recipient).order_by("name_key"),
        "page": page_of(request, recipient.events.order_by("-time", "-pk"), 20),
        "story": Story(workspace, recipient.email),
        "panels": [holding.panel for holding in HOLDINGS],
    }
    for holding in HOLDINGS:
        context |= holding.panel_context(recipient)
    context |= history_context(request, recipient) | aliases_context(recipient)
    return render(request, "recipients/recipient.html", context)


@workspace_view(get=Role.EDITOR)
def member_add(request: Request, pk: int) -> HttpResponse:
    recipient_list = list_of(request, pk)
    form = RecipientForm(request.POST if request.method == "POST" else None, stored_fields(request.workspace))
    if form.is_valid():
        recipient = editing.add_member(
            recipient_list, form.cleaned_data["email"], form.changes(), member(request.user.email)
        )
        messages.success(request, f"{recipient} is in “{recipient_list}”.")
        return redirect(recipient)
    return render(request, "recipients/recipient_form.html", {"form": form, "parent": recipient_list})


@workspace_view(get=Role.EDITOR)
def recipient_edit(request: Request, pk: int) -> HttpResponse:
    with lock_for_saving(request):
        recipient, holder = _recipient(request, pk), None
        form = RecipientForm(
            request.POST if request.method == "POST" else None, stored_fields(request.workspace), recipient
        )
        if form.is_valid():
            try:
                email = form.cleaned_data["email"] if "email" in form.changed_data else None
                editing.edit_recipient(
                    recipient, email, form.changes(), member(request.user.email, request.member.is_admin)
                )
            except SettingsError as error:
                form.add_field_errors(error.messages)
            except editing.AddressTaken as error:
                form.add_error("email", str(error))
                holder = error.holder
            except UserError as error:
                form.add_error("email", str(error))
            else:
                messages.success(request, "The changes are saved.")
                return redirect(recipient)
    context = {"form": form, "recipient": recipient, "parent": recipient, "holder": holder}
    return render(request, "recipients/recipient_form.html", context)


@require_POST
@workspace_view()
def member_remove(request: Request, pk: int, recipient_pk: int) -> HttpResponse:
    recipient_list, recipient = list_of(request, pk), _recipient(request, recipient_pk)
    editing.remove_member(recipient_list, recipient, member(request.user.email))
    messages.success(request, f"{recipient} has left “{recipient_list}”.")
    return redirect(recipient_list)


@require_POST
@workspace_view()
def recipient_delete(request: Request, pk: int) -> HttpResponse:
    recipient = _recipient(request, pk)
    editing.delete_recipient(recipient, member(request.user.email))
    messages.success(request, f"{recipient} is deleted.")
    return redirect("people")


@workspace_view(get=Role.EDITOR)
def recipient_download(request: Request, pk: int) -> HttpResponse:
    data = privacy.personal_data(_recipient(request, pk))
    headers = {"Content-Disposition": f'attachment; filename="recipient-{pk}.json"'}
    return JsonResponse(data, json_dumps_params={"indent": 2, "ensure_ascii": False}, headers=headers)


@require_POST
@workspace_view(post=Role.ADMIN)
def recipient_erase(request: Request, pk: int) -> HttpResponse:
    privacy.erase(_recipient(request, pk), member(request.user.email))
    messages.success(request, "The person is erased, and imports will skip their addresses and client IDs.")
    return redirect("people")
