"""Batches that present another batch's records under other names."""

from typing import Any

from datasources.formats.base import Batch, path_key
from datasources.formats.table_batches import TableBatch
from datasources.formats.tree import TreeBatch, TreeReader, value_at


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
    names = list({path_key(name): name for record in records for name in record}.values())
    return TableBatch(names, positions, [[value_at(one, path_key(name)) for name in names] for one in records], {})
