"""Parses a large input in a second process, while the first maps and stages what has been parsed.

Threads would not help, since both halves are Python. A Celery worker's child cannot use `multiprocessing`.
"""

import gc
import os
import pickle
import struct
import sys
import traceback
from collections.abc import Callable, Iterator, Sized
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from operator import methodcaller
from typing import IO, Any, TypeVar

from datasources.errors import RunError
from datasources.formats.base import Batch, Reader, ignore_progress
from datasources.formats.helper_processes import start_helper
from datasources.limits import MB

_LARGE_INPUT = 20 * MB
_LENGTH = struct.Struct("Q")
# Room for several batches, so that neither side waits for the other to take one.
_PIPE_BYTES = 1 << 20
_START = "from datasources.formats.second_process import serve; serve()"
# Whoever only wants a sample stops within these.
_BATCHES_READ_HERE = 3
Item = TypeVar("Item", bound=Sized)
# It reads the whole input, and the lengths of what it yields add up to the number of records. It can be pickled.
Stage = Callable[[Reader], Iterator[Item]]


def is_large(reader: Reader) -> bool:
    return reader.input.size >= _LARGE_INPUT


def read_through(reader: Reader, stage: Stage[Item], first_here: int = 0) -> Iterator[Item]:
    """Yield what the stage makes of the input. For a large one, all but the first items come from a second process."""
    portable = reader.portable() if is_large(reader) else None
    return _counted(reader, _here_and_elsewhere(reader, portable, stage, first_here) if portable else stage(reader))


def batches_of(reader: Reader) -> Iterator[Batch]:
    """Yield the reader's batches to someone who may stop after the first few."""
    # A table's cells are parsed about as fast as they would be received.
    if reader.uniform:
        return _counted(reader, reader.batches())
    return read_through(reader, methodcaller("batches"), _BATCHES_READ_HERE)


def _counted(reader: Reader, items: Iterator[Item]) -> Iterator[Item]:
    count = 0
    for item in items:
        count += len(item)
        yield item
    reader.check_count(count)


def _here_and_elsewhere(reader: Reader, portable: Reader, stage: Stage[Item], first_here: int) -> Iterator[Item]:
    yield from islice(stage(reader), first_here)
    portable.input = replace(reader.input, is_key=bool, on_progress=ignore_progress)
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    with start_helper(_START, env=environment, pipesize=_PIPE_BYTES) as process:
        assert process.stdin and process.stdout
        try:
            with suppress(BrokenPipeError), process.stdin:
                pickle.dump((portable, stage, first_here), process.stdin, protocol=5)
            while isinstance(message := _receive(process.stdout), tuple):
                reader.input.on_progress(message[0])
                yield message[1]
        finally:
            process.kill()
    if isinstance(message, str):
        raise RunError(message)
    reader.warnings = reader.warnings if message == portable.warnings else message


def _receive(stream: IO[bytes]) -> Any:
    """Only the other side's own word ends the input: if it dies, what came so far must not pass for the whole."""
    try:
        [length] = _LENGTH.unpack(stream.read(_LENGTH.size))
        return pickle.loads(stream.read(length))
    except (struct.error, EOFError, pickle.UnpicklingError):
        raise RunError("The process that was reading the input stopped before it had finished.") from None


def _send(message: Any) -> None:
    data = pickle.dumps(message)
    sys.stdout.buffer.write(_LENGTH.pack(len(data)) + data)
    sys.stdout.buffer.flush()


def serve() -> None:
    """Be the second process."""
    gc.set_threshold(100_000)
    reader, stage, skip = pickle.load(sys.stdin.buffer)
    shares = [0.0]
    reader.input.on_progress = lambda share: shares.__setitem__(0, share)
    with suppress(BrokenPipeError, KeyboardInterrupt):
        try:
            for item in islice(stage(reader), skip, None):
                _send((shares[0], item))
            _send(reader.warnings)
        except RunError as error:
            _send(str(error))
        except BrokenPipeError:
            raise
        except Exception as error:
            # Without its message, which may quote a record.
            print(*traceback.format_tb(error.__traceback__), type(error).__name__, sep="", file=sys.stderr, flush=True)
    os._exit(0)
