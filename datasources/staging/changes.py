"""The difference between staged rows and the stored rows that they match."""

from collections.abc import Callable
from typing import Any

from datasources.staging import rules
from datasources.staging.layout import UNTOUCHED, decode_json, encode_json
from datasources.staging.scratch import Scratch
from datasources.staging.staged import Staged
from datasources.staging.summary import ChangeSummary


def may_differ(staged: Staged, stored: str, owned: str | None) -> str:
    """SQL over the staged row `s` that rules out most rows in which neither values nor marks change."""
    may_change = staged.scratch.dialect.may_change(stored, "s.data")
    marks = f"WHEN {owned} <> s.marks THEN 1" if owned else ""
    return f"CASE {marks} WHEN {stored} = s.data THEN 0 WHEN s.inspect = 1 OR {may_change} THEN 1 ELSE 0 END"


def find_changes(
    staged: Staged, table: str, candidates: str, search: Callable[[dict[str, Any]], str] = lambda _: ""
) -> ChangeSummary:
    """Fills the table, and sums up what changes.

    `candidates` selects the stored row's id, label, fields and owned marks, the staged row's data and marks, and
    whether the row counts as new or changed already.
    """
    scratch, summary = staged.scratch, ChangeSummary()
    create_changes(scratch, table)
    for page in scratch.pages(candidates):
        changes: list[tuple[Any, ...]] = []
        for row_id, label, stored, owned, data, marks, is_new in page:
            # A row that was staged before a slot first appeared has no mark for it.
            fields, marks = decode_json(stored), marks.ljust(len(staged.layout.slots), UNTOUCHED)
            was, owns = rules.write(fields, decode_json(data), marks, owned or "", staged.rules, is_new)
            if was:
                summary.add(label, was, fields)
                changes.append(change_row(row_id, owns, was, fields, search(fields)))
            elif owns != (owned or marks):
                changes.append((row_id, owns, None, None, None, None))
        scratch.load(table, changes)
    scratch.analyze(table)
    return summary


def create_changes(scratch: Scratch, table: str) -> None:
    """`was` and `now` have the changed fields before and after, and are null if only the marks change."""
    scratch.create(table, row_id="id", marks="text", was="json", now="json", fields="json", search="text")


def change_row(row_id: int, marks: str, was: dict[str, Any], fields: dict[str, Any], search: str) -> tuple[Any, ...]:
    now = {name: fields.get(name) for name in was}
    return row_id, marks, *(encode_json(one).decode() for one in (was, now, fields)), search
