"""The stage that reads the input once: past the known records, through the mapper, into the writer's tables."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Any

from datasources.corrections.patches import PatchedBatch, Patches
from datasources.corrections.records import RecordKeeper
from datasources.corrections.runs import standing_patches
from datasources.fingerprints.known import Doubt, KnownRecords
from datasources.formats.base import Batch, path_key
from datasources.formats.whole_input import WholeInput
from datasources.mapping.filtering import filter_changes_each_run
from datasources.mapping.mapper import Mapper
from datasources.mapping.rows import NO_KEY, Problem, Rows
from datasources.runs.problems import ProblemLog
from datasources.runs.task import Task
from datasources.staging.scratch import Scratch
from datasources.targets import Import, Plan, Question, Rejection, Writer

_UNIDENTIFIED_NAMED = 5


@dataclass(frozen=True)
class Attempt:
    """What one reading goes by: how it takes dates and numbers, and which fingerprints it does not trust."""

    mapper: Mapper
    doubt: Doubt = field(default_factory=Doubt)
    is_first: bool = True

    def reading_as(self, readings: Mapping[str, str]) -> "Attempt":
        return Attempt(self.mapper.reading_as(readings), self.doubt, is_first=False)

    def doubting(self, doubt: Doubt) -> "Attempt":
        """Only the first doubt may be about some records, so that doubts come to an end."""
        mapper = self.mapper.reading_as({column.name: column.convention.assumed for column in self.mapper.columns})
        return Attempt(mapper, doubt if self.is_first else Doubt(is_total=True), is_first=False)


@dataclass
class StagedInput:
    """An input whose rows are with the writer, and what was learnt on the way."""

    reader: WholeInput
    plan: Plan[Any]
    mapper: Mapper
    known: KnownRecords
    writer: Writer
    problems: ProblemLog
    # The source's standing corrections, and how many records they have mended.
    patches: Patches | None
    patched: int = 0
    counts: Counter[str] = field(default_factory=Counter)
    # The paths in their order, and those that a target's reader presents under other names.
    paths: dict[str, None] = field(default_factory=dict)
    own_paths: set[str] = field(default_factory=set)
    # How many records were skipped for want of a key, and the positions of the first.
    unidentified: int = 0
    first_unidentified: list[int] = field(default_factory=list)
    # Those that the plan has asked about single batches.
    questions: list[Question] = field(default_factory=list)
    # The reading stopped at a path that the plan had assumed not to exist.
    has_outgrown_plan: bool = False

    def keeper_of(self, batch: Batch) -> RecordKeeper:
        return RecordKeeper(batch, self.mapper.paths, self.mapper.reads_any_path)

    def note_unidentified(self, positions: Sequence[int]) -> None:
        self.counts.update(skipped=len(positions))
        self.unidentified += len(positions)
        self.first_unidentified = sorted([*self.first_unidentified, *positions])[:_UNIDENTIFIED_NAMED]

    def log_rejections(self, rejections: Iterable[Rejection]) -> None:
        """Log what only the stored data ruled out. Those records were not kept, so the input is read once more."""
        labels = {entry.field.name: entry.label for entry in self.mapper.entries}
        batches, first, batch = None, 1, None
        for seq, name, value, reason in rejections:
            batches = batches or (sifted.batch for sifted in self.reader.through(self.known.sieve))
            while batch is None or seq >= first + len(batch):
                first, batch = first + len(batch or ()), next(batches)
                keeper = cache(partial(self.keeper_of, batch))
            record, position = keeper().keep(seq - first), batch.positions[seq - first]
            self.problems.add([Problem(position, name, labels.get(name, name), value, reason, True, value, record)])


def stage_input(
    task: Task, reader: WholeInput, plan: Plan[Any], attempt: Attempt, scratch: Scratch, problems: ProblemLog
) -> StagedInput:
    run, source, mapper = task.run, task.source, attempt.mapper
    known = known_records(task, reader, plan, attempt)
    scratch = scratch.given(workspace=source.workspace_id, source=source.pk, run=run.pk)
    writer = task.target.writer(
        Import(source.workspace, source.pk, run.pk, plan, mapper.entries, scratch, known, bool(run.changes_since))
    )
    patches = None if run.overrides else standing_patches(source)
    staged = StagedInput(
        reader, plan, mapper, known, writer, problems, patches, paths=dict.fromkeys(reader.header or ())
    )
    task.tracker.enter("reading")
    writer.stage(_rows(task, staged))
    return staged


def known_records(task: Task, reader: WholeInput, plan: Plan[Any], attempt: Attempt) -> KnownRecords:
    """Fingerprints serve only where the same record always gives the same row."""
    reads_the_clock = filter_changes_each_run(plan.settings.values.filter) or any(
        column.entry.kind == "template" and column.entry.is_passive for column in attempt.mapper.columns
    )
    if not plan.fingerprinting or not plan.entries or task.run.overrides or reads_the_clock or plan.reads_file_names:
        return KnownRecords()
    # Imported here to spare other commands the start-up of NumPy.
    from datasources.fingerprints.ledger import Ledger

    return Ledger(task.source, attempt.mapper, plan.fingerprinting, attempt.doubt, bool(reader.header))


def _rows(task: Task, staged: StagedInput) -> Iterator[Rows]:
    plan, progress = staged.plan, task.tracker.progress
    for sifted in staged.reader.through(staged.known.sieve):
        if sifted.passed:
            staged.known.note_passed(sifted.passed)
            staged.counts.update(read=len(sifted.passed), unchanged=len(sifted.passed))
            progress.read = staged.counts["read"]
        if not sifted.batch:
            continue
        batch = staged.reader.named(sifted.batch)
        # First, so that no columns are made for a batch that is past the limit on their number.
        _note_paths(staged, batch)
        if plan.grow and (added := plan.grow(batch)):
            staged.mapper.extend(added)
        batch, digests = _corrected(staged, batch, sifted.digests)
        rows = staged.mapper.map(batch)
        task.target.planner.refine(rows)
        staged.writer.screen(rows)
        staged.known.note_staged(rows, digests)
        _note_outcomes(task, staged, rows)
        staged.questions += plan.ask(batch) if plan.ask else ()
        if staged.has_outgrown_plan:
            return
        progress.read, progress.rejected = staged.counts["read"], staged.counts["rejected"]
        yield rows


def _corrected(staged: StagedInput, batch: Batch, digests: Sequence[int]) -> tuple[Batch, Sequence[int]]:
    edits = staged.patches.edits_in(batch) if staged.patches else {}
    if not edits:
        return batch, digests
    staged.patched += len(edits)
    # Without a digest, they are read again by each run, which so notices when a correction is gone.
    return PatchedBatch(batch, edits), [0 if index in edits else digest for index, digest in enumerate(digests)]


def _note_outcomes(task: Task, staged: StagedInput, rows: Rows) -> None:
    unidentified = [rows.positions[index] for index in sorted(rows.unidentified)]
    staged.problems.add(_with_records(staged, rows))
    if task.target.planner.reports_missing_keys:
        key = " and ".join(staged.plan.keys)
        staged.problems.add([Problem(position, key, key, "", NO_KEY, False) for position in unidentified])
    staged.counts.update(read=len(rows), rejected=len(rows.rejected), skipped=len(rows.filtered))
    if rows.erased:
        staged.counts.update(erased=len(rows.erased))
    staged.note_unidentified(unidentified)


def _with_records(staged: StagedInput, rows: Rows) -> list[Problem]:
    """Return the problems, of which the first for each rejected record has that record."""
    if not rows.rejected or rows.batch is None:
        return rows.problems
    keeper, indexes = staged.keeper_of(rows.batch), {rows.positions[index]: index for index in rows.rejected}
    return [
        problem._replace(record=keeper.keep(indexes.pop(problem.position))) if problem.position in indexes else problem
        for problem in rows.problems
    ]


def _note_paths(staged: StagedInput, batch: Batch) -> None:
    plan = staged.plan
    staged.paths |= dict.fromkeys(batch.paths())
    staged.reader.input.limits.check_columns(len(staged.paths))
    if plan.assumed_paths is not None:
        staged.has_outgrown_plan = not plan.assumed_paths >= set(map(path_key, staged.paths))
    if not plan.is_suggested or plan.settings.values.filter:
        staged.own_paths.update(batch.own_paths())
