"""Restates a rule, or a computed field, in a marketer's words."""

import re
from collections.abc import Sequence

from datasources.mapping.conditions import DATE_WORDS, DAY_TESTS, TEST_WORDS, Condition, Rule, days_in, parts_of
from datasources.mapping.fields import shown_name
from datasources.values.text import for_display
from recipients.rules.language import TIME, figure_of, kind_of
from recipients.rules.names import EMAIL_DOMAIN
from recipients.standard_fields import EMAIL, STANDARD_FIELDS

_FIGURES = {
    "sum": "sum of",
    "average": "average",
    "min": "lowest",
    "max": "highest",
    "first": "first",
    "last": "latest",
    "most_frequent": "most frequent",
}
# What is said of someone for whom the condition holds, and of someone for whom it does not.
_ABOUT_A_NAME = {
    "list": ("they are on the list", "they are not on the list"),
    "segment": ("they are in the segment", "they are not in the segment"),
    "source": ("they come from the source", "they do not come from the source"),
    "campaign": ("they were sent the campaign", "they were not sent the campaign"),
}
_LABELS = {one.name: one.label for one in (EMAIL, EMAIL_DOMAIN, *STANDARD_FIELDS.values())}
_VALUES_SHOWN = 8


def _listed(parts: Sequence[str], word: str) -> str:
    return f" {word} ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))


def _days(count: int) -> str:
    return "1 day" if count == 1 else f"{count:,} days"


def _lately(condition: Condition) -> str:
    if "within" not in condition:
        return ""
    return f" in the last {_days(condition['within'])}" if condition["within"] else " today"


def _by_days(test: str, days: int) -> str:
    if test == "older_than":
        return f"is more than {_days(days)} ago" if days >= 0 else f"is before {_days(-days)} from now"
    if not days:
        return "is today" if test == "within" else "has its anniversary today"
    if days > 0:
        return f"{TEST_WORDS[test]} {_days(days)}"
    return f"is within the next {_days(-days)}" if test == "within" else f"had its anniversary {_days(-days)} ago"


def _value(value: object) -> str:
    text = for_display(value)
    return text if not isinstance(value, str) or re.fullmatch(r"[-0-9.]+", text) else f"“{text}”"


def _test(condition: Condition) -> str:
    test, value = condition["is"], condition.get("value")
    if test in DAY_TESTS:
        return _by_days(test, days_in(value))
    if isinstance(value, list):
        others = [f"{len(value) - _VALUES_SHOWN:,} more"] * (len(value) > _VALUES_SHOWN)
        return f"is {_listed([*map(_value, value[:_VALUES_SHOWN]), *others], 'or')}"
    is_date = re.match(r"[0-9]{4}-[0-9]{2}-", str(value))
    words = (TEST_WORDS | DATE_WORDS if is_date else TEST_WORDS)[test]
    return words if value is None else f"{words} {_value(value)}"


def _which_events(definition: Condition) -> str:
    where = [_clause(one, in_event=True) for one in definition.get("where", [])]
    return _lately(definition) + (f" (where {_listed(where, 'and')})" if where else "")


def figure_in_words(definition: Condition) -> str:
    figure, name, which = figure_of(definition), definition["event"], _which_events(definition)
    if figure == "count":
        return f"the number of their “{name}” events{which}"
    if definition[figure] == TIME:
        return f"the time of their {'first' if figure in ('min', 'first') else 'latest'} “{name}”{which}"
    return f"the {_FIGURES[figure]} “{definition[figure]}” in their “{name}” events{which}"


def _event(condition: Condition) -> str:
    name, which = condition["event"], _which_events(condition)
    if figure_of(condition):
        return f"{figure_in_words(condition)} {_test(condition)}"
    if "not_followed_by" in condition:
        return f"their latest “{name}”{which} has no “{condition['not_followed_by']}” after it"
    return f"they have at least one “{name}”{which}"


def _negated(condition: Condition, in_event: bool) -> str:
    kind = kind_of(condition)
    if kind in _ABOUT_A_NAME:
        return f"{_ABOUT_A_NAME[kind][1]} “{condition[kind]}”{_lately(condition)}"
    if kind == "mailable":
        return _clause({kind: not condition[kind]})
    if kind == "event" and not figure_of(condition) and "not_followed_by" not in condition:
        return f"they have no “{condition[kind]}”{_which_events(condition)}"
    return f"it is not so that {_clause(condition, in_event)}"


def _clause(condition: Condition, in_event: bool = False) -> str:
    kind = kind_of(condition)
    if kind == "not":
        return _negated(condition[kind], in_event)
    if kind in ("any", "all"):
        first, *others = parts = [_clause(one, in_event) for one in parts_of(condition)]
        return f"({_listed(parts, 'or' if kind == 'any' else 'and')})" if others else first
    if kind == "field":
        label = condition[kind] if in_event else _LABELS.get(condition[kind]) or shown_name(condition[kind])
        return f"{label} {_test(condition)}"
    if kind == "mailable":
        return "their consent allows mail" if condition[kind] else "their consent does not allow mail"
    if kind == "event":
        return _event(condition)
    return f"{_ABOUT_A_NAME[kind][0]} “{condition[kind]}”{_lately(condition)}"


def in_words(condition: Condition) -> str:
    """Return one condition as a line of its own."""
    clause = _clause(condition)
    return clause if kind_of(condition) == "field" else clause[0].upper() + clause[1:]


def sentence(rule: Rule) -> str:
    clauses = list(map(_clause, rule))
    return f"People belong if {', and '.join(clauses)}." if clauses else "Everyone belongs."
