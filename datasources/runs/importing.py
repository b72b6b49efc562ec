"""One run: fetch, parse, map, validate, stage, compare, apply."""

from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any

from django.db import transaction
from django.utils import timezone

from datasources.formats.base import Reader
from datasources.inputs import reading
from datasources.jobs.tracker import Tracker
from datasources.mapping import conventions
from datasources.mapping.facts import RunFacts
from datasources.mapping.mapper import Mapper
from datasources.mapping.rows import NO_KEY, Problem, Rows
from datasources.models import Run, Source, Status
from datasources.runs.analysing import whole_structure
from datasources.runs.paths import InputPaths
from datasources.runs.planning import make_plan
from datasources.runs.problems import ProblemLog
from datasources.sources.saving import adopt_suggestion, note_seen_paths
from datasources.staging.scratch import Scratch
from datasources.targets import Import, Plan, Rejection
from datasources.values.text import as_written
from workspaces.locking import writing_to

_SKIPPED_NAMED = 5


def import_input(run: Run, tracker: Tracker) -> None:
    source = run.source
    config = source.reading_config | run.overrides
    with reading(run, config, tracker) as reader:
        structure = cache(lambda: whole_structure(reader, tracker))
        plan = make_plan(run, config, reader, structure)
        config, entries = plan.config, plan.entries
        facts = RunFacts(config, source.pk, run.pk, source.last_success_at, check_cancelled=tracker.check)
        if reader.header:
            # Known now, this spares reading the whole input.
            header = InputPaths(source, config, reader.header, is_header=True)
            header.check(entries)
            entries = header.workable(entries)
        mapper = Mapper(entries, source.target.keys(config), facts)
        if first := next(reader.batches(), None):
            mapper = mapper.primed_by(first)
        # A second pass is rare: it takes dates or numbers that the first batch left open.
        for _ in range(2):
            with Scratch(tracker.check) as scratch, ProblemLog() as problems:
                attempt = _Pass(run, reader, mapper, scratch, problems, tracker)
                attempt.stage(plan)
                readings = conventions.settled_readings(mapper.columns, reader.unit, lambda: structure().date_orders)
                if conventions.were_read_right(mapper.columns, readings):
                    return attempt.conclude(plan)
            mapper = mapper.reading_as(readings)
    raise AssertionError("The second pass reads every column the way that the first one settled.")


class _Pass:
    """One reading of the input, and what follows from it."""

    def __init__(
        self, run: Run, reader: Reader, mapper: Mapper, scratch: Scratch, problems: ProblemLog, tracker: Tracker
    ) -> None:
        self.run, self.reader, self.mapper, self.problems, self.tracker = run, reader, mapper, problems, tracker
        self.source, self.target, self.config = run.source, run.source.target, mapper.config
        scratch.values |= {"workspace": self.source.workspace_id, "source": self.source.pk, "run": run.pk}
        self.writer = self.target.writer(
            Import(self.source.workspace, self.source.pk, run.pk, self.config, mapper.entries, scratch)
        )
        self.counts: Counter[str] = Counter()
        self._unidentified = 0
        self._first_unidentified: list[int] = []
        self._paths = dict.fromkeys(reader.header or ())
        self._own_paths: set[str] = set()

    def stage(self, plan: Plan) -> None:
        self.tracker.enter("reading")
        self.writer.stage(self._rows(plan))

    def _rows(self, plan: Plan) -> Iterator[Rows]:
        for batch in self.reader.batches():
            if plan.grow and (added := plan.grow(batch)):
                self.mapper.extend(added)
            rows = self.mapper.map(batch)
            self.target.refine(rows)
            self.problems.add(rows.problems)
            unidentified = sorted(rows.unidentified)
            if self.target.reports_missing_keys:
                key = " and ".join(self.mapper.keys)
                self.problems.add(
                    [Problem(rows.positions[index], key, key, "", NO_KEY, False) for index in unidentified]
                )
            self.counts.update(
                read=len(rows), rejected=len(rows.rejected), skipped=len(unidentified) + len(rows.filtered)
            )
            self._unidentified += len(unidentified)
            self._first_unidentified += [rows.positions[index] for index in unidentified]
            del self._first_unidentified[_SKIPPED_NAMED:]
            self._paths |= dict.fromkeys(batch.paths())
            self.reader.input.limits.check_columns(len(self._paths))
            if not plan.is_suggested or self.config["filter"]:
                self._own_paths.update(batch.own_paths())
            self.tracker.progress.read, self.tracker.progress.rejected = self.counts["read"], self.counts["rejected"]
            yield rows

    def _warnings(self, plan: Plan) -> list[str]:
        if not self._paths and not self.counts["read"]:
            return []
        paths = InputPaths(self.source, self.config, list(self._paths), bool(self.reader.header), self._own_paths)
        found = [*paths.check(plan.entries), *paths.check_new(self.mapper.paths)]
        return [*self.reader.warnings, *plan.warnings, *found, *self._skipped_warning()]

    def _skipped_warning(self) -> list[str]:
        count, named = self._unidentified, ", ".join(map(str, self._first_unidentified))
        if count == 1:
            return [f"{self.reader.unit} {named} has no {self.target.key_label}, and was skipped."]
        more = f" and {count - _SKIPPED_NAMED:,} more" if count > _SKIPPED_NAMED else ""
        return (
            [f"{self.reader.unit}s {named}{more} have no {self.target.key_label}, and were skipped."] if count else []
        )

    def _log_rejections(self, rejections: Iterable[Rejection]) -> None:
        """Their records were not kept, so the input is read once more to find them."""
        labels = {entry.field.name: entry.label for entry in self.mapper.entries}
        batches, first, batch = self.reader.batches(), 1, None
        written: list[list[Any]] = []
        for seq, field, value, reason in rejections:
            while batch is None or seq >= first + len(batch):
                first, batch, written = first + len(batch or ()), next(batches), []
            written = written or self.mapper.written(batch)
            record = [as_written(column[seq - first]) for column in written]
            self.problems.add(
                [Problem(batch.positions[seq - first], field, labels.get(field, field), value, reason, True, record)]
            )

    def conclude(self, plan: Plan) -> None:
        warnings = self._warnings(plan)
        self._mapping = list(plan.mapping.items())
        if self._nothing_is_usable():
            with transaction.atomic():
                self._fail(warnings)
            return
        self.tracker.enter("waiting")
        with writing_to(self.source.workspace):
            self.tracker.enter("comparing")
            diff = self.writer.diff()
            self.counts.update(diff.counts)
            self._log_rejections(diff.rejections)
            if self._nothing_is_usable():
                self._fail(warnings)
                return
            self.tracker.enter("applying")
            self.writer.apply()
            self._remember(plan)
            self._finish(Status.SUCCEEDED, warnings=warnings + diff.warnings, changed_fields=diff.changed_fields)

    def _nothing_is_usable(self) -> bool:
        return 0 < self.counts["rejected"] == self.counts["read"] - self._unidentified

    def _fail(self, warnings: list[str]) -> None:
        message = f"No record could be used. {self.reader.unit} {self.problems.first_rejection}"
        self._finish(Status.FAILED, warnings=warnings, message=message)

    def _remember(self, plan: Plan) -> None:
        Source.objects.filter(pk=self.source.pk).update(last_success_at=timezone.now())
        if self.counts["read"] and self.run.may_save_mapping:
            if not self.run.upload_name and self.target.keeps_suggestion:
                adopt_suggestion(self.source, plan.mapping, conventions.date_order_found(self.mapper.columns))
            note_seen_paths(self.source, list(self._paths))

    def _finish(self, status: Status, **results: Any) -> None:
        self.problems.store(self.run)
        self.tracker.finish(
            status,
            counts=self.counts,
            problem_groups=self.problems.groups,
            unit=self.reader.unit,
            paths=self.mapper.paths,
            mapping=self._mapping,
            date_order=conventions.date_order_found(self.mapper.columns),
            **results,
        )
