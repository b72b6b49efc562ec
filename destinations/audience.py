"""Who is to be in a destination, with which values, and who may have changed since the last push."""

from collections.abc import Collection, Iterator, Sequence
from datetime import date
from functools import cached_property
from typing import Any, NamedTuple, TypedDict
from zoneinfo import ZoneInfo

from django.db.models import Max, Min, Q, QuerySet
from django.utils import timezone

from core.conflicts import digest
from core.errors import UserError
from datasources.mapping.fields import Fields, FieldSpec, shown_name
from destinations.models import Destination
from destinations.platforms.spelling import in_parts
from recipients.fields import readable_fields
from recipients.lists import is_listed_or_has_agreed
from recipients.mailable import objection
from recipients.models import Event, Kind, LogEntry, Recipient, Supply, Write
from recipients.rules.computed import ComputedFields
from recipients.rules.selecting import Selection
from recipients.standard_fields import EMAIL
from recipients.store import log
from workspaces.actors import ActorKind
from workspaces.models import Workspace, name_key

# With more changed people than this, going through everybody is quicker than looking each one up.
_MOST_SUSPECTS = 100_000
_AT_ONCE = 5000
_FULL_NAME = "full_name"
_EMPTY: tuple[Any, ...] = ("", [], {})
_ABOUT_EVENTS = (Kind.EVENTS_ADDED, Kind.EVENT_CHANGED, Kind.EVENT_REMOVED, Kind.EVENT_ATTACHED)


class Mark(TypedDict, total=False):
    """The state of the workspace that a push has gone by."""

    # The place in the change log.
    cursor: int
    # A digest of all that decides the audience and is not in the log.
    basis: str
    # The workspace's day, if a mapped field is computed.
    day: str


class Person(NamedTuple):
    id: int
    email: str
    # Why they may not be mailed, or None.
    objection: str | None
    fields: dict[str, Any]

    def value(self, name: str) -> Any:
        """Return None for every kind of emptiness."""
        if name == _FULL_NAME:
            return " ".join(filter(None, map(self.fields.get, ("first_name", "last_name")))) or None
        value = self.email if name == EMAIL.name else self.fields.get(name)
        return None if value in _EMPTY else value


def mappable_fields(workspace: Workspace) -> Fields:
    return readable_fields(workspace) | {_FULL_NAME: FieldSpec(_FULL_NAME, "text", "Full name"), EMAIL.name: EMAIL}


class Audience:
    """A destination's list or segment as of now. Making one raises UserError if it names what is not there."""

    def __init__(self, destination: Destination, with_every_field: bool = False) -> None:
        """`with_every_field` is for choosing a mapping, so the saved one does not count."""
        self._destination, self._workspace, common = destination, destination.workspace, destination.common
        rule = [{"list": common.list} if common.list else {"segment": common.segment}]
        self._selection = Selection(self._workspace, rule, few=True)
        self._needs_a_list = not common.list
        mapping = {} if with_every_field else destination.mapping
        known = {name_key(name): name for name in mappable_fields(self._workspace)}
        if unknown := [ours for ours in mapping.values() if name_key(ours) not in known]:
            name = shown_name(unknown[0])
            raise UserError(f"The mapping names the field “{name}”, which this workspace does not have.")
        self.mapping = {theirs: known[name_key(ours)] for theirs, ours in mapping.items()}
        self._computed = ComputedFields(self._workspace, None if with_every_field else set(self.mapping.values()))

    @cached_property
    def _today(self) -> str:
        return timezone.localdate(timezone=ZoneInfo(self._workspace.timezone)).isoformat()

    def mark(self) -> Mark:
        workspace, sources = self._workspace, self._workspace.sources.order_by("pk")
        basis = (
            self._selection.fingerprint,
            self.mapping,
            [one.compute for one in self._computed.fields],
            workspace.timezone,
            # Sources decide whether someone without a yes or a no may be mailed.
            workspace.require_consent,
            list(sources.values_list("pk", "settings__require_consent")),
            self._today if self._selection.reads.campaigns else "",
        )
        day = self._today if self._computed.fields else ""
        return Mark(cursor=log.position(workspace), basis=digest(repr(basis)), day=day)

    def _people(self, chosen: QuerySet[Recipient], most: int | None = None) -> list[Person]:
        if self._needs_a_list:
            chosen = chosen.filter(is_listed_or_has_agreed(self._workspace))
        rows = chosen.values_list("pk", "email", objection(self._workspace), "fields", *self._computed.columns)
        return [
            Person(pk, email, reason, fields | self._computed.read(cells) if cells else fields)
            for pk, email, reason, fields, *cells in rows.order_by("email")[:most]
        ]

    def among(self, emails: Collection[str]) -> list[Person]:
        return self._people(self._selection.people.filter(email__in=emails))

    def between(self, after: str, up_to: str | None, most: int) -> list[Person]:
        """Return the first people, in the order of their addresses."""
        return self._people(self._selection.people.filter(Q(email__lte=up_to) if up_to else Q(), email__gt=after), most)

    def suspects(self, settled: Mark, now: Mark) -> list[str] | None:
        """Return, in order, every address for which there may be something to do. None means that it may be any."""
        if settled.get("basis") != now["basis"] or self._selection.reads.campaigns:
            return None
        writes = log.writes_after(self._workspace, settled["cursor"])
        # An undo changes, without an entry, what sources are known to have supplied.
        if writes is None or writes.filter(actor_kind=ActorKind.UNDO).exists():
            return None
        placements = self._destination.placements
        emails = set(placements.filter(is_unsure=True).values_list("email", flat=True)[: _MOST_SUSPECTS + 1])
        ids: set[int] = set()
        for found in self._changed_people(writes.order_by(), settled, now) if settled != now else ():
            if found is None or len(ids := ids.union(found[: _MOST_SUSPECTS + 1])) > _MOST_SUSPECTS:
                return None
        for part in in_parts(sorted(ids), _AT_ONCE):
            # These ids come from the workspace's own log. Naming the workspace would lead SQLite to the wrong index.
            emails.update(Recipient.objects.filter(pk__in=part).values_list("email", flat=True))
            emails.update(placements.filter(recipient_id__in=part).values_list("email", flat=True))
        return sorted(emails) if len(emails) <= _MOST_SUSPECTS else None

    def _changed_people(self, writes: QuerySet[Write], settled: Mark, now: Mark) -> Iterator[Any]:
        """Yield sequences of ids, or None where anyone may have changed."""
        entries = LogEntry.objects.filter(write__in=writes)
        about_people = entries.filter(recipient_id__isnull=False)
        if not self._selection.reads.events:
            about_people = about_people.exclude(kind__in=_ABOUT_EVENTS)
        yield about_people.filter(last_id=None).values_list("recipient_id", flat=True).distinct()
        for first, last in about_people.filter(last_id__isnull=False).values_list("recipient_id", "last_id"):
            yield range(first or 0, (last or 0) + 1)
        yield from self._newly_supplied(list(writes.exclude(run_id=None).values_list("actor_id", "run_id")))
        if self._selection.reads.events:
            added = entries.filter(kind=Kind.EVENTS_ADDED).aggregate(first=Min("subject_id"), last=Max("last_id"))
            events = Event.objects.filter(
                pk__range=(added["first"] or 0, added["last"] or 0), workspace=self._workspace
            )
            yield events.exclude(recipient=None).values_list("recipient_id", flat=True).distinct()
        if now["day"]:
            changed = self._computed.changed_since(settled["cursor"], date.fromisoformat(settled["day"]))
            yield None if changed is None else changed.values_list("pk", flat=True)

    def _newly_supplied(self, runs: Sequence[tuple[int | None, int | None]]) -> Iterator[Any]:
        """Which sources supply someone is not logged, and can decide whether they may be mailed."""
        for source_id in {source_id for source_id, _ in runs if source_id}:
            run_ids = [run_id for owner, run_id in runs if owner == source_id]
            supplies = Supply.objects.filter(
                Q(made_by_run__in=run_ids) | Q(listed_by_run__in=run_ids), source=source_id
            )
            yield supplies.values_list("recipient_id", flat=True)
