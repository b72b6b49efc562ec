"""Joining two people into one. `unmerging` parts them again."""

from typing import Any

import msgspec
from django.db.models import Max

from datasources.mapping.members import member_at, steps_of
from datasources.models import Source
from datasources.staging.layout import UNTOUCHED, VALUE
from datasources.staging.rules import same
from datasources.staging.scratch import Query
from recipients.claims import decided_by_the_person
from recipients.holdings import followers_of_merges
from recipients.models import AddressRecord, Alias, Kind, Membership, Merge, OwnValue, Recipient, Supply
from recipients.store import aliases, arrivals, members, merged_consent, own_values, people, removals
from recipients.store.merge_notes import Belongings, MergeNotes, Row
from recipients.store.writing import Writing


def merge(writing: Writing, kept: Recipient, other: Recipient, values: dict[str, Any]) -> Merge:
    """`values` are those that the kept person takes from the other. Consent is not among them."""
    notes = MergeNotes(
        Belongings.of(kept),
        Belongings.of(other),
        other.created_at,
        other.updated_at,
        other.created_by_run,
        events=list(other.events.values_list("pk", flat=True)),
        merges=list(other.merges.values_list("pk", flat=True)),
    )
    own = OwnValue.of_each([kept.pk, other.pk])
    record = Merge(
        write=writing.write,
        recipient=kept,
        kept_email=kept.email,
        other_id=other.pk,
        other_email=other.email,
        kept_fields=dict(kept.fields),
        other_fields=other.fields,
        kept_own_values=own[kept.pk],
        other_own_values=own[other.pk],
    )
    writing.log(Kind.MERGED, recipient_id=kept.pk, subject_id=other.pk, was={"email": other.email})
    notes.begun_records = _file_what_sources_said(writing, [kept, other])
    notes.holdings = {one.name: one.merge(kept, other) for one in followers_of_merges()}
    for rows in (other.events, other.aliases, other.merges):
        rows.update(recipient=kept)
    _hand_over_records(kept, other, notes)
    people.delete(writing, Query.of_row(recipient_id=other.pk), keeps_history=True)
    people.set_fields(writing, kept, values)
    _keep_address(writing, kept, other)
    _keep_own_values(kept, other, own[other.pk])
    _join_lists(writing, kept, notes)
    _join_supplies(writing, kept, record, notes)
    merged_consent.join(writing, kept, other.email, notes)
    kept.refresh_from_db()
    notes.last_consent = writing.workspace.consents.filter(email__in=[kept.email, other.email]).aggregate(
        last=Max("pk", default=0)
    )["last"]
    record.merged_fields, record.notes = kept.fields, msgspec.to_builtins(notes, str_keys=True)
    record.save()
    # The two may have shared a client ID, which now names one person.
    arrivals.apply_waiting(writing)
    return record


def _file_what_sources_said(writing: Writing, both: list[Recipient]) -> list[tuple[str, int]]:
    """Return the address and source of each record that this begins."""
    filed = AddressRecord.objects.filter(recipient__in=both).values_list("email", "source_id")
    before = set(filed)
    for source in writing.workspace.sources.all():
        for person in both:
            aliases.remember_supplies(writing, source, Query.of_row(recipient_id=person.pk, earlier=person.email))
    return sorted(set(filed.all()) - before)


def _hand_over_records(kept: Recipient, other: Recipient, notes: MergeNotes) -> None:
    """Where a source has a value for both, the kept person's counts, even if it knows them only by an alias."""
    taken = {
        (record.source_id, place)
        for record in kept.address_records.all()
        for place, value in record.values.items()
        if value is not None and place not in record.outdated
    }
    records = list(other.address_records.all())
    for record in records:
        places = [one for one in record.values if (record.source_id, one) in taken and one not in record.outdated]
        notes.outdated += [(record.email, record.source_id, place) for place in places]
        record.recipient, record.outdated = kept, [*record.outdated, *places]
    AddressRecord.objects.bulk_create(records, ignore_conflicts=True)


def _keep_address(writing: Writing, kept: Recipient, other: Recipient) -> None:
    client_id = other.fields.get("client_id")
    Alias.objects.create(
        workspace=writing.workspace,
        email=other.email,
        recipient=kept,
        client_id=None if client_id == kept.fields.get("client_id") else client_id,
        created_at=writing.time,
    )


def _keep_own_values(kept: Recipient, other: Recipient, theirs: dict[str, Any]) -> None:
    """What the other person set for themselves goes on outranking imports, where it is the value that stays."""
    standing = decided_by_the_person(theirs, other.fields) & decided_by_the_person(theirs, kept.fields)
    own_values.note(kept.pk, {name: theirs[name] for name in standing})


def _join_lists(writing: Writing, kept: Recipient, notes: MergeNotes) -> None:
    removals.set_for(kept, notes.kept.removals | notes.other.removals)
    for the_list in writing.workspace.lists.filter(pk__in=notes.other.lists):
        added_by_run = notes.other.lists[the_list.pk]
        if the_list.pk not in notes.kept.lists:
            members.join(writing, the_list, Query.of_row(recipient_id=kept.pk, added_by_run=added_by_run))
        elif added_by_run is None:
            Membership.objects.filter(list=the_list, recipient=kept).update(added_by_run=None)


def _join_supplies(writing: Writing, kept: Recipient, record: Merge, notes: MergeNotes) -> None:
    """Have each source say of the one person what it said of the two, so that saying it again changes nothing."""
    for source in writing.workspace.sources.filter(pk__in=notes.other.supplies):
        sides = [(notes.other.supplies[source.pk], record.other_fields)]
        if source.pk in notes.kept.supplies:
            sides.append((notes.kept.supplies[source.pk], record.kept_fields))
        marks, dissent = _claims(source, sides, kept.fields, writing.write.number)
        list_id = sides[-1][0]["list_id"] or sides[0][0]["list_id"]
        Supply.objects.filter(source=source, recipient=kept).delete()
        Supply.objects.create(recipient=kept, **sides[-1][0] | {"marks": marks, "dissent": dissent, "list_id": list_id})


def _claims(
    source: Source, sides: list[tuple[Row, dict[str, Any]]], fields: dict[str, Any], date: int
) -> tuple[str, dict[str, Any] | None]:
    """Each side is a supply with its person's fields. The values of the last count, and the first fills its gaps."""
    marks, dissent = [UNTOUCHED] * max(len(supply["marks"]) for supply, _ in sides), {}
    said: dict[str, Any] = {}
    for supply, held in sides:
        for place, value in aliases.said_by_source(
            source.slots, supply["marks"], supply["dissent"] or {}, held
        ).items():
            said[place] = said.get(place) if value is None else value
        for at, mark in enumerate(supply["marks"]):
            marks[at] = marks[at] if mark == UNTOUCHED else mark
    for place, value in said.items():
        if value is not None:
            agrees = same(value, member_at(fields, steps_of(source.slots[int(place)])))
            marks[int(place)] = VALUE if agrees else UNTOUCHED
            if not agrees:
                dissent[place] = [value, date]
    return "".join(marks), dissent or None
