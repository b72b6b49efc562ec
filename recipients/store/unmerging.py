"""Parting two people who were merged. What has come since goes to the one whose address it came under."""

from typing import Any

import msgspec
from django.db.models import Q

from datasources.mapping.members import steps_of
from datasources.models import Source
from datasources.staging.layout import UNTOUCHED
from datasources.staging.rules import same
from datasources.staging.scratch import Query
from recipients.claims import Dissent, decided_by_the_person, displaced_key
from recipients.holdings import followers_of_merges
from recipients.models import AddressRecord, Kind, LogEntry, Membership, Merge, Recipient, Said, Supply
from recipients.search import search_text
from recipients.standard_fields import is_topic
from recipients.store import members, merged_consent, own_values, people, removals
from recipients.store.merge_notes import Belongings, MergeNotes, Row
from recipients.store.writing import Writing

_AT_ONCE = 500


class Unmerging:
    """The merge must be the person's latest, and they must have the addresses that it left them with."""

    def __init__(self, writing: Writing, merge: Merge) -> None:
        self._writing, self._merge, self._kept = writing, merge, merge.recipient
        self._notes = msgspec.convert(merge.notes, MergeNotes, str_keys=True)
        self._now = Belongings.of(self._kept)
        self._sources = writing.workspace.sources.in_bulk()
        self._others_addresses = {merge.other_email, *self._notes.other.aliases}
        records = list(self._kept.address_records.all())
        self._others_records = [one for one in records if one.email in self._others_addresses]
        self._kept_records = [one for one in records if one.email not in self._others_addresses]
        since = LogEntry.objects.filter(recipient_id=self._kept.pk, write__number__gt=merge.write.number)
        self._others_sign_ups = list(since.filter(kind=Kind.JOINED, email__in=self._others_addresses))
        changes = since.filter(kind=Kind.CHANGED, write__in=[one.write_id for one in self._others_sign_ups])
        self._others_answers = {name: value for one in changes.order_by("pk") for name, value in one.now.items()}

    def perform(self) -> Recipient:
        """Return the other person, who has their old id again."""
        writing, merge, kept, notes = self._writing, self._merge, self._kept, self._notes
        kept_values, others_news = self._parted_values()
        client_id = kept.aliases.get(email=merge.other_email).client_id
        kept.aliases.filter(email=merge.other_email).delete()
        other = self._bring_back(merge.other_fields | others_news)
        for person, partner in ((kept, other), (other, kept)):
            writing.log(Kind.UNMERGED, recipient_id=person.pk, subject_id=partner.pk, was={"email": partner.email})
        merged_fields = dict(kept.fields)
        people.set_fields(writing, kept, kept_values)
        kept.aliases.filter(email__in=notes.other.aliases).update(recipient=other)
        kept.merges.filter(pk__in=notes.merges).update(recipient=other)
        self._part_events(other, client_id)
        self._part_own_values(other)
        self._part_lists(other, *self._part_supplies(other, merged_fields))
        self._part_removals(other)
        merged_consent.part(
            writing, kept, other, notes, self._answers(), [one.write.time for one in self._others_sign_ups]
        )
        self._part_records(other)
        for holding in followers_of_merges():
            holding.unmerge(kept, other, notes.holdings.get(holding.name))
        merge.delete()
        return other

    def _says(self, records: list[AddressRecord], name: str, value: Any) -> bool:
        return any(
            self._sources[record.source_id].slots[int(place)] == name and same(said, value)
            for record in records
            for place, said in record.values.items()
            if place not in record.outdated
        )

    def _parted_values(self) -> tuple[dict[str, Any], dict[str, Any]]:
        """Return the values that the kept person goes back to, and those that have since come for the other.

        Neither replaces a value that its person has set themselves.
        """
        merge, now = self._merge, self._kept.fields
        restored, news = {}, {}
        for name in {*now, *merge.kept_fields, *merge.merged_fields}:
            value = now.get(name)
            if is_topic(name):
                continue
            if same(value, merge.merged_fields.get(name)):
                restored[name] = merge.kept_fields.get(name)
            elif value is not None and (
                self._says(self._others_records, name, value) or same(self._others_answers.get(name), value)
            ):
                news[name] = value
                if not self._says(self._kept_records, name, value):
                    restored[name] = merge.kept_fields.get(name)
        for name in decided_by_the_person(merge.kept_own_values, now):
            restored.pop(name, None)
        for name in decided_by_the_person(merge.other_own_values, merge.other_fields):
            news.pop(name, None)
        return restored, news

    def _bring_back(self, fields: dict[str, Any]) -> Recipient:
        merge, notes = self._merge, self._notes
        return self._writing.workspace.recipients.create(
            pk=merge.other_id,
            email=merge.other_email,
            fields=fields,
            search=search_text(fields),
            created_at=notes.created_at,
            updated_at=notes.updated_at if fields == merge.other_fields else self._writing.time,
            created_by_run=notes.created_by_run,
        )

    def _part_events(self, other: Recipient, client_id: str | None) -> None:
        noted = LogEntry.objects.filter(
            recipient_id=self._kept.pk, kind=Kind.EVENT_ATTACHED, write__number__gt=self._merge.write.number
        )
        since = [
            pk for pk, now in noted.values_list("subject_id", "now") if now and now["email"] in self._others_addresses
        ]
        ids = [*self._notes.events, *filter(None, since)]
        for start in range(0, len(ids), _AT_ONCE):
            self._kept.events.filter(pk__in=ids[start : start + _AT_ONCE]).update(recipient=other)
        if client_id:
            self._kept.events.filter(client_id=client_id).update(recipient=other)

    def _part_own_values(self, other: Recipient) -> None:
        merge = self._merge
        own_values.note(other.pk, merge.other_own_values)
        self._kept.own_values.filter(name__in=merge.other_own_values).delete()
        own_values.note(self._kept.pk, merge.kept_own_values)

    def _part_supplies(self, other: Recipient, merged_fields: dict[str, Any]) -> tuple[set[int], set[int]]:
        """Return the lists in which sources want the kept person, and those in which they want the other."""
        merge, notes, kept = self._merge, self._notes, self._kept
        wanted: dict[Recipient, set[int]] = {kept: set(), other: set()}
        for pk, now in self._now.supplies.items():
            source, before = self._sources[pk], notes.kept.supplies.get(pk)
            names_other = pk in notes.other.supplies or any(one.source_id == pk for one in self._others_records)
            names_kept = before or not names_other or any(one.source_id == pk for one in self._kept_records)
            Supply.objects.filter(source=source, recipient=kept).delete()
            sides = [(kept, before, merge.kept_fields)] if names_kept else []
            sides += [(other, notes.other.supplies.get(pk), merge.other_fields)] if names_other else []
            for person, earlier, earlier_fields in sides:
                supply = _supply_after(source, person.fields, (earlier, earlier_fields), (now, merged_fields))
                Supply.objects.create(recipient=person, **supply)
                wanted[person].add(supply["list_id"])
        return wanted[kept], wanted[other]

    def _part_lists(self, other: Recipient, wanted_for_kept: set[int], wanted_for_other: set[int]) -> None:
        """A list that the one person has left since has neither of the two."""
        notes, kept, now = self._notes, self._kept, self._now.lists
        wanted_for_kept, wanted_for_other = (
            wanted_for_kept - notes.kept.removals,
            wanted_for_other - notes.other.removals,
        )
        signed_up_for = {one.subject_id for one in self._others_sign_ups}
        for the_list in self._writing.workspace.lists.filter(pk__in=now):
            pk = the_list.pk
            if pk not in {*notes.other.lists, *wanted_for_other, *signed_up_for}:
                continue
            added_by_run = None if pk in signed_up_for else notes.other.lists.get(pk, now[pk])
            members.join(self._writing, the_list, Query.of_row(recipient_id=other.pk, added_by_run=added_by_run))
            is_added_by_hand_since = now[pk] is None and added_by_run is not None
            if pk in notes.kept.lists:
                if not is_added_by_hand_since:
                    Membership.objects.filter(list=the_list, recipient=kept).update(added_by_run=notes.kept.lists[pk])
            elif pk not in wanted_for_kept and not is_added_by_hand_since:
                members.leave(self._writing, the_list, Query.of_row(recipient_id=kept.pk))

    def _part_removals(self, other: Recipient) -> None:
        """Each gets back their own, and those that have come since."""
        for person, own, partner in (
            (self._kept, self._notes.kept, self._notes.other),
            (other, self._notes.other, self._notes.kept),
        ):
            only_the_partners = partner.removals - own.lists.keys()
            removals.set_for(person, own.removals | (self._now.removals - only_the_partners))

    def _answers(self) -> set[tuple[int, str, str, str]]:
        return {
            (record.source_id, topic, Said.YES if answer.startswith(Said.YES) else Said.NO, side)
            for side, records in (("kept", self._kept_records), ("other", self._others_records))
            for record in records
            for topic, answer in record.answers.items()
        }

    def _part_records(self, other: Recipient) -> None:
        """Those that the merge began are of no more use."""
        begun = self._notes.begun_records
        gone = Q(email__in=self._others_addresses)
        for email, source_id in begun:
            gone |= Q(email=email, source_id=source_id)
        self._kept.address_records.filter(gone).delete()
        records = [one for one in self._others_records if (one.email, one.source_id) not in begun]
        for record in records:
            record.recipient = other
            record.outdated = [
                place
                for place in record.outdated
                if (record.email, record.source_id, place) not in self._notes.outdated
            ]
        AddressRecord.objects.bulk_create(records)


def _supply_after(
    source: Source,
    fields: dict[str, Any],
    before: tuple[Row | None, dict[str, Any]],
    merged: tuple[Row, dict[str, Any]],
) -> Row:
    """Return a source's supply of a person with these fields.

    `before` is its supply before the merge, if any, and `merged` that of the one person, each with the fields of then.
    For each value, the marks come from whichever of the two still had it.
    """
    now = merged[0]
    states = [(supply, held) for supply, held in (before, merged) if supply]
    marks: list[str] = []
    dissent: Dissent = {}
    for place, slot in enumerate(source.slots[: len(now["marks"])]):
        name = steps_of(slot)[0]
        fitting = (one for one, held in states if is_topic(name) or same(held.get(name), fields.get(name)))
        if supply := next(fitting, None):
            marks.append(supply["marks"][place : place + 1] or UNTOUCHED)
            keys = (str(place), displaced_key(place))
            dissent |= {key: claim for key, claim in (supply["dissent"] or {}).items() if key in keys}
        else:
            marks.append(UNTOUCHED)
    supply = before[0] or now
    text = "".join(marks)
    text = text if text.rstrip(UNTOUCHED) != supply["marks"].rstrip(UNTOUCHED) else supply["marks"]
    return supply | {"marks": text, "dissent": dissent or None, "list_id": now["list_id"] and supply["list_id"]}
