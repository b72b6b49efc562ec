"""Settles from the whole input whether the day or the month comes first, and which mark is the decimal one."""

from collections.abc import Callable, Sequence

from datasources.errors import RunError
from datasources.mapping.columns import Column
from datasources.values.base import AMBIGUOUS

_ASK = "Set the source's `date_order` to dmy (day first) or mdy (month first)."


def _open_date_columns(columns: Sequence[Column]) -> list[Column]:
    return [column for column in columns if column.kind.convention == "date_order" and not column.convention.fixed]


def date_order_found(columns: Sequence[Column]) -> str:
    """The one order that the date columns have shown, if they agree."""
    orders = {order for column in _open_date_columns(columns) for order in column.convention.proven}
    return orders.pop() if len(orders) == 1 else ""


def best_readings(columns: Sequence[Column]) -> list[str]:
    """For each column, the way that the values so far speak for, or ""."""
    readings = []
    for column in columns:
        proven = column.convention.proven
        if column.kind.convention == "date_order":
            readings.append(proven[0] if proven else date_order_found(columns))
        else:
            readings.append(AMBIGUOUS if len(proven) > 1 else "".join(proven))
    return readings


def settled_readings(columns: Sequence[Column], unit: str, orders_elsewhere: Callable[[], set[str]]) -> list[str]:
    """`best_readings` after the last record. Fails the run if a date could still be read both ways."""
    readings = best_readings(columns)
    for column in _open_date_columns(columns):
        examples, positions, name = column.convention.examples, column.example_positions, column.entry.column
        if len(column.convention.proven) > 1:
            raise RunError(
                f"The dates in {name} contradict each other: “{examples['dmy']}” ({unit.lower()} {positions['dmy']:,}) "
                f"has the day first, and “{examples['mdy']}” ({unit.lower()} {positions['mdy']:,}) the month. {_ASK}"
            )
        index = columns.index(column)
        if AMBIGUOUS in examples and not readings[index]:
            if len(orders := orders_elsewhere()) != 1:
                raise RunError(
                    f"{unit} {positions[AMBIGUOUS]:,}: “{examples[AMBIGUOUS]}” in {name} could have the day or "
                    f"the month first, and nothing in the input settles it. {_ASK}"
                )
            [readings[index]] = orders
    return readings


def were_read_right(columns: Sequence[Column], readings: Sequence[str]) -> bool:
    return all(
        column.convention.fixed or AMBIGUOUS not in column.convention.examples or column.convention.assumed == reading
        for column, reading in zip(columns, readings, strict=True)
    )
