"""Remembering whom members have taken off a list, so that no source puts them back."""

from collections.abc import Iterable

from django.db.models import Exists, OuterRef, Q, QuerySet

from datasources.staging.scratch import Query
from recipients.models import Membership, Recipient, RecipientList, Removal
from recipients.store import members
from recipients.store.writing import Writing


def is_removed(list_id: str, recipient_id: str) -> str:
    """Return SQL that is true if a member has taken the person off the list. Both arguments are SQL."""
    return (
        f"EXISTS (SELECT 1 FROM recipients_removal v WHERE v.list_id = {list_id} AND v.recipient_id = {recipient_id})"
    )


def lists_removed_from(recipient: Recipient) -> QuerySet[RecipientList]:
    """Return the lists off which a member has taken the person, and to which they have not been added again."""
    theirs = Q(list=OuterRef("pk"), recipient=recipient)
    was_removed, is_member = Exists(Removal.objects.filter(theirs)), Exists(Membership.objects.filter(theirs))
    return recipient.workspace.lists.filter(was_removed, ~is_member)


def remove(writing: Writing, recipient_list: RecipientList, people: Query) -> int:
    """Take out those whose `recipient_id` the query selects, if they are members, and keep them out."""
    writing.sql(people, the_list=recipient_list.pk).execute(
        f"""INSERT INTO recipients_removal (list_id, recipient_id)
            SELECT m.list_id, m.recipient_id FROM ({people.sql}) x CROSS JOIN recipients_membership m
            WHERE m.list_id = %(the_list)s AND m.recipient_id = x.recipient_id
            ON CONFLICT (list_id, recipient_id) DO NOTHING"""
    )
    return members.leave(writing, recipient_list, people)


def forget(writing: Writing, recipient_list: RecipientList, people: Query) -> None:
    """Let sources add those whose `recipient_id` the query selects."""
    writing.sql(people, the_list=recipient_list.pk).execute(
        f"""DELETE FROM recipients_removal
            WHERE list_id = %(the_list)s AND recipient_id IN (SELECT recipient_id FROM ({people.sql}) x)"""
    )


def set_for(recipient: Recipient, list_ids: Iterable[int]) -> None:
    """Keep the person off these lists, as far as they still exist, and off no other."""
    lists = recipient.workspace.lists
    Removal.objects.filter(list__in=lists.values("pk"), recipient=recipient).delete()
    Removal.objects.bulk_create(Removal(list=one, recipient=recipient) for one in lists.filter(pk__in=list_ids))
