"""Starts the processes that render or parse for their parent, which alone decides when they end."""

import signal
import subprocess
import sys
from typing import Any


def start_helper(code: str, **options: Any) -> subprocess.Popen[bytes]:
    """Run Python code with pipes to its input and output, and with further options of `Popen`.

    A request to stop may go to all processes at once, as systemd's does. The parent still needs its helper until it has
    reached a safe point, so the helper inherits a mask that blocks that signal from its first moment.
    """
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
    try:
        return subprocess.Popen(
            [sys.executable, "-P", "-c", code], stdin=subprocess.PIPE, stdout=subprocess.PIPE, **options
        )
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
