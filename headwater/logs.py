"""Log lines without secrets or recipients' data."""

import logging
import traceback
from collections.abc import Iterator
from copy import copy
from smtplib import SMTPException

from django.db import OperationalError

# Their messages are about the machine. Any other may quote a value from a record.
_SAFE_TO_QUOTE = (OSError, ImportError, OperationalError)


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    seen = set()
    while error is not None and id(error) not in seen:
        seen.add(id(error))
        yield error
        error = error.__cause__ or (None if error.__suppress_context__ else error.__context__)


def _described(error: BaseException) -> str:
    is_safe = isinstance(error, _SAFE_TO_QUOTE) and not isinstance(error, SMTPException)
    detail = str(error).partition("\n")[0] if is_safe else getattr(error, "sqlstate", "")
    return f"{''.join(traceback.format_tb(error.__traceback__))}{type(error).__name__} {detail or ''}".rstrip()


class DiscreetFormatter(logging.Formatter):
    def __init__(self) -> None:
        super().__init__("{asctime} {levelname} {name}: {message}", style="{")

    def format(self, record: logging.LogRecord) -> str:
        record, error = copy(record), record.exc_info[1] if record.exc_info else None
        if method := getattr(getattr(record, "request", None), "method", None):
            # The path itself can be a secret link.
            match = record.request.resolver_match  # type: ignore[attr-defined]
            record.msg, record.args = "%s %s failed", (method, f"/{match.route}" if match else "of an unknown page")
        elif error and isinstance(task := getattr(record, "data", None), dict):
            # Celery's own line quotes the exception.
            record.msg, record.args = "%s%s failed", (task.get("name"), task.get("args"))
        record.exc_info = record.exc_text = None
        lines = "\nwhich led to\n".join(map(_described, reversed(list(_causes(error)))))
        return super().format(record) + (f"\nTraceback:\n{lines}" if error else "")
