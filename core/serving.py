"""Who is running on a data folder: `serve` for each part, or else a command that needs it stopped."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager

from django.conf import settings

from core.errors import UserError


def _open(name: str) -> int:
    return os.open(settings.DATA_DIR / f"{name}.lock", os.O_RDWR | os.O_CREAT, 0o600)


def claim_part(part: str) -> None:
    """Keep other `serve` processes from running this part, for as long as this very process lives."""
    try:
        fcntl.lockf(_open(f"serve-{part}"), fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        raise UserError(
            f"Headwater is already running its part “{part}” on the data folder {settings.DATA_DIR}. "
            "Stop that first, or choose another folder with HEADWATER_DATA_DIR."
        ) from None


def is_running() -> bool:
    try:
        with while_stopped(""):
            return False
    except UserError:
        return True


def mark_as_running() -> None:
    """The mark is inherited, so it lasts until the last child has ended."""
    fcntl.flock(_open("running"), fcntl.LOCK_SH)


@contextmanager
def while_stopped(purpose: str) -> Iterator[None]:
    """Refuse if Headwater is running on this data folder, and keep it from starting meanwhile."""
    descriptor = _open("running")
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise UserError(f"Headwater is running on this data folder. Stop it {purpose}.") from None
        yield
    finally:
        os.close(descriptor)
