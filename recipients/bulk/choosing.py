"""Which people a page shows, or a bulk action is for."""

import zlib
from array import array
from bisect import bisect_left
from collections.abc import Sequence
from contextlib import suppress
from itertools import accumulate, chain
from operator import sub
from typing import Annotated, Any

import msgspec
from django.db.models import QuerySet

from core.errors import UserError
from recipients.lists import UNLISTED, is_listed_or_has_agreed
from recipients.mailable import Objection, may_be_mailed, objection
from recipients.quality.findings import Finding
from recipients.rules.language import clean_rule
from recipients.rules.selecting import Selection
from recipients.search import matching
from recipients.segments.names import with_present_names
from workspaces.models import Workspace

# People's ids, in ascending order.
Ids = Sequence[int]
MOST_NAMED = 10_000
OBJECTIONS_BY_STATUS = {
    "no_consent": [Objection.WITHDRAWN, Objection.NO, Objection.NO_YES],
    "on_hold": [Objection.ON_HOLD],
    "unsubscribed": [Objection.UNSUBSCRIBED, Objection.BOUNCED, Objection.COMPLAINED],
}


class Choice(msgspec.Struct):
    """All that is set must hold."""

    rule: list[Any] = []
    search: str = ""
    status: str = ""
    finding: str = ""
    # The ids of those who were picked one by one.
    named: list[Annotated[int, msgspec.Meta(ge=0, le=2**63 - 1)]] | None = None

    @classmethod
    def from_text(cls, text: str) -> "Choice":
        with suppress(msgspec.DecodeError):
            if "\\u0000" not in text:
                return msgspec.json.decode(text, type=cls)
        raise UserError("Choose the people first, on People, a list or a segment.")

    @property
    def text(self) -> str:
        return msgspec.json.encode(self).decode()

    def narrowed(self, workspace: Workspace, people: QuerySet[Any], few: bool = False) -> QuerySet[Any]:
        """Apply all but the rule. `few` is as for a `Selection`."""
        if self.named is not None:
            if len(self.named) > MOST_NAMED:
                raise UserError(f"At most {MOST_NAMED:,} people can be picked one by one. Use a filter for more.")
            people = people.filter(pk__in=self.named)
        people = matching(people, self.search, few)
        if self.finding:
            people = Finding.from_text(self.finding).among(workspace, people)
        if self.status == "mailable":
            return people.filter(is_listed_or_has_agreed(workspace), may_be_mailed(workspace))
        if self.status == UNLISTED:
            return people.filter(~is_listed_or_has_agreed(workspace), may_be_mailed(workspace))
        if self.status in OBJECTIONS_BY_STATUS:
            return people.alias(reason=objection(workspace)).filter(reason__in=OBJECTIONS_BY_STATUS[self.status])
        return people

    def ids(self, workspace: Workspace) -> Ids:
        """Return the ids of those who meet it now."""
        rule = with_present_names(workspace, clean_rule(self.rule))
        few = self.named is not None
        people = self.narrowed(workspace, Selection(workspace, rule, few).people, few)
        return array("q", sorted(people.values_list("pk", flat=True).iterator(10_000)))


def packed(ids: Ids) -> bytes:
    """The steps between sorted ids are small and alike, so a million take a few kilobytes."""
    return zlib.compress(array("q", map(sub, ids, chain([0], ids))), 1)


def unpacked(data: bytes | memoryview) -> Ids:
    return array("q", accumulate(array("q", zlib.decompress(data) if data else b"")))


def is_among(pk: int, ids: Ids) -> bool:
    at = bisect_left(ids, pk)
    return at < len(ids) and ids[at] == pk
