"""The people whom a page shows: its filters, its table, and what can be done with all that they leave."""

from collections import Counter
from contextlib import suppress
from functools import cached_property
from typing import Any

from django.contrib import messages
from django.core.paginator import Page
from django.db.models import F, QuerySet
from django.http import HttpResponse, HttpResponseBase
from django.shortcuts import redirect
from django.urls import reverse

from core.downloads import csv_download
from core.errors import UserError
from core.paging import PAGE_SIZE, page_of, search_text, sorted_by_request
from datasources.mapping.conditions import Rule, as_text, from_text, leaves
from datasources.staging.columns import JsonMember
from datasources.values.text import for_display
from recipients.bulk.choosing import OBJECTIONS_BY_STATUS, Choice
from recipients.bulk.running import FOR_ANY_PEOPLE
from recipients.exports import export_recipients
from recipients.fields import readable_fields, stored_fields
from recipients.lists import UNLISTED, members_of, unlisted_among
from recipients.mailable import objections_to
from recipients.models import Recipient, RecipientList, Segment
from recipients.quality.findings import Finding
from recipients.quality.scopes import Scope
from recipients.rules.computed import ComputedFields
from recipients.rules.language import clean_rule
from recipients.rules.patience import TooSlow, at_most, counting_place
from recipients.rules.selecting import Selection
from recipients.segments.names import with_present_names
from recipients.segments.sizes import Size, count_people, is_quick_to_count
from recipients.web.builder import Builder
from workspaces.scoping import Request

_FIELDS_SHOWN = 3
_SECONDS_FOR_THE_FIRST_PAGE = 0.05
_STATUSES = {
    "mailable": "Can be mailed",
    "no_consent": "No consent",
    "on_hold": "On hold",
    "unsubscribed": "Opted out",
    UNLISTED: "On no list",
}


class PeopleFilter:
    """A list, a segment or the whole workspace, as narrowed by the query's `q`, `status`, `where` and `finding`.

    Whatever reads the conditions raises UserError if they cannot work.
    """

    def __init__(self, request: Request, within: RecipientList | Segment | None = None) -> None:
        self.request, self.workspace, self.within = request, request.workspace, within
        self.search, self.status = search_text(request), request.GET.get("status", "")
        self.where_text = request.GET.get("where", "").replace("\0", "")
        self.finding_text = request.GET.get("finding", "")
        self.is_narrowed = bool(self.search or self.status or self.where_text or self.finding_text)

    @cached_property
    def where(self) -> Rule:
        return with_present_names(self.workspace, clean_rule(from_text(self.where_text)))

    @property
    def _named(self) -> dict[str, str]:
        """Return the condition, which is also a campaign's setting, that names the list or segment."""
        kind = "segment" if isinstance(self.within, Segment) else "list"
        return {kind: self.within.name} if self.within else {}

    @property
    def rule(self) -> Rule:
        return [*filter(None, [self._named]), *self.where]

    @property
    def has_a_rule(self) -> bool:
        return isinstance(self.within, Segment) or bool(self.where)

    @property
    def reads_everyone(self) -> bool:
        """Whether counting its people takes a pass over the workspace, which a page does not wait for."""
        return self.has_a_rule or bool(self.finding_text or (self.search and "@" not in self.search))

    def people(self, few: bool = False, reads_all: bool = False) -> QuerySet[Recipient]:
        """Return all whom the filters leave, on every page."""
        if self.has_a_rule:
            people = Selection(self.workspace, self.rule, few).people
        elif isinstance(self.within, RecipientList):
            people = members_of(self.within, reads_all)
        else:
            people = self.workspace.recipients.all()
        return self.choice.narrowed(self.workspace, people, few)

    @property
    def choice(self) -> Choice:
        return Choice(self.rule, self.search, self.status, self.finding_text)

    @property
    def finding(self) -> Finding | None:
        with suppress(UserError):
            return Finding.from_text(self.finding_text)
        return None

    @property
    def quality_url(self) -> str:
        return Scope(self.workspace, self.within).url

    def export(self, name: str) -> HttpResponseBase:
        return csv_download(name, export_recipients(self.workspace, self.people(reads_all=True), as_csv=True))

    def _check_is_a_rule(self, kind: str) -> None:
        """Raise UserError if a campaign or a segment could not have just those whom the page shows."""
        if self.search:
            raise UserError(f"A {kind} cannot be narrowed by a search. Clear it, or filter by conditions instead.")
        if self.finding_text:
            raise UserError(f"A {kind} cannot be narrowed to a finding. Add its people to a list or tag them instead.")
        if self.status in (*OBJECTIONS_BY_STATUS, UNLISTED):
            raise UserError(f"A {kind} cannot be narrowed to the status “{_STATUSES[self.status]}”. Clear it first.")
        self.people()

    def handed_on(self) -> HttpResponse | None:
        """If the query asks to `write` to these people or to `save` them as a segment, open that form."""
        query = self.request.GET.copy()
        writes, saves = query.pop("write", None), query.pop("save", None)
        if not writes and not saves:
            return None
        try:
            self._check_is_a_rule("campaign" if writes else "segment")
        except UserError as error:
            messages.error(self.request, f"{'No campaign was started' if writes else 'Nothing was saved'}. {error}")
            return redirect(f"{self.request.path}?{query.urlencode()}")
        if writes and self.within:
            return redirect(reverse("campaign_add", query=self._named | {"where": as_text(self.where)}))
        if writes:
            messages.info(self.request, "A campaign goes to a list or a segment. Save this one, and then write to it.")
        rule = [*self.rule, *([{"mailable": True}] if self.status == "mailable" else [])]
        return redirect(reverse("segment_add", query={"where": as_text(rule)}))


class PeopleTable:
    """What recipients/people.html shows. In a large workspace, a rule's count comes with a second request."""

    statuses = _STATUSES
    bulk_actions = FOR_ANY_PEOPLE

    def __init__(self, people_filter: PeopleFilter) -> None:
        self.filter, self._request, self._workspace = people_filter, people_filter.request, people_filter.workspace
        self.builder = Builder(self._workspace, people_filter.where_text)
        self.error = ""
        self.counted: Size | None = None
        # It is None until the people are counted, and so is `listed` until they are found.
        self.page: Page[Any] | None = None
        self.listed: list[Any] | None = None
        self._asked = [self._request.GET.get("sort", "").removeprefix("-")]
        try:
            self._find()
        except UserError as refusal:
            self.error, self.listed = str(refusal), []

    def _sorted(self, people: QuerySet[Recipient]) -> QuerySet[Any]:
        columns: dict[str, Any] = {"email": F("email")}
        columns |= {name: JsonMember("fields", name, one.type) for name, one in stored_fields(self._workspace).items()}
        columns |= ComputedFields(self._workspace, self._asked).sort_keys()
        return sorted_by_request(self._request, people, columns)

    def _find(self) -> None:
        within = self.filter.within
        conditions = leaves([*self.filter.where, *(within.where if isinstance(within, Segment) else [])])
        self._asked += [one["field"] for one in conditions if "field" in one]
        if not self.filter.reads_everyone:
            size = within.size if isinstance(within, RecipientList) and not self.filter.is_narrowed else None
            self._take_page(self.filter.people(), size)
        elif is_quick_to_count(self._workspace):
            self._count()
        elif self._request.htmx:
            with suppress(TooSlow), counting_place():
                self._count()
        elif not {"page", "sort"} & self._request.GET.keys():
            with suppress(TooSlow), at_most(_SECONDS_FOR_THE_FIRST_PAGE):
                self.listed = list(self._sorted(self.filter.people(few=True))[:PAGE_SIZE])
        else:
            self.filter.people(few=True)

    def _count(self) -> None:
        # Only once, since a search reads everyone to make it.
        people = self.filter.people()
        counted = count_people(self._workspace, people)
        self._take_page(people, counted.size)
        self.counted = counted

    def _take_page(self, people: QuerySet[Recipient], count: int | None) -> None:
        page = page_of(self._request, self._sorted(people), count=count)
        self.listed, self.page = list(page), page

    @property
    def is_counting(self) -> bool:
        return self.page is None and not self.error

    @cached_property
    def columns(self) -> list[Any]:
        """These are the fields that the page is sorted or filtered by, and then those that its people mostly have."""
        fields, listed = readable_fields(self._workspace), self.listed or []
        filled = Counter(name for one in listed for name in one.fields)
        common = sorted(filter(filled.get, fields), key=lambda name: (filled[name] * 2 < len(listed), name != "city"))
        names = (name for name in dict.fromkeys([*self._asked, *common]) if name in fields)
        return [fields[name] for name in names if name not in ("first_name", "last_name", "subscribed")][:_FIELDS_SHOWN]

    @cached_property
    def rows(self) -> list[tuple[Recipient, list[str]]]:
        """Only the page's own people are asked about their status, since a sort would else ask about everyone."""
        listed, names, rows = self.listed or [], [one.name for one in self.columns], []
        emails = [one.email for one in listed]
        objections, unlisted = objections_to(self._workspace, emails), unlisted_among(self._workspace, emails)
        computed = ComputedFields(self._workspace, names).values_of([one.pk for one in listed])
        for one in listed:
            one.objection, one.is_unlisted = objections.get(one.email), one.email in unlisted
            one.unsubscribed = one.objection in OBJECTIONS_BY_STATUS["unsubscribed"]
            values = one.fields | computed[one.pk]
            rows.append((one, [for_display(values.get(name)) for name in names]))
        return rows
