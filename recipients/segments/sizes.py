"""Counts the people of a rule, and notes each segment's size by day."""

import hashlib
from contextlib import suppress
from datetime import date, timedelta
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

from django.db import IntegrityError
from django.db.models import Count, QuerySet
from django.utils import timezone

from core.errors import UserError
from recipients.lists import is_listed_or_has_agreed
from recipients.mailable import may_be_mailed
from recipients.models import Recipient, Segment, SegmentSize
from recipients.segments.finding import segments_of, selection_of
from recipients.store import log
from workspaces.models import Workspace

_BETWEEN_COUNTS = timedelta(hours=1)
_DAYS_KEPT = 400
_SMALL_WORKSPACE = 5000


class Size(NamedTuple):
    size: int
    # Those whom a campaign would reach, and those whom it would leave out only for being on no list.
    mailable: int
    unlisted: int


def count_people(workspace: Workspace, people: QuerySet[Recipient]) -> Size:
    is_allowed, is_listed = may_be_mailed(workspace), is_listed_or_has_agreed(workspace)
    counted = people.aggregate(
        size=Count("pk"),
        mailable=Count("pk", filter=is_listed & is_allowed),
        unlisted=Count("pk", filter=~is_listed & is_allowed),
    )
    return Size(**counted)


def is_quick_to_count(workspace: Workspace) -> bool:
    """Say whether the workspace has so few people that a page need not leave its count for afterwards."""
    return not workspace.recipients.order_by().values("workspace")[_SMALL_WORKSPACE:].exists()


def _today(workspace: Workspace) -> date:
    return timezone.localdate(timezone=ZoneInfo(workspace.timezone))


def _owner(segment: Segment) -> dict[str, Any]:
    return {"field": segment.field} if segment.field else {"segment": segment}


def sizes_of(segment: Segment) -> QuerySet[SegmentSize]:
    return SegmentSize.objects.filter(**_owner(segment)).order_by("day")


def forget_todays_size(segment: Segment) -> None:
    sizes_of(segment).filter(day=_today(segment.workspace)).delete()


def _note_size(segment: Segment) -> None:
    workspace, today = segment.workspace, _today(segment.workspace)
    noted = sizes_of(segment).filter(day=today).first()
    if noted and noted.counted_at > timezone.now() - _BETWEEN_COUNTS:
        return
    selection = selection_of(segment)
    depends_on = selection.fingerprint, log.position(workspace), workspace.require_consent
    basis = hashlib.sha256(repr(depends_on).encode()).hexdigest()[:32]
    # Sent messages are not in the log.
    if noted is None or noted.basis != basis or selection.reads.campaigns:
        size, mailable, _ = count_people(workspace, selection.people)
        counted = {"size": size, "mailable": mailable, "basis": basis, "counted_at": timezone.now()}
        SegmentSize.objects.update_or_create(**_owner(segment), day=today, defaults=counted)


def note_segment_sizes() -> None:
    """Count each segment once a day, and at most hourly after its people may have changed."""
    for workspace in Workspace.objects.all():
        for segment in segments_of(workspace):
            # It may wait for a first import, or have been deleted while it was counted.
            with suppress(UserError, IntegrityError):
                _note_size(segment)
    SegmentSize.objects.filter(day__lt=timezone.now().date() - timedelta(_DAYS_KEPT)).delete()
