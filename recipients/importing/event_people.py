"""Finds whose each staged event is."""

from datasources.staging.scratch import Scratch
from recipients.client_ids import find_holders
from workspaces.models import Workspace


def find_people(scratch: Scratch, workspace: Workspace) -> None:
    """Fill `people`. An event belongs to whoever has or had its address, else to the one with its client ID."""
    find_holders(scratch, "SELECT client_id FROM incoming", "holders")
    scratch.fill(
        "people",
        """SELECT s.seq, coalesce(r.id, h.recipient_id), CASE WHEN s.email IS NULL THEN s.client_id END, NULL
           FROM incoming s LEFT JOIN holders h ON h.client_id = s.client_id
           LEFT JOIN recipients_recipient r ON r.workspace_id = %(workspace)s AND r.email = s.email""",
        seq="id",
        recipient_id="integer",
        client_id="text",
        alias="text",
    )
    if workspace.aliases.exists():
        _follow_aliases(scratch)


def _follow_aliases(scratch: Scratch) -> None:
    """Note in `people` under which alias an event came. An address that a source has given up yields to an ID."""
    scratch.execute(
        """UPDATE people AS p SET recipient_id = a.recipient_id, alias = a.email
           FROM incoming s CROSS JOIN recipients_alias a
           WHERE s.seq = p.seq AND a.workspace_id = %(workspace)s AND a.email = s.email
             AND (a.moved_by_source IS NULL OR coalesce(p.recipient_id, a.recipient_id) = a.recipient_id)"""
    )
    scratch.execute(
        """UPDATE people AS p SET alias = a.email FROM recipients_alias a
           WHERE a.recipient_id = p.recipient_id AND a.client_id = p.client_id"""
    )
