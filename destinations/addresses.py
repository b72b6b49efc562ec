"""Whose an address on a platform is, when its person has had another since it was sent."""

from collections.abc import Mapping

from recipients.aliases import main_addresses
from recipients.models import Kind, LogEntry, Merge, Recipient
from workspaces.models import Workspace


def present_addresses(workspace: Workspace, sent_for: Mapping[str, int | None]) -> dict[str, str]:
    """Return the present address of each person who is known there by another one.

    `sent_for` has, by address, the id of the person for whom it was last sent. That finds them where an undo has
    taken the address back and left no alias, unless it has been released or is someone else's now.
    """
    ids = set(filter(None, sent_for.values()))
    # These ids come from the workspace's own placements. Naming the workspace would lead SQLite to the wrong index.
    people = dict(Recipient.objects.filter(pk__in=ids).values_list("pk", "email"))
    people |= dict(Merge.objects.filter(other_id__in=ids - people.keys()).values_list("other_id", "recipient__email"))
    moved = {email: people[pk] for email, pk in sent_for.items() if pk and people.get(pk, email) != email}
    releases = LogEntry.objects.filter(recipient_id__in=[sent_for[email] for email in moved], kind=Kind.ALIAS_RELEASED)
    not_theirs = {
        *releases.values_list("was__email", flat=True),
        *workspace.recipients.filter(email__in=moved).values_list("email", flat=True),
    }
    followed = {email: present for email, present in moved.items() if email not in not_theirs}
    return followed | main_addresses(workspace, sent_for)
