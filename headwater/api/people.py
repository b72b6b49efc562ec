"""The API's routes for lists, recipients and unsubscribes."""

from datetime import datetime
from typing import Any

from django.core.exceptions import ValidationError
from django.db.models import Min, QuerySet
from django.shortcuts import get_object_or_404
from django.utils import timezone
from ninja import Field, Query, Router, Schema, Status

from core.errors import SettingsError, UserError
from core.text import clean
from datasources.values.text import as_written
from headwater.api.base import Call, Id, Page, Paging, Renaming, TokenAuth, actor_of, deleting
from recipients import choices, editing, lists, opt_outs, privacy
from recipients.aliases import person_at
from recipients.fields import computed_fields, stored_fields
from recipients.mailable import with_objection
from recipients.models import Recipient, RecipientList
from recipients.rules.computed import ComputedFields
from recipients.search import matching
from recipients.standard_fields import EMAIL
from recipients.web.forms import ValueField
from workspaces.models import Role

router = Router()
_LISTS, _RECIPIENTS, _UNSUBSCRIBES = ["Lists"], ["Recipients"], ["Unsubscribes"]


class Strict(Schema):
    model_config = {"extra": "forbid"}


class ListIn(Strict):
    name: str = Field(max_length=200)


class ListOut(Schema):
    id: int
    name: str
    size: int


class AddressIn(Strict):
    email: str


class MemberIn(AddressIn):
    fields: dict[str, Any] = {}


class RecipientChange(Strict):
    email: str | None = None
    fields: dict[str, Any] = {}


class LiftIn(AddressIn):
    reason: str = Field(max_length=1000, examples=["Asked by phone"])


class RecipientOut(Schema):
    id: int
    email: str
    unsubscribed: bool
    objection: str | None = Field(description="Why they get no marketing mail. It is null if they can be mailed.")
    fields: dict[str, Any]


class OptOutOut(Schema):
    email: str
    time: datetime
    origins: list[str]
    kinds: list[str]


def _checked(request: Call, given: dict[str, Any]) -> dict[str, Any]:
    """Check the values as the recipient form does. Null clears a field."""
    known, values, messages = stored_fields(request.workspace) | {EMAIL.name: EMAIL}, {}, {}
    with timezone.override(request.workspace.timezone):
        for name, value in given.items():
            try:
                if name not in known:
                    is_computed = name in computed_fields(request.workspace)
                    raise ValidationError("It is computed from events." if is_computed else "There is no such field.")
                is_required = name == EMAIL.name or known[name].constraints.required
                values[name] = ValueField(known[name], required=is_required).clean(as_written(value))
                if is_required and values[name] is None:
                    raise ValidationError("This field is required.")
            except ValidationError as error:
                messages[name] = error.messages[0]
    if messages:
        raise SettingsError(messages)
    return values


def checked_address(request: Call, email: str) -> str:
    return str(_checked(request, {EMAIL.name: email})[EMAIL.name])


def _list(request: Call, list_id: int) -> RecipientList:
    return get_object_or_404(request.workspace.lists, pk=list_id)


def _recipient(request: Call, recipient_id: int) -> Any:
    return get_object_or_404(with_objection(request.workspace, request.workspace.recipients.all()), pk=recipient_id)


def _shown(request: Call, people: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Add the computed fields to the stored ones."""
    computed = ComputedFields(request.workspace).values_of([one["id"] for one in people])
    return [one | {"fields": one["fields"] | computed[one["id"]]} for one in people]


def shown_recipient(request: Call, recipient_id: int) -> dict[str, Any]:
    return _shown(request, [vars(_recipient(request, recipient_id))])[0]


def page_of_people(request: Call, paging: Paging, people: QuerySet[Recipient]) -> dict[str, Any]:
    page = paging.of(with_objection(request.workspace, people), vars, "email")
    return page | {"items": _shown(request, page["items"])}


@router.get("/lists", response=Page[ListOut], tags=_LISTS)
def list_lists(request: Call, paging: Query[Paging]) -> Any:
    return paging.of(request.workspace.lists.all(), vars)


@router.post("/lists", response={201: ListOut}, tags=_LISTS)
def add_list(request: Call, body: ListIn) -> Any:
    if not clean(body.name):
        raise UserError("Give the list a name.")
    return Status(201, lists.create_list(request.workspace, clean(body.name)))


@router.get("/lists/{list_id}", response=ListOut, tags=_LISTS)
def get_list(request: Call, list_id: Id) -> Any:
    return _list(request, list_id)


@router.patch("/lists/{list_id}", response=ListOut, tags=_LISTS)
def rename_list(request: Call, list_id: Id, body: Renaming) -> Any:
    """Sources and campaigns follow."""
    lists.rename_list(recipient_list := _list(request, list_id), body.name, request.actor)
    return recipient_list


@router.delete("/lists/{list_id}", response={204: None}, tags=_LISTS)
def delete_list(request: Call, list_id: Id, confirm: bool = False) -> Any:
    """Its members stay recipients. If a campaign goes to it, that takes `confirm`."""
    with deleting(request, "list", request.workspace.lists, list_id, confirm) as recipient_list:
        lists.delete_list(recipient_list, actor_of(request))
    return Status(204, None)


@router.get("/lists/{list_id}/recipients", response=Page[RecipientOut], tags=_LISTS)
def list_members(request: Call, list_id: Id, paging: Query[Paging]) -> Any:
    """They come in the order of their addresses."""
    return page_of_people(request, paging, lists.members_of(_list(request, list_id)))


@router.post("/lists/{list_id}/recipients", response=RecipientOut, tags=_LISTS)
def add_member(request: Call, list_id: Id, body: MemberIn) -> Any:
    """Adds the recipient if they are new, and writes the fields that have a value. An opt-out stays."""
    recipient_list, values = _list(request, list_id), _checked(request, body.fields | {EMAIL.name: body.email})
    added = editing.add_member(recipient_list, values.pop(EMAIL.name), values, actor_of(request))
    return shown_recipient(request, added.pk)


@router.delete("/lists/{list_id}/recipients/{recipient_id}", response={204: None}, tags=_LISTS)
def remove_member(request: Call, list_id: Id, recipient_id: Id) -> Any:
    """No source adds the recipient to this list again."""
    editing.remove_member(_list(request, list_id), _recipient(request, recipient_id), actor_of(request))
    return Status(204, None)


@router.get("/recipients", response=Page[RecipientOut], tags=_RECIPIENTS)
def list_recipients(request: Call, paging: Query[Paging], email: str | None = None, q: str = "") -> Any:
    """They come in the order of their addresses. `email` finds one person, also by an earlier address.

    `q` searches as the People page does.
    """
    found = matching(request.workspace.recipients.all(), clean(q)[:200])
    if email is not None:
        person = person_at(request.workspace, checked_address(request, email))
        found = found.filter(pk=person.pk) if person else found.none()
    return page_of_people(request, paging, found)


@router.get("/recipients/{recipient_id}", response=RecipientOut, tags=_RECIPIENTS)
def get_recipient(request: Call, recipient_id: Id) -> Any:
    return shown_recipient(request, recipient_id)


@router.patch("/recipients/{recipient_id}", response=RecipientOut, tags=_RECIPIENTS)
def change_recipient(request: Call, recipient_id: Id, body: RecipientChange) -> Any:
    """Writes the fields that the body names. Null clears one."""
    recipient = _recipient(request, recipient_id)
    values = _checked(request, body.fields | {EMAIL.name: recipient.email if body.email is None else body.email})
    email = values.pop(EMAIL.name)
    editing.edit_recipient(recipient, None if body.email is None else email, values, actor_of(request))
    return shown_recipient(request, recipient_id)


@router.delete("/recipients/{recipient_id}", response={204: None}, tags=_RECIPIENTS)
def delete_recipient(request: Call, recipient_id: Id) -> Any:
    """Their events go with them, and an opt-out stays."""
    editing.delete_recipient(_recipient(request, recipient_id), actor_of(request))
    return Status(204, None)


@router.post("/recipients/{recipient_id}/erase", response={204: None}, auth=TokenAuth(Role.ADMIN), tags=_RECIPIENTS)
def erase_recipient(request: Call, recipient_id: Id) -> Any:
    """Deletes everything about the person, and has imports skip the address. It needs an admin's token."""
    privacy.erase(_recipient(request, recipient_id), actor_of(request))
    return Status(204, None)


@router.get("/unsubscribes", response=Page[OptOutOut], tags=_UNSUBSCRIBES)
def list_unsubscribes(request: Call, paging: Query[Paging]) -> Any:
    """They come in the order of their addresses."""
    recorded = request.workspace.opt_outs
    later = recorded.filter(email__gt=paging.after(str) or "").order_by("email")
    rows = opt_outs.with_origins(
        request.workspace, later.values("email").annotate(since=Min("time"))[: paging.limit + 1]
    )
    return paging.page(rows, lambda row: row["email"], lambda row: row | {"time": row["since"]})


@router.post("/unsubscribes", response={204: None}, tags=_UNSUBSCRIBES)
def unsubscribe(request: Call, body: AddressIn) -> Any:
    choices.unsubscribe(request.workspace, checked_address(request, body.email), actor_of(request))
    return Status(204, None)


@router.post("/unsubscribes/lift", response={204: None}, auth=TokenAuth(Role.ADMIN), tags=_UNSUBSCRIBES)
def lift_opt_out(request: Call, body: LiftIn) -> Any:
    """It needs an admin's token, and a reason."""
    opt_outs.lift_opt_out(
        request.workspace, checked_address(request, body.email), clean(body.reason), actor_of(request)
    )
    return Status(204, None)
