"""How many members each list had on each day."""

from datetime import timedelta
from typing import Any

from django.db import transaction
from django.utils import timezone

from recipients.models import ListSize, RecipientList
from workspaces.models import Workspace

_DAYS, _WIDTH, _HEIGHT = 30, 300, 38
_LISTS_SHOWN = 4


def note_list_sizes() -> None:
    for pk in RecipientList.objects.values_list("pk", flat=True):
        with transaction.atomic():
            if one := RecipientList.objects.select_for_update(no_key=True).filter(pk=pk).first():
                ListSize.objects.update_or_create(list=one, day=timezone.now().date(), defaults={"size": one.size})


def _sizes(recipient_list: RecipientList) -> list[int]:
    today = timezone.now().date()
    noted = dict(recipient_list.sizes.values_list("day", "size")) | {today: recipient_list.size}
    first = today - timedelta(_DAYS)
    sizes = [noted[max(before)] if (before := [day for day in noted if day <= first]) else 0]
    for offset in range(1, _DAYS + 1):
        sizes.append(noted.get(first + timedelta(offset), sizes[-1]))
    return sizes


def growth_lines(workspace: Workspace) -> list[dict[str, Any]]:
    """For the largest lists."""
    lines: list[dict[str, Any]] = []
    for recipient_list in workspace.lists.order_by("-size", "name_key")[:_LISTS_SHOWN]:
        sizes = _sizes(recipient_list)
        heights = (size * _HEIGHT / (max(sizes) or 1) for size in sizes)
        points = " ".join(f"{day * _WIDTH // _DAYS},{_HEIGHT + 1 - height:.1f}" for day, height in enumerate(heights))
        lines.append({"list": recipient_list, "size": sizes[-1], "change": sizes[-1] - sizes[0], "points": points})
    return lines
