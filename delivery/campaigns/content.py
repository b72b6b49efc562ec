"""A content source's items for a campaign: all of them, and those that it has not sent."""

from collections.abc import Iterable
from datetime import datetime, tzinfo
from typing import Any, NamedTuple

import msgspec
from django.conf import settings
from markupsafe import Markup

from datasources.models import Source
from delivery.models import Campaign, Send, SendContent, SentItem


class Item(NamedTuple):
    key: str
    is_new: bool
    is_feed_item: bool
    text: str

    def record(self, zone: tzinfo) -> dict[str, Any]:
        record: dict[str, Any] = msgspec.json.decode(self.text)
        if self.is_feed_item:
            record |= {name: Markup(record[name]) for name in ("description", "content") if record[name]}
            record["published"] = record["published"] and datetime.fromisoformat(record["published"]).astimezone(zone)
        return record


def current_items(campaign: Campaign, source: Source) -> list[Item]:
    sent = SentItem.objects.filter(campaign=campaign.pk or 0, source=source, key__in=source.content_items.values("key"))
    old = set((sent.filter(was_kept=False) if settings.SENDS_EMAIL else sent).values_list("key", flat=True))
    rows = source.content_items.values_list("key", "is_feed_item", "text")
    return [Item(key, key not in old, is_feed_item, text) for key, is_feed_item, text in rows]


def fix_items(send: Send, source: Source, is_used_up: bool) -> None:
    """From now on, the send has these items, whatever becomes of the source."""
    items = msgspec.json.encode(current_items(send.campaign, source)).decode()
    send.contents.update_or_create(
        source_id=source.pk,
        defaults={"is_used_up": is_used_up},
        create_defaults={"is_used_up": is_used_up, "items": items},
    )


def items_in(content: SendContent) -> list[Item]:
    return msgspec.json.decode(content.items, type=list[Item])


def use_up(campaign: Campaign, source_id: int, items: Iterable[Item], was_kept: bool = False) -> None:
    if Source.objects.filter(pk=source_id).exists():
        rows = (
            SentItem(campaign=campaign, source_id=source_id, key=i.key, was_kept=was_kept) for i in items if i.is_new
        )
        SentItem.objects.bulk_create(
            rows, 500, update_conflicts=True, unique_fields=["campaign", "source", "key"], update_fields=["was_kept"]
        )
