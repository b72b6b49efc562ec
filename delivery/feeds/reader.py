"""Reads deliveryFeed/feedItem. It knows no Django, since a large feed is parsed in a second process."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from html import escape
from typing import Any

from lxml import etree

from datasources.errors import RunError
from datasources.formats.base import Input
from datasources.formats.outline import Steps
from datasources.formats.tree import Records, TreeBatch
from datasources.formats.xml import XmlReader

EMAIL_PATH = "recipient.email"
_STEPS = ("deliveryfeed", "feeditem")


class _ItemBatch(TreeBatch):
    @cached_property
    def _paths(self) -> list[str]:
        """Only the recipient's values are mapped. `content` may have any number of paths."""
        people = [
            {"recipient": value}
            for record in self.records
            for name, value in record.items()
            if name.lower() == "recipient"
        ]
        return list(dict.fromkeys([EMAIL_PATH, *TreeBatch([], people).paths()]))


class DeliveryFeedReader(XmlReader):
    unit = "Item"

    def __init__(self, data: Input) -> None:
        super().__init__(data)
        self.expect_records_at(_STEPS)

    def batch_of(self, positions: Sequence[int], records: Records) -> TreeBatch:
        return _ItemBatch(positions, records, is_clean=True)

    def records(self, steps: Steps, typed_in: bool) -> Iterator[tuple[dict[str, Any], int]]:
        for path, element, whole, _ in self._elements(lambda path: len(path) == len(_STEPS)):
            name = etree.QName(element).localname
            if path[0] != _STEPS[0]:
                raise RunError(f"The root element of a delivery feed is deliveryFeed, and this one has {path[0]}.")
            if whole and path != _STEPS:
                raise RunError(f"Line {element.sourceline:,}: deliveryFeed can hold only feedItem, not {name}.")
            if whole:
                for child in element:
                    if len(child) and etree.QName(child).localname.lower() == "message_data":
                        _keep_as_html(child)
                record = self._value(element, len(path))
                yield record if type(record) is dict else {}, self._take_size()


def _keep_as_html(element: Any) -> None:
    """For HTML that was written as elements, not as text."""
    inner = (etree.tostring(child, encoding="unicode", method="html") for child in element)
    element.text = escape(element.text or "") + "".join(inner)
    del element[:]
