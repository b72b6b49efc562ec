"""Parses a large JSON or XML input in a second process, while the first maps and stages what has been parsed.

Threads would not help, since both halves are Python. A Celery worker's child cannot use `multiprocessing`.
"""

import gc
import marshal
import os
import pickle
import struct
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice
from typing import IO, Any

from datasources.errors import RunError

Records = list[dict[str, Any]]
_LENGTH = struct.Struct("Q")
# Room for a whole list of records, so that neither side waits for the other to take it.
_PIPE_BYTES = 1 << 20
_START = "from datasources.formats.second_process import serve; serve()"


def parsed_elsewhere(
    reader: Any, arguments: tuple[Any, ...], skip: int, on_progress: Callable[[float], None]
) -> Iterator[Records]:
    """What `reader.record_lists(*arguments)` gives after its first `skip` lists."""
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    with subprocess.Popen(
        [sys.executable, "-P", "-c", _START],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=environment,
        pipesize=_PIPE_BYTES,
    ) as process:
        assert process.stdin and process.stdout
        try:
            pickle.dump((reader, arguments, skip), process.stdin)
            process.stdin.close()
            while (message := _receive(process.stdout)) is not None:
                if isinstance(message, str):
                    raise RunError(message)
                on_progress(message[0])
                yield message[1]
        finally:
            process.kill()


def _receive(stream: IO[bytes]) -> Any:
    """Only the other side's own word ends the input: if it dies, what came so far must not pass for the whole."""
    try:
        [length] = _LENGTH.unpack(stream.read(_LENGTH.size))
        return marshal.loads(stream.read(length))
    except (struct.error, EOFError, ValueError):
        raise RunError("The process that was reading the input stopped before it had finished.") from None


def _send(message: Any) -> None:
    data = marshal.dumps(message)
    sys.stdout.buffer.write(_LENGTH.pack(len(data)) + data)
    sys.stdout.buffer.flush()


def serve() -> None:
    gc.set_threshold(100_000)
    reader, arguments, skip = pickle.load(sys.stdin.buffer)
    shares = [0.0]
    reader.input.on_progress = lambda share: shares.__setitem__(0, share)
    with suppress(BrokenPipeError, KeyboardInterrupt):
        try:
            for records in islice(reader.record_lists(*arguments), skip, None):
                _send((shares[0], records))
            _send(None)
        except RunError as error:
            _send(str(error))
    os._exit(0)
