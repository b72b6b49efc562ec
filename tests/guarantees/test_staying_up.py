"""Slow servers hold up nothing else, urgent work goes first, and a queue that is stuck says so."""

from datetime import timedelta
from itertools import islice

import pytest
from django.core.management import CommandError, call_command
from django.db import connection
from django.utils import timezone

from core import tasks
from core.downloads import csv_download
from core.errors import Cancelled
from core.jobs import atomic, health, places, runner
from core.jobs.kinds import kind_of, urgent_keys
from core.jobs.lineup import AWAITED, ROUTINE, URGENT, Entry, Lineup, State
from core.models.jobs import Heartbeat
from datasources.jobs.starting import start
from datasources.models import Run, Trigger
from delivery.sending import controls
from headwater.import_worker import ImportWorker
from tests.support.heartbeats import everything_answers
from tests.support.services import wait_until
from tests.support.shop import ANN


def line_up(lineup, *keys, state=State.QUEUED, is_awaited=False, server=""):
    entries = [Entry(str(key), is_awaited, server, since=0, state=state) for key in keys]
    lineup.entries += entries
    return entries


def keys(entries):
    return [entry.key for entry in entries]


def started_among_slow_servers(lineup):
    return [entry.key for second in range(0, 100, 2) for entry in lineup.start_jobs(second)]


def test_no_more_jobs_compute_than_there_are_places_and_the_most_urgent_is_next():
    lineup = Lineup(places=2)
    first, second, _, _ = line_up(lineup, "a", "b", "c", "d", state=State.WANTS_PLACE)
    assert keys(lineup.grant_places(1)) == ["a", "b"]
    line_up(lineup, "by hand", state=State.WANTS_PLACE, is_awaited=True)
    lineup.urgent = {"d"}
    assert keys(lineup.grant_places(2)) == []
    first.enter(State.WITHOUT_PLACE, 3)
    assert keys(lineup.grant_places(3)) == ["d"]
    lineup.entries.remove(second)
    assert keys(lineup.grant_places(4)) == ["by hand"]


def test_slow_jobs_of_one_class_leave_processes_for_the_others():
    lineup = Lineup(places=2)
    line_up(lineup, *range(100), is_awaited=True)
    assert len(started_among_slow_servers(lineup)) == AWAITED.processes
    line_up(lineup, *range(100, 200))
    assert len(started_among_slow_servers(lineup)) == ROUTINE.processes
    lineup.urgent = {"199"}
    assert started_among_slow_servers(lineup) == ["199"]


def test_one_slow_server_with_many_sources_does_not_starve_the_others():
    lineup = Lineup(places=2)
    line_up(lineup, *range(50), server="slow.example")
    line_up(lineup, "other", server="quick.example")
    assert started_among_slow_servers(lineup) == [*map(str, range(ROUTINE.at_one_server)), "other"]


def test_fetching_does_not_run_far_ahead_of_computing_unless_someone_waits():
    lineup = Lineup(places=2)
    line_up(lineup, "a", "b", state=State.COMPUTING)
    line_up(lineup, "c", "d", state=State.WANTS_PLACE)
    line_up(lineup, "e")
    line_up(lineup, "by hand", is_awaited=True)
    assert started_among_slow_servers(lineup) == ["by hand"]


def test_a_job_has_one_process_at_a_time():
    lineup = Lineup(places=2)
    line_up(lineup, "a", "a")
    assert started_among_slow_servers(lineup) == ["a"]


def test_an_urgent_job_is_overdue_sooner_than_a_scheduled_one():
    lineup = Lineup(places=1)
    line_up(lineup, "long", state=State.COMPUTING)
    line_up(lineup, "urgent", "scheduled", state=State.WANTS_PLACE)
    lineup.urgent = {"urgent"}
    assert keys(lineup.overdue(URGENT.patience_seconds)) == []
    assert keys(lineup.overdue(URGENT.patience_seconds + 1)) == ["urgent"]
    assert keys(lineup.overdue(ROUTINE.patience_seconds + 1)) == ["urgent", "scheduled"]


@pytest.mark.parametrize("transactional", [True, False])
def test_a_transactional_send_makes_the_run_that_it_waits_for_urgent(shop, site, mail, transactional):
    site.pages["/c"] = f"email\n{ANN}\n"
    source = shop.run(url=f"{site.url}/c", before_campaign=True).source
    scheduled = start(Run, source, trigger=Trigger.SCHEDULE)
    start(Run, shop.source("Other", url=f"{site.url}/c"), trigger=Trigger.SCHEDULE)
    assert (kind_of(Run).is_awaited(scheduled), kind_of(Run).server_of(scheduled)) == (False, f"127.0.0.1:{site.port}")
    send = controls.start(shop.campaign(transactional=transactional), "test")
    assert urgent_keys() == ({scheduled.key} if transactional else set())
    controls.cancel(send, "test")
    assert urgent_keys() == set()


def test_a_run_takes_its_place_after_fetching_and_can_be_cancelled_while_it_waits(shop, site, monkeypatch):
    events = []

    def never_granted(key, while_waiting):
        events.append(("wanted", len(site.requests)))
        while_waiting()
        wait_until(lambda: atomic.progress_of(run.row().get()).label == "Waiting for other imports to finish")
        atomic.cancel(run)
        with pytest.raises(Cancelled):
            wait_until(while_waiting)
        while_waiting()

    monkeypatch.setattr(places, "take", never_granted)
    monkeypatch.setattr(places, "give_back", lambda: events.append("given back"))
    site.pages["/c"] = f"email\n{ANN}\n"
    runner.step(run := start(Run, shop.source(url=f"{site.url}/c")))
    assert (events, run.row().get().status) == ([("wanted", 1), "given back"], "cancelled")


def test_a_real_worker_with_one_place_imports_while_servers_hang(shop, site, command):
    site.pages |= {"/hangs": lambda request: site.closing.wait(), "/c": f"email\n{ANN}\n"}
    command.environment["HEADWATER_IMPORT_PROCESSES"] = "1"
    slow = [start(Run, shop.source(name, url=f"{site.url}/hangs"), trigger=Trigger.SCHEDULE) for name in "AB"]
    quick = start(Run, shop.source(url=f"{site.url}/c"), trigger=Trigger.SCHEDULE)
    server = command.start("serve", "--only", "imports")
    wait_until(lambda: quick.row().get().finished_at and len(site.requests) == 3)
    assert [run.row().get().status for run in (*slow, quick)] == ["running", "running", "succeeded"]

    tasks.ping.apply_async(["workers"], queue="imports")
    wait_until(lambda: health.alive()["workers"])
    for run in slow:
        atomic.cancel(run.row().get())
    wait_until(lambda: all(run.row().get().status == "cancelled" for run in slow))
    assert "Traceback" not in server.errors()


def test_an_abandoned_download_ends_its_query_before_the_database_is_closed(shop):
    shop.run("email\n" + "".join(f"p{number}@example.com\n" for number in range(3)))
    events = []

    def lines():
        try:
            yield from shop.workspace.recipients.values_list("email", flat=True).iterator(1)
        finally:
            events.append("query ended" if connection.connection else "database closed first")

    response = csv_download("People", lines())
    assert len(list(islice(response, 2))) == 2
    response.close()
    assert events == ["query ended"]


def test_the_worker_is_stuck_only_while_an_overdue_job_still_wants_it(shop):
    run, worker = start(Run, shop.source(url="https://example.com/c"), trigger=Trigger.SCHEDULE), ImportWorker()
    for turn in (1, 2):
        worker._line_up("datasources.Run", run.pk, turn)
    [entry] = worker._lineup.entries
    assert not worker._is_stuck()
    entry.since -= ROUTINE.patience_seconds + 1
    assert worker._is_stuck()
    atomic.cancel(run)
    assert (worker._is_stuck(), worker._lineup.entries) == (False, [])


def test_a_stuck_queue_shows_until_it_moves_again(shop, client, viewer, caplog):
    shop.source()
    everything_answers()
    call_command("health")
    tasks.ping("workers", is_stuck=True)
    answer = client.get("/healthz?all")
    assert (answer.status_code, answer.json()["queues"], answer.json()["workers"]) == (503, False, True)
    assert caplog.messages == ["The health check fails for: queues."]
    assert client.get("/healthz").status_code == 200
    with pytest.raises(CommandError, match="waiting too long"):
        call_command("health")
    page = viewer.get("/").text
    assert "waiting too long" in page and "Nothing needs your attention" not in page
    # A container's check must not restart workers that are only overloaded.
    call_command("health", "workers")

    Heartbeat.objects.filter(name=health.STUCK).update(time=timezone.now() - timedelta(minutes=1))
    assert client.get("/healthz?all").status_code == 200


def test_a_worker_for_transactional_messages_that_hangs_shows(shop):
    everything_answers()
    Heartbeat.objects.filter(name="transactional").update(time=timezone.now() - timedelta(minutes=3))
    with pytest.raises(CommandError, match="Transactional messages are held up"):
        call_command("health", "queues")
