"""A source's fingerprints in the database: columns of 64-bit numbers, sorted by digest."""

import msgspec
import numpy as np
from numpy.typing import NDArray

from datasources.models import FingerprintBlock, Source
from datasources.staging.dialects import current_dialect
from datasources.values.text import as_json

Numbers = NDArray[np.uint64]
_BLOCK_ROWS = 100_000


class Header(msgspec.Struct):
    seed: str
    size: int
    # What the records showed about the input as a whole, such as its paths and the order of its dates.
    evidence: list[str]
    # Where the change log stood. Its later entries tell which rows have been touched.
    cursor: int


def header_of(source: Source) -> Header | None:
    stored = source.fingerprint_blocks.filter(header__isnull=False).values_list("header", flat=True).first()
    return msgspec.convert(stored, Header | None)


def load(source: Source, header: Header, width: int) -> list[Numbers]:
    """Return the digests, the rows' ids and a hash of each key. They are empty if they have just been deleted."""
    columns, filled = [np.empty(header.size, np.uint64) for _ in range(width)], 0
    for data in source.fingerprint_blocks.order_by("pk").values_list("data", flat=True).iterator(1):
        block = np.frombuffer(data, "<u8").reshape(width, -1)
        for column, part in zip(columns, block, strict=True):
            column[filled : filled + len(part)] = part
        filled += block.shape[1]
    return columns if filled == header.size else [column[:0] for column in columns]


def store(source: Source, header: Header, columns: list[Numbers]) -> None:
    order = np.argsort(columns[0])

    def row_from(start: int) -> tuple[int, str | None, bytes]:
        block = np.stack([column[order[start : start + _BLOCK_ROWS]] for column in columns]).astype("<u8")
        return source.pk, None if start else as_json(header), block.tobytes()

    rows = map(row_from, range(0, len(order), _BLOCK_ROWS))
    current_dialect().load_bytes(FingerprintBlock._meta.db_table, ["source_id", "header", "data"], rows)
