"""What holds for a push whatever its platform: steps, guards, alerts, the scheduler, and people who come and go."""

from contextlib import closing
from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from core.alerts.webhooks import set_webhook
from core.errors import UserError
from core.jobs.runner import see_through, step
from destinations.pushes import controls, planning, stepping
from recipients import choices
from recipients.editing import delete_recipient, edit_recipient
from recipients.merging import merge, undo_merge
from recipients.models import Write
from recipients.privacy import personal_data
from recipients.segments.computed_fields import save_computed_field
from tests.destinations.conftest import on
from tests.destinations.stand_ins import Brevo
from tests.destinations.syncing import USUAL, Syncing, crowd, done
from tests.support.shop import ANN, BO, CY, EDITOR


@pytest.fixture
def alerts(shop):
    set_webhook(shop.workspace, "http://127.0.0.1/never-called", "sixteen characters", "test")
    return lambda: [alert.content["event"] for alert in shop.workspace.alerts.order_by("pk")]


@pytest.fixture
def small_steps(monkeypatch):
    """Each step does one piece of work, and a page has three people."""
    monkeypatch.setattr(stepping, "STEP_SECONDS", -1)
    monkeypatch.setattr(planning, "_PAGE", 3)


def begun(out, until):
    push = controls.start_push(out.destination, "test")
    while not until(push):
        assert step(push)
        push.refresh_from_db()
    return push


def test_pages_and_steps_change_no_result(out, small_steps):
    out.set(max_removed="off")
    out.start(crowd(8))
    people = dict(list(crowd(11, "Oslo").items())[4:]) | USUAL
    out.load(people)
    assert done(out.push()) == {"created": 5, "updated": 4, "removed": 4} and out.cities() == people
    out.load(crowd(2))
    Write.objects.filter(number__lt=Write.objects.latest("number").number).delete()
    assert done(out.push()) == {"created": 2, "removed": 9} and out.cities() == crowd(2)


def test_a_push_with_nothing_to_do_does_not_read_the_people(out):
    out.start()
    with CaptureQueriesContext(connection) as queries:
        assert done(out.push(), "unchanged") == {"unchanged": 2}
        assert out.tick() == []
    assert not [query for query in queries if '"recipients_recipient"' in query["sql"]]


def test_what_happens_between_planning_and_sending_is_respected(out, shop, small_steps):
    out.load(USUAL | {CY: "Oslo"})
    push = begun(out, lambda push: push.stage == "sending")
    out.opt_out(ANN)
    out.erase(BO)
    see_through(push)
    assert done(push) == {"created": 1} and out.there.contacts.keys() == {CY}


def test_new_settings_start_a_push_again_and_cancel_ends_it(out, small_steps):
    out.load()
    push = begun(out, lambda push: push.stage == "sending")
    out.set(mapping={"city": "zip"})
    see_through(push)
    assert out.cities() == {ANN: "602", BO: "602"}
    out.load({CY: "Oslo"} | USUAL)
    controls.cancel(push := begun(out, lambda push: push.stage == "sending"))
    assert push.row().get().status == "cancelled" and not push.changes.exists()
    assert done(out.push()) == {"created": 1, "unchanged": 2}


def test_a_mass_removal_is_held_while_opt_outs_go_out(out, alerts):
    people = list(crowd(40).items())
    out.start(dict(people))
    out.load(dict(people[12:]))
    out.opt_out(people[-1][0])
    assert "take off 12 of 40" in out.push(is_preview=True).holds[0]["text"]
    first, held = out.push(), out.push()
    assert (first.row().get().status, held.status) == ("cancelled", "held") and len(out.cities()) == 39
    # What has come on top of the approved removals is judged anew.
    out.load(dict(people[30:]))
    see_through(controls.approve(held, "test"))
    assert "take off 30 of 39" in held.message and len(out.cities()) == 39
    see_through(controls.approve(held, "test"))
    assert done(held) == {"removed": 30, "unchanged": 9}
    assert alerts() == ["destination.held", "destination.recovered"]
    with pytest.raises(UserError, match="is not held"):
        controls.approve(held, "test")


def test_clearing_and_growth_are_held_and_an_undo_settles_it(out, shop, monkeypatch):
    monkeypatch.setattr("destinations.pushes.guards.LEAST_GROWTH", 10)
    out.start(crowd(12))
    run = out.load(crowd(30, ""))
    held = out.push()
    assert [hold["guard"] for hold in held.holds] == ["max_cleared", "max_growth"]
    controls.discard(held, "test")
    out.wait(minutes=10)
    assert out.tick() == [] and out.cities() == crowd(12)
    shop.undo(run)
    assert [push.status for push in out.tick()] == ["unchanged"] and out.destination.condition == "fine"


def test_the_scheduler_pushes_after_changes_and_tries_again_after_a_failure(out, alerts):
    assert out.tick() == []
    out.load()
    assert done(*out.tick()) == {"created": 2}
    out.load({ANN: "Wien", BO: "Lyon"})
    assert out.tick() == []
    out.there.before = lambda _: 503
    for _ in range(4):
        out.wait(minutes=5)
        assert [push.status for push in out.tick()] == ["failed"] and out.tick() == []
    assert out.destination.pushes.filter(status="failed").count() == 2
    out.there.before = None
    out.wait(minutes=5)
    assert done(*out.tick()) == {"updated": 1, "unchanged": 1}
    assert alerts() == ["destination.failing", "destination.recovered"]


@pytest.mark.parametrize("settings", [{"schedule": "0 3 1 1 *"}, {"paused": True}])
def test_opt_outs_and_erasures_go_out_at_the_next_tick_whatever_the_schedule(out, shop, settings):
    out.start(USUAL | {CY: "Oslo"})
    out.set(**settings)
    out.load({ANN: "Brno", BO: "Wien", CY: "Oslo"})
    out.wait(minutes=1)
    out.destination.row().exclude(next_push_at=None).update(next_push_at=timezone.now() + timedelta(days=1))
    assert out.tick() == []
    edit_recipient(shop.recipient(ANN), "ann@example.org", {}, EDITOR)
    choices.unsubscribe(shop.workspace, "ann@example.org", EDITOR)
    out.erase(CY)
    assert out.tick()[0].consent_counts == {"brought_back": 0, "opted_out": 1, "erased": 1}
    assert out.cities() == {BO: "Lyon"} and out.there.is_blocked(ANN) and out.tick() == []
    out.wait(days=2)
    out.tick()
    assert out.cities() == {BO: "Lyon" if "paused" in settings else "Wien"}


@on("mailchimp")
def test_an_opt_out_travels_from_one_platform_to_another_and_follows_a_new_address(out, shop):
    out.start()
    with closing(Brevo()) as brevo:
        other = Syncing(shop, brevo, "Other")
        other.push()
        out.set(paused=True)
        edit_recipient(shop.recipient(ANN), "ann@example.org", {}, EDITOR)
        out.there.leave(ANN, "complained")
        out.there.leave(BO, "bounced")
        out.wait(minutes=15)
        out.tick()
        out.tick()
        assert other.cities() == {}
    kinds = dict(shop.workspace.opt_outs.values_list("email", "kind"))
    assert kinds == {ANN: "complained", "ann@example.org": "complained", BO: "bounced"}


def test_someone_who_is_deleted_and_comes_back_keeps_no_stale_value(out, shop):
    out.start()
    delete_recipient(shop.recipient(ANN), EDITOR)
    assert done(out.push()) == {"removed": 1, "unchanged": 1}
    assert out.destination.placements.get(email=ANN).fields == {"city": ""}
    delete_recipient(shop.recipient(BO), EDITOR)
    out.load({ANN: "", BO: "Lyon"})
    assert done(out.push()) == {"created": 1, "unchanged": 1} and out.cities() == {ANN: "", BO: "Lyon"}
    assert out.destination.placements.get(email=BO).recipient_id == shop.recipient(BO).pk
    assert personal_data(shop.recipient(BO))["destinations"][0]["fields"] == {"city": "Lyon"}


def test_a_merge_takes_the_other_address_off_and_its_undo_brings_it_back(out, shop):
    out.start()
    merged = merge(shop.recipient(ANN), shop.recipient(BO), EDITOR)
    assert done(out.push()) == {"removed": 1, "unchanged": 1} and not out.there.is_blocked(BO)
    undo_merge(merged, EDITOR)
    assert done(out.push()) == {"created": 1, "unchanged": 1} and out.cities() == USUAL
    merge(shop.recipient(ANN), shop.recipient(BO), EDITOR)
    out.opt_out(ANN)
    assert out.tick()[0].consent_counts["opted_out"] == 2
    out.erase(ANN)
    assert out.tick()[0].consent_counts["erased"] == 2


def test_a_source_that_asks_for_a_yes_takes_off_those_whom_it_begins_to_supply(out, shop):
    out.start()
    shop.run(f"email\n{CY}\n", "Strict", require_consent=True)
    out.push()
    shop.run(f"email\n{CY}\n{ANN}\n", "Strict")
    assert done(out.push()) == {"removed": 1, "unchanged": 1}


def test_a_segment_and_a_computed_field_follow_events_and_the_date(out, shop, monkeypatch):
    def buy(email, total):
        shop.run(
            f"email,name,time,total\n{email},purchase,{timezone.now():%Y-%m-%d %H:%M},{total}\n",
            "Orders",
            target="events",
        )

    out.load()
    buy(ANN, 5)
    buy("on-no-list@example.com", 5)
    save_computed_field(shop.workspace, "orders", {"event": "purchase", "count": True}, "test")
    shop.segment("Buyers", {"event": "purchase", "within": 7})
    out.set(list=None, segment="Buyers", mapping={"orders": "orders"}, max_removed="off")
    assert done(out.push()) == {"created": 1}
    buy(ANN, 6)
    buy(BO, 7)
    assert done(out.push()) == {"created": 1, "updated": 1}
    assert out.there.mailed() == {ANN: {"orders": 2}, BO: {"orders": 1}}
    later = timezone.now() + timedelta(days=10)
    monkeypatch.setattr(timezone, "now", lambda: later)
    assert done(*out.tick()) == {"removed": 2}


def test_what_is_not_there_fails_the_push_and_takes_nobody_off(out):
    out.start()
    out.set(mapping={"city": "town"})
    assert "the field “town”" in out.push().message
    out.set(mapping={}, list="Nobody")
    assert "Nobody" in out.push().message and out.there.requests == []
