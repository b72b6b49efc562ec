"""Lets a record that names nobody update the event with its id, as when a cancelled order has lost its address."""

from typing import Any

from datasources.mapping.rows import Rows
from datasources.staging.staged import Staged
from datasources.values.base import MISSING, Blank

# The staged column with the position of such a record in the input. It is null for other records.
OWNERLESS_AT = "ownerless_at"


def admit(rows: Rows, ids: list[Any]) -> None:
    """Have such records staged, if they lack nothing else. Only the stored events can tell whose they are."""
    needed = (ids, rows.column("name"), rows.column("time"))
    sound = rows.unidentified.difference(*rows.unreadable.values())
    admitted = {index for index in sound if all(type(column[index]) is not Blank for column in needed)}
    if admitted:
        rows.keyless -= admitted
        rows.columns[OWNERLESS_AT] = [at if index in admitted else MISSING for index, at in enumerate(rows.positions)]


def find_owners(events: Staged) -> list[int]:
    """Note in `people` whose the stored events are. Retire the records of unknown ones, and return their positions."""
    scratch, names_nobody = events.scratch, "{0}.email IS NULL AND {0}.client_id IS NULL"
    scratch.execute(
        f"""UPDATE people AS p SET recipient_id = e.recipient_id, client_id = e.client_id
            FROM incoming s CROSS JOIN stored k CROSS JOIN recipients_event e
            WHERE {names_nobody.format("s")} AND k.seq = s.seq AND e.id = k.event_id AND p.seq = s.seq"""
    )
    is_unknown = f"{names_nobody.format('incoming')} AND NOT EXISTS (SELECT 1 FROM stored k WHERE k.seq = incoming.seq)"
    pages = scratch.pages(f"SELECT {OWNERLESS_AT} FROM incoming WHERE live = 1 AND {is_unknown}")
    positions = [position for page in pages for (position,) in page]
    events.retire(is_unknown)
    return positions
