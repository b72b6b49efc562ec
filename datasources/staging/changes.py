"""The difference between staged rows and the stored rows that they match."""

from collections import Counter
from collections.abc import Callable
from typing import Any

from datasources.staging import rules
from datasources.staging.layout import UNTOUCHED, decode_json, encode_json
from datasources.staging.staged import Staged


def may_differ(staged: Staged, stored: str, owned: str | None) -> str:
    """SQL over the staged row `s` that rules out most rows in which neither values nor marks change."""
    may_change = staged.scratch.dialect.may_change(stored, "s.data")
    marks = f"WHEN {owned} <> s.marks THEN 1" if owned else ""
    return f"CASE {marks} WHEN {stored} = s.data THEN 0 WHEN s.inspect = 1 OR {may_change} THEN 1 ELSE 0 END"


def find_changes(
    staged: Staged, table: str, candidates: str, search: Callable[[dict[str, Any]], str] = lambda _: ""
) -> Counter[str]:
    """Fills the table, and returns how many rows change in each field.

    `candidates` selects the stored row's id, its fields and its owned marks, the staged row's data and marks, and
    whether the row counts as new or changed already.
    In the table, `was` has the earlier values of the changed fields. It is null if only the marks change.
    """
    scratch = staged.scratch
    scratch.create(table, row_id="id", marks="text", was="json", fields="json", search="text")
    changed_fields: Counter[str] = Counter()
    for page in scratch.pages(candidates):
        changes: list[tuple[Any, ...]] = []
        for row_id, stored, owned, data, marks, is_new in page:
            # A row that was staged before a slot first appeared has no mark for it.
            fields, marks = decode_json(stored), marks.ljust(len(staged.layout.slots), UNTOUCHED)
            was, owns = rules.write(fields, decode_json(data), marks, owned or "", staged.rules, is_new)
            if was:
                changed_fields.update(was.keys())
                changes.append((row_id, owns, encode_json(was).decode(), encode_json(fields).decode(), search(fields)))
            elif owns != (owned or marks):
                changes.append((row_id, owns, None, None, None))
        scratch.load(table, changes)
    scratch.analyze(table)
    return changed_fields
