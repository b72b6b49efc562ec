"""Real workers and servers that die. After each fault the data is as before or as after, and the next run succeeds.

FAULT_KILLS sets the number of kills. `make faults` runs the suite in full.
"""

import os
import random
import signal
import threading
import time
from collections import Counter
from contextlib import suppress
from datetime import timedelta

import pytest
from celery import Celery
from django.conf import settings
from django.db import connection
from django.utils import timezone

from core import tasks
from core.jobs import atomic
from core.jobs.runner import end_dead_jobs, nudge, requeue_lost_jobs, step
from datasources.inputs import partial_path, spool_path, sweep_uploads, unpacked_path
from datasources.models import Run, Trigger
from recipients.models import LogEntry
from tests.support.services import children, wait_until
from tests.support.shop import counts, failure

PEOPLE = 12_000


class Export:
    """Each version moves everybody to another city and replaces a few members, so a part of a run would show."""

    def __init__(self, shop, site):
        self.shop, self.site, self.offered, self.stored = shop, site, 0, 0
        self._publish()
        self.source = shop.run(url=f"{site.url}/c", dataset="full").source

    def _publish(self):
        rows = (f"p{n}@example.com,City{self.offered}\n" for n in range(self.offered, self.offered + PEOPLE))
        self.site.pages["/c"] = "email,city\n" + "".join(rows)

    def next_run(self):
        self.offered += 1
        self._publish()
        # Not by hand or schedule, which the tick would try again by itself.
        return Run.objects.create(source=self.source, trigger=Trigger.COMMAND)

    def settle(self, run):
        """Wait for the run to end as the scheduler would have it, and check the data."""
        wait_until(lambda: end_dead_jobs() or run.refresh_from_db() or not run.is_active)
        self.stored = self.offered if run.status == "succeeded" else self.stored
        members = range(self.stored, self.stored + PEOPLE)
        assert self.shop.people() == {f"p{n}@example.com": {"city": f"City{self.stored}"} for n in members}
        assert LogEntry.objects.filter(write__run_id=run.pk).exists() == (run.status == "succeeded")
        return run.status


@pytest.fixture
def export(shop, site):
    return Export(shop, site)


def start_worker(command):
    """Returns a function that gives the import worker, whose forks do the runs."""
    command.environment["HEADWATER_IMPORT_PROCESSES"] = "1"
    server = command.start("serve", "--only", "imports")
    return lambda: wait_until(lambda: children(server.pid))[0]


def wait_until_started(run):
    wait_until(lambda: run.row().exclude(status="queued").exists())


def stage_of(run):
    run.refresh_from_db()
    return atomic.progress_of(run).stage if run.is_active else "ended"


def test_the_worker_is_killed_at_random_moments(export, command):
    runner, chance, outcomes = start_worker(command), random.Random(5), Counter()
    nudge(run := export.next_run())
    assert export.settle(run) == "succeeded"
    duration = run.seconds
    for number in range(int(os.environ.get("FAULT_KILLS", 3))):
        nudge(run := export.next_run())
        wait_until_started(run)
        worker = runner()
        # In turn the run's own process, and the worker that has forked it.
        victims = [worker] if number % 2 else children(worker, run.key)
        time.sleep(chance.uniform(0, duration * 1.1))
        stage = stage_of(run)
        for victim in victims:
            with suppress(ProcessLookupError):
                os.kill(victim, signal.SIGKILL)
        outcomes[stage, export.settle(run)] += 1
        wait_until(lambda victims=victims: runner() not in victims)
    nudge(run := export.next_run())
    assert export.settle(run) == "succeeded"
    wait_until(lambda: tasks.ping("workers") or not any((settings.DATA_DIR / "spool").iterdir()))
    print("Last stage reported before the kill, and the run's status:", dict(outcomes))


def test_input_that_a_process_left_after_its_run_had_ended_is_deleted(export, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(atomic.AtomicKind, "tidy_up", lambda *_: None)
        step(run := export.next_run())
    unpacked_path(run).mkdir(exist_ok=True)
    assert spool_path(run).exists()
    tasks.ping("workers")
    assert list((settings.DATA_DIR / "spool").iterdir()) == []


def test_the_copy_of_a_page_does_not_outlast_a_process_that_dies_while_fetching(export, site, command):
    spool, is_killed = settings.DATA_DIR / "spool", threading.Event()
    site.pages["/c"] = lambda request: is_killed.wait(60)
    process = command.start("sync", "People")
    wait_until(lambda: len(list(spool.iterdir())) == 2)
    process.kill()
    process.wait()
    is_killed.set()
    wait_until(lambda: end_dead_jobs() or not Run.objects.filter(status="running").exists())
    assert list(spool.iterdir()) == []


def test_an_upload_that_a_dead_process_was_receiving_is_deleted_later(shop):
    old, new = (settings.DATA_DIR / "spool" / name for name in ("tmpold.upload.csv", "tmpnew.upload.csv"))
    old.touch()
    new.touch()
    os.utime(old, (0, 0))
    sweep_uploads()
    assert (old.exists(), new.exists()) == (False, True)


def test_the_worker_is_killed_while_idle(export, command):
    runner = start_worker(command)
    nudge(run := export.next_run())
    export.settle(run)
    time.sleep(0.3)
    os.kill(runner(), signal.SIGKILL)
    nudge(run := export.next_run())
    assert export.settle(run) == "succeeded"


@pytest.mark.parametrize("stages", [("reading",), ("comparing", "applying")])
def test_postgresql_restarts_during_a_run(export, command, request, stages):
    if not settings.ON_POSTGRESQL:
        pytest.skip("for the round on PostgreSQL")
    postgres = request.getfixturevalue("postgres")
    start_worker(command)
    nudge(run := export.next_run())
    wait_until(lambda: stage_of(run) in (*stages, "applying", "ended"))
    postgres.stop()
    connection.close()
    postgres.start()
    export.settle(run)
    nudge(run := export.next_run())
    assert export.settle(run) == "succeeded"


def test_redis_restarts_during_a_run_and_forgets_the_queue(export, command, redis, monkeypatch):
    command.environment["REDIS_URL"] = redis.url
    tick_app = Celery(broker=redis.url, set_as_current=False)
    monkeypatch.setattr("headwater.celery.app", tick_app)
    monkeypatch.setattr("core.jobs.runner.look_again_at", lambda: timezone.now() + timedelta(seconds=1))

    nudge(run := export.next_run())
    redis.close()
    redis.start()
    start_worker(command)
    wait_until(lambda: requeue_lost_jobs() or stage_of(run) != "starting")
    redis.close()
    assert export.settle(run) == "succeeded"

    nudge(run := export.next_run())
    redis.start()
    wait_until(lambda: requeue_lost_jobs() or stage_of(run) == "ended")
    assert export.settle(run) == "succeeded"


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")  # noqa: PTH110
def test_the_spool_disk_is_full(export):
    run = export.next_run()
    partial_path(run).symlink_to("/dev/full")
    step(run)
    export.settle(run)
    assert "disk is full" in failure(run)
    assert counts(export.shop.run()) == {"created": 1, "updated": PEOPLE - 1, "removed": 1}
