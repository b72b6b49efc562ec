from typing import Any

from django.db.models import QuerySet

from datasources.models import Change, Run

_MOST_SHOWN = 100


def history_of(subject: str, row: object) -> QuerySet[Change]:
    return Change.objects.filter(subject=subject, row=str(row)).prefetch_related("run__source").order_by("-pk")


def history_context(subject: str, row: object, created_by_run: int | None) -> dict[str, Any]:
    return {
        "history": history_of(subject, row)[:_MOST_SHOWN],
        "created_by": Run.objects.filter(pk=created_by_run or 0).first(),
    }
