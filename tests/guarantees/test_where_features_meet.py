"""The promises hold where addresses, deletions, undos, sign-ups, sends and destinations meet."""

from contextlib import closing
from urllib.parse import urlencode

import pytest
from django.apps import apps

from core.jobs.runner import see_through, step
from destinations.pushes import controls, stepping
from recipients import editing, merging, opt_outs, privacy
from recipients.bulk.choosing import Choice
from recipients.bulk.holding import erase_deleted
from recipients.mailable import objections_to
from recipients.rules.selecting import Selection
from recipients.segments.computed_fields import save_computed_field
from tests.destinations.stand_ins import STAND_INS
from tests.destinations.syncing import Syncing
from tests.support.bulk import act, counted, only, undone
from tests.support.shop import ANN, BO, CY, EDITOR, counts, outcomes
from tests.support.sign_ups import link_to, make_form, make_subscription, press, sign_up

TYPO = "ann@exmaple.com"


@pytest.fixture
def feed(shop):
    with closing(STAND_INS["feed"]()) as there:
        yield Syncing(shop, there)


def readdress(shop, earlier=TYPO, email=ANN):
    editing.edit_recipient(shop.recipient(earlier), email, {}, EDITOR)


def tables_with(text):
    return [model._meta.label for model in apps.get_models() if text in str(list(model.objects.values()))]


def test_undoing_a_deletion_joins_whoever_was_imported_again_under_an_earlier_address(shop):
    shop.run(export := f"email,city\n{TYPO},Brno\n{BO},Lyon\n{CY},Oslo\n")
    readdress(shop)
    merging.merge(shop.recipient(BO), shop.recipient(CY), EDITOR)
    deletion = act(shop, "delete")
    shop.run(export)
    opt_outs.opt_out(shop.workspace, TYPO, EDITOR)
    undone(deletion)
    assert shop.people() == {ANN: {"city": "Brno"}, BO: {"city": "Lyon"}}
    assert objections_to(shop.workspace, [ANN, BO]) == {ANN: "unsubscribed"}
    assert "created" not in counts(shop.run(export)) and outcomes(shop.send()) == {"outbox": 1, "suppressed": 1}


def test_undoing_a_deletion_leaves_apart_whoever_has_signed_up_under_an_earlier_address(shop, mail):
    shop.run(f"email\n{TYPO}\n")
    readdress(shop)
    deletion = act(shop, "delete")
    sign_up(make_form(shop), TYPO)
    press(link_to(mail, TYPO))
    undone(deletion)
    assert shop.people().keys() == {ANN, TYPO}


@pytest.mark.parametrize("back_under", [ANN, TYPO])
def test_erasing_covers_every_address_of_a_copy_from_before_a_deletion(shop, feed, back_under):
    shop.run(f"email,client_id\n{TYPO},K-4711\n")
    feed.push()
    opt_outs.opt_out(shop.workspace, TYPO, EDITOR)
    readdress(shop)
    act(shop, "delete")
    shop.run(f"email\n{back_under}\n", "Fair")
    privacy.erase(shop.recipient(back_under), EDITOR)
    assert tables_with("ann@ex") == tables_with("K-4711") == []
    shop.run(f"email,client_id\n{TYPO},\n{ANN},\n{CY},K-4711\n{BO},B-1\n")
    assert shop.people().keys() == {BO}


def test_erasing_a_deleted_person_covers_whoever_was_imported_again_under_an_earlier_address(shop):
    shop.run(export := f"email\n{TYPO}\n")
    readdress(shop)
    act(shop, "delete")
    shop.run(export)
    erase_deleted(shop.workspace, ANN, EDITOR)
    assert tables_with("ann@ex") == []


def test_erasing_takes_the_address_out_of_rules_and_leaves_them_working(shop, editor):
    shop.run(f"email\n{ANN}\n{BO}\n{CY}\n")
    segment = shop.segment("Jury", {"field": "email", "is": "in", "value": [ANN.title(), BO]})
    shop.send(where=[{"field": "email", "is": "ne", "value": ANN}])
    posted = urlencode({"where": f'[{{"field": "email", "is": "eq", "value": "{ANN}"}}]'})
    shop.workspace.drafts.create(user=shop.workspace.members.get().user, key="1", posted=posted)
    privacy.erase(shop.recipient(ANN), EDITOR)
    assert tables_with(ANN) == tables_with(ANN.title()) == tables_with("ann%40") == []
    segment.refresh_from_db()
    assert [one.email for one in Selection(shop.workspace, segment.where).people] == [BO]
    shop.run("email\ndi@example.com\n")
    assert outcomes(shop.send()) == {"outbox": 1, "skipped": 2}


@pytest.mark.parametrize("rule", [[{"field": "email", "is": "ne", "value": ANN}], f"email != '{ANN}'"])
def test_erasing_takes_the_address_out_of_filters_computed_fields_and_bulk_actions(shop, rule):
    shop.run(f"email\n{ANN}\n{BO}\n")
    shop.run(export := f"email\n{ANN}\n{CY}\n", "Fair", filter=rule)
    gifts = {"event": "gift", "count": True, "where": [{"field": "to", "is": "eq", "value": ANN}]}
    save_computed_field(shop.workspace, "gifts", gifts, "test")
    counted(shop, "opt_out", Choice([{"field": "email", "is": "ne", "value": ANN}]))
    privacy.erase(shop.recipient(ANN), EDITOR)
    assert tables_with(ANN) == []
    assert counts(shop.run(export, "Fair")) == {"skipped": 1, "unchanged": 1}
    assert Selection(shop.workspace, [{"field": "gifts", "is": "eq", "value": 0}]).people.count() == 2


def test_a_campaign_has_reached_whoever_it_reached_under_an_earlier_address(shop):
    shop.run(export := f"email\n{TYPO}\n")
    shop.send()
    editing.delete_recipient(shop.recipient(TYPO), EDITOR)
    shop.run(f"{export}{BO}\n")
    readdress(shop)
    assert outcomes(shop.send()) == {"outbox": 1, "skipped": 1}


def test_a_feed_leaves_out_an_earlier_address_of_someone_who_has_opted_out(shop, feed):
    feed.start({TYPO: "Brno", BO: "Lyon"})
    readdress(shop)
    feed.opt_out(ANN)
    assert feed.cities() == {BO: "Lyon"}


def test_a_planned_address_is_not_sent_once_its_person_has_opted_out_under_another(shop, feed, monkeypatch):
    monkeypatch.setattr(stepping, "STEP_SECONDS", -1)
    feed.load({TYPO: "Brno", BO: "Lyon"})
    push = controls.start_push(feed.destination, "test")
    while push.stage != "sending":
        assert step(push)
        push.refresh_from_db()
    readdress(shop)
    feed.opt_out(ANN)
    see_through(push)
    assert [one.email for one in feed.destination.placements.filter(is_member=True)] == [BO]


def test_an_undo_leaves_a_value_that_the_person_has_confirmed_since(shop, mail):
    shop.run(f"email,first_name,city\n{ANN},Anne,Brno\n{BO},B,Lyon\n")
    run = shop.run(f"email,first_name,city\n{ANN},Ann,Oslo\n{BO},Bo,Lyon\n")
    named = act(shop, "set_field", only(shop, ANN, BO), field="last_name", value="Lee")
    sign_up(make_form(shop, fields=["first_name", "last_name"]), first_name="Ann", last_name="Lee")
    press(link_to(mail))
    shop.undo(run)
    undone(named)
    assert shop.people() == {
        ANN: {"first_name": "Ann", "last_name": "Lee", "city": "Brno", "subscribed": True},
        BO: {"first_name": "B", "city": "Lyon"},
    }


@pytest.mark.parametrize("had_confirmed_before", [False, True])
def test_undoing_a_merge_leaves_a_value_that_the_person_has_confirmed_since(shop, mail, had_confirmed_before):
    shop.run(f"email,first_name,city\n{ANN},Anne,Brno\n{BO},Ann,Lyon\n")
    form = make_form(shop)
    if had_confirmed_before:
        sign_up(form, BO, first_name="Ann")
        press(link_to(mail, BO))
    merge = merging.merge(shop.recipient(ANN), shop.recipient(BO), EDITOR, taken=["first_name", "city"])
    sign_up(form, first_name="Ann")
    press(link_to(mail))
    merging.undo_merge(merge, EDITOR)
    shop.run(f"email,first_name,city\n{ANN},Annie,Brno\n")
    assert [shop.people()[ANN][name] for name in ("first_name", "city")] == ["Ann", "Brno"]


def test_undoing_a_merge_gives_the_other_person_what_they_had_set_themselves(shop, mail):
    shop.run(f"email,first_name\n{BO},B\n")
    shop.run(f"email\n{ANN}\n", "Fair")
    sign_up(make_form(shop), BO, first_name="Bo")
    press(link_to(mail, BO))
    editing.edit_recipient(shop.recipient(ANN), None, {"first_name": "Ann"}, EDITOR)
    merge = merging.merge(shop.recipient(ANN), shop.recipient(BO), EDITOR)
    shop.run(f"email,first_name\n{BO},Bob\n")
    merging.undo_merge(merge, EDITOR)
    assert [shop.recipient(email).fields["first_name"] for email in (ANN, BO)] == ["Ann", "Bo"]


def test_signing_up_under_an_earlier_address_revives_no_subscription_that_was_left(shop, mail):
    tips = make_subscription(shop)
    sign_up(form := make_form(shop, subscriptions=["Tips"]), TYPO, **{tips.key: "on"})
    press(link_to(mail, TYPO))
    readdress(shop)
    editing.edit_recipient(shop.recipient(ANN), None, {tips.field.name: False}, EDITOR)
    sign_up(form, TYPO)
    assert press(link_to(mail, TYPO)) == "confirmed"
    assert objections_to(shop.workspace, [TYPO]) == {}
    assert objections_to(shop.workspace, [ANN, TYPO], tips.field.name).keys() == {ANN, TYPO}


def test_a_run_that_was_held_and_approved_is_undone_whole(shop):
    emails = [f"p{number}@example.com" for number in range(40)]
    shop.run("email,city,subscribed\n" + "".join(f"{email},Brno,yes\n" for email in emails), dataset="full")
    before = shop.people()
    run = shop.run(f"email,city,subscribed\n{emails[0]},Oslo,yes\n{emails[1]},Brno,no\n{ANN},Lyon,yes\n")
    assert run.status == "held"
    assert counts(shop.approve(run))["removed"] == 38
    shop.undo(run)
    assert shop.people() == before | {emails[1]: {"city": "Brno", "subscribed": False}}
    assert shop.workspace.recipients.count() == 40


def test_a_source_of_events_can_ask_for_a_recorded_yes(shop):
    mapping = {"email": "email", "name": {"value": "purchase"}, "time": "day"}
    shop.run(f"email,subscribed\n{BO},yes\n")
    shop.run(f"email\n{ANN}\n{CY}\n", "Fair")
    orders = f"email,day\n{ANN},2024-01-01\n{BO},2024-01-01\n"
    counts(shop.run(orders, "Orders", target="events", mapping=mapping, require_consent=True))
    assert objections_to(shop.workspace, [ANN, BO, CY]) == {ANN: "no yes"}
