from django.shortcuts import get_object_or_404

from delivery.models import Campaign, Send
from workspaces.scoping import Request


def campaign_of(request: Request, pk: int) -> Campaign:
    return get_object_or_404(request.workspace.campaigns, pk=pk)


def send_of(request: Request, pk: int) -> Send:
    return get_object_or_404(Send, campaign__workspace=request.workspace, pk=pk)
