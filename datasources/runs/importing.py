"""One run: fetch, parse, map, validate, stage, compare, check, apply."""

from functools import cache

from datasources.connectors.base import NotModified
from datasources.drops.taking import NothingWaiting
from datasources.formats.base import Reader
from datasources.inputs import fetch, reader_of
from datasources.jobs.tracker import Tracker
from datasources.mapping import conventions
from datasources.mapping.facts import RunFacts
from datasources.mapping.mapper import Mapper
from datasources.models import Run
from datasources.runs.analysing import whole_structure
from datasources.runs.concluding import Conclusion, end_as_unchanged, end_without_input
from datasources.runs.paths import InputPaths
from datasources.runs.planning import make_plan
from datasources.runs.problems import ProblemLog
from datasources.runs.reading import Reading
from datasources.runs.shortcut import Shortcut
from datasources.staging.scratch import Scratch
from datasources.targets import Plan


def import_input(run: Run, tracker: Tracker) -> None:
    config = run.source.reading_config | run.overrides
    shortcut = Shortcut(run, config)
    try:
        file, validators = fetch(run, tracker, shortcut.validators)
        if shortcut.applies_to(file, validators):
            raise NotModified
    except NotModified:
        return end_as_unchanged(run, shortcut, tracker)
    except NothingWaiting as reason:
        return end_without_input(run, str(reason), tracker)
    reader = reader_of(run, file, config, tracker)
    structure = cache(lambda: whole_structure(reader, tracker))
    plan = make_plan(run, config, reader, structure)
    mapper = _mapper(run, plan, reader, tracker)
    # A second pass is rare: it takes dates or numbers that the first batch left open.
    for _ in range(2):
        with Scratch(tracker.check) as scratch, ProblemLog() as problems:
            reading = Reading(run, plan, reader, mapper, scratch, problems)
            reading.stage(tracker)
            readings = conventions.settled_readings(mapper.columns, reader, lambda: structure().date_orders)
            if conventions.were_read_right(mapper.columns, readings):
                return Conclusion(run, reading, shortcut, tracker).reach()
        mapper = mapper.reading_as(readings)
    raise AssertionError("The second pass reads every column the way that the first one settled.")


def _mapper(run: Run, plan: Plan, reader: Reader, tracker: Tracker) -> Mapper:
    source, entries = run.source, plan.entries
    # Known now, these spare reading the whole input.
    for part, names in [("", reader.header)] if reader.header else reader.part_headers:
        header = InputPaths(source, plan.config, names, is_header=True, part=part)
        header.check(entries)
        entries = header.workable(entries)
    facts = RunFacts(plan.config, source.pk, run.pk, source.last_success_at, check_cancelled=tracker.check)
    mapper = Mapper(entries, source.target.keys(plan.config), facts)
    first = next(reader.batches(), None)
    return mapper.primed_by(first) if first else mapper
