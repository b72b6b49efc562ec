"""What a merge notes for its undo, beside the fields."""

from datetime import datetime
from typing import Any

import msgspec

from recipients.models import Membership, Recipient
from recipients.store.removals import lists_removed_from

# A stored row, by the names of its columns.
Row = dict[str, Any]
_OF_SUPPLY = ("source_id", "marks", "dissent", "list_id", "made_by_run", "listed_by_run")


class Belongings(msgspec.Struct):
    """Where one of the two people stood before the merge."""

    # By list, the run that added them.
    lists: dict[int, int | None]
    # By source.
    supplies: dict[int, Row]
    aliases: list[str]
    # The lists off which a member has taken them.
    removals: set[int] = set()

    @classmethod
    def of(cls, recipient: Recipient) -> "Belongings":
        workspace = recipient.workspace
        memberships = Membership.objects.filter(list__in=workspace.lists.values("pk"), recipient=recipient)
        supplies = recipient.supplies.filter(source__in=workspace.sources.values("pk")).values(*_OF_SUPPLY)
        return cls(
            dict(memberships.values_list("list", "added_by_run")),
            {supply["source_id"]: dict(supply) for supply in supplies},
            list(recipient.aliases.values_list("email", flat=True)),
            set(lists_removed_from(recipient).values_list("pk", flat=True)),
        )


class MergeNotes(msgspec.Struct):
    kept: Belongings
    other: Belongings
    # These are the other person's.
    created_at: datetime
    updated_at: datetime
    created_by_run: int | None
    events: list[int]
    merges: list[int]
    holds: list[Row] = []
    # The rows that the merge gave to the kept address, or changed there. A hold goes by its topic and source.
    added_consents: list[int] = []
    added_opt_outs: list[int] = []
    reopened_holds: list[tuple[str, int]] = []
    # The rows that the kept address had already, and the last entry of the two consent records after the merge.
    kept_opt_outs: list[int] = []
    kept_holds: list[tuple[str, int]] = []
    last_consent: int = 0
    # The addresses and sources about which the merge began an `AddressRecord`.
    begun_records: list[tuple[str, int]] = []
    # The address, source and place of each value that it outdated in one.
    outdated: list[tuple[str, int, str]] = []
    # By the name of each holding, what it needs to part the two again.
    holdings: dict[str, Any] = {}
