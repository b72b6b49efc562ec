"""The API's routes for destinations and their pushes."""

from datetime import datetime
from functools import partial
from typing import Any

from django.shortcuts import get_object_or_404
from ninja import Field, Query, Router, Schema, Status

from core.jobs.runner import nudge
from destinations import saving
from destinations.models import CONSENT_COUNTS, OUTCOMES, Destination, Push, Trigger
from destinations.pushes import controls
from headwater.api.base import Call, Id, Page, Paging, Settings, TokenAuth, deleting, require, status_among
from workspaces.models import Role

router = Router(tags=["Destinations"])


class DestinationOut(Schema):
    id: int
    name: str
    settings: dict[str, Any]
    size: int = Field(description="How many people the platform has confirmed")
    rejected: int
    last_success_at: datetime | None
    next_push_at: datetime | None


class PushOut(Schema):
    id: int
    destination: str
    destination_id: int
    status: str = status_among(Push)
    message: str
    holds: list[str] = Field(description="Why it waits for a decision")
    counts: dict[str, int] = Field(examples=[dict.fromkeys(OUTCOMES, 0) | {"updated": 2}])
    consent: dict[str, int] = Field(examples=[dict.fromkeys(CONSENT_COUNTS, 0)])
    created_at: datetime
    finished_at: datetime | None


class RejectionOut(Schema):
    email: str
    reason: str


def _out(request: Call, destination: Destination) -> dict[str, Any]:
    return vars(destination) | {"settings": saving.definition_of(destination, request.auth.role >= Role.EDITOR)}


def _push_out(push: Push) -> dict[str, Any]:
    push.refresh_from_db()
    return vars(push) | controls.report_of(push) | {"holds": [hold["text"] for hold in push.holds]}


def _destination(request: Call, destination_id: int) -> Destination:
    return get_object_or_404(request.workspace.destinations, pk=destination_id)


def _push(request: Call, push_id: int) -> Push:
    return get_object_or_404(Push, pk=push_id, destination__workspace=request.workspace)


@router.get("/destinations", response=Page[DestinationOut])
def list_destinations(request: Call, paging: Query[Paging]) -> Any:
    return paging.of(request.workspace.destinations.all(), partial(_out, request))


@router.post("/destinations", response={201: DestinationOut})
def add_destination(request: Call, settings: Settings) -> Any:
    """The body is a destination's entry of the configuration file, as JSON. Secrets are never given back."""
    saving.save_destination(destination := Destination(workspace=request.workspace), settings, request.actor)
    return Status(201, _out(request, destination))


@router.get("/destinations/{destination_id}", response=DestinationOut)
def get_destination(request: Call, destination_id: Id) -> Any:
    return _out(request, _destination(request, destination_id))


@router.patch("/destinations/{destination_id}", response=DestinationOut)
def change_destination(request: Call, destination_id: Id, settings: Settings) -> Any:
    """Changes the settings that the body names. Null returns one to its default."""
    saving.save_destination(destination := _destination(request, destination_id), settings, request.actor)
    return _out(request, destination)


@router.delete("/destinations/{destination_id}", response={204: None})
def delete_destination(request: Call, destination_id: Id) -> Any:
    """The platform keeps its people, and the opt-outs that came from it stay."""
    with deleting(request, "destination", request.workspace.destinations, destination_id, True) as destination:
        saving.delete_destination(destination, request.actor)
    return Status(204, None)


@router.get("/destinations/{destination_id}/rejections", response=Page[RejectionOut])
def list_rejections(request: Call, destination_id: Id, paging: Query[Paging]) -> Any:
    rejected = _destination(request, destination_id).placements.filter(rejection__gt="")
    return paging.of(rejected, lambda one: {"email": one.email, "reason": one.rejection}, "email")


@router.get("/destinations/{destination_id}/pushes", response=Page[PushOut])
def list_pushes(request: Call, destination_id: Id, paging: Query[Paging]) -> Any:
    return paging.of(_destination(request, destination_id).pushes.all(), _push_out, "-pk")


@router.post("/destinations/{destination_id}/pushes", response={202: PushOut}, auth=TokenAuth(Role.VIEWER))
def start_push(request: Call, destination_id: Id, dry_run: bool = False) -> Any:
    """Starts a push, or joins the one that is under way. A viewer's token can start a dry run."""
    require(request.auth, Role.VIEWER if dry_run else Role.EDITOR)
    push = controls.start_push(_destination(request, destination_id), request.actor, Trigger.API, dry_run)
    return Status(202, _push_out(push))


@router.get("/pushes/{push_id}", response=PushOut)
def get_push(request: Call, push_id: Id) -> Any:
    return _push_out(_push(request, push_id))


@router.post("/pushes/{push_id}/approve", response={202: PushOut})
def approve_push(request: Call, push_id: Id) -> Any:
    nudge(push := controls.approve(_push(request, push_id), request.actor))
    return Status(202, _push_out(push))


@router.post("/pushes/{push_id}/discard", response=PushOut)
def discard_push(request: Call, push_id: Id) -> Any:
    controls.discard(push := _push(request, push_id), request.actor)
    return _push_out(push)


@router.post("/pushes/{push_id}/cancel", response=PushOut)
def cancel_push(request: Call, push_id: Id) -> Any:
    """What has been sent stays."""
    controls.cancel(push := _push(request, push_id))
    return _push_out(push)
