"""Settles from the whole input whether the day or the month comes first, and which mark is the decimal one."""

from collections.abc import Callable, Sequence

from datasources.errors import RunError
from datasources.formats.base import Reader, place
from datasources.mapping.columns import Column
from datasources.values.base import AMBIGUOUS

_ASK = "Set the source's `date_order` to dmy (day first) or mdy (month first). The mapping screen asks for it."


def _open_date_columns(columns: Sequence[Column]) -> list[Column]:
    return [column for column in columns if column.kind.convention == "date_order" and not column.convention.fixed]


def date_order_found(columns: Sequence[Column]) -> str:
    """The one order that the date columns have shown, if they agree."""
    orders = {order for column in _open_date_columns(columns) for order in column.convention.proven}
    return orders.pop() if len(orders) == 1 else ""


def best_readings(columns: Sequence[Column]) -> dict[str, str]:
    """For each column, the way that the values so far speak for, or ""."""
    readings = {}
    for column in columns:
        proven = column.convention.proven
        if column.kind.convention == "date_order":
            readings[column.name] = proven[0] if proven else date_order_found(columns)
        else:
            readings[column.name] = AMBIGUOUS if len(proven) > 1 else "".join(proven)
    return readings


def settled_readings(
    columns: Sequence[Column], reader: Reader, orders_elsewhere: Callable[[], set[str]]
) -> dict[str, str]:
    """`best_readings` after the last record. Fails the run if a date could still be read both ways."""
    readings, unit = best_readings(columns), reader.unit
    for column in _open_date_columns(columns):
        examples, label = column.convention.examples, column.entry.label
        positions = {way: place(reader.starts, position) for way, position in column.example_positions.items()}
        if len(column.convention.proven) > 1:
            raise RunError(
                f"The dates in {label} contradict each other: “{examples['dmy']}” ({unit.lower()} "
                f"{positions['dmy']}) has the day first, and “{examples['mdy']}” ({unit.lower()} "
                f"{positions['mdy']}) the month. {_ASK}"
            )
        if AMBIGUOUS in examples and not readings[column.name]:
            if len(orders := orders_elsewhere()) != 1:
                raise RunError(
                    f"{unit} {positions[AMBIGUOUS]}: “{examples[AMBIGUOUS]}” in {label} could have the day or "
                    f"the month first, and nothing in the input settles it. {_ASK}"
                )
            [readings[column.name]] = orders
    return readings


def were_read_right(columns: Sequence[Column], readings: dict[str, str]) -> bool:
    return all(
        column.convention.assumed == readings[column.name]
        for column in columns
        if AMBIGUOUS in column.convention.examples and not column.convention.fixed
    )
