"""Joining and leaving lists."""

from django.db.models import F

from datasources.staging.dialects import note_growth
from datasources.staging.scratch import Query
from recipients.models import Kind, Membership, RecipientList
from recipients.store.people import Created
from recipients.store.writing import Writing


def _grow(recipient_list: RecipientList, by: int) -> None:
    if by:
        RecipientList.objects.filter(pk=recipient_list.pk).update(size=F("size") + by)
        note_growth(Membership, by, recipient_list.size, "list_id", "recipient_id")


def _insert(writing: Writing, recipient_list: RecipientList, members: Query) -> int:
    count = writing.sql(members, to_list=recipient_list.pk).execute(
        f"""INSERT INTO recipients_membership (list_id, recipient_id, added_by_run)
            SELECT %(to_list)s, recipient_id, added_by_run FROM ({members.sql}) x"""
    )
    _grow(recipient_list, count)
    return count


def _about(writing: Writing, recipient_list: RecipientList, rows: Query, **more: str) -> tuple[Query, str]:
    """Return the rows with the list's id and name among their values, and SQL for what an entry keeps of the list."""
    sql = writing.sql(rows, the_list=recipient_list.pk, list_name=recipient_list.name)
    return sql.query(rows.sql), sql.dialect.json_object(list_name="CAST(%(list_name)s AS text)", **more)


def join(writing: Writing, recipient_list: RecipientList, members: Query) -> int:
    """`members` selects the `recipient_id` and `added_by_run` of people who are not in the list."""
    rows, name = _about(writing, recipient_list, members)
    if not writing.log_each(Kind.JOINED, rows, recipient_id="recipient_id", subject_id="%(the_list)s", now=name):
        return 0
    return _insert(writing, recipient_list, members)


def join_created(writing: Writing, recipient_list: RecipientList, created: Created, members: Query) -> None:
    """As `join`, where `members` are all who have just been created, so that one entry can stand for them."""
    if created.count:
        about = {"subject_id": recipient_list.pk, "now": {"list_name": recipient_list.name}}
        writing.log(Kind.JOINED, recipient_id=created.first_id, last_id=created.last_id, **about)
        _insert(writing, recipient_list, members)


def keep_by_hand(writing: Writing, recipient_list: RecipientList, recipient_id: int, alias: str | None = None) -> None:
    """Add the person, if need be, as a member whom no full dataset removes. They may have signed up under `alias`."""
    if not Membership.objects.filter(list=recipient_list, recipient=recipient_id).update(added_by_run=None):
        _insert(writing, recipient_list, Query.of_row(recipient_id=recipient_id, added_by_run=None))
    # It is logged for a member too, since it keeps an undo from taking the person away.
    about = {"subject_id": recipient_list.pk, "now": {"list_name": recipient_list.name}}
    writing.log(Kind.JOINED, recipient_id=recipient_id, email=alias, **about)


def leave(writing: Writing, recipient_list: RecipientList, people: Query) -> int:
    """Take out those whose `recipient_id` the query selects, if they are members."""
    members = f"""SELECT m.recipient_id, m.added_by_run FROM ({people.sql}) leaving CROSS JOIN recipients_membership m
                  WHERE m.list_id = %(the_list)s AND m.recipient_id = leaving.recipient_id"""
    rows, was = _about(writing, recipient_list, Query(members, people.values), added_by_run="added_by_run")
    count = writing.log_each(Kind.LEFT, rows, recipient_id="recipient_id", subject_id="%(the_list)s", was=was)
    if count:
        writing.sql(rows).execute(
            f"""DELETE FROM recipients_membership
                WHERE list_id = %(the_list)s AND recipient_id IN (SELECT recipient_id FROM ({people.sql}) x)"""
        )
        _grow(recipient_list, -count)
    return count


def delete_list(writing: Writing, recipient_list: RecipientList) -> None:
    """Its members stay recipients."""
    members = "SELECT recipient_id FROM recipients_membership WHERE list_id = %(deleted)s"
    leave(writing, recipient_list, Query(members, {"deleted": recipient_list.pk}))
    recipient_list.delete()
