"""RSS 0.9x, 1.0 and 2.0, and Atom."""

import io
import re
from collections.abc import Iterator
from functools import cached_property
from typing import Any

from datasources.errors import RunError
from datasources.formats.base import BATCH_RECORDS, Batch, Reader
from datasources.formats.tree import TreeBatch

_CLOSING_TAG = re.compile(rb"</(?:\w+:)?(?:rss|feed|rdf)\s*>", re.IGNORECASE)
_BEFORE_ITEM = re.compile(rb"(?=<(?:item|entry)[\s>])")
# Some blogs write an emoji as the two halves that JavaScript holds it in, at which the library raises.
_SURROGATES = re.compile(rb"(?:&#(?:x0*d[89a-f][0-9a-f]{2}|0*5[5-7][0-9]{3});)+", re.IGNORECASE)


def _whole_characters(match: re.Match[bytes]) -> bytes:
    numbers = (int(digits, 16 if is_hex else 10) for is_hex, digits in re.findall(rb"&#([xX]?)(\w+);", match[0]))
    text = "".join(map(chr, numbers)).encode("utf-16", "surrogatepass").decode("utf-16", "ignore")
    return text.encode("ascii", "xmlcharrefreplace")


def _without_rival_summaries(item: bytes) -> bytes:
    """The library takes whichever comes first for the description, and the next for the content."""
    if b"<description" in item or b"<summary" in item:
        for name in (b"media:description", b"itunes:summary"):
            before, _, rest = item.partition(b"<" + name)
            _, closing, after = rest.partition(b"</" + name + b">")
            item = before + after if closing else item
    return item


class RssReader(Reader):
    unit = "Item"

    @cached_property
    def _items(self) -> list[dict[str, Any]]:
        # Imported here to spare every command's start-up.
        import feedparser

        from datasources.formats.rss_items import absolute, item_of

        self.input.limits.for_feeds().check_input(self.input.size)
        content = _SURROGATES.sub(_whole_characters, b"".join(self.input.chunks()).lstrip())
        stream = io.BytesIO(b"".join(map(_without_rival_summaries, _BEFORE_ITEM.split(content))))
        try:
            # Given bytes instead of a stream, the library would open a file that they happen to name.
            parsed = feedparser.parse(stream, sanitize_html=False, resolve_relative_uris=False)
        except (ValueError, OverflowError, RecursionError):
            raise RunError("The feed is malformed, and cannot be read.") from None
        if not parsed.get("version"):
            raise RunError("Line 1: the input is not an RSS or Atom feed. Check the address, or the source's `format`.")
        # The library forgives a cut-off feed just as it does a stray &nbsp;.
        if not _CLOSING_TAG.search(
            content[-20_000:].replace(b"\0", b"").rpartition(b"<![CDATA[")[2].rpartition(b"]]>")[2]
        ):
            lines = content.count(b"\n") + 1
            raise RunError(f"Line {lines:,}: the feed is cut off, in or after item {len(parsed.entries):,}.")
        address = self.input.config["url"].partition("?")[0]
        base = absolute(parsed.feed.get("link"), address) or address
        return [item_of(entry, base) for entry in parsed.entries]

    def batches(self) -> Iterator[Batch]:
        for start in range(0, len(self._items), BATCH_RECORDS):
            items = self._items[start : start + BATCH_RECORDS]
            yield TreeBatch(range(start + 1, start + len(items) + 1), items)
