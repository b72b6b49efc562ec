"""The pages for fields."""

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from datasources.values import FIELD_TYPES
from recipients.fields import delete_field, save_field
from recipients.standard_fields import STANDARD_FIELDS
from recipients.web.forms import FieldForm
from workspaces.errors import UserError
from workspaces.models import Role, name_key
from workspaces.scoping import Request, workspace_view


@workspace_view()
def fields_page(request: Request) -> HttpResponse:
    standard = [(field, FIELD_TYPES[field.type]) for field in STANDARD_FIELDS.values()]
    return render(request, "recipients/fields.html", {"custom": request.workspace.fields.all(), "standard": standard})


@workspace_view(get=Role.EDITOR)
def field_edit(request: Request, pk: int | None = None) -> HttpResponse:
    field = get_object_or_404(request.workspace.fields, pk=pk) if pk else None
    form = FieldForm(request.POST if request.method == "POST" else None, initial=vars(field) if field else None)
    # Mappings and stored values go by the name.
    form.fields["name"].disabled = bool(field)
    if form.is_valid():
        name = form.cleaned_data["name"]
        try:
            if not field and (
                name_key(name) in STANDARD_FIELDS or request.workspace.fields.filter(name_key=name_key(name))
            ):
                raise UserError("Another field has this name.")
            save_field(request.workspace, name, form.cleaned_data["type"], request.user.email)
        except UserError as error:
            form.add_error(None, str(error))
        else:
            messages.success(request, f"The field “{name}” is saved.")
            return redirect("fields")
    return render(request, "recipients/field_form.html", {"form": form, "edited": field})


@require_POST
@workspace_view()
def field_delete(request: Request, pk: int) -> HttpResponse:
    field = get_object_or_404(request.workspace.fields, pk=pk)
    delete_field(field, request.user.email)
    messages.success(request, f"The field “{field}” is deleted.")
    return redirect("fields")
