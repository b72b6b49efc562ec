"""Gives the items that were sent earlier a key, so that setting `item_key` does not send them again."""

from django.db.models import QuerySet

from delivery.feeds.items import key_of
from delivery.models import Campaign, Message

_AT_ONCE = 500


def rekey_messages(campaign: Campaign, item_key: str) -> None:
    if campaign.keyed_by == item_key:
        return
    with_item: QuerySet[Message] = campaign.messages.filter(item__isnull=False).only("email", "item").order_by("pk")
    last = 0
    while item_key and (messages := list(with_item.filter(pk__gt=last)[:_AT_ONCE])):
        for message in messages:
            message.key = key_of(message.feed_item or {}, message.email, item_key)
        Message.objects.bulk_update(messages, ["key"])
        last = messages[-1].pk
    Campaign.objects.filter(pk=campaign.pk).update(keyed_by=item_key)
