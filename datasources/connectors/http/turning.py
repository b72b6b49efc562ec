"""Works out the request for the next page, in each way that there is."""

import re
from collections.abc import Iterator
from typing import Any

import httpx

from datasources.connectors.http.answers import followed
from datasources.connectors.http.page import Page
from datasources.connectors.http.requests import Request
from datasources.connectors.http.settings import HttpSettings
from datasources.connectors.http.tally import Tally
from datasources.errors import RunError
from datasources.formats.base import path_key
from datasources.formats.lookup import value_at
from datasources.formats.paging import Kind
from datasources.values.base import MISSING

is_address = re.compile(r"https?://|[/?]|[^?]*\?.*=", re.IGNORECASE).match
_USUAL_PATH = re.compile(r"(?:^|\.)(?:__)?next(?:_?(?:page|records))?(?:[_.]?(?:url|uri|link|href))?$").search
_ONLY_IF_MORE = re.compile(r"odata\.nextlink$|next_?page_?token$").search
_POSITION = re.compile(r"\$?(?:page(?:.?(?:number|num|no|index)\]?)?|p|(?:page.)?offset\]?|skip|start(?:at)?)", re.I)


def next_request(settings: HttpSettings, first: Request, page: Page, tally: Tally) -> Request | None:
    """Return what follows the page, which the tally has counted. It is None at the end."""
    if not page.records.identities and not _promises_more(page):
        return None
    if name := settings.page_parameter:
        return None if _is_last(page, tally) else first.having(name, first.number_at(name, 1) + tally.pages)
    if name := settings.offset_parameter:
        return None if _is_last(page, tally) else first.having(name, first.number_at(name, 0) + tally.records)
    if settings.cursor_parameter:
        return _with_cursor(settings, first, page)
    address = next_address(settings, page, is_first=tally.pages == 1)
    return Request(_joined(page.url, address), first.body) if address else None


def goes_by_position(settings: HttpSettings, request: Request) -> bool:
    """Say whether the request names a place among the records, unlike a cursor, which names a record."""
    if settings.page_parameter or settings.offset_parameter or settings.cursor_parameter:
        return not settings.cursor_parameter
    return any(_POSITION.fullmatch(name) and value.isdecimal() for name, value in request.url.params.items())


def _promises_more(page: Page) -> bool:
    """Some APIs filter a page after cutting it. They say that more follow, or give a link only if more do."""
    return page.says(Kind.MORE) or any(_ONLY_IF_MORE(clue.name) for clue in page.clues if clue.kind == Kind.NEXT)


def _is_last(page: Page, tally: Tally) -> bool:
    if page.says(Kind.MORE) or page.says(Kind.LAST):
        return not page.says(Kind.MORE)
    counts = [(page.total, tally.records), (page.number(Kind.PAGES), tally.pages)]
    reached = [read >= given for given, read in counts if given is not None]
    return bool(reached) and all(reached) and not page.says(Kind.NEXT) and not page.link


def _with_cursor(settings: HttpSettings, first: Request, page: Page) -> Request | None:
    cursor = page.value(settings.cursor_path)
    if cursor is MISSING or not cursor or cursor == "null" or (page.says(Kind.LAST) and not page.says(Kind.MORE)):
        return None
    if isinstance(cursor, dict | list | bool):
        raise RunError(f"The value at “{settings.cursor_path}”, the source's `cursor_path`, is not a cursor.")
    if settings.cursor_format in ("", "{cursor}"):
        return first.having(settings.cursor_parameter, cursor if type(cursor) is int else str(cursor))
    return first.adding(settings.cursor_parameter, settings.cursor_format.replace("{cursor}", str(cursor)))


def next_address(settings: HttpSettings, page: Page, is_first: bool) -> str:
    if not settings.next_page:
        return page.link or _usual_address(page)
    if page.format != "json":
        raise RunError("The answer is not JSON, so it has no `next_page`.")
    address = value_at(page.document, path_key(settings.next_page.replace("/", ".")))
    if address is MISSING or not address:
        return page.link or (_usual_address(page) if is_first else "")
    if not isinstance(address, str) or not is_address(address):
        raise RunError(f"The value at “{settings.next_page}”, the source's `next_page`, is not a web address.")
    return address


def _usual_address(page: Page) -> str:
    """Find an address that stands beside the records under a name such as next_url."""
    leaves = dict(_leaves(page.document, "")) if page.format == "json" else {}
    if list not in map(type, leaves.values()):
        return ""
    found = (value for path, value in leaves.items() if _USUAL_PATH(path) and isinstance(value, str))
    return next(filter(is_address, found), "")


def _leaves(value: Any, path: str) -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict):
        for name, member in value.items():
            yield from _leaves(member, f"{path}.{path_key(name)}")
    elif isinstance(value, list) and path.lstrip("._") in ("link", "links"):
        nexts = (link for link in value if isinstance(link, dict) and link.get("rel", link.get("relation")) == "next")
        yield from ((f"{path}.next", link.get("href", link.get("url"))) for link in nexts)
    else:
        yield path, value


def _joined(url: httpx.URL, address: str) -> httpx.URL:
    try:
        return followed(url, url.join(address), "links on")
    except (httpx.InvalidURL, ValueError):
        raise RunError(f"{url.host} links on to something that is not a web address.") from None
