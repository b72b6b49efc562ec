import argparse
import os
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from benchmarks import floor, inputs
from tests.support.installation import Installation
from tests.support.services import Postgres

_ORDERS = """
[[source]]
name = "Orders"
target = "events"

[source.mapping]
email = "email"
name = { value = "purchase" }
time = "time"
total = { column = "total", type = "number" }
product = "product"
"recipient.last_sale" = { column = "time", write = "max" }
"""


def _seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def _measure(installation: Installation, *words: object) -> tuple[float, float]:
    """The command's seconds, start-up included, and its peak memory in MB."""
    started = time.perf_counter()
    process = installation.start(*words)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(process.errors())
    return time.perf_counter() - started, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6


def _report(database: str, installation: Installation, floor_seconds: float, work: dict[str, list[object]]) -> None:
    print(f"| {database} | Floor | {floor_seconds:.1f} | 1 | |", flush=True)
    installation.call("migrate")
    installation.call("apply", installation.file("sources.toml", _ORDERS))
    for name, words in work.items():
        seconds, megabytes = _measure(installation, *words)
        print(f"| {database} | {name} | {seconds:.1f} | {seconds / floor_seconds:.1f} | {megabytes:.0f} |", flush=True)


def _report_feed(database: str, installation: Installation, feed: Path) -> None:
    bare = _seconds(lambda: floor.parse_feed(feed))
    seconds, megabytes = _measure(installation, "load", feed, "--table", "Products")
    print(f"| {database} | Feed floor | {bare:.1f} | 1 | |")
    print(f"| {database} | Product feed | {seconds:.1f} | {seconds / bare:.1f} | {megabytes:.0f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks")
    parser.add_argument("--rows", type=int, default=1_000_000)
    rows = parser.parse_args().rows
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        first = inputs.contacts(folder / "first.csv", rows)
        changed = inputs.contacts(folder / "changed.csv", rows, changed=True)
        work: dict[str, list[object]] = {
            "First load": ["load", first, "--list", "Contacts"],
            "Again, 1% changed": ["load", changed, "--list", "Contacts"],
            "Events, with `last_sale`": ["sync", "Orders", "--file", inputs.events(folder / "events.csv", rows)],
        }
        feed = inputs.product_feed(folder / "feed.xml", rows // 2)
        print("| Database | Work | Seconds | × floor | Peak MB |\n|---|---|---|---|---|")
        _report("SQLite", Installation(folder), _seconds(lambda: floor.load_sqlite(first, folder / "floor.db")), work)
        _report_feed("SQLite", Installation(folder), feed)
        with closing(Postgres(durable=True)) as server:
            bare, own = server.new_database(), server.new_database()
            seconds = _seconds(lambda: floor.load_postgresql(first, bare))
            _report("PostgreSQL", Installation(folder, DATABASE_URL=own), seconds, work)
            _report_feed("PostgreSQL", Installation(folder, DATABASE_URL=own), feed)


main()
