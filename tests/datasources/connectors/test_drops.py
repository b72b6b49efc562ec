from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest
from django.db.models import F

from core import tasks
from core.errors import UserError
from core.jobs import runner
from datasources.connectors.base import Spool
from datasources.connectors.files import RemoteFile, seconds_until_settled
from datasources.drops import kept_folder, queue, rereading
from datasources.jobs import starting
from datasources.models import DroppedFile, Run, Trigger
from datasources.runs.decisions import discard
from datasources.runs.file_decisions import skip_file, take_again
from delivery.models import FeedItem
from delivery.sending.waiting import send_now
from tests.delivery.conftest import feed, item
from tests.support.shop import ANN, BO, counts, failure, outcomes

BROKEN = 'email,city\n"never closed'
NOTHING = [("", "unchanged")]


def lives_in(city):
    return f"email,city\n{ANN},{city}\n"


def crowd(line):
    return "email,first_name,city\n" + "".join(f"p{n}@example.com,{line.format(n=n)}\n" for n in range(12))


def chain_from(run):
    runs = [run]
    while follower := runs[-1].followers.first():
        runner.see_through(follower, None)
        runs.append(follower)
    return [(one.file_name, one.status) for one in runs]


def take(shop, **settings):
    return chain_from(shop.sync(**settings))


def succeeded(*names):
    return [(name, "succeeded") for name in names]


def test_each_file_is_one_run_and_is_taken_once(shop, exports):
    for name in ("store_1.csv", "store_2.csv", "store-returns_1.csv"):
        exports.put(name, lives_in(name))
    assert take(shop, **exports.settings("store_*")) == succeeded("store_1.csv", "store_2.csv")
    assert take(shop) == NOTHING
    exports.put("store_1.csv", lives_in("store_1.csv"))
    assert take(shop) == NOTHING
    assert shop.people() == {ANN: {"city": "store_2.csv"}}
    exports.put("store_1.csv", lives_in("Brno"))
    assert take(shop) == succeeded("store_1.csv")
    assert exports.names() == ["store-returns_1.csv", "store_1.csv", "store_2.csv"]


def test_a_file_that_changes_but_keeps_its_size_and_time_is_taken_again(shop, sftp):
    sftp.put("1.csv", lives_in("Brno"))
    take(shop, **sftp.settings("*.csv"))
    sftp.put("1.csv", lives_in("Linz"), same_time=True)
    sftp.put("2.csv", f"email,city\n{BO},Lyon\n")
    assert take(shop) == succeeded("1.csv", "2.csv")
    assert (take(shop), shop.people()[ANN]) == (NOTHING, {"city": "Linz"})
    (sftp.path / "1.csv").chmod(0)
    assert take(shop) == NOTHING


def test_a_skipped_file_is_compared_only_with_the_content_that_was_skipped(shop, sftp):
    sftp.put("1.csv", BROKEN)
    sftp.put("2.csv", lives_in("Two"), same_time=True)
    source = shop.sync(**sftp.settings("*.csv")).source
    skip_file(source, "1.csv", "test"), skip_file(source, "2.csv", "test")
    assert take(shop) == NOTHING
    sftp.put("1.csv", f"email\n{ANN}".ljust(len(BROKEN), "\n"), same_time=True)
    assert take(shop) == succeeded("1.csv")


def test_files_are_compared_in_turn_and_only_one_large_file_a_day(shop, sftp, monkeypatch):
    def put_all(city):
        for name, end in {"1.csv": "", "2.csv": "", "big_1.csv": "\n" * 99, "big_2.csv": "\n" * 99}.items():
            sftp.put(name, lives_in(f"{city} {name}") + end, same_time=True)

    def taken():
        return [name for name, _ in take(shop)]

    monkeypatch.setattr(rereading, "_SMALL_FILES", 1)
    monkeypatch.setattr(rereading, "_SMALL_SIZE", 99)
    put_all("Brno")
    take(shop, **sftp.settings("*.csv"))
    put_all("Linz")
    assert (taken(), taken(), taken()) == (["1.csv", "big_1.csv"], ["2.csv"], [""])
    DroppedFile.objects.update(reread_at=F("reread_at") - timedelta(days=1))
    assert taken() == ["big_2.csv"]


def test_the_oldest_goes_first_and_then_the_name_decides(shop, sftp):
    sftp.put("z.csv", lives_in("Z"))
    sftp.put("b.csv", lives_in("B"))
    sftp.put("C.csv", lives_in("B"), same_time=True)
    (sftp.path / "folder.csv").mkdir()
    (sftp.path / "link.csv").symlink_to("b.csv")
    assert take(shop, **sftp.settings("*.csv")) == [
        *succeeded("z.csv", "C.csv"),
        ("b.csv", "unchanged"),
        ("link.csv", "unchanged"),
    ]
    assert take(shop) == NOTHING


def test_a_failed_file_stops_the_queue_and_its_replacement_keeps_its_place(shop, exports):
    for name, content in {"1.csv": lives_in("One"), "2.csv": BROKEN, "3.csv": lives_in("Three")}.items():
        exports.put(name, content)
    assert take(shop, **exports.settings("*.csv")) == [("1.csv", "succeeded"), ("2.csv", "failed")]
    assert take(shop) == [("2.csv", "failed")]
    exports.remove("2.csv")
    assert "Put it back, or skip it" in failure(shop.sync())
    exports.put("2.csv", lives_in("Two"))
    assert take(shop) == succeeded("2.csv", "3.csv")
    assert shop.people() == {ANN: {"city": "Three"}}


def test_a_skipped_file_stays_out_until_its_content_changes_or_it_is_asked_for(shop, sftp):
    sftp.put("1.csv", f"email;city\n{BO};Liège\n".encode("latin-1"))
    sftp.put("2.csv", lives_in("Two"))
    source = shop.sync(**sftp.settings("*.csv")).source
    skip_file(source, "1.csv", "test")
    sftp.put("1.csv", (sftp.path / "1.csv").read_bytes())
    assert take(shop) == [*succeeded("2.csv"), *NOTHING]
    with pytest.raises(UserError, match="Only a file that was skipped"):
        take_again(source, "2.csv", "test")
    take_again(source, "1.csv", "test")
    assert take(shop, encoding="latin1") == succeeded("1.csv")


@pytest.fixture
def held(shop, sftp):
    sftp.put("1.csv", crowd("First{n},Town{n}"))
    sftp.put("2.csv", crowd("Town{n},First{n}"))
    sftp.put("3.csv", lives_in("Three"))
    assert take(shop, **sftp.settings("*.csv")) == [("1.csv", "succeeded"), ("2.csv", "held")]
    assert take(shop) == [("2.csv", "held")]
    return Run.objects.get(status="held")


def test_approving_a_held_file_lets_the_queue_go_on(shop, held):
    assert chain_from(shop.approve(held)) == succeeded("2.csv", "3.csv")
    assert take(shop) == NOTHING


@pytest.mark.parametrize("decide", [discard, lambda run, actor: skip_file(run.source, "2.csv", actor)])
def test_discarding_a_held_file_and_skipping_it_are_the_same(shop, held, decide):
    decide(held, "test")
    assert not Run.objects.filter(status="held").exists()
    assert take(shop) == succeeded("3.csv")
    assert shop.people()["p0@example.com"]["city"] == "Town0"


def test_a_file_that_cannot_be_fetched_is_not_lost(shop, sftp):
    sftp.put("1.csv", lives_in("One"))
    sftp.put("2.csv", lives_in("Two"))
    (sftp.path / "1.csv").chmod(0)
    assert take(shop, **sftp.settings("*.csv")) == [("1.csv", "failed")]
    (sftp.path / "1.csv").chmod(0o644)
    assert take(shop) == succeeded("1.csv", "2.csv")


def test_a_growing_file_waits(shop, sftp, monkeypatch):
    sftp.put("1.csv", lives_in("One"))
    sftp.put("2.csv", lives_in("T"))
    with monkeypatch.context() as patched:
        patched.setattr(Spool, "wait", lambda *_: sftp.put("2.csv", lives_in("Tw")))
        assert take(shop, **sftp.settings("*.csv")) == [("1.csv", "succeeded"), *NOTHING]
    assert Run.objects.first().message == "“2.csv” is still being written, and waits for the next run."
    sftp.put("2.csv", lives_in("Two"))
    assert take(shop) == succeeded("2.csv")


@pytest.mark.parametrize(
    ("age", "watched", "left"), [(0, 0, 10), (4, 0, 6), (3600, 0, 2), (3600, 5, 0), (-3600, 0, 10), (-3600, 11, 0)]
)
def test_a_file_settles_whatever_the_servers_clock_says(age, watched, left):
    now = datetime.now(UTC)
    file = RemoteFile("a.csv", 1, now - timedelta(seconds=age), "")
    assert seconds_until_settled(file, now - timedelta(seconds=watched), 10) == pytest.approx(left, abs=0.9)


def test_a_file_that_changes_behind_the_listing_goes_to_the_back(shop, exports):
    for name in ("1.csv", "2.csv", "3.csv", "4.csv"):
        exports.put(name, lives_in(name))
    first = shop.sync(**exports.settings("*.csv"))
    exports.remove("2.csv")
    exports.put("4.csv", lives_in("Anew"))
    assert chain_from(first)[:2] == succeeded("1.csv", "3.csv")
    take(shop)
    assert shop.people() == {ANN: {"city": "Anew"}}


def test_the_source_is_never_idle_while_files_wait(shop, sftp, monkeypatch):
    sftp.put("1.csv", lives_in("One"))
    sftp.put("2.csv", lives_in("Two"))
    nudged, source = [], shop.source(**sftp.settings("*.csv"))
    monkeypatch.setattr("core.jobs.runner.nudge", nudged.append)
    runner.step(starting.start(Run, source, trigger=Trigger.CAMPAIGN))
    follower = runner.under_way(source.run_set)
    assert (nudged[-1], follower.trigger) == (follower, Trigger.CAMPAIGN)
    runner.step(follower)
    assert (runner.under_way(source.run_set), len(nudged)) == (None, 2)


def test_a_worker_takes_all_files_of_a_drop_with_one_login(shop, sftp):
    source = shop.sync(**sftp.settings("*.csv")).source
    for number in range(4):
        sftp.put(f"{number}.csv", lives_in(f"City {number}"))
    logins, first = sftp.server.logins, starting.start(Run, source, trigger=Trigger.SCHEDULE)
    tasks.step("datasources.Run", first.pk, 1)
    assert (shop.people(), sftp.server.logins - logins) == ({ANN: {"city": "City 3"}}, 1)
    assert kept_folder._kept.get() is None


@pytest.mark.parametrize("change", ["hung up", "password"])
def test_the_next_file_gets_a_new_login_if_the_last_no_longer_serves(shop, sftp, change):
    shop.sync(**sftp.settings("*.csv"))
    sftp.put("1.csv", lives_in("One"))
    sftp.put("2.csv", lives_in("Two"))
    first = shop.sync()
    if change == "hung up":
        kept_folder._kept.get().folder._transport.close()
    else:
        shop.source(password="no longer right")
    assert chain_from(first)[-1] == (("2.csv", "succeeded") if change == "hung up" else ("", "failed"))


def test_a_file_counts_as_taken_only_with_its_data(shop, sftp, monkeypatch):
    def break_down(run, queue_next_file=queue.queue_next_file):
        queue_next_file(run)
        raise UserError("The power is gone.")

    sftp.put("1.csv", lives_in("One"))
    sftp.put("2.csv", lives_in("Two"))
    with monkeypatch.context() as patched:
        patched.setattr(queue, "queue_next_file", break_down)
        assert take(shop, **sftp.settings("*.csv")) == [("1.csv", "failed")]
    assert shop.list() is None
    assert take(shop) == succeeded("1.csv", "2.csv")


def test_previews_and_analyses_take_nothing(shop, sftp):
    assert "No file matches “*.csv”" in failure(shop.analyse(**sftp.settings("*.csv")))
    assert (shop.sync().status, shop.sync().message) == ("unchanged", "No file matches “*.csv”.")
    sftp.put("1.csv", lives_in("One"))
    sftp.put("2.csv", lives_in("Two"))
    assert shop.analyse().structure.first_records[0]["city"] == "One"
    assert take(shop, is_preview=True) == [("1.csv", "previewed")]
    assert take(shop) == succeeded("1.csv", "2.csv")
    assert shop.analyse().structure.first_records[0]["city"] == "Two"


def test_a_drop_adds_to_a_table_unless_it_is_told_otherwise(shop, sftp):
    sftp.put("1.csv", "id\na\nb\n")
    sftp.put("2.csv", "id\nc\n")
    take(shop, **sftp.settings("*.csv"), target="table")
    assert shop.workspace.tables.get().row_count == 3
    sftp.put("3.csv", "id\na\nb\n")
    assert counts(shop.sync(dataset="full")) == {"unchanged": 2, "removed": 1}


def test_a_narrower_pattern_frees_the_queue(shop, sftp):
    sftp.put("notes.txt", BROKEN)
    sftp.put("1.csv", lives_in("One"))
    assert take(shop, **sftp.settings("*")) == [("notes.txt", "failed")]
    assert take(shop, **sftp.settings("*.csv")) == succeeded("1.csv")


def test_a_listing_goes_on_past_a_thousand_keys(shop, s3):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda number: s3.put(f"{number:04}.csv", lives_in(number)), range(1003)))
    source = shop.sync(**s3.settings("*.csv"), is_preview=True).source
    assert queue.waiting_files(source).count() == 1003
    source.dropped_files.filter(name__lt="1001").update(is_waiting=False)
    assert sorted(take(shop)) == succeeded("1001.csv", "1002.csv")


def test_the_command_takes_each_waiting_file_and_can_skip_one(shop, sftp, command):
    for name, content in {"1.csv": lives_in("One"), "2.csv": BROKEN, "3.csv": lives_in("Three")}.items():
        sftp.put(name, content)
    shop.source(**sftp.settings("*.csv"), settle=0)
    runs = command.lines("sync", "People", status=1)
    assert [(run["file"], run["status"]) for run in runs] == [("1.csv", "succeeded"), ("2.csv", "failed")]
    command.call("skip", "People", "2.csv")
    assert "(3.csv): succeeded" in command.call("sync", "People").output()


def test_every_campaign_gets_the_items_of_every_file_once(shop, sftp, mail):
    def put(name, *numbers):
        sftp.put(name, feed(*(item(ANN, f"<subject>{number}</subject>") for number in numbers)))

    def sent(name):
        before = len(mail.received)
        outcomes(send_now(campaigns[name], "test"))
        return [int(message["Subject"]) for message in mail.to(ANN)[before:]]

    shop.source("Orders", target="delivery", **sftp.settings("*.xml"))
    campaigns = {name: shop.campaign(name=name, feed="Orders") for name in ("Receipts", "Reviews")}
    put("a.xml", 1, 2), put("b.xml", 2, 3), put("c.xml", 9)
    take(shop, name="Orders")
    put("c.xml", 4)
    assert sent("Receipts") == [1, 2, 3, 4]
    put("d.xml", 5)
    assert (sent("Receipts"), sent("Reviews")) == ([5], [1, 2, 3, 4, 5])
    put("e.xml", 6)
    assert (sent("Reviews"), FeedItem.objects.count()) == ([6], 1)
    put("f.xml", 7)
    assert sent("Reviews") == [7]
    campaigns["Later"] = shop.campaign(name="Later", feed="Orders")
    put("g.xml", 6, 8)
    shop.undo(shop.sync(name="Orders"))
    shop.sync(feed(item(ANN, "<subject>10</subject>")), "Orders", paused=False)
    assert (sent("Later"), sent("Receipts")) == ([10], [6, 7, 10])


def test_a_send_does_not_take_an_older_listing_for_its_refresh(shop, sftp, mail):
    shop.run(f"email\n{ANN}\n{BO}\n")
    for name in "abc":
        sftp.put(f"{name}.csv", f"email\n{name}@example.com\n")
    first = shop.sync(
        name="Bounces", target="unsubscribes", before_campaign=True, max_opted_out="off", **sftp.settings("*.csv")
    )
    sftp.put("d.csv", f"email\n{ANN}\n")
    assert first.followers.get().is_active
    shop.send()
    assert mail.addresses == [BO]
