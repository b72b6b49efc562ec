"""Follows an answer from each page to the next, until it is whole."""

from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext
from functools import partial
from typing import IO

from core.outbound.patience import pause_asked_for
from datasources.connectors.base import Spool
from datasources.connectors.http.answers import Caller, calling
from datasources.connectors.http.complaints import pause_for_budget, raise_for_errors
from datasources.connectors.http.page import Page
from datasources.connectors.http.requests import Request, first_request
from datasources.connectors.http.settings import HttpSettings
from datasources.connectors.http.tally import Tally
from datasources.connectors.http.turning import goes_by_position, next_address, next_request
from datasources.errors import RunError
from datasources.formats.outline import Steps
from datasources.formats.paging import Clue, Kind
from datasources.formats.parts import naming
from datasources.limits import MB

# Unless something says so, an answer this large is not searched for a next page.
_LARGEST_PAGE = 20 * MB
_MOST_PASSES = 4
# It overrules a cursor or link on the last page, which is known to lead to nothing.
_END = Clue(Kind.LAST, "", is_header=True)


class Pager:
    """Fetches pages into the spool, and looks inside each."""

    def __init__(self, caller: Caller, copy: IO[bytes]) -> None:
        self.caller, self._copy, self.settings, self.spool = caller, copy, caller.settings, caller.spool
        self.first = first_request(self.settings, self.spool.needs.since)

    def page(self, request: Request, steps: Steps | None = None) -> Page:
        """Each page has its own attempts, so that one refusal does not start a long answer again."""
        return self.spool.retrying(partial(self._page, request, steps))

    def _page(self, request: Request, steps: Steps | None) -> Page:
        page = Page(self.caller.fetch(request), self.spool, self._copy, steps)
        if self._is_json(page):
            raise_for_errors(page.document, pause_asked_for(page.headers), self.caller.login.without_secrets)
        return page

    def _is_json(self, page: Page) -> bool:
        """An answer that cannot be looked into is an archive, or has a fault that reading it will name."""
        try:
            return page.size <= _LARGEST_PAGE and page.format == "json" and page.document is not None
        except RunError:
            self.spool.watch()
            return False

    def has_more_than(self, first: Page) -> bool:
        """Say whether the answer has pages. The records of a plain file are not counted for that."""
        settings, wants_latest = self.settings, self.spool.needs.wants_latest_only
        if settings.reads_one_page or not first.size:
            return False
        if settings.paging_setting or first.link:
            return not (wants_latest and first.format == "rss")
        return not wants_latest and self._is_json(first) and bool(next_address(settings, first, is_first=True))

    def read_all(self, tally: Tally) -> bool:
        """Make one pass over the pages. Return whether it can be trusted to have missed no record."""
        page, is_by_position = self.page(self.first), False
        clues = [page.header_clues]
        if self.has_more_than(page):
            tally.is_new(self.first)
            while request := self._after(page, tally, clues):
                is_by_position |= goes_by_position(self.settings, request)
                with naming(f"Page {tally.pages + 1:,}"):
                    page = self.page(request, page.records.steps)
        if is_trusted := tally.is_trusted(is_by_position):
            self._close(clues, tally.pages)
        return is_trusted

    def _after(self, page: Page, tally: Tally, clues: list[list[Clue]]) -> Request | None:
        """Keep the page, and return the request for the next. `clues` has those of the first and the latest page."""
        with naming(f"Page {tally.pages + 1:,}") if tally.pages else nullcontext():
            if not page.size or self._is_surplus(page, tally):
                self.spool.begin()
                clues[-1] = [*clues[-1], _END]
                return None
            tally.add(page.records.identities, page.total)
            request = next_request(self.settings, self.first, page, tally)
            if request and not tally.is_new(request):
                raise RunError("Its next page is one that was read already, so the pages would never end.")
        clues[min(tally.pages - 1, 1) :] = [page.header_clues + [_END] * (not page.records.identities)]
        self.spool.end_page()
        if request:
            self.spool.validators = {}
            if pause := pause_for_budget(page.document):
                self.spool.wait(pause)
        return request

    def _is_surplus(self, page: Page, tally: Tally) -> bool:
        """A page that comes again is harmless after the total. Before it, the server has ignored what was asked."""
        if not page.records.identities or tally.is_new(page.records.identities):
            return False
        if tally.total is not None and tally.records >= tally.total and not page.says(Kind.MORE):
            return True
        name = self.settings.paging_setting or "next_page"
        raise RunError(
            "It has the same records as an earlier page, so the server does not go by what was asked. "
            f"Check the source's `{name}`. Test connection can work it out if you leave it empty."
        )

    def _close(self, clues: list[list[Clue]], pages: int) -> None:
        if not self.settings.reads_one_page:
            between: list[list[Clue]] = [[]] * (pages - 2)
            reading = self.spool.needs.reading
            self.spool.end_pages([clues[0], *between, *clues[1:]], reading.encoding if reading else "")


@contextmanager
def paging(settings: HttpSettings, spool: Spool) -> Iterator[Pager]:
    with calling(settings, spool) as caller, spool.side_file() as copy:
        yield Pager(caller, copy)


def fetch_pages(settings: HttpSettings, spool: Spool) -> None:
    if settings.since_parameter or (settings.paging_setting and not settings.reads_one_page):
        # They would describe another question, or only the first page.
        spool.validators = {}
    if spool.needs.reading is None:
        with calling(settings, spool) as caller:
            spool.retrying(partial(caller.fetch, first_request(settings, spool.needs.since)))
        return
    with paging(settings, spool) as pager:
        earlier = None
        for _ in range(_MOST_PASSES):
            with closing(Tally(earlier)) as tally:
                if pager.read_all(tally):
                    return
            earlier = tally.checkpoint
            spool.restart()
    raise RunError(
        f"Records moved between the pages each of the {_MOST_PASSES} times that they were read, so some may be "
        "missing. Have the API sort them by something that does not change, such as their id, oldest first."
    )
