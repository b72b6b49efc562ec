"""The import worker does all that is put on its queue, and takes no more than its share of the database."""

import math
from datetime import timedelta

import pytest
from django.conf import settings
from django.db import connection
from django.db.models import F
from django.test.utils import CaptureQueriesContext

from core.jobs import health
from core.jobs.lineup import AWAITED, ROUTINE, Entry, Lineup
from core.models.jobs import Heartbeat
from datasources.jobs.starting import start
from datasources.models import Run, Trigger
from headwater import import_worker
from headwater.spare_connections import spare_connections
from headwater.tasks import tick
from recipients import privacy
from recipients.segments import sizes
from tests.support.shop import ANN, BO, EDITOR


class Done:
    def is_alive(self):
        return False


@pytest.fixture
def worker(shop, monkeypatch):
    """A worker that does its chores in this process."""
    monkeypatch.setattr(import_worker, "_fork", lambda title, task, *arguments: task(*arguments) or Done())
    made = import_worker.ImportWorker()
    yield made
    made._hang_up()


def queued(lineup, key, server="", is_awaited=False):
    lineup.entries.append(Entry(key, is_awaited, server, since=0))


def started(lineup):
    return [entry.key for second in range(0, 100, 2) for entry in lineup.start_jobs(second)]


def test_it_does_the_schedulers_chores(shop, worker):
    shop.run(f"email\n{ANN}\n")
    segment = shop.segment("Ann", {"field": "email", "is": "contains", "value": "ann"})
    tick()
    worker._look_for_work()
    assert health.alive()["workers"]
    assert [noted.size for noted in sizes.sizes_of(segment)] == [1]


@pytest.mark.skipif(settings.ON_POSTGRESQL, reason="only SQLite's file is rewritten")
def test_a_rewriting_that_was_lost_is_made_up_for_within_the_hour_and_the_next_waits_for_a_day(shop, worker):
    def is_rewritten_after(hours):
        Heartbeat.objects.update(time=F("time") - timedelta(hours=hours))
        tick()
        with CaptureQueriesContext(connection) as statements:
            for name, arguments in worker._tasks():
                worker._start_chore(name, import_worker.app.tasks[name], *arguments)
        return "VACUUM" in [one["sql"] for one in statements]

    shop.run(f"email\n{ANN}\n{BO}\n")
    privacy.erase(shop.recipient(ANN), EDITOR)
    tick()
    assert "recipients.rewrite_after_erasures" in [name for name, _ in worker._tasks()]
    assert is_rewritten_after(hours=1)
    privacy.erase(shop.recipient(BO), EDITOR)
    assert [is_rewritten_after(hours=22), is_rewritten_after(hours=1)] == [False, True]


def test_it_says_that_it_is_stuck_though_other_workers_take_every_ping(shop, worker):
    start(Run, shop.source(url="https://example.com/c"), trigger=Trigger.SCHEDULE)
    worker._look_for_work()
    assert not health.hold_up()
    worker._lineup.entries[0].since -= ROUTINE.patience_seconds + 1
    worker._look_for_work()
    assert "waiting too long" in health.hold_up()


@pytest.mark.parametrize(("urgency", "slow_servers"), [(ROUTINE, 4), (AWAITED, 3)])
def test_a_few_slow_servers_with_many_sources_leave_a_process_for_a_quick_one(urgency, slow_servers):
    lineup = Lineup(places=2)
    for server in range(slow_servers):
        for source in range(20):
            queued(lineup, f"{server}-{source}", f"slow{server}.example", urgency is AWAITED)
    started(lineup)
    queued(lineup, "quick", "quick.example", urgency is AWAITED)
    assert started(lineup) == ["quick"]


def test_the_last_spare_connections_are_left_for_more_urgent_jobs():
    lineup = Lineup(places=2)
    lineup.spare_connections = ROUTINE.leaves_connections + 4
    for key in "abcd":
        queued(lineup, key)
    assert (started(lineup), lineup.is_short_of_connections) == (["a", "b"], True)
    for key in "efg":
        queued(lineup, key, is_awaited=True)
    assert started(lineup) == ["e", "f"]
    lineup.urgent = {"c", "d", "g"}
    assert started(lineup) == ["c", "d"]


def test_one_job_runs_however_short_the_database_is():
    lineup = Lineup(places=2)
    lineup.spare_connections = -5
    for key in "ab":
        queued(lineup, key)
    assert started(lineup) == ["a"]


def test_spare_connections_follow_the_lowest_limit(shop, worker):
    if not settings.ON_POSTGRESQL:
        assert spare_connections() == math.inf
        return
    assert 20 < spare_connections() < 100 - 24
    start(Run, shop.source(url="https://example.com/c"))
    for holder in ("ROLE postgres", f"DATABASE {connection.settings_dict['NAME']}"):
        connection.cursor().execute(f"ALTER {holder} CONNECTION LIMIT 6")
        try:
            worker._look_for_work()
            assert worker._lineup.is_short_of_connections
        finally:
            connection.cursor().execute(f"ALTER {holder} CONNECTION LIMIT -1")
