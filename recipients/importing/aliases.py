"""Leads the staged rows that name a person by an earlier address or client ID to that person."""

from collections.abc import Sequence

from datasources.staging.staged import Staged
from recipients.importing.address_records import AddressRecords
from recipients.importing.client_ids import CLIENT
from recipients.store import aliases
from recipients.store.writing import Writing

_BY_ADDRESS = """FROM staged s CROSS JOIN recipients_alias a CROSS JOIN recipients_recipient r
                 WHERE a.workspace_id = %(workspace)s AND a.email = s.email AND r.id = a.recipient_id"""
_FOUND = "SELECT s.seq, r.id, r.email, a.email, a.client_id, a.id"


class StagedAliases:
    """It fills the table `aliased` with those rows. In a workspace without aliases it does nothing."""

    def __init__(self, staged: Staged, source_id: int, topics: Sequence[str], by_client_id: bool = False) -> None:
        """With `by_client_id`, the table `holders` must be there before `find`, and `staged` has `recipient_id`."""
        self._staged, self._scratch, self._by_client_id = staged, staged.scratch, by_client_id
        self._records = AddressRecords(staged, source_id, topics)
        self._exist = False

    def find(self) -> None:
        """Give those rows, live or not, their person's main address. The caller holds the workspace's lock."""
        scratch = self._scratch
        self._exist = scratch.exists("SELECT 1 FROM recipients_alias WHERE workspace_id = %(workspace)s")
        if not self._exist:
            return
        scratch.create(
            "aliased",
            seq="id",
            recipient_id="integer",
            email="text",
            alias="text",
            client_id="text",
            alias_id="integer",
        )
        if self._by_client_id:
            self._find_beside_client_ids()
        else:
            scratch.execute(f"INSERT INTO aliased {_FOUND} {_BY_ADDRESS}")
        scratch.analyze("aliased")
        scratch.execute("UPDATE staged AS s SET email = a.email FROM aliased a WHERE a.seq = s.seq")

    def _find_beside_client_ids(self) -> None:
        scratch = self._scratch
        own_id = scratch.dialect.member_text("r.fields", "client_id")
        # The record of someone who was merged away has no say about the address.
        scratch.execute(
            f"""INSERT INTO aliased
                SELECT s.seq, min(r.id), min(r.email), min(a.email), min(a.client_id), min(a.id)
                FROM staged s CROSS JOIN holders h CROSS JOIN recipients_alias a CROSS JOIN recipients_recipient r
                WHERE h.client_id = s.{CLIENT} AND a.recipient_id = h.recipient_id AND a.client_id = h.client_id
                  AND r.id = a.recipient_id AND coalesce({own_id}, '') <> a.client_id
                  AND NOT EXISTS (SELECT 1 FROM recipients_recipient o
                                  WHERE o.workspace_id = %(workspace)s AND o.email = s.email AND o.id <> r.id)
                GROUP BY s.seq"""
        )
        # A source that has changed an address may change it back, and another customer may have it by now.
        still_holds = f"""a.moved_by_source IS NULL OR s.{CLIENT} IS NULL
                          OR (a.moved_by_source <> %(source)s AND {own_id} = s.{CLIENT})"""
        scratch.execute(
            f"""INSERT INTO aliased {_FOUND} {_BY_ADDRESS} AND ({still_holds})
                AND NOT EXISTS (SELECT 1 FROM aliased f WHERE f.seq = s.seq)"""
        )

    def combine(self) -> int:
        """Leave one live row for each person with several addresses, and return how many went."""
        if not self._exist:
            return 0
        is_theirs = "r.id = s.recipient_id" if self._by_client_id else "r.email = s.email"
        return self._records.combine(is_theirs)

    def entangled(self) -> list[int]:
        """Return the people whose record under the main address must be read beside one under an alias."""
        if not self._exist:
            return []
        pages = self._scratch.pages("SELECT recipient_id FROM aliased UNION SELECT recipient_id FROM refusing_aliases")
        return [pk for page in pages for (pk,) in page]

    def apply(self, writing: Writing) -> None:
        """Call this before anything else is written."""
        if not self._exist:
            return
        self._records.file(writing)
        if self._by_client_id:
            taken = f"SELECT s.email {_BY_ADDRESS} AND s.live = 1 AND r.id <> coalesce(s.recipient_id, 0)"
            self._scratch.fill("taken_aliases", taken, email="text")
            aliases.give_away(writing, self._scratch.query("SELECT email FROM taken_aliases"))
