"""What the runner promises for every kind of job."""

from datetime import timedelta

import pytest
from django.utils import timezone

from core import tasks
from core.jobs import health, runner
from core.jobs.kinds import Next, all_kinds, lock_of
from core.models.jobs import look_again_at
from datasources.jobs.starting import start
from datasources.models import Analysis, Run, Undo
from delivery.models import Send
from delivery.sending import controls
from delivery.sending.stepping import SendKind
from tests.support.shop import ANN


@pytest.fixture
def broker(monkeypatch):
    """The arguments of the tasks that are queued."""
    queued = []
    monkeypatch.setattr(runner, "queue_after_commit", lambda task, *arguments, queue: queued.append(arguments))
    return queued


@pytest.fixture(params=["run", "analysis", "undo", "send"])
def ask(request, shop, broker):
    """Asks for a job of each kind in turn."""
    run = shop.run(f"email\n{ANN}\n")
    campaign = shop.campaign()
    return {
        "run": lambda: start(Run, run.source),
        "analysis": lambda: start(Analysis, run.source),
        "undo": lambda: start(Undo, run.source, run=run, with_opt_outs=False),
        "send": lambda: controls.start(campaign, "test"),
    }[request.param]


def work_off(broker, job):
    while broker:
        tasks.step(*broker.pop(0))
    job.refresh_from_db()


def test_asking_twice_gives_one_job_and_workers_take_it_to_its_end(ask, broker, shop):
    job = ask()
    assert ask() == job
    work_off(broker, job)
    assert job.finished_at and not job.is_moving


def test_a_job_whose_task_was_lost_is_queued_again_once(ask, broker):
    job = ask()
    broker.clear()
    runner.requeue_lost_jobs()
    assert broker == []
    job.row().update(due_at=timezone.now())
    runner.requeue_lost_jobs()
    runner.requeue_lost_jobs()
    assert len(broker) == 1
    work_off(broker, job)
    assert job.finished_at


def test_a_job_whose_lock_is_held_is_left_to_its_holder(ask, broker):
    job = ask()
    status = job.status
    with lock_of(job):
        work_off(broker, job)
        runner.end_dead_jobs()
    assert job.row().get().status == status


def test_a_task_for_a_job_that_has_been_deleted_does_nothing(ask, broker):
    job = ask()
    job.row().delete()
    tasks.step(*broker.pop())
    assert broker == []


def test_each_kind_has_locks_of_its_own_and_a_pool_that_is_watched():
    kinds = all_kinds()
    assert len({kind.model.lock_space for kind in kinds}) == len(kinds) >= 4
    assert {kind.pool for kind in kinds} <= health.POOLS.keys()


@pytest.mark.parametrize("seconds_to_next_step", [0, 60])
def test_jobs_with_long_steps_take_turns_and_do_not_fill_the_queue(shop, broker, monkeypatch, seconds_to_next_step):
    shop.run(f"email\n{ANN}\n")
    sends, stepped = [controls.start(shop.campaign(name=name), "test") for name in "ABC"], []

    def long_step(kind, job, lock, caller):
        stepped.append(job)
        Send.objects.filter(due_at__lte=look_again_at()).update(due_at=timezone.now())
        runner.requeue_lost_jobs()
        return Next(timezone.now() + timedelta(seconds=seconds_to_next_step))

    monkeypatch.setattr(SendKind, "step", long_step)
    while broker and len(stepped) < 12:
        tasks.step(*broker.pop(0))
    assert stepped == sends * (1 if seconds_to_next_step else 4)
    assert len(broker) <= 12
