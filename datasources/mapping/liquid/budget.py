"""The limits within which a template works on one record."""

import time
from contextvars import ContextVar
from typing import Any

from datasources.mapping.facts import RunFacts
from datasources.values.base import Invalid
from datasources.values.patterns import Runaway

MOST_CHARACTERS = 1_000_000
MOST_ITEMS = 10_000
_CPU_SECONDS = 1
_DEEPEST = 64
_STEPS_BETWEEN_LOOKS = 16


class Budget:
    def __init__(self, facts: RunFacts) -> None:
        self.facts, self._steps, self._deadline = facts, 0, 0.0

    def step(self) -> None:
        """Most templates end before the clock is first read. It is CPU time, so that a busy machine changes nothing."""
        self._steps += 1
        if self._steps % _STEPS_BETWEEN_LOOKS == 0:
            self._deadline = self._deadline or time.thread_time() + _CPU_SECONDS
            if time.thread_time() > self._deadline:
                raise Runaway("was stopped, because it ran for too long")


current: ContextVar[Budget] = ContextVar("budget")


def too_large() -> Invalid:
    return Invalid(f"was stopped, because it made more than {MOST_CHARACTERS:,} characters or {MOST_ITEMS:,} items")


def check_size(value: Any) -> Any:
    if isinstance(value, str):
        if len(value) > MOST_CHARACTERS:
            raise too_large()
        return value
    characters = items = 0
    level = [value]
    for _ in range(_DEEPEST):
        inner: list[Any] = []
        for one in level:
            if isinstance(one, dict | list | tuple | range):
                items += len(one)
                if items > MOST_ITEMS:
                    raise too_large()
                inner += one.values() if isinstance(one, dict) else one
            else:
                characters += (
                    len(one)
                    if isinstance(one, str)
                    else one.bit_length() * 1000
                    if type(one) is int and abs(one) > 2**64
                    else 0
                )
        if characters > MOST_CHARACTERS:
            raise too_large()
        if not (level := inner):
            return value
    raise too_large()
