"""Merging two people into one, undoing that, and releasing an earlier address."""

from collections.abc import Collection
from typing import Any

from core.errors import UserError
from datasources.staging.rules import same
from datasources.staging.scratch import Query
from recipients.models import Merge, Recipient
from recipients.standard_fields import is_topic
from recipients.store import aliases, merging
from recipients.store.unmerging import Unmerging
from recipients.store.writing import writing_people
from workspaces.actors import Actor
from workspaces.models import Activity


def differing_fields(kept: Recipient, other: Recipient) -> list[str]:
    """Return the fields in which both have a value, and a member chooses.

    Consent goes by its own rules, and both client IDs go on leading to the person.
    """
    return [
        name
        for name, value in kept.fields.items()
        if name in other.fields and not same(value, other.fields[name]) and not is_topic(name) and name != "client_id"
    ]


def _taken_values(kept: Recipient, other: Recipient, taken: Collection[str]) -> dict[str, Any]:
    chosen = set(taken).intersection(differing_fields(kept, other))
    return {
        name: value
        for name, value in other.fields.items()
        if name in chosen or (name not in kept.fields and not is_topic(name))
    }


def merge(kept: Recipient, other: Recipient, actor: Actor, taken: Collection[str] = ()) -> Merge:
    """The kept person's values stay, but for the fields in `taken`. The other's fill the gaps."""
    workspace = kept.workspace
    if kept.pk == other.pk:
        raise UserError("These are one person already.")
    with writing_people(workspace, actor) as writing:
        both = workspace.recipients.in_bulk([kept.pk, other.pk])
        if len(both) < 2:
            raise UserError("One of the two has been deleted or merged in the meantime.")
        kept, other = both[kept.pk], both[other.pk]
        # The log has only the ids, since it outlives an erasure.
        text = f"Merged recipient {other.pk} into recipient {kept.pk}."
        Activity.objects.create(workspace=workspace, actor=actor.name, text=text)
        return merging.merge(writing, kept, other, _taken_values(kept, other, taken))


def obstacle_to_undoing(merge: Merge) -> str:
    """Return a sentence that says why the merge cannot be undone now, or ""."""
    kept = merge.recipient
    if later := kept.merges.filter(write__number__gt=merge.write.number).order_by("pk").last():
        return f"Undo the later merge with {later.other_email} first."
    if kept.email != merge.kept_email:
        return f"The address has changed since. Change it back to {merge.kept_email} first."
    return ""


def undo_merge(merge: Merge, actor: Actor) -> Recipient:
    """Return the other person, who has their old id again."""
    workspace = merge.write.workspace
    with writing_people(workspace, actor) as writing:
        current = Merge.objects.filter(pk=merge.pk).first()
        if current is None:
            raise UserError("This merge has been undone already, or can no longer be.")
        if obstacle := obstacle_to_undoing(current):
            raise UserError(obstacle)
        text = f"Undid the merge of recipient {current.other_id} into recipient {current.recipient_id}."
        Activity.objects.create(workspace=workspace, actor=actor.name, text=text)
        return Unmerging(writing, current).perform()


def release_alias(recipient: Recipient, email: str, actor: Actor) -> None:
    """What arrives under the address is then another person's, and the noes so far hold for both."""
    with writing_people(recipient.workspace, actor) as writing:
        if not recipient.aliases.filter(email=email).exists():
            raise UserError("This is not one of the person's earlier addresses.")
        aliases.release(writing, Query.of_row(email=email))
        text = f"Released an earlier address of recipient {recipient.pk}."
        Activity.objects.create(workspace=recipient.workspace, actor=actor.name, text=text)
