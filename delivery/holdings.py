"""A person's messages and feed items: on their page, handed over, and erased."""

from typing import Any

from django.db.models import Q, QuerySet

from delivery.models import FeedItem, Message
from recipients.models import Recipient

_SHOWN = 10


def _messages(recipient: Recipient, addresses: list[str]) -> QuerySet[Message]:
    theirs = Q(email__in=addresses) | Q(recipient_id=recipient.pk)
    return Message.objects.filter(theirs, campaign__workspace=recipient.workspace).select_related("campaign")


def _feed_items(recipient: Recipient, addresses: list[str]) -> QuerySet[FeedItem]:
    return FeedItem.objects.filter(email__in=addresses, source__workspace=recipient.workspace)


class Mail:
    panel = "delivery/recipient_messages.html"

    def panel_context(self, recipient: Recipient) -> dict[str, Any]:
        return {"mail": _messages(recipient, [recipient.email]).exclude(send=None).order_by("-pk")[:_SHOWN]}

    def hand_over(self, recipient: Recipient, addresses: list[str]) -> dict[str, Any]:
        messages = [
            {"campaign": one.campaign.name, "email": one.email, "status": one.status, "detail": one.detail}
            | {"time": one.time, "item": one.feed_item, "content": one.kept_content}
            for one in _messages(recipient, addresses).order_by("pk")
        ]
        return {"messages": messages, "feed_items": [one.item for one in _feed_items(recipient, addresses)]}

    def erase(self, recipient: Recipient, addresses: list[str]) -> set[int]:
        items = _feed_items(recipient, addresses)
        sources = set(items.values_list("source", flat=True))
        items.delete()
        _messages(recipient, addresses).delete()
        return sources
