"""Requests jobs, hands them to workers, takes their steps, and finds those that were lost or have died."""

import logging
import time
from collections.abc import Callable
from typing import Any

from django.db import IntegrityError, transaction
from django.db.models import F, Manager, QuerySet
from django.utils import timezone

from core.jobs.kinds import AnyJob, Caller, Next, all_kinds, kind_of, lock_of
from core.jobs.tracker import Observer
from core.models.jobs import Job, look_again_at
from core.queueing import queue_after_commit

logger = logging.getLogger(__name__)
_POLL_SECONDS = 0.2


def under_way(jobs: "Manager[AnyJob] | QuerySet[AnyJob]") -> AnyJob | None:
    """Return the unfinished one among a source's or campaign's jobs, unless it has died with its process."""
    kind = kind_of(jobs.model)
    job = jobs.filter(kind.unfinished).first()
    return None if job is None or kind.end_if_dead(job) else job


def request(
    jobs: "Manager[AnyJob] | QuerySet[AnyJob]", check: Callable[[], None] = lambda: None, **details: Any
) -> tuple[AnyJob, bool]:
    """Return a new job among `jobs`, or else the one that is under way, and say whether it is new.

    The model's unique constraint settles a race. `check` raises if the database had another reason to refuse the row.
    """
    while True:
        if job := under_way(jobs):
            return job, False
        try:
            with transaction.atomic():
                return jobs.create(**details), True
        except IntegrityError:
            check()


def nudge(job: Job) -> None:
    """Ask a worker to look at the job, once the present transaction has committed."""
    job.row().update(turn=F("turn") + 1, due_at=look_again_at())
    _queue_task(job, job.row().values_list("turn", flat=True).first())


def _queue_task(job: Job, turn: int | None) -> None:
    queue_after_commit("core.step", job._meta.label, job.pk, turn, queue=kind_of(type(job)).queue_of(job))


def _step(job: Job, caller: Caller) -> tuple[Next | None, Job | None]:
    """Return what follows for the job, and its successor."""
    kind, lock = kind_of(type(job)), lock_of(job)
    with lock as is_ours:
        return (kind.step(job, lock, caller), kind.successor(job)) if is_ours else (None, None)


def step(job: Job, observer: Observer | None = None, should_stop: Callable[[], bool] = lambda: False) -> Next | None:
    """Take the job's next step. This returns None if nothing more can be done, or another process is doing it."""
    following, successor = _step(job, Caller(observer, should_stop))
    if successor:
        nudge(successor)
    return following


def step_on_a_worker(job: Job, turn: int, should_stop: Callable[[], bool]) -> None:
    """Take one step and arrange the next. The worker is free in between, also for a job that this one waits for.

    A turn gets one step, however often its task was queued. Else long steps would let the queue grow without end.
    """
    if turn < job.turn:
        return
    following, successor = _step(job, Caller(None, should_stop))
    while successor and not should_stop():
        _log_ending(job)
        job, turn = successor, successor.turn
        following, successor = _step(job, Caller(None, should_stop))
    _log_ending(job)
    if successor:
        nudge(successor)
    elif following and following.at > timezone.now():
        job.row().filter(turn=turn).update(turn=turn + 1, due_at=following.at)
    # With a later task in the queue, a second chain of them would start here.
    elif following and job.turn == turn:
        time.sleep(_POLL_SECONDS * bool(following.waits_for))
        nudge(job)


def _log_ending(job: Job) -> None:
    if (present := job.row().first()) and not present.is_moving:
        logger.info("%s: %s", present, present.status)


def see_through(job: Job, observer: Observer | None = None) -> None:
    """Take the job to its end in the calling process, with or without workers beside it."""
    following, status = None, job.status
    while job.is_moving:
        # A job that is resting may have been cancelled meanwhile.
        if following is None or following.at <= timezone.now() or job.status != status:
            following = step(job, observer)
            status = job.status
        for other in following.waits_for if following else ():
            see_through(other)
        job.refresh_from_db()
        if kind_of(type(job)).end_if_dead(job):
            job.refresh_from_db()
        if job.is_moving and (following is None or following.at > timezone.now()):
            time.sleep(_POLL_SECONDS)


def requeue_lost_jobs() -> None:
    """Queue again each job that is due. The update is conditional, so that two schedulers do it once.

    The turn stays the same, so a job whose task is only waiting keeps its place in the queue.
    """
    for kind in all_kinds():
        for job in kind.model._default_manager.filter(kind.wants_a_worker, due_at__lte=timezone.now()):
            if job.row().filter(due_at=job.due_at).update(due_at=look_again_at()):
                _queue_task(job, job.turn)


def end_dead_jobs() -> None:
    for kind in all_kinds():
        for job in kind.model._default_manager.filter(kind.unfinished):
            if kind.end_if_dead(job):
                kind.recover(job)
