"""Measures the shapes that are named, or all, inside the installation that the environment describes."""

import gc
import sys
import tempfile
from pathlib import Path

import django

django.setup()

from benchmarks.measuring import report  # noqa: E402
from benchmarks.shapes import files, installations, mending, people  # noqa: E402, F401
from benchmarks.shapes.trial import SHAPES, Trial  # noqa: E402
from headwater.parts import load_shared_code  # noqa: E402


def main(database: str, *names: str) -> None:
    if unknown := set(names) - SHAPES.keys():
        sys.exit(f"There is no shape {min(unknown)}. Choose from {', '.join(SHAPES)}.")
    load_shared_code()
    gc.freeze()
    for name in names or SHAPES:
        measure, size, words = SHAPES[name]
        figures = []
        for count in (size, size * 10):
            with tempfile.TemporaryDirectory() as folder:
                figures.append(measure(Trial(Path(folder)), count))
        report(database, f"`{name}`: {words.format(f'{size * 10:,}')}", figures[1], figures[0].seconds)


main(*sys.argv[1:])
