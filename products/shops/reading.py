"""What the shop systems' exports share: rows that lean on their product's row, wherever in the file that stands."""

import pickle
import sqlite3
import weakref
from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, lru_cache
from typing import Any

from datasources.formats.base import Batch, Reader
from datasources.formats.table_batches import TableBatch
from datasources.mapping.fields import snake_case
from datasources.values.base import MISSING
from datasources.values.text import as_written
from products.columns import STANDARD_COLUMNS

# A row's cells, by their headings in snake case.
Cells = dict[str, Any]
# It gives a row's standard columns, or None for a row that is no variant. It fills in the cells that the row inherits.
VariantMaker = Callable[[Cells], dict[str, Any] | None]
MORE_PICTURES = "additional_image_link"
element_of = lru_cache(maxsize=4096)(snake_case)


def text_of(cells: Cells, *elements: str) -> str:
    """Give the first of these cells that is filled."""
    return next(filter(None, (as_written(cells.get(element)) for element in elements)), "")


def picture_columns(pictures: Sequence[str]) -> dict[str, Any]:
    first, *more = list(dict.fromkeys(filter(None, pictures))) or [""]
    return {"image_url": first, MORE_PICTURES: more or ""}


class Shelf:
    """Keeps values by key in a temporary file, so that memory does not grow with the catalogue."""

    def __init__(self) -> None:
        self._database = sqlite3.connect("", check_same_thread=False)
        self._database.execute("CREATE TABLE shelf (key TEXT, value BLOB)")
        self._database.execute("CREATE INDEX by_key ON shelf (key)")
        weakref.finalize(self, self._database.close)

    def add(self, key: str, value: Any) -> None:
        self._database.execute("INSERT INTO shelf VALUES (?, ?)", (key, pickle.dumps(value)))

    def values(self, key: str, limit: int = -1) -> list[Any]:
        """Give what was added under the key, in that order."""
        found = self._database.execute("SELECT value FROM shelf WHERE key = ? ORDER BY rowid LIMIT ?", (key, limit))
        return [pickle.loads(value) for (value,) in found]

    def first(self, key: str) -> Any:
        return next(iter(self.values(key, 1)), None)


class _VariantBatch(TableBatch):
    """The export's own headings all work in mappings and filters, although only `shown` become columns."""

    shown: list[str]

    def paths(self) -> list[str]:
        return self.shown

    def own_paths(self) -> list[str]:
        return self.header


class ShopExport(Reader):
    """Reads the file once to shelve what each product passes on, and again for the variants."""

    # The columns that it gives beside the standard ones and the export's own.
    added: tuple[str, ...] = (MORE_PICTURES,)
    # The export's own columns that other columns stand for.
    replaced: tuple[str, ...] = ()

    def __init__(self, inner: Reader, currency: str) -> None:
        self.input, self._inner, self.currency = inner.input, inner, currency
        self.unit, self.uniform, self.header = inner.unit, inner.uniform, None

    @staticmethod
    @abstractmethod
    def recognises(elements: set[str]) -> bool: ...

    @abstractmethod
    def shelve(self, cells: Cells, shelf: Shelf) -> None:
        """Note what other rows may need of this one."""

    @abstractmethod
    def variant_maker(self, shelf: Shelf) -> VariantMaker:
        """Start one reading of the rows."""

    @property
    def warnings(self) -> list[str]:  # type: ignore[override]
        return self._inner.warnings

    def _cells(self, batch: Batch) -> Iterator[Cells]:
        elements = self._elements(batch)
        return (dict(zip(elements, row, strict=True)) for row in zip(*map(batch.column, batch.paths()), strict=True))

    def _elements(self, batch: Batch) -> list[str]:
        """Name each heading's cell. Headings that differ only in punctuation must not share one."""
        elements: dict[str, None] = {}
        for number, path in enumerate(batch.paths()):
            elements[f"{element_of(path)} {number}" if element_of(path) in elements else element_of(path)] = None
        return list(elements)

    @cached_property
    def _shelf(self) -> Shelf:
        shelf = Shelf()
        for batch in self._inner.batches():
            for index, cells in enumerate(self._cells(batch)):
                if index not in batch.faults:
                    self.shelve(cells, shelf)
        return shelf

    def batches(self) -> Iterator[Batch]:
        make_variant = self.variant_maker(self._shelf)
        return filter(len, (self._variants(batch, make_variant) for batch in self._inner.batches()))

    def _variants(self, batch: Batch, make_variant: VariantMaker) -> Batch:
        made = [*STANDARD_COLUMNS, *self.added]
        own = dict(zip(batch.paths(), self._elements(batch), strict=True))
        own = {path: element for path, element in own.items() if path.casefold() not in made}
        positions: list[int] = []
        variants = _VariantBatch([*made, *own], positions, [], {})
        variants.shown = made + [path for path, element in own.items() if element not in (*made, *self.replaced)]
        currency = {"currency": self.currency}
        for index, cells in enumerate(self._cells(batch)):
            variant = make_variant(cells)
            if index in batch.faults:
                variants.faults[len(positions)] = batch.faults[index]
            elif variant is None:
                continue
            standard = currency | (variant or {})
            positions.append(batch.positions[index])
            variants.rows.append([*(standard.get(name, MISSING) for name in made), *map(cells.get, own.values())])
        return variants
