"""Times a command, and follows the memory of all its processes. Needs Linux's /proc."""

import re
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from subprocess import TimeoutExpired
from typing import Any

from tests.support.installation import Installation
from tests.support.services import Postgres


@dataclass(frozen=True)
class Figure:
    seconds: float
    megabytes: float = 0


def seconds_of(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def _family(pid: int) -> Iterator[int]:
    yield pid
    for children in Path(f"/proc/{pid}/task").glob("*/children"):
        for child in children.read_text().split():
            yield from _family(int(child))


def _peaks(pid: int) -> float:
    """The sum of each living process's own peak, which the true peak cannot exceed."""
    total = 0
    with suppress(OSError):
        for one in _family(pid):
            status = Path(f"/proc/{one}/status").read_text()
            # Between fork and exec, a child shows its parent's memory.
            if one == pid or Path(f"/proc/{one}/cmdline").read_bytes() != Path(f"/proc/{pid}/cmdline").read_bytes():
                total += sum(map(int, re.findall(r"VmHWM:\s+(\d+)", status)))
    return total * 1024 / 1e6


def follow(process: Any) -> Figure:
    started, megabytes = time.perf_counter(), 0.0
    while process.poll() is None:
        with suppress(TimeoutExpired):
            process.wait(0.005 if time.perf_counter() - started < 3 else 0.05)
        megabytes = max(megabytes, _peaks(process.pid))
    return Figure(time.perf_counter() - started, megabytes)


class Subject:
    """A fresh installation: on a new database of the PostgreSQL server, or else on SQLite."""

    def __init__(self, folder: Path, server: Postgres | None) -> None:
        self.database, self.server = "PostgreSQL" if server else "SQLite", server
        self.folder = Path(tempfile.mkdtemp(dir=folder))
        self.installation = Installation(self.folder, **{"DATABASE_URL": server.new_database()} if server else {})
        self.installation.call("migrate")
        self.start_up = 0.0
        self.start_up = median(self.measure("dump").seconds for _ in range(5))

    def another(self) -> "Subject":
        return Subject(self.folder, self.server)

    def apply(self, toml: str) -> None:
        self.installation.call("apply", self.installation.file("configuration.toml", toml))

    def measure(self, *words: object) -> Figure:
        """Less the command's start-up."""
        process = self.installation.start(*words)
        figure = follow(process)
        if process.returncode:
            sys.exit(process.errors())
        self.output = process.output
        return Figure(figure.seconds - self.start_up, figure.megabytes)


def report(database: str, work: str, figure: Figure, baseline: float) -> None:
    cells = [database, work, f"{figure.seconds:.3g}", f"{baseline:.3g}", f"{figure.seconds / baseline:.2f}"]
    print(f"| {' | '.join(cells)} | {f'{figure.megabytes:.0f}' if figure.megabytes else ''} |", flush=True)
