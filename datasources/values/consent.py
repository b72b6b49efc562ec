"""Reads consent. What is not recognised is invalid: consent is never guessed."""

import re
from typing import Any

from datasources.values.base import Convention, Invalid
from datasources.values.dates import is_zero_date, to_moment
from datasources.values.text import as_written
from datasources.values.words import BOOLEANS

OPTED_OUT, NO_CONSENT, CONSENT = "opted out", "no consent", "consent"
STATUSES = {
    **dict.fromkeys(
        ("unsubscribed", "cleaned", "bounced", "complained", "blocklisted", "blacklisted", "unreachable"), OPTED_OUT
    ),
    **dict.fromkeys(("pending", "unconfirmed", "nonsubscribed", "notsubscribed", "inactive", "disabled"), NO_CONSENT),
    **dict.fromkeys(("subscribed", "active", "confirmed", "enabled"), CONSENT),
}


def status_word(value: Any) -> str:
    return re.sub(r"[\s_-]", "", as_written(value).casefold())


def to_status(value: Any) -> str:
    if status := STATUSES.get(status_word(value)):
        return status
    raise Invalid("is not a known subscription status")


def to_opt_out(value: Any) -> bool:
    word = as_written(value).casefold()
    if word in BOOLEANS:
        return BOOLEANS[word]
    if is_zero_date(value):
        return False
    if STATUSES.get(word) == OPTED_OUT:
        return True
    try:
        # Which day it was does not matter, so neither does the century of a two-digit year.
        to_moment(re.sub(r"^(\d\d?[./-]\d\d?[./-])(\d\d)\b", r"\g<1>20\2", word), Convention())
    except Invalid:
        raise Invalid("is neither yes, no nor a date, so it is unknown whether this person opted out") from None
    return True
