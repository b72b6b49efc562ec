"""Keeps it known which items are equal, when `item_key` is set later and when a drop's files add up."""

from collections.abc import Callable
from typing import Any

from django.db import connection
from django.db.models import QuerySet

from delivery.feeds.items import key_of
from delivery.models import Campaign, FeedItem

_AT_ONCE = 500


def _rekey(rows: QuerySet[Any], item_of: Callable[[Any], dict[str, Any]], item_key: str) -> None:
    """A stored item lacks some of its record, such as attributes, so a key that cannot be worked out stays."""
    last = 0
    while item_key and (page := list(rows.filter(pk__gt=last).order_by("pk")[:_AT_ONCE])):
        for row in page:
            row.key = key_of(item_of(row), row.email, item_key) or row.key
        rows.model.objects.bulk_update(page, ["key"])
        last = page[-1].pk


def rekey_messages(campaign: Campaign, item_key: str) -> None:
    if campaign.keyed_by != item_key:
        with_item = campaign.messages.filter(item__isnull=False).defer("kept")
        _rekey(with_item if campaign.keyed_by else with_item.filter(key=None), lambda one: one.feed_item, item_key)
        Campaign.objects.filter(pk=campaign.pk).update(keyed_by=item_key)


def key_waiting_items(source_id: int, item_key: str) -> None:
    _rekey(FeedItem.objects.filter(source=source_id, key=None), lambda one: one.item, item_key)


def mark_repeats(source_id: int) -> None:
    with connection.cursor() as cursor:
        cursor.execute(
            """UPDATE delivery_feeditem AS i SET is_repeat = w.is_repeat
               FROM (SELECT id, row_number() OVER (PARTITION BY coalesce("key", digest) ORDER BY run_id, position) > 1
                            AS is_repeat
                     FROM delivery_feeditem WHERE source_id = %s) w
               WHERE i.id = w.id AND i.is_repeat <> w.is_repeat""",
            [source_id],
        )
