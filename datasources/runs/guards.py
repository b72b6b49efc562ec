"""The stage that judges a difference. Its guards hold a run that looks like an accident."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from core.setting import OFF
from datasources.guard_settings import GuardSettings
from datasources.mapping.fields import shown_name
from datasources.runs.findings import Findings
from datasources.runs.reading import StagedInput
from datasources.runs.task import Task
from datasources.staging.summary import MERGED_TOPIC, ChangeSummary, cleared_topic, moved_topic
from datasources.targets import Diff

_AT_LEAST = 10
LEAST_GROWTH = 1000


class Hold(NamedTuple):
    """One reason to hold a run."""

    # The name of the guard's setting. It is empty if the target itself holds the run.
    guard: str
    text: str
    # The topic of the examples that show it.
    topic: str = ""
    # If approving the run settles the doubt for later runs too, this is added to the list in the setting `guard`.
    answer: str = ""


def holds_for(task: Task, staged: StagedInput, findings: Findings, diff: Diff) -> list[Hold]:
    questions = dict.fromkeys((*staged.plan.questions, *staged.questions))
    return [
        *_for_removals(task, findings.counts, diff),
        *_for_values(task.guards, diff),
        *_for_growth(task, findings.counts, diff),
        *_for_records(task.guards, findings.counts, diff),
        *_for_input(task, staged, findings),
        *(Hold("", text) for text in (*staged.plan.holds, *diff.holds)),
        *(Hold(one.setting, one.text, answer=one.answer) for one in questions),
    ]


def may_be_held_for_moves(guards: GuardSettings, changes: ChangeSummary) -> bool:
    return any(exceeds(guards.max_moved, count, among) for _, count, among in changes.moves())


def exceeds(percent: float | str, count: int, whole: int, at_least: int = _AT_LEAST) -> bool:
    return percent != OFF and count >= at_least and whole > 0 and count * 100 > float(percent) * whole


def share(count: int, whole: int) -> str:
    return f"{count:,} of {whole:,} ({count / whole:.0%})"


def _for_removals(task: Task, counts: Counter[str], diff: Diff) -> Iterator[Hold]:
    limit = task.guards.max_removed
    lost = counts["removed"] - counts["created"] * (task.target.turnover.rotates and not diff.is_of_another_kind)
    if 0 < lost == diff.size and limit != OFF:
        text = f"It would remove all {lost:,} that are there now. The export may be empty, or the wrong one."
        yield Hold("max_removed", text, "removed")
    elif exceeds(limit, lost, diff.size):
        yield Hold("max_removed", f"It would remove {share(lost, diff.size)}. The export may be incomplete.", "removed")


def _for_values(guards: GuardSettings, diff: Diff) -> Iterator[Hold]:
    for (origin, name), count, among in diff.changes.moves():
        if exceeds(guards.max_moved, count, among):
            text = (
                f"In {share(count, among)} known records with a value for it, {shown_name(name)} would get what "
                f"{shown_name(origin)} holds. Columns may be swapped or shifted."
            )
            yield Hold("max_moved", text, moved_topic(origin, name))
            break
    for name, count in diff.changes.cleared.most_common(3):
        if exceeds(guards.max_cleared, count, diff.known):
            text = f"It would clear {shown_name(name)} in {share(count, diff.known)} known records."
            yield Hold("max_cleared", text, cleared_topic(name))
    if exceeds(guards.max_opted_out, diff.opted_out, diff.opted_out_among):
        text = f"It would opt out {share(diff.opted_out, diff.opted_out_among)} people. A flag may be flipped."
        yield Hold("max_opted_out", text, "opted out")


def _for_growth(task: Task, counts: Counter[str], diff: Diff) -> Iterator[Hold]:
    growth, applies = counts["created"] - counts["removed"], task.target.turnover.guards_growth
    if applies and not task.run.upload_name and exceeds(task.guards.max_growth, growth, diff.size, LEAST_GROWTH):
        text = f"It would grow the list from {diff.size:,} to {diff.size + growth:,} members."
        yield Hold("max_growth", text, "created")


def _for_records(guards: GuardSettings, counts: Counter[str], diff: Diff) -> Iterator[Hold]:
    if exceeds(guards.max_rejected, counts["rejected"], counts["read"]):
        text = f"It would reject {share(counts['rejected'], counts['read'])} records. The problems below say why."
        yield Hold("max_rejected", text)
    merges, limit = diff.changes.merges, guards.max_merged
    is_a_placeholder = merges.largest >= _AT_LEAST and limit != OFF
    if is_a_placeholder or (merges.records >= _AT_LEAST and exceeds(limit, merges.lost, counts["read"], 1)):
        text = (
            f"It would merge {merges.records:,} different records into {merges.records - merges.lost:,}, "
            f"because they share their {merges.key}, and up to {merges.largest:,} have the same one. "
            "That may be a placeholder, or the wrong column."
        )
        yield Hold("max_merged", text, MERGED_TOPIC)


def _for_input(task: Task, staged: StagedInput, findings: Findings) -> Iterator[Hold]:
    has_lost_line_end = task.source.had_last_line_end and staged.reader.has_last_line_end is False
    if has_lost_line_end and not task.run.upload_name and task.guards.missing_line_end != OFF:
        text = "The input does not end with a line end, as the one before it did. It may be cut off in its last row."
        yield Hold("missing_line_end", text)
    if findings.missing_consent and task.guards.missing_consent != OFF:
        columns = ", ".join(f"“{path}”" for path in findings.missing_consent)
        is_one = len(findings.missing_consent) == 1
        missing = (
            f"The column {columns} is missing. It says" if is_one else f"The columns {columns} are missing. They say"
        )
        yield Hold("missing_consent", f"{missing} who has unsubscribed, so people who said no could be mailed.")
