"""Batches that present another batch's records under other names."""

from itertools import chain
from typing import Any

from datasources.formats.base import Batch, path_key
from datasources.formats.lookup import PathIndex
from datasources.formats.table_batches import TableBatch
from datasources.formats.tree import TreeBatch, TreeReader


class DerivedBatch(Batch):
    """A target's view of the records in `inner`, which is the batch as its format gave it."""

    inner: Batch


def is_json_or_xml(batch: Batch | None) -> bool:
    """Programs write these formats, with a decimal point and no grouping, whatever the country."""
    return is_json_or_xml(batch.inner) if isinstance(batch, DerivedBatch) else isinstance(batch, TreeBatch)


def batch_of(unit: str, positions: list[int], records: list[dict[str, Any]]) -> Batch:
    """Make a batch of stored records. Cells become cells again, since numbers are read differently in JSON and XML."""
    if unit == TreeReader.unit or any(dict in map(type, record.values()) for record in records):
        return TreeBatch(positions, records)
    names = {path_key(name): name for name in dict.fromkeys(chain.from_iterable(records))}
    columns = list(map(PathIndex(records).column, names))
    rows = [[column[index] for column in columns] for index in range(len(records))]
    return TableBatch(list(names.values()), positions, rows, {})
