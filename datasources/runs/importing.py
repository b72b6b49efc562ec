"""One run: fetch, parse, map, validate, stage, compare, apply."""

from collections import Counter
from collections.abc import Iterator
from functools import cache
from typing import Any

from django.db import transaction
from django.utils import timezone

from datasources.formats.base import Reader
from datasources.inputs import reading
from datasources.jobs.tracker import Tracker
from datasources.mapping import conventions
from datasources.mapping.mapper import Mapper
from datasources.mapping.rows import Rows
from datasources.models import Run, Source, Status
from datasources.runs import planning
from datasources.runs.analysing import whole_structure
from datasources.runs.problems import ProblemLog
from datasources.setting import Config
from datasources.sources.saving import adopt_suggestion
from datasources.staging.scratch import Scratch
from datasources.targets import Import
from workspaces.locking import writing_to

_SKIPPED_NAMED = 5


def import_input(run: Run, tracker: Tracker) -> None:
    config = run.source.config | run.overrides
    with reading(run, config, tracker) as reader:
        structure = cache(lambda: whole_structure(reader, tracker))
        plan = planning.make_plan(run.source, reader, structure)
        if plan is None:
            with transaction.atomic():
                _succeed(run, tracker)
            return None
        if reader.header:
            # Known now, this spares reading the whole input.
            planning.check_header(run.source, plan.entries, reader.header)
        mapper = Mapper(plan.entries, run.source.target.key, config)
        if first := next(reader.batches(), None):
            mapper = mapper.primed_by(first)
        # A second pass is rare: it takes dates or numbers that the first batch left open.
        for _ in range(2):
            with Scratch(tracker.check) as scratch, ProblemLog() as problems:
                attempt = _Pass(run, config, reader, mapper, scratch, problems, tracker)
                attempt.stage()
                readings = conventions.settled_readings(mapper.columns, reader.unit, lambda: structure().date_orders)
                if conventions.were_read_right(mapper.columns, readings):
                    return attempt.conclude(plan)
            mapper = mapper.reading_as(readings)
    raise AssertionError("The second pass reads every column the way that the first one settled.")


def _succeed(run: Run, tracker: Tracker, **results: Any) -> None:
    Source.objects.filter(pk=run.source_id).update(last_success_at=timezone.now())
    tracker.finish(Status.SUCCEEDED, **results)


class _Pass:
    """One reading of the input, and what follows from it."""

    def __init__(
        self,
        run: Run,
        config: Config,
        reader: Reader,
        mapper: Mapper,
        scratch: Scratch,
        problems: ProblemLog,
        tracker: Tracker,
    ) -> None:
        self.run, self.reader, self.mapper, self.problems, self.tracker = run, reader, mapper, problems, tracker
        self.source, self.target = run.source, run.source.target
        scratch.values |= {"workspace": self.source.workspace_id, "source": self.source.pk, "run": run.pk}
        self.writer = self.target.writer(
            Import(self.source.workspace, self.source.pk, run.pk, config, mapper.entries, scratch)
        )
        self.counts: Counter[str] = Counter()
        self._first_skipped: list[int] = []
        self._paths: dict[str, None] = {}

    def stage(self) -> None:
        self.tracker.enter("reading")
        self.writer.stage(self._rows())

    def _rows(self) -> Iterator[Rows]:
        for batch in self.reader.batches():
            rows = self.mapper.map(batch)
            self.target.refine(rows)
            self.problems.add(rows.problems)
            self.counts.update(read=len(rows), rejected=len(rows.rejected), skipped=len(rows.skipped))
            self._first_skipped += [rows.positions[index] for index in sorted(rows.skipped)]
            del self._first_skipped[_SKIPPED_NAMED:]
            self._paths |= dict.fromkeys(batch.paths())
            self.tracker.progress.read, self.tracker.progress.rejected = self.counts["read"], self.counts["rejected"]
            yield rows

    def _warnings(self) -> list[str]:
        if self.reader.header:
            lacking = planning.check_header(self.source, list(self.mapper.entries), self.reader.header)
        elif self.counts["read"]:
            lacking = planning.check_records(self.source, self.mapper.columns, list(self._paths))
        else:
            lacking = []
        added = planning.check_new_paths(self.source, list(self._paths), self.mapper.paths)
        return [*self.reader.warnings, *lacking, *added, *self._skipped_warning()]

    def _skipped_warning(self) -> list[str]:
        count, named = self.counts["skipped"], ", ".join(map(str, self._first_skipped))
        if count == 1:
            return [f"{self.reader.unit} {named} has no {self.target.key_label}, and was skipped."]
        more = f" and {count - _SKIPPED_NAMED:,} more" if count > _SKIPPED_NAMED else ""
        return (
            [f"{self.reader.unit}s {named}{more} have no {self.target.key_label}, and were skipped."] if count else []
        )

    def conclude(self, plan: planning.Plan) -> None:
        counts, date_order = self.counts, conventions.date_order_found(self.mapper.columns)
        results = {
            "warnings": self._warnings(),
            "problem_groups": self.problems.groups,
            "unit": self.reader.unit,
            "paths": self.mapper.paths,
            "date_order": date_order,
        }
        if counts["rejected"] and counts["read"] == counts["rejected"] + counts["skipped"]:
            message = f"No record could be used. {self.reader.unit} {self.problems.first_rejection}"
            with transaction.atomic():
                self.problems.store(self.run)
                self.tracker.finish(Status.FAILED, message=message, counts=counts, **results)
            return
        self.tracker.enter("waiting")
        with writing_to(self.source.workspace):
            self.tracker.enter("comparing")
            diff = self.writer.diff()
            counts.update(diff.counts)
            self.tracker.enter("applying")
            self.writer.apply()
            self.problems.store(self.run)
            if self.run.may_save_mapping and not self.run.upload_name and counts["read"]:
                adopt_suggestion(self.source, plan.mapping, date_order, list(self._paths))
            _succeed(self.run, self.tracker, counts=counts, changed_fields=diff.changed_fields, **results)
