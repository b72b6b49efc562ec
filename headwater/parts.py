"""The parts that `serve` can run, each as its child processes."""

import os
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

from celery.exceptions import SecurityWarning
from django.urls import get_resolver
from gunicorn.app.base import BaseApplication

from core.waiting import THREADS
from headwater.celery import app
from headwater.import_worker import ImportWorker
from headwater.supervisor import Child

# Several `serve` may run these on one data folder, if Redis is their queue.
SCALABLE = ("imports", "sends")


class WebServer(BaseApplication):
    def __init__(self, address: str) -> None:
        self._address = address
        super().__init__()

    def load_config(self) -> None:
        options = {"bind": self._address, "workers": 2, "threads": THREADS, "graceful_timeout": 2}
        options |= {"loglevel": "warning", "control_socket_disable": True, "proc_name": "headwater"}
        for name, value in options.items():
            self.cfg.set(name, value)

    def load(self) -> Any:
        from headwater.wsgi import application

        return application


def _celery(*words: str) -> Callable[[], object]:
    return partial(app.start, ["--quiet", *words])


def _worker(queue: str) -> Callable[[], object]:
    """One task at a time in each process. Celery's forking pool hangs on the file queue if an idle child is killed."""
    alone = ("--without-gossip", "--without-mingle", "--without-heartbeat")
    return _celery("worker", "--pool", "solo", *alone, "--queues", queue, "--hostname", f"{queue}@%h")


def _web(address: str) -> list[Child]:
    return [Child("web server", lambda: WebServer(address).run())]


def _imports(address: str) -> list[Child]:
    return [Child("import worker", lambda: ImportWorker().run())]


def _sends(address: str) -> list[Child]:
    """Transactional messages have a worker to themselves, so that they never wait behind a bulk send."""
    return [Child("send worker", _worker("sends")), Child("transactional worker", _worker("transactional"))]


def _scheduler(address: str) -> list[Child]:
    return [
        # What is due is in the database, so beat need not remember anything.
        Child("scheduler", _celery("beat", "--scheduler", "celery.beat:Scheduler")),
        Child("scheduler's worker", _worker("tick")),
    ]


PARTS = {"web": _web, "imports": _imports, "sends": _sends, "scheduler": _scheduler}


def load_shared_code() -> None:
    """Import once what each child would else import for itself."""
    # Django's checks find faults in the code, which the tests have ruled out.
    os.environ["CELERY_SKIP_CHECKS"] = "1"
    # Each worker would print a page about running as root. `serve` says that once.
    warnings.simplefilter("ignore", SecurityWarning)
    app.loader.import_default_modules()
    get_resolver().check()
    import celery.apps.beat
    import celery.apps.worker
    import celery.bin.celery  # noqa: F401
