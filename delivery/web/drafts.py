"""Keeps each person's unsaved work in the campaign editor. A draft is never sent, and changes no campaign."""

import re
import secrets

from django.db.models import QuerySet
from django.http import HttpResponse, JsonResponse
from django.shortcuts import redirect
from django.utils import timezone
from django.views.decorators.http import require_POST

from core.text import clean
from delivery.editor_models import Draft
from delivery.models import Campaign
from recipients.fields import readable_fields
from workspaces.models import Workspace
from workspaces.scoping import FORM_KEY, Request, workspace_view

_NEW_KEY = re.compile(r"new-[0-9a-f]{16}").fullmatch
# These inputs are about the page or the session, not the campaign.
_NOT_KEPT = ("csrfmiddlewaretoken", FORM_KEY, "to", "test_to", "view")
# A tag of Jinja or Mailkit. One that is still being typed reaches to the end.
_TAG = r"\{\{.*?(?:\}\}|$)|\{%.*?(?:%\}|$)|\{#.*?(?:#\}|$)|\[%.*?(?:%\]|$)"


def drafts_of(request: Request) -> QuerySet[Draft]:
    return request.workspace.drafts.filter(user=request.user)


def draft_key(request: Request, campaign: Campaign) -> str:
    """A person has one draft of each campaign, and one for each new campaign that they have begun."""
    if campaign.pk:
        return str(campaign.pk)
    given = request.POST.get("draft") or request.GET.get("draft", "")
    return given if _NEW_KEY(given) else f"new-{secrets.token_hex(8)}"


def _words_of(subject: str, workspace: Workspace) -> str:
    """Return the subject with … for whatever a message fills in, or "" if no word is left."""
    fields = {name.upper() for name in ("email", "full_name", *readable_fields(workspace))}
    text = re.sub(_TAG, "…", subject, flags=re.DOTALL)
    text = re.sub(r"\[(\w+)\]", lambda tag: "…" if tag[1].upper() in fields else tag[0], text)
    return re.sub(r"…(?:\s*…)+", "…", text) if any(map(str.isalnum, text)) else ""


@require_POST
@workspace_view()
def draft_keep(request: Request) -> HttpResponse:
    key, posted = request.POST.get("draft", ""), request.POST.copy()
    campaign = request.workspace.campaigns.filter(pk=key).first() if re.fullmatch(r"[0-9]{1,18}", key) else None
    if not campaign and not _NEW_KEY(key):
        return JsonResponse({"url": None})
    for name in _NOT_KEPT:
        posted.pop(name, None)
    title = clean(posted.get("name", "")) or _words_of(clean(posted.get("subject", "")), request.workspace)
    values = {"campaign": campaign, "posted": posted.urlencode(), "title": title[:200], "updated_at": timezone.now()}
    draft, _ = request.workspace.drafts.update_or_create(user=request.user, key=key, defaults=values)
    return JsonResponse({"url": draft.get_absolute_url()})


@require_POST
@workspace_view()
def draft_discard(request: Request) -> HttpResponse:
    draft = drafts_of(request).filter(key=clean(request.POST.get("draft", ""))).first()
    if draft:
        draft.delete()
    return redirect(draft.campaign if draft and draft.campaign else "campaigns")
