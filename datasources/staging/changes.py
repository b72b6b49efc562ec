"""The table `changes`: the difference between staged rows and the stored rows that they match."""

from collections import Counter
from collections.abc import Callable
from typing import Any

from datasources.staging import rules
from datasources.staging.layout import decode_json, encode_json
from datasources.staging.staged import Staged


def may_differ(staged: Staged, stored: str, owned: str) -> str:
    """SQL over `staged s` that rules out most rows in which nothing changes."""
    may_change = staged.scratch.dialect.may_change(stored, "s.data")
    return (
        f"CASE WHEN {owned} <> s.marks THEN 1 WHEN {stored} = s.data THEN 0 "
        f"WHEN s.inspect = 1 OR {may_change} THEN 1 ELSE 0 END"
    )


def find_changes(staged: Staged, candidates: str, search: Callable[[dict[str, Any]], str]) -> Counter[str]:
    """Fills `changes`, and returns how many rows change in each field.

    `candidates` selects the stored row's id, its fields, its owned marks, and the staged row's data and marks.
    In `changes`, `was` has the earlier values of the changed fields. It is null if only the marks change.
    """
    scratch = staged.scratch
    scratch.create("changes", row_id="id", marks="text", was="json", fields="json", search="text")
    changed_fields: Counter[str] = Counter()
    for page in scratch.pages(candidates):
        changes: list[tuple[Any, ...]] = []
        for row_id, stored, owned, data, marks in page:
            fields = decode_json(stored)
            was = rules.write(fields, decode_json(data), marks, owned or "", staged.rules)
            owns = rules.ownership(marks, owned or "")
            if was:
                changed_fields.update(was.keys())
                changes.append((row_id, owns, encode_json(was).decode(), encode_json(fields).decode(), search(fields)))
            elif owned is not None:
                changes.append((row_id, owns, None, None, None))
        scratch.load("changes", changes)
    scratch.analyze("changes")
    return changed_fields
