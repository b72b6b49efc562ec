"""Takes a large input's records to be where its start has them, while a thread surveys all of it.

Most of a survey is spent in a parser, and most of the reading in a second process, so the two overlap.
"""

from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from copy import copy
from dataclasses import replace
from typing import TYPE_CHECKING

from datasources.errors import RunError
from datasources.formats.base import WrongGuess
from datasources.formats.outline import Outline, Steps

if TYPE_CHECKING:
    from datasources.formats.tree import TreeReader

_START_BYTES = 1_000_000


class _Enough(Exception):
    pass


class Guess:
    def __init__(self, reader: "TreeReader") -> None:
        self._reader = reader
        self._steps: Steps | None = None
        self._whole: Future[Outline] | None = None
        self._surveys_up_to = _START_BYTES / reader.input.size

    def _survey(self) -> Outline:
        def watch(share: float) -> None:
            if share > self._surveys_up_to:
                raise _Enough

        surveyor, outline = copy(self._reader), Outline(self._reader.input)
        surveyor.input = replace(surveyor.input, on_progress=watch)
        with suppress(_Enough):
            surveyor.survey(outline)
        return outline

    def __enter__(self) -> None:
        with suppress(RunError):
            self._steps = self._survey().record_steps()
        if self._steps is not None:
            self._surveys_up_to = float("inf")
            pool = ThreadPoolExecutor(1)
            self._whole = pool.submit(self._survey)
            pool.shutdown(wait=False)
            self._reader.expect_records_at(self._steps)

    def confirm(self) -> None:
        if whole := self._whole:
            while not wait([whole], 0.2).done:
                self._reader.input.on_progress(1)
            self._whole = None
            if self._reader.adopt(whole.result()) != self._steps:
                raise WrongGuess

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        try:
            # Whatever is tried next, or reported, must not rest on the guess.
            if isinstance(error, RunError | WrongGuess):
                self.confirm()
        finally:
            self._surveys_up_to = 0
