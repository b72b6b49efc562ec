"""One run, from top to bottom: fetch, plan, read and stage, compare, judge, apply.

Short cuts go by what the start of the input, or the last run, suggests. A stage that finds this wrong says so in what
it returns, and the input is read again.
"""

from collections.abc import Callable
from enum import Enum, auto
from functools import cache

from core.jobs.tracker import Tracker
from datasources.connectors.base import NotModified
from datasources.drops.taking import NothingWaiting
from datasources.errors import RunError
from datasources.fingerprints.known import Doubt
from datasources.formats.guess import Guess
from datasources.formats.whole_input import WholeInput
from datasources.guard_settings import GuardSettings
from datasources.inputs import adopt_upload, discard_spool
from datasources.mapping.conventions import OpenDates, settled_readings, were_read_right
from datasources.mapping.structure import Structure
from datasources.models import Run
from datasources.runs import endings, marks
from datasources.runs.analysing import whole_structure
from datasources.runs.comparing import compare
from datasources.runs.fetching import fetch, has_own_input, reader_of
from datasources.runs.findings import findings_about
from datasources.runs.guards import holds_for
from datasources.runs.planning import first_mapper, make_plan
from datasources.runs.problems import ProblemLog
from datasources.runs.reading import Attempt, StagedInput, stage_input
from datasources.runs.shortcut import Shortcut
from datasources.runs.snapshots import check_as_reviewed, settings_now
from datasources.runs.task import Task
from datasources.staging.scratch import Scratch
from workspaces.locking import writing_to


class _NeedsEverything(Exception):
    """What has changed cannot be judged by itself, so the run starts again and asks for all records."""


class Ending(Enum):
    ENDED = auto()
    # The records are not where the start of the input had them, or have paths that the first ones lack.
    GUESSED_WRONG = auto()


def import_input(run: Run, tracker: Tracker) -> None:
    _note_start(run)
    if has_own_input(run):
        _fetch_and_import(run, tracker)
        return
    marks.begin(run, may_ask_for_changes=True)
    try:
        _fetch_and_import(run, tracker)
    except _NeedsEverything:
        discard_spool(run)
        marks.begin(run, may_ask_for_changes=False)
        _fetch_and_import(run, tracker)


def _fetch_and_import(run: Run, tracker: Tracker) -> None:
    config, target = marks.config_for(run), run.source.target
    shortcut = Shortcut(run, config)
    task = Task(
        run, tracker, target, config["target"], target.settings_from(config), GuardSettings.of(config), shortcut
    )
    try:
        file, validators = fetch(run, tracker, shortcut.validators)
    except NotModified:
        return endings.end_as_unchanged(task)
    except NothingWaiting as reason:
        return endings.end_without_input(task, str(reason))
    if shortcut.applies_to(file, validators):
        return endings.end_as_unchanged(task)
    try:
        reader = reader_of(run, file, config, tracker)
        if _import_by_guess(task, reader) is Ending.GUESSED_WRONG:
            _import(task, reader, guess=None)
    except RunError:
        _doubt_changes(run)
        raise
    return None


def _doubt_changes(run: Run) -> None:
    """A few records may lack a path, leave their dates open or trip a guard where all of them would not."""
    if run.changes_since and not has_own_input(run):
        raise _NeedsEverything


def _note_start(run: Run) -> None:
    if run.approved_by:
        check_as_reviewed(run)
    run.settings = settings_now(run.source)
    run.row().update(settings=run.settings)
    if run.upload and not run.is_preview and not run.overrides:
        adopt_upload(run.upload)


def _import_by_guess(task: Task, reader: WholeInput) -> Ending:
    with Guess(reader.parser) as guess:
        try:
            return _import(task, reader, guess)
        except RunError:
            # No failure may rest on the guess.
            if guess.holds():
                raise
            return Ending.GUESSED_WRONG


def _import(task: Task, reader: WholeInput, guess: Guess | None) -> Ending:
    structure = cache(lambda: whole_structure(reader, task.tracker))
    plan = make_plan(task, reader, structure, may_guess=guess is not None)
    outcome: Attempt | Ending = Attempt(first_mapper(task, plan, reader))
    # A second reading is rare. It takes dates or numbers that the first batch left open, or a fingerprint in doubt.
    while isinstance(outcome, Attempt):
        with Scratch(task.tracker.check) as scratch, ProblemLog() as problems:
            staged = stage_input(task, reader, plan, outcome, scratch, problems)
            outcome = _check_short_cuts(staged, outcome, guess, structure) or _conclude(task, staged, outcome)
        # Its fingerprints would else stay in memory beside those of the next reading.
        del staged
    return outcome


def _check_short_cuts(
    staged: StagedInput, attempt: Attempt, guess: Guess | None, structure: Callable[[], Structure]
) -> Attempt | Ending | None:
    """Return how to read the input again, if all of it has shown that this reading went by something wrong."""
    if guess and (not guess.holds() or staged.has_outgrown_plan):
        return Ending.GUESSED_WRONG
    if doubt := staged.known.doubt_about_input():
        return attempt.doubting(doubt)
    readings = settled_readings(attempt.mapper.columns, staged.reader, lambda: structure().date_orders)
    if isinstance(readings, OpenDates):
        # The message names the first record of each kind, which may be one that was passed over.
        if staged.known.passed:
            return attempt.doubting(Doubt(is_total=True))
        raise RunError(readings.message)
    return None if were_read_right(attempt.mapper.columns, readings) else attempt.reading_as(readings)


def _conclude(task: Task, staged: StagedInput, attempt: Attempt) -> Attempt | Ending:
    findings = findings_about(task, staged)
    if findings.nothing_is_usable:
        _doubt_changes(task.run)
        endings.fail(task, staged, findings)
        return Ending.ENDED
    task.tracker.enter("waiting")
    with writing_to(task.source.workspace):
        task.tracker.enter("comparing")
        diff = compare(task, staged)
        if isinstance(diff, Doubt):
            return attempt.doubting(diff)
        staged.log_rejections(diff.rejections)
        if diff.unidentified:
            staged.note_unidentified(diff.unidentified)
            findings = findings_about(task, staged)
        findings = findings.with_diff(diff)
        holds = holds_for(task, staged, findings, diff)
        if holds or findings.nothing_is_usable or diff.rests_on_absence or marks.has_lapsed(task.run):
            _doubt_changes(task.run)
        if findings.nothing_is_usable:
            endings.fail(task, staged, findings)
        elif task.run.is_preview:
            endings.preview(task, staged, findings, diff, holds)
        elif holds and not task.run.approved_by:
            endings.hold(task, staged, findings, diff, holds)
        else:
            endings.apply(task, staged, findings, diff, holds)
    return Ending.ENDED
