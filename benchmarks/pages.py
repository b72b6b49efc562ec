"""Pages of an installation with many recipients and runs, against those of one with 1,000 recipients."""

import csv
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from itertools import islice
from pathlib import Path
from statistics import median

import httpx

from benchmarks import inputs
from benchmarks.imports import floor_of
from benchmarks.measuring import Figure, Subject, report, seconds_of

_ADD_RUNS = """
from datasources.models import Run
values = Run.objects.values().first()
Run.objects.bulk_create((Run(**values | {{"id": None}}) for _ in range({count})), 200)
"""


@contextmanager
def logged_in(subject: Subject) -> Iterator[Callable[..., object]]:
    """Yields a function that gets a path from the real web server."""
    with closing(subject.installation) as installation, httpx.Client(trust_env=False, timeout=120) as client:
        server = installation.serve("--only", "web")
        client.get(server.link)
        account = {"email": "owner@example.com", "password": "a long pass phrase"}
        client.post(server.link, data=account | {"csrfmiddlewaretoken": client.cookies["csrftoken"]})
        yield lambda path, headers=None: client.get(server.url + path, headers=headers).raise_for_status()


@contextmanager
def _browser(subject: Subject, folder: Path, rows: int, runs: int) -> Iterator[dict[str, object]]:
    """Yields a function for each page, which gets it."""
    file, installation = inputs.contacts(folder, rows), subject.installation
    installation.call("load", file, "--list", "Contacts")
    installation.call("load", inputs.contacts(folder, 100), "--list", "Few")
    installation.call("shell", "-c", _ADD_RUNS.format(count=runs))
    subject.settle()
    with logged_in(subject) as get:
        with file.open(encoding="utf-8") as lines:
            email, _, _, surname, *_ = next(islice(csv.reader(lines), 899, None))
        paths = {
            "List": "/lists/1/",
            "A list of 100": "/lists/2/",
            "Search by address": f"/lists/1/?q={email}",
            "Search by part of a name": f"/lists/1/?q={surname[1:-1]}",
            "Search by a name that nobody has": "/lists/1/?q=zyx",
            "Sources": "/sources/",
            "Source": "/sources/2/",
            "Overview": "/",
        }

        def getter(path: str, headers: dict[str, str] | None = None) -> object:
            return lambda: get(path, headers)

        pages = {name: getter(path) for name, path in paths.items()}
        # In a large workspace, the page asks for its count, and for people who are slow to find, after it is shown.
        for name in ("Search by part of a name", "Search by a name that nobody has"):
            pages[f"{name}, its count"] = getter(paths[name], {"HX-Request": "true"})
        yield pages


def _timed(pages: dict) -> dict[str, float]:
    return {name: median(seconds_of(get) for _ in range(5 if "name" in name else 21)) for name, get in pages.items()}


def pages(subject: Subject, folder: Path, rows: int) -> None:
    with _browser(subject.another(), folder, 1000, 20) as small:
        baselines = _timed(small)
    with _browser(subject, folder, rows, 10_000) as large:
        for name, seconds in _timed(large).items():
            report(subject.database, f"Page: {name}", Figure(seconds), baselines[name])
        importing = subject.installation.start("load", inputs.contacts(folder, rows, changed=True), "--list", "Copy")
        slowest = 0.0
        while importing.poll() is None:
            slowest = max(slowest, *(seconds_of(get) for name, get in large.items() if "name" not in name))
            time.sleep(0.2)
        report(subject.database, "Page: the slowest answer during an import", Figure(slowest), baselines["List"])
    figure = subject.measure("export", "list", "Contacts", "--format", "csv")
    report(subject.database, "Export as CSV", figure, floor_of(subject)(inputs.contacts(folder, rows)))
