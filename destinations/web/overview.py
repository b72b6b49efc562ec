"""What the overview says about destinations. It takes the same few queries however many there are."""

from collections.abc import Iterator, Sequence
from typing import Any

from django.db.models import Max, QuerySet

from datasources.models import Condition, Status
from destinations.models import Destination, Push


def _latest(pushes: QuerySet[Push]) -> QuerySet[Push]:
    """Keep each destination's last."""
    last = pushes.order_by().values("destination").annotate(last=Max("pk")).values("last")
    return Push.objects.filter(pk__in=last).select_related("destination")


def recent_pushes(destinations: Sequence[Destination], most: int) -> list[Push]:
    """Return each destination's last push that had something to do."""
    pushes = Push.objects.filter(destination__in=destinations).exclude(status=Status.UNCHANGED)
    return list(_latest(pushes)[:most])


def attention_of(destinations: Sequence[Destination]) -> Iterator[dict[str, Any]]:
    def item(one: Destination, state: str, tone: str, text: str, url: str = "") -> dict[str, Any]:
        return {"name": one, "state": state, "tone": tone, "text": text, "url": url or one.get_absolute_url()}

    failing = [one for one in destinations if one.condition == Condition.FAILING]
    for push in _latest(Push.objects.filter(destination__in=failing, status=Status.FAILED, is_preview=False)):
        yield item(push.destination, "Failing", "failed", push.message, push.get_absolute_url())
    for push in _latest(Push.objects.filter(destination__in=destinations, status=Status.HELD)):
        yield item(push.destination, "Held", "held", push.message, push.get_absolute_url())
    for one in destinations:
        if one.is_overdue:
            yield item(one, "Overdue", "warning", "Its time has passed without a push. The scheduler may be down.")
