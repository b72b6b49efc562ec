"""Keeps a few child processes running, and stops them all together. They end with it, however it ends."""

import gc
import logging
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NoReturn

from setproctitle import setproctitle

logger = logging.getLogger(__name__)
GRACE_SECONDS = 8
_SHORTEST_LIFE_SECONDS = 2
_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


class Lifeline:
    """A pipe that only the supervisor keeps open, so that its children see it close even after a SIGKILL."""

    def __init__(self) -> None:
        self._reading, self._writing = os.pipe()

    def watch(self) -> None:
        """Call this in a new child."""
        os.close(self._writing)
        self._start_thread()
        # The child's own forks must end too if it is killed together with the supervisor.
        os.register_at_fork(after_in_child=self._start_thread)

    def _start_thread(self) -> None:
        threading.Thread(target=self._end_with_supervisor, name="lifeline", daemon=True).start()

    def _end_with_supervisor(self) -> None:
        os.read(self._reading, 1)
        # Asked first, so that a send stops between two messages.
        os.killpg(0, signal.SIGTERM)
        time.sleep(GRACE_SECONDS)
        os.killpg(0, signal.SIGKILL)


class Child:
    """A fork of the supervisor. It shares the code that is loaded already, which spares time and memory."""

    def __init__(self, name: str, work: Callable[[], object]) -> None:
        self.name, self._work = name, work
        self._status: int | None = None

    def start(self, lifeline: Lifeline) -> None:
        self._status, self.started = None, time.monotonic()
        sys.stdout.flush()
        # A signal waits until the child has put the supervisor's handlers aside.
        signal.pthread_sigmask(signal.SIG_BLOCK, _STOP_SIGNALS)
        self._pid = os.fork()
        if not self._pid:
            self._live(lifeline)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, _STOP_SIGNALS)

    def _live(self, lifeline: Lifeline) -> NoReturn:
        """Do the work. Neither this process nor one that it forks may return into the supervisor's code."""
        status = 1
        try:
            # In a group of its own, so that its own children can be ended with it.
            os.setsid()
            for number in _STOP_SIGNALS:
                signal.signal(number, signal.SIG_DFL)
            signal.pthread_sigmask(signal.SIG_UNBLOCK, _STOP_SIGNALS)
            # Logs go to standard error. On standard output, Celery would only announce that each worker stops.
            nowhere = os.open(os.devnull, os.O_RDWR)
            os.dup2(nowhere, 0)
            os.dup2(nowhere, 1)
            setproctitle(f"headwater: {self.name}")
            lifeline.watch()
            self._work()
            status = 0
        except SystemExit as request:
            status = request.code if isinstance(request.code, int) else bool(request.code)
        except Exception:
            logger.exception("The %s has failed.", self.name)
        finally:
            os._exit(status)

    def exit_status(self, waits: bool = False) -> int | None:
        """Return None while it runs."""
        if self._status is None:
            pid, status = os.waitpid(self._pid, 0 if waits else os.WNOHANG)
            self._status = os.waitstatus_to_exitcode(status) if pid else None
        return self._status

    def ask_to_stop(self) -> None:
        if self.exit_status() is None:
            os.kill(self._pid, signal.SIGTERM)

    def kill(self) -> None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._pid, signal.SIGKILL)
        self.exit_status(waits=True)


def supervise(children: Sequence[Child], on_each_round: Callable[[], None]) -> None:
    """Return on SIGINT, SIGTERM or SIGHUP, when no child is left. No database connection may be open."""
    signals: list[int] = []
    for number in _STOP_SIGNALS:
        signal.signal(number, lambda received, _: signals.append(received))
    # The collector would else write to every object, and so copy the memory that the children share.
    gc.freeze()
    lifeline, started = Lifeline(), list[Child]()
    try:
        for child in children:
            child.start(lifeline)
            started.append(child)
        while not signals:
            for child in children:
                status = child.exit_status()
                if status is not None and time.monotonic() - child.started > _SHORTEST_LIFE_SECONDS:
                    logger.warning("The %s stopped with status %s, and is restarted.", child.name, status)
                    child.kill()
                    child.start(lifeline)
            on_each_round()
            time.sleep(0.2)
    finally:
        _stop(started, is_impatient=lambda: len(signals) > 1)


def _stop(children: Sequence[Child], is_impatient: Callable[[], bool]) -> None:
    for child in children:
        child.ask_to_stop()
    deadline = time.monotonic() + GRACE_SECONDS
    while time.monotonic() < deadline and not is_impatient() and any(one.exit_status() is None for one in children):
        time.sleep(0.1)
    for child in children:
        child.kill()
