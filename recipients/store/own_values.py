"""Keeping what people have set for themselves, which no import changes."""

from collections.abc import Mapping
from typing import Any

from django.db.models import QuerySet

from datasources.staging.scratch import Query
from recipients.models import Kind, OwnValue, Recipient
from recipients.store.writing import Writing


def note(recipient_id: int, values: Mapping[str, Any]) -> None:
    """The caller holds the workspace's lock, and writes the same values to the recipient's fields."""
    for name, value in values.items():
        OwnValue.objects.update_or_create(recipient_id=recipient_id, name=name, defaults={"value": value})


def confirm(recipient: Recipient, values: Mapping[str, Any]) -> None:
    """Note values that the person has just given. They stay theirs if someone is parted from them again."""
    note(recipient.pk, values)
    # The others are merges into someone who was then merged into this person.
    for merge in recipient.merges.filter(write__entries__kind=Kind.MERGED, write__entries__recipient_id=recipient.pk):
        merge.kept_own_values |= values
        merge.save(update_fields=["kept_own_values"])


def forget_people(writing: Writing, people: Query) -> None:
    """`people` selects the `recipient_id` of those who are deleted."""
    writing.sql(people).execute(
        f"DELETE FROM recipients_ownvalue WHERE recipient_id IN (SELECT recipient_id FROM ({people.sql}) x)"
    )


def _of_field(writing: Writing, name: str) -> QuerySet[OwnValue]:
    return OwnValue.objects.filter(name=name, recipient__workspace=writing.workspace)


def forget_field(writing: Writing, name: str) -> None:
    _of_field(writing, name).delete()


def rename_field(writing: Writing, old: str, new: str) -> None:
    _of_field(writing, old).update(name=new)
