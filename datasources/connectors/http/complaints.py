"""Finds the errors and rate limits that an API reports inside an answer with status 200."""

import json
import re
from collections.abc import Callable
from typing import Any

from core.outbound.failures import RateLimited
from datasources.errors import RunError
from datasources.formats.lookup import value_at

_ASKS_TO_WAIT = re.compile(r"throttl|rate.?limit|too.many.requests|complexity.budget", re.IGNORECASE).search
_LONGEST_QUOTE = 300


def _errors_in(document: dict[str, Any]) -> list[Any]:
    for name in ("errors", "error"):
        # A number is a count in an export, and "0" or "OK" says that all is well.
        found = value_at(document, name)
        if isinstance(found, list | dict | str) and found and str(found).lower() not in ("0", "ok", "none", "false"):
            return found if isinstance(found, list) else [found]
    has_failed = value_at(document, "error") is True or any(
        value_at(document, one) is False for one in ("ok", "success")
    )
    return [document] if has_failed or value_at(document, "status") == "error" else []


def _in_words(error: Any) -> str:
    texts = (
        (value_at(error, name) for name in ("message", "detail", "title", "code")) if type(error) is dict else [error]
    )
    return next((text for text in texts if isinstance(text, str) and text), "no reason given")


def _number(value: Any) -> float | None:
    return float(str(value)) if re.fullmatch(r"[0-9]{1,9}(\.[0-9]+)?", str(value)) else None


def pause_for_budget(document: Any) -> float | None:
    """Return the seconds until a GraphQL server's budget allows the same query again, if it tells its budget."""
    cost, available, rate = (
        _number(value_at(document, f"extensions.cost.{path}"))
        for path in ("requestedquerycost", "throttlestatus.currentlyavailable", "throttlestatus.restorerate")
    )
    return max(cost - available, 0) / rate if cost and rate and available is not None else None


def raise_for_errors(document: Any, headers_pause: float | None, without_secrets: Callable[[str], str]) -> None:
    """Errors fail the run even beside records, since those may be only the ones that could be given."""
    if not isinstance(document, dict) or not (errors := _errors_in(document)):
        return
    quote = " ".join(without_secrets("; ".join(dict.fromkeys(map(_in_words, errors[:3])))).split())
    message = f"The answer has an error in it: “{quote[:_LONGEST_QUOTE].rstrip('.')}”."
    if all(_ASKS_TO_WAIT(json.dumps(error, default=str)) for error in errors):
        asked = _number(value_at(errors[0], "extensions.retry_in_seconds"))
        raise RateLimited(message, pause_for_budget(document) or asked or headers_pause)
    raise RunError(message)
