"""The job that works out a data quality page, and when a page asks for it."""

from datetime import datetime, timedelta
from itertools import islice

import msgspec
from django.db.models import Case, TextField, Value, When
from django.db.models.functions import Cast, Coalesce
from django.utils import timezone

from core.jobs import runner
from core.jobs.atomic import AtomicKind
from core.jobs.tracker import Tracker
from datasources.staging.layout import decode_json
from datasources.staging.scratch import Scratch
from recipients.fields import stored_fields
from recipients.lists import UNLISTED, is_listed_or_has_agreed
from recipients.mailable import objection
from recipients.models import CheckStatus, Kind, LogEntry, QualityCheck
from recipients.quality.duplicates import Finder, save_pairs
from recipients.quality.figures import Figures, Person, Tally
from recipients.quality.scopes import Scope
from recipients.store import log
from workspaces.locking import writing_to

_AT_ONCE = 2000
# A result that is out of date is renewed unasked once it is this many times older than it took to work out.
_REST = 30
_SECONDS_THAT_NEED_NO_REST = 5


def start_check(scope: Scope, actor: str) -> QualityCheck:
    """Return a new check, or the one that is under way."""
    check, is_new = runner.request(scope.checks, workspace=scope.workspace, scope=scope.key, actor=actor)
    if is_new:
        runner.nudge(check)
    return check


def last_result(scope: Scope) -> QualityCheck | None:
    return scope.checks.filter(status=CheckStatus.SUCCEEDED).first()


def figures_of(check: QualityCheck) -> Figures:
    return msgspec.convert(check.result, Figures)


def has_rested(check: QualityCheck) -> bool:
    """Say whether checking again unasked would leave the workers free most of the time."""
    seconds, ended = check.seconds or 0, check.finished_at or check.created_at
    return seconds < _SECONDS_THAT_NEED_NO_REST or timezone.now() > ended + timedelta(seconds=seconds * _REST)


def delete_expired(limit: datetime) -> None:
    QualityCheck.objects.filter(finished_at__lt=limit).delete()


class CheckKind(AtomicKind[QualityCheck]):
    stages = {
        "reading": "Looking at everyone",
        "pairing": "Looking for duplicates",
        "waiting": "Waiting for its turn to write",
    }
    computing_stages = stages

    def is_awaited(self, job: QualityCheck) -> bool:
        return True

    def work(self, job: QualityCheck, tracker: Tracker) -> None:
        while not self._attempt(job, tracker):
            pass

    def _attempt(self, job: QualityCheck, tracker: Tracker) -> bool:
        """Return False if someone was erased meanwhile, whose values the result must not have."""
        workspace = job.workspace
        scope = Scope.with_key(workspace, job.scope)
        tracker.enter("reading")
        position, basis = log.position(workspace), scope.basis()
        figures, finder = _read(scope, tracker)
        tracker.enter("pairing")
        # The larger cache of bulk work would come on top of the finder's hashes, and gain nothing.
        with Scratch(tracker.check, is_bulk=False) as scratch:
            scratch.create("found_pairs", first_id="integer", second_id="integer", sign="integer")
            for pairs in finder.pairs():
                tracker.check()
                scratch.load("found_pairs", pairs)
            scratch.analyze("found_pairs")
            tracker.enter("waiting")
            with writing_to(workspace):
                since = workspace.writes.filter(number__gt=position)
                if LogEntry.objects.filter(write__in=since, kind=Kind.ERASED).exists():
                    return False
                scope.checks.exclude(pk=job.pk).delete()
                save_pairs(job, scratch)
                tracker.finish(CheckStatus.SUCCEEDED, basis=basis, result=msgspec.to_builtins(figures))
        return True


def _read(scope: Scope, tracker: Tracker) -> tuple[Figures, Finder]:
    workspace, people = scope.workspace, scope.people
    tally, finder, total = Tally(stored_fields(workspace)), Finder(), people.count()
    unlisted = Case(When(~is_listed_or_has_agreed(workspace), then=Value(UNLISTED)))
    why_not_mailed = Coalesce(objection(workspace), unlisted, output_field=TextField())
    rows = people.values_list("pk", "email", Cast("fields", TextField()), why_not_mailed).iterator(_AT_ONCE)
    tracker.progress.read = 0
    while page := list(islice(rows, _AT_ONCE)):
        some = [Person(pk, email, decode_json(fields)) for pk, email, fields, _ in page]
        tally.add(some, [row[-1] for row in page])
        finder.add(some)
        tracker.progress.read += len(page)
        tracker.advance(tracker.progress.read / max(total, tracker.progress.read))
    return tally.figures(), finder
