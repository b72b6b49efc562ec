"""Keeps a few child processes running, and stops them all together."""

import logging
import os
import signal
import subprocess
import time
from collections.abc import Callable, Sequence
from contextlib import suppress

logger = logging.getLogger(__name__)
_GRACE_SECONDS = 8
_SHORTEST_LIFE_SECONDS = 2


class Child:
    def __init__(self, name: str, command: Sequence[str]) -> None:
        self.name, self.command = name, command

    def start(self) -> None:
        # In a group of its own, so that its own children can be ended with it.
        self.process = subprocess.Popen(self.command, stdin=subprocess.DEVNULL, start_new_session=True)
        self.started = time.monotonic()

    def kill(self) -> None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()


def supervise(children: Sequence[Child], on_each_round: Callable[[], None]) -> None:
    """Returns on SIGINT, SIGTERM or SIGHUP, when no child is left."""
    signals: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda received, _: signals.append(received))
    started: list[Child] = []
    try:
        for child in children:
            child.start()
            started.append(child)
        while not signals:
            for child in children:
                if child.process.poll() is not None and time.monotonic() - child.started > _SHORTEST_LIFE_SECONDS:
                    logger.warning(
                        "The %s stopped with status %s, and is restarted.", child.name, child.process.returncode
                    )
                    child.kill()
                    child.start()
            on_each_round()
            time.sleep(0.2)
    finally:
        _stop(started, is_impatient=lambda: len(signals) > 1)


def _stop(children: Sequence[Child], is_impatient: Callable[[], bool]) -> None:
    for child in children:
        child.process.terminate()
    deadline = time.monotonic() + _GRACE_SECONDS
    while (
        time.monotonic() < deadline and not is_impatient() and any(child.process.poll() is None for child in children)
    ):
        time.sleep(0.1)
    for child in children:
        child.kill()
