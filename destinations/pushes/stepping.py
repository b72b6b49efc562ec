"""Takes a push some seconds further. Each piece of work stores its progress, so any step can carry on from another."""

import logging
import time
from collections.abc import Iterable
from datetime import datetime, timedelta

from django.conf import settings
from django.db import OperationalError
from django.db.models import Q
from django.utils import timezone

from core.errors import UserError
from core.jobs.kinds import Caller, JobKind, Next
from core.outbound.failures import PassingError, RateLimited
from core.process_locks import ProcessLock
from core.waiting import Locked
from datasources.models import ACTIVE, Status
from destinations.access import opened
from destinations.models import Push, Stage
from destinations.platforms.base import MailPlatform
from destinations.pushes import comparing, consent, endings, guards, planning, reading, sending
from destinations.pushes.work import Outdated, Work, recount

logger = logging.getLogger(__name__)
STEP_SECONDS = 8
# The pauses after a passing failure. The push fails after the last.
PAUSES = (1, 4)
# A resting push wakes this often, for the opt-outs that have come meanwhile.
_LONGEST_REST = timedelta(seconds=5)
# Failures count as in a row until one of these has changed.
_PROGRESS = ("stage", "place", "done")
_WAS_CANCELLED = "Cancelled. What had been sent stays, and the next push carries on."


class PushKind(JobKind[Push]):
    pool = "workers"
    unfinished = wants_a_worker = Q(status__in=ACTIVE)

    def queue_of(self, job: Push) -> str:
        return "imports"

    def is_awaited(self, job: Push) -> bool:
        """Any step may carry opt-outs."""
        return True

    def urgently_needs(self) -> Iterable[Push]:
        return Push.objects.filter(self.unfinished, is_consent_only=True)

    def step(self, job: Push, lock: ProcessLock, caller: Caller) -> Next | None:
        push = job.row().filter(self.unfinished).select_related("destination__workspace").first()
        if push is None:
            return None
        try:
            return _step(push, caller)
        except Outdated:
            return Next()
        except Locked:
            return _in(2)
        except PassingError as error:
            return _after_a_passing_failure(push, error)
        except UserError as error:
            endings.end(push, Status.FAILED, str(error))
        except OperationalError:
            # The database is away. The push is as it was, and the scheduler queues it again.
            raise
        except Exception:
            logger.exception("%s failed unexpectedly", push)
            message = (
                "The platform's answer was not understood, or something else went wrong. The server's log has more."
            )
            endings.end(push, Status.FAILED, message)
        return None


def _in(seconds: float) -> Next:
    return Next(timezone.now() + timedelta(seconds=seconds))


def _after_a_passing_failure(push: Push, error: PassingError) -> Next | None:
    stalled_at = push.stalled_at or timezone.now()
    if isinstance(error, RateLimited):
        pause, attempts = 10 if error.retry_after is None else error.retry_after, push.attempts
        gives_up = (timezone.now() - stalled_at).total_seconds() + pause > settings.FETCH_DEADLINE
    else:
        gives_up, attempts = push.attempts >= len(PAUSES), push.attempts + 1
        pause = 0 if gives_up else PAUSES[push.attempts]
    if gives_up:
        endings.end(push, Status.FAILED, f"{error} The next push carries on from here.")
        return None
    message = f"{push.destination.platform.label} is not ready, so the push waits and tries again."
    push.row().update(attempts=attempts, stalled_at=stalled_at, message=message)
    # One endpoint's long limit must not keep opt-outs from another.
    return _in(min(pause, 30))


def start_over(push: Push) -> None:
    """Forget its plan. What it has sent stays counted."""
    push.changes.all().delete()
    push.examples.exclude(topic__in=("brought_back", "opted_out", "refused_opt_out")).delete()
    push.row().update(revision=push.destination.revision, stage=Stage.READING, place={}, planned={})
    push.refresh_from_db(fields=["revision", "stage", "place", "planned"])


def _step(push: Push, caller: Caller) -> Next | None:
    if push.status == Status.QUEUED:
        push.row().filter(status=Status.QUEUED).update(status=Status.RUNNING)
    if push.revision != push.destination.revision:
        start_over(push)
    if push.destination.is_draft and not push.is_preview:
        endings.end(push, Status.CANCELLED, "Its audience was changed, and the new one waits for a preview.")
        return None
    until, progress = time.monotonic() + STEP_SECONDS, push.row().values_list(*_PROGRESS).first()
    with opened(push.destination) as platform:
        stages = _Stages(Work(push, platform))
        while push.is_moving:
            if push.row().filter(cancel_requested=True).exists():
                endings.end(push, Status.CANCELLED, "Cancelled." if push.is_preview else _WAS_CANCELLED)
            elif rests_until := stages.work_a_little():
                if (seconds := (rests_until - timezone.now()).total_seconds()) > 1:
                    return Next(min(rests_until, timezone.now() + _LONGEST_REST))
                time.sleep(max(seconds, 0))
            if push.is_moving and push.stalled_at and push.row().values_list(*_PROGRESS).first() != progress:
                push.attempts, push.stalled_at = 0, None
                push.row().update(attempts=0, stalled_at=None, message="")
            if push.is_moving and (time.monotonic() > until or caller.should_stop()):
                return Next()
    return None


class _Stages:
    """The order of a push's work."""

    def __init__(self, work: Work) -> None:
        self._work, self._push = work, work.push
        self._planner: planning.Planner | None = None

    def work_a_little(self) -> datetime | None:
        """Do the most pressing piece of work, or return until when there is none."""
        work = self._work
        if not self._push.is_preview:
            if consent.send_what_cannot_wait(work):
                return None
            if work.destination.ticket and isinstance(work.platform, MailPlatform):
                return sending.ask_about_the_job(work, work.platform)
        stages = {
            Stage.READING: self._read,
            Stage.COMPARING: self._compare,
            Stage.PLANNING: self._plan,
            Stage.SENDING: self._send,
        }
        stages[Stage(self._push.stage)]()
        return None

    def _read(self) -> None:
        work, push = self._work, self._push
        if isinstance(work.platform, MailPlatform) and not reading.read_a_page(work, work.platform):
            return
        with work.recording():
            # Someone may have asked for a whole push while this one was reading.
            if push.row().filter(is_consent_only=True).exists():
                self._succeed()
                return
            push.is_consent_only = False
            work.enter(
                Stage.COMPARING if comparing.is_due(work.destination) and not push.is_preview else Stage.PLANNING
            )

    def _compare(self) -> None:
        assert isinstance(self._work.platform, MailPlatform)
        comparing.compare_a_page(self._work, self._work.platform)

    def _plan(self) -> None:
        work, push = self._work, self._push
        if "mark" not in push.place:
            planning.begin(work)
        if push.place.get("after", "") is not None:
            self._planner = self._planner or planning.Planner(work)
            self._planner.plan_a_page()
            return
        with work.recording():
            if not push.is_preview and (push.done or push.planned.get("changes")):
                recount(work.destination)
            holds = list(guards.holds_for(push, work.destination.size))
            push.planned = endings.with_standing_outcomes(push.planned, work.destination)
            if push.is_preview:
                endings.end(push, Status.PREVIEWED, planned=push.planned, holds=holds)
            elif holds:
                message = " ".join(hold["text"] for hold in holds)
                endings.end(push, Status.HELD, message, planned=push.planned, holds=holds)
            else:
                work.enter(Stage.SENDING)

    def _send(self) -> None:
        if sending.send_a_batch(self._work):
            with self._work.recording():
                self._work.destination.note(settled=self._push.place["mark"])
                self._succeed()

    def _succeed(self) -> None:
        has_done_something = self._push.done or self._push.planned.get("changes")
        endings.end(self._push, Status.SUCCEEDED if has_done_something else Status.UNCHANGED)
