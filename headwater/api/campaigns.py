"""The API's routes for campaigns and their sends."""

from datetime import datetime
from typing import Any, Literal

from django.shortcuts import get_object_or_404
from ninja import Field, Query, Router, Schema, Status

from delivery.campaigns.saving import definition_of, save_campaign
from delivery.models import Campaign, Message, Send
from delivery.sending import controls
from delivery.sending.reports import send_report
from headwater.api.base import Call, Id, Page, Paging, Settings, status_among
from workspaces.locking import writing_to

router = Router(tags=["Campaigns"])
_ACTIONS = {
    "pause": controls.pause,
    "resume": controls.resume,
    "cancel": controls.cancel,
    "retry": controls.retry_failed,
    "resend": controls.resend_unknown,
}


class CampaignOut(Schema):
    id: int
    name: str
    settings: dict[str, Any]
    next_send_at: datetime | None
    latest_send: int


class SendOut(Schema):
    id: int
    campaign: str
    status: str = status_among(Send)
    message: str
    counts: dict[str, int] = Field(description="How many messages have each status", examples=[{"sent": 120}])
    rejected_items: int


class MessageOut(Schema):
    email: str
    status: str = status_among(Message)
    detail: str
    time: datetime


def _out(campaign: Campaign) -> dict[str, Any]:
    return vars(campaign) | {"settings": definition_of(campaign), "latest_send": campaign.latest_send_id}


def _campaign(request: Call, campaign_id: int) -> Campaign:
    return get_object_or_404(request.workspace.campaigns, pk=campaign_id)


def _send(request: Call, send_id: int) -> Send:
    return get_object_or_404(Send, campaign__workspace=request.workspace, pk=send_id)


@router.get("/campaigns", response=Page[CampaignOut])
def list_campaigns(request: Call, paging: Query[Paging]) -> Any:
    return paging.of(request.workspace.campaigns.all(), _out)


@router.post("/campaigns", response={201: CampaignOut})
def add_campaign(request: Call, settings: Settings) -> Any:
    """The body is a campaign's entry of the configuration file, as JSON, with its `blocks` or `html`."""
    save_campaign(campaign := Campaign(workspace=request.workspace), settings, request.actor)
    return Status(201, _out(campaign))


@router.get("/campaigns/{campaign_id}", response=CampaignOut)
def get_campaign(request: Call, campaign_id: Id) -> Any:
    return _out(_campaign(request, campaign_id))


@router.patch("/campaigns/{campaign_id}", response=CampaignOut)
def change_campaign(request: Call, campaign_id: Id, settings: Settings) -> Any:
    """Changes the settings that the body names. Null returns one to its default, and `blocks` replaces all blocks."""
    with writing_to(request.workspace):
        campaign = _campaign(request, campaign_id)
        save_campaign(campaign, definition_of(campaign) | settings, request.actor)
    return _out(campaign)


@router.post("/campaigns/{campaign_id}/sends", response={202: SendOut})
def send_campaign(request: Call, campaign_id: Id, after: Id | None = None) -> Any:
    """Starts a send, or joins the one that is under way. With the campaign's `latest_send` as `after`, repeating the
    request starts no second one.
    """
    return Status(202, send_report(controls.start(_campaign(request, campaign_id), request.actor, after)))


@router.get("/sends/{send_id}", response=SendOut)
def get_send(request: Call, send_id: Id) -> Any:
    return send_report(_send(request, send_id))


@router.get("/sends/{send_id}/messages", response=Page[MessageOut])
def list_messages(request: Call, send_id: Id, paging: Query[Paging]) -> Any:
    return paging.of(_send(request, send_id).messages.defer("item", "kept"), vars)


@router.post("/sends/{send_id}/{action}", response=SendOut)
def control_send(request: Call, send_id: Id, action: Literal["pause", "resume", "cancel", "retry", "resend"]) -> Any:
    """The action is `pause`, `resume` or `cancel`. Once the send has ended, `retry` tries its failed messages again,
    and `resend` its unknown ones, which some people may then get twice.
    """
    send = _send(request, send_id)
    _ACTIONS[action](send, request.actor)
    return send_report(send)
