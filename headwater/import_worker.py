"""The worker of the queue `imports`. It does each Celery task in a fork of its own, in the order of the line-up.

So a job that waits on a network holds up no other, and a job's memory goes back to the system when it ends.
"""

import gc
import logging
import multiprocessing
import signal
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from typing import Any

from celery.worker import state as celery_state
from django import db
from django.apps import apps
from django.conf import settings
from kombu.simple import SimpleQueue
from setproctitle import setproctitle

from core import tasks
from core.jobs import health, places
from core.jobs.kinds import all_kinds, kind_of, urgent_keys
from core.jobs.lineup import Entry, Lineup, State
from core.models.jobs import Job
from datasources.code_digest import code_digest
from headwater.celery import app
from headwater.spare_connections import spare_connections

logger = logging.getLogger(__name__)
_ROUND_SECONDS = 0.1
# While jobs wait here, the queue is read less often, so that an idle worker elsewhere gets there first.
_BUSY_SECONDS = 1
_AFTER_FAULT_SECONDS = 2
_BETWEEN_WARNINGS_SECONDS = 3600
_forks = multiprocessing.get_context("fork")


@dataclass
class _Step:
    """The task `core.step` for one job, with its process once that has started."""

    job: Job
    turn: int
    process: BaseProcess | None = None
    line: Connection | None = None


def _ask_to_stop(*_: object) -> None:
    """The forks inherit this handler. Tasks read Celery's flag, as they would in any worker."""
    celery_state.should_stop = 0


def _do(title: str, task: Callable[..., object], arguments: tuple[object, ...], line: Connection | None) -> None:
    setproctitle(f"headwater: {title}")
    if line:
        places.use_line(line)
    try:
        task(*arguments)
    except Exception:
        logger.exception("The process of %s has failed.", title)
    finally:
        db.connections.close_all()


def _fork(title: str, task: Callable[..., object], *arguments: object, line: Connection | None = None) -> BaseProcess:
    db.connections.close_all()
    process = _forks.Process(target=_do, args=(title, task, arguments, line))
    process.start()
    return process


class ImportWorker:
    def __init__(self) -> None:
        self._lineup = Lineup(settings.IMPORT_PROCESSES)
        self._steps: dict[Entry, _Step] = {}
        self._queue: SimpleQueue | None = None
        self._chores: dict[str, BaseProcess] = {}
        self._next_look = self._next_check = self._next_warning = 0.0

    def run(self) -> None:
        """Return after SIGTERM, once the jobs that have started have ended."""
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, _ask_to_stop)
        # It must be that of the code which the forks inherit, whatever is on the disk by then.
        code_digest()
        # The forks share what is loaded by now, if the collector leaves it alone.
        all_kinds()
        gc.freeze()
        while celery_state.should_stop is None:
            self._serve_processes()
            if time.monotonic() >= self._next_look:
                self._look_for_work()
            self._start_jobs()
        # The scheduler asks for them again, and nothing would end them once this process has gone.
        for chore in self._chores.values():
            chore.kill()
        for step in self._steps.values():
            if step.process:
                step.process.terminate()
        while any(step.process for step in self._steps.values()):
            self._serve_processes()

    def _serve_processes(self) -> None:
        wait([step.line for step in self._steps.values() if step.line], _ROUND_SECONDS)
        for entry, step in list(self._steps.items()):
            if step.process and step.line:
                self._hear(entry, step.process, step.line)
        for entry in self._lineup.grant_places(time.monotonic()):
            # If its process has died, the next round frees the place.
            with suppress(OSError):
                if line := self._steps[entry].line:
                    line.send(None)

    def _hear(self, entry: Entry, process: BaseProcess, line: Connection) -> None:
        try:
            while line.poll():
                if (key := line.recv()) == places.GIVEN_BACK:
                    entry.enter(State.WITHOUT_PLACE, time.monotonic())
                else:
                    # The process may have gone on to its job's successor.
                    entry.key = key
                    entry.enter(State.WANTS_PLACE, time.monotonic())
        except (EOFError, OSError):
            process.join()
            if process.exitcode:
                logger.warning("The process of %s stopped with status %s.", entry.key, process.exitcode)
            line.close()
            self._forget(entry)

    def _forget(self, entry: Entry) -> None:
        self._lineup.entries.remove(entry)
        del self._steps[entry]

    def _look_for_work(self) -> None:
        """A fault here must not end the jobs that are running. The scheduler repeats any task that it loses."""
        pause = _BUSY_SECONDS if self._lineup.waiting else 0
        try:
            for name, arguments in self._tasks():
                if name == tasks.step.name:
                    self._line_up(*arguments)
                else:
                    self._start_chore(name, app.tasks[name], *arguments)
            if self._lineup.waiting:
                self._lineup.urgent = urgent_keys()
                self._count_connections()
                self._report_if_stuck()
        except Exception as error:
            logger.warning("The import worker cannot read its queue or the database (%s).", type(error).__name__)
            self._hang_up()
            pause = _AFTER_FAULT_SECONDS
        # No fork may share it, and one that is kept would be dead after a restart of the database.
        db.connections.close_all()
        self._next_look = time.monotonic() + pause

    def _tasks(self) -> Iterator[tuple[str, list[Any]]]:
        if self._queue is None:
            self._broker = app.connection_for_read()
            self._broker.ensure_connection(max_retries=0)
            self._queue = self._broker.SimpleQueue(app.amqp.queues["imports"], no_ack=True, accept=["json"])
        with suppress(SimpleQueue.Empty):
            while True:
                message = self._queue.get_nowait()
                arguments, *_ = message.payload
                yield message.headers["task"], arguments

    def _hang_up(self) -> None:
        self._queue = None
        with suppress(Exception):
            self._broker.collect()

    def _line_up(self, model_label: str, pk: int, turn: int) -> None:
        if not (job := apps.get_model(model_label).objects.filter(pk=pk).first()):
            return
        for entry in self._lineup.entries:
            if (entry.key, entry.state) == (job.key, State.QUEUED):
                self._steps[entry].turn = max(turn, self._steps[entry].turn)
                return
        kind = kind_of(type(job))
        entry = Entry(job.key, kind.is_awaited(job), kind.server_of(job), time.monotonic())
        self._lineup.entries.append(entry)
        self._steps[entry] = _Step(job, turn)

    def _start_jobs(self) -> None:
        for entry in self._lineup.start_jobs(time.monotonic()):
            step = self._steps[entry]
            step.line, their_end = _forks.Pipe()
            with their_end:
                try:
                    arguments = (step.job._meta.label, step.job.pk, step.turn)
                    step.process = _fork(entry.key, tasks.step, *arguments, line=their_end)
                except OSError as error:
                    logger.warning("%s got no process (%s). The scheduler will try again.", step.job, error)
                    self._forget(entry)

    def _start_chore(self, name: str, task: Callable[..., object], *arguments: object) -> None:
        """Do what is no job, unless it is being done. Even a ping needs a process, since SQLite may be locked."""
        if not (name in self._chores and self._chores[name].is_alive()):
            self._chores[name] = _fork(name, task, *arguments)

    def _count_connections(self) -> None:
        self._lineup.spare_connections = spare_connections()
        if self._lineup.is_short_of_connections and time.monotonic() >= self._next_warning:
            self._next_warning = time.monotonic() + _BETWEEN_WARNINGS_SECONDS
            logger.warning("Fewer imports run at once, since PostgreSQL is short of connections. Raise its limit.")

    def _report_if_stuck(self) -> None:
        """This waits for no ping, since among several workers the idle ones take nearly all of those."""
        if time.monotonic() >= self._next_check and self._is_stuck():
            self._next_check = time.monotonic() + settings.TICK_SECONDS
            self._start_chore(health.STUCK, partial(tasks.ping, "workers", is_stuck=True))

    def _is_stuck(self) -> bool:
        for entry in self._lineup.overdue(time.monotonic()):
            job = self._steps[entry].job
            if entry.state is not State.QUEUED or job.row().filter(kind_of(type(job)).wants_a_worker).exists():
                return True
            # It has been cancelled, or another worker has taken it.
            self._forget(entry)
        return False
