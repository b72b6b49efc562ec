"""Actions on many people: what they do, what lasts through an import, and what their undo leaves alone."""

from datetime import timedelta

import pytest
from django.apps import apps
from django.core.exceptions import PermissionDenied
from django.test import Client
from django.utils import timezone
from lxml import html

from core.errors import SettingsError, UserError
from core.jobs.runner import end_dead_jobs, see_through, step
from datasources.staging.scratch import Query
from recipients import privacy
from recipients.bulk import running
from recipients.bulk.choosing import Choice
from recipients.editing import edit_recipient
from recipients.fields import delete_field, rename_field
from recipients.lists import create_list, delete_list
from recipients.mailable import objections_to
from recipients.models import AddressRecord, Alias, DeletedPerson, DeletedRow, Event, Membership, OwnValue, Supply
from recipients.opt_outs import opt_out
from recipients.store import log, members, own_values
from recipients.store.writing import writing_people
from tests.support.bulk import ADMIN, act, counted, everyone, finished, only, undone
from tests.support.forms import text_of, values_of
from tests.support.shop import ANN, BO, CY, EDITOR, counts
from workspaces.actors import THE_PERSON
from workspaces.models import Role
from workspaces.team import create_token

PEOPLE = f"email,city,tier,client_id\n{ANN},Brno,gold,A1\n{BO},Brno,,B2\n{CY},Wien,silver,C3\n"
ORDERS = f"id,email,name,time,total\n1,{ANN},purchase,2026-03-04T10:00:00Z,12.5\n"
IN_BRNO = Choice([{"field": "city", "is": "eq", "value": "Brno"}])


@pytest.fixture(autouse=True)
def people(shop):
    return shop.run(PEOPLE)


def edit(shop, email, address=None, **values):
    edit_recipient(shop.recipient(email), address, values, EDITOR)


def cities(shop):
    return [fields.get("city") for _, fields in sorted(everyone(shop).items())]


def tables_with(text):
    models = [*apps.get_app_config("recipients").get_models(), apps.get_model("workspaces", "Activity")]
    return [model.__name__ for model in models if text in str(list(model.objects.values()))]


def test_a_value_lasts_until_its_source_says_something_new(shop):
    assert act(shop, "set_field", IN_BRNO, field="City", value="Praha").report == ["Changed: 2."]
    assert counts(shop.run(PEOPLE)) == {"unchanged": 3}
    shop.run(PEOPLE.replace("Brno,gold", "Zlín,gold"))
    assert cities(shop) == ["Zlín", "Praha", "Wien"]


def test_an_emptied_field_stays_empty(shop):
    act(shop, "set_field", IN_BRNO, field="city", value="")
    shop.run(PEOPLE)
    assert cities(shop) == [None, None, "Wien"]


def test_undoing_leaves_later_changes_and_follows_a_renaming(shop):
    job = act(shop, "set_field", field="tier", value="new")
    edit(shop, CY, tier="mine")
    rename_field(shop.workspace.fields.get(name="tier"), "level", EDITOR)
    assert undone(job) == ["Got their earlier values back: 2.", "Left alone, because level has changed since: 1."]
    assert [fields.get("level") for fields in shop.people().values()] == ["gold", None, "mine"]
    job.refresh_from_db()
    with pytest.raises(UserError, match="undone already"):
        running.start_undo(job, ADMIN)


@pytest.mark.parametrize(
    ("field", "value", "wrong"),
    [("subscribed", "yes", "field"), ("client_id", "1", "field"), ("birthdate", "x", "value")],
)
def test_consent_ids_and_unreadable_values_are_refused(shop, field, value, wrong):
    with pytest.raises(SettingsError) as refusal:
        counted(shop, "set_field", field=field, value=value)
    assert list(refusal.value.messages) == [wrong]


def test_what_people_set_themselves_is_left_alone(shop):
    own_values.note(shop.recipient(ANN).pk, {"city": "Brno"})
    assert "set this field themselves: 1." in act(shop, "set_field", field="city", value="Praha").report[-1]
    assert cities(shop) == ["Brno", "Praha", "Praha"]


def test_the_count_names_sources_that_would_take_the_change_back(shop):
    shop.source(priority=1)
    assert "“People” can take this back" in counted(shop, "set_field", field="city", value="x").remarks[0]
    assert "“People” has 2 of them" in counted(shop, "delete", IN_BRNO).remarks[1]


def test_tags_are_added_once_and_stay_as_they_were_left(shop):
    tagged = f"email,tags\n{ANN},VIP|tea\n{BO},tea\n"
    shop.run(tagged, "Tags", mapping={"email": "email", "tags": {"column": "tags", "type": "list"}})
    assert act(shop, "add_tag", tag="vip").report == ["Changed: 2.", "Needed no change: 1."]
    act(shop, "remove_tag", tag="Tea")
    shop.run(tagged, "Tags")
    assert [fields["tags"] for fields in shop.people().values()] == [["VIP"], ["vip"], ["vip"]]
    assert counted(shop, "remove_tag", tag="tea").remarks == []
    shop.source("Tags", mapping={"email": "email", "tags": {"column": "tags", "write": "append"}})
    assert "“Tags” can take this back" in counted(shop, "remove_tag", tag="tea").remarks[0]


def test_the_first_tag_makes_its_field(shop):
    job = act(shop, "add_tag", only(shop, BO), tag="vip")
    assert shop.workspace.fields.get(name="tags").type == "list" and shop.people()[BO]["tags"] == ["vip"]
    undone(job)
    assert "tags" not in shop.people()[BO]


def test_only_those_who_were_counted_and_still_match_are_changed(shop):
    job = counted(shop, "delete", IN_BRNO)
    edit(shop, BO, city="Linz")
    edit(shop, CY, city="Brno")
    assert finished(job).report == ["Deleted: 1.", "Left out, because they no longer match or are gone: 1."]
    job.refresh_from_db()
    assert sorted(everyone(shop)) == [BO, CY] and job.choice is None


def test_a_second_click_does_nothing_and_a_cancelled_action_nothing_at_all(shop):
    job = act(shop, "set_field", field="city", value="Praha")
    edit(shop, ANN, city="Linz")
    assert finished(job).status == "succeeded"
    assert running.start_undo(job, ADMIN) == running.start_undo(job, ADMIN)
    running.cancel(job)
    for is_confirmed in (False, True):
        stopped = counted(shop, "delete")
        if is_confirmed:
            running.confirm(stopped, EDITOR)
        running.cancel(stopped)
        assert finished(stopped).status == "cancelled"
    assert cities(shop) == ["Linz", "Praha", "Praha"] and job.undos.get().status == "cancelled"


def test_an_action_that_fails_is_cancelled_or_dies_half_way_changes_nothing(shop, monkeypatch):
    before, delete = everyone(shop), running.ACTIONS["delete"].perform

    def fail(writing, job):
        delete(writing, job)
        raise UserError("Broken.")

    def cancel(writing, job):
        report = delete(writing, job)
        job.row().update(cancel_requested=True)
        return report

    for perform, status in ((fail, "failed"), (cancel, "cancelled")):
        monkeypatch.setattr(running.ACTIONS["delete"], "perform", perform)
        assert finished(counted(shop, "delete")).status == status
    dead = counted(shop, "delete")
    dead.row().update(status="running")
    end_dead_jobs()
    step(dead)
    assert dead.row().get().status == "failed" and everyone(shop) == before and not DeletedPerson.objects.exists()


def test_adding_to_a_list_is_undone_but_for_those_whom_a_source_has_added_since(shop):
    create_list(shop.workspace, "Club")
    job = act(shop, "add_to_list", list="Club")
    shop.run(f"email\n{CY}\n", "Club", dataset="full")
    assert shop.list("Club").size == 3
    assert undone(job) == ["Left the list: 2.", "Stay, because they have been added again since: 1."]
    assert list(shop.people("Club")) == [CY] and shop.list("Club").size == 1


def test_adding_to_a_list_makes_nobody_mailable_who_has_not_agreed(shop):
    shop.run("email,subscribed\ndi@example.com,\ned@example.com,yes\n", "Shop")
    act(shop, "add_to_list", list="People")
    assert objections_to(shop.workspace, ["di@example.com"]) == {"di@example.com": "no yes"}


def test_removing_is_undone_but_for_those_who_have_left_again(shop):
    job, bo = act(shop, "remove_from_list", IN_BRNO, list="People"), shop.recipient(BO)
    assert list(shop.people()) == [CY]
    with writing_people(shop.workspace, EDITOR) as writing:
        members.keep_by_hand(writing, shop.list(), bo.pk)
        members.leave(writing, shop.list(), Query.of_row(recipient_id=bo.pk))
    undone(job)
    assert list(shop.people()) == [ANN, CY]


def test_a_list_that_has_gone_fails_the_action(shop):
    club = create_list(shop.workspace, "Club")
    job = counted(shop, "add_to_list", list="Club")
    delete_list(club, EDITOR)
    assert finished(job).message == "The list “Club” has been deleted."


def test_only_an_admin_undoes_opt_outs_and_never_the_persons_own(shop, editor):
    job = act(shop, "opt_out", IN_BRNO)
    shop.run(PEOPLE)
    assert shop.opted_out() == [ANN, BO]
    assert EDITOR.name in text_of(editor.get(shop.recipient(ANN).get_absolute_url())).partition("Not mailed")[2][:80]
    opt_out(shop.workspace, BO, THE_PERSON)
    with pytest.raises(PermissionDenied):
        running.start_undo(job, EDITOR)
    undone(job)
    assert shop.opted_out() == [BO]


def test_undoing_a_deletion_restores_everything(shop):
    shop.run(ORDERS, "Orders", target="events")
    edit(shop, ANN, "ann@example.net", city="Zlín")
    own_values.note(shop.recipient(BO).pk, {"city": "Brno"})

    def state():
        models = (Membership, Supply, Event, Alias, AddressRecord, OwnValue)
        people = shop.workspace.recipients.order_by("pk").values_list("pk", "email", "fields", "search", "created_at")
        return [sorted(map(str, model.objects.values())) for model in models], list(people), shop.list().size

    before, job = state(), act(shop, "delete")
    assert state() == ([[]] * 6, [], 0) and all(before[0])
    assert undone(job) == ["Are back: 3."]
    assert state() == before and not DeletedPerson.objects.exists() and not DeletedRow.objects.exists()
    assert counts(shop.run(PEOPLE)) == {"unchanged": 3}
    assert counts(shop.run(ORDERS, "Orders")) == {"unchanged": 1}


def test_whoever_was_imported_again_gets_back_what_they_lack(shop):
    shop.run(ORDERS, "Orders", target="events")
    create_list(shop.workspace, "Club")
    act(shop, "add_to_list", list="Club")
    edit(shop, ANN, zip="60200")
    job = act(shop, "delete", IN_BRNO)
    shop.run(f"email,city,tier,client_id\n{ANN},Linz,,A1\n")
    assert [line[-3:] for line in undone(job)] == [" 1.", " 1."]
    assert shop.people("Club")[ANN] == {"city": "Linz", "client_id": "A1", "tier": "gold", "zip": "60200"}
    assert shop.recipient(ANN).events.count() == 1 and shop.list().size == 3


def test_an_event_returns_once_although_others_have_the_same(shop):
    visits = "email,name,time\n" + "".join(f"{email},visit,2026-03-04T10:00:00Z\n" for email in (ANN, BO, CY))
    shop.run(visits, "Visits", target="events")
    shop.run(ORDERS, "Orders", target="events")
    deletion = act(shop, "delete", IN_BRNO)
    shop.run(visits.replace(ANN, CY), "Visits")
    shop.run(ORDERS.replace(ANN, CY), "Orders")
    undone(deletion)
    assert sorted(Event.objects.values_list("recipient__email", "name")) == [
        (ANN, "visit"),
        (BO, "visit"),
        (CY, "purchase"),
        (CY, "visit"),
        (CY, "visit"),
    ]


def test_the_deleted_follow_their_fields_and_hear_a_no_under_an_earlier_address(shop):
    shop.run(f"email,colour\n{ANN},red\n", "Colours")
    edit(shop, ANN, "ann@example.net")
    job = act(shop, "delete")
    rename_field(shop.workspace.fields.get(name="tier"), "level", EDITOR)
    shop.source("Colours", mapping={"email": "email"})
    delete_field(shop.workspace.fields.get(name="colour"), EDITOR)
    opt_out(shop.workspace, ANN, THE_PERSON)
    undone(job)
    assert everyone(shop)["ann@example.net"] == {"city": "Brno", "client_id": "A1", "level": "gold"}
    assert "ann@example.net" in shop.opted_out()


@pytest.mark.parametrize("is_imported_again", [False, True])
def test_erasing_covers_what_is_kept_for_an_undo(shop, owner, is_imported_again):
    shop.run(ORDERS, "Orders", target="events")
    act(shop, "set_field", only(shop, ANN), field="street", value="Secret Lane 1")
    counted(shop, "opt_out", Choice(search=ANN))
    job = act(shop, "delete", IN_BRNO)
    if is_imported_again:
        shop.run(PEOPLE)
        assert "Secret Lane" in str(privacy.personal_data(shop.recipient(ANN)))
        privacy.erase(shop.recipient(ANN), ADMIN)
    else:
        assert ANN in owner.get("/bulk-actions/deleted-people/?q=ann").text
        owner.post("/bulk-actions/deleted-people/", {"email": ANN})
    assert [tables_with(text) for text in (ANN, "Secret Lane", "12.5,", "'A1'")] == [[]] * 4
    undone(job)
    shop.run(PEOPLE)
    assert sorted(everyone(shop)) == [BO, CY]


def test_what_is_kept_expires_with_the_history(shop):
    job, limit = act(shop, "delete"), timezone.now() + timedelta(days=1)
    shop.workspace.sources.get().run_set.update(is_expired=True)
    log.delete_expired(limit)
    job.refresh_from_db()
    assert "expired" in running.obstacle_to_undoing(job) and tables_with(ANN) == []
    running.delete_expired(limit)
    assert not job.row().exists()


def test_the_pages_lead_from_a_selection_to_its_undo(shop, editor):
    page = html.fromstring(editor.get(shop.list().get_absolute_url() + "?q=example.").text)
    posted = values_of(page.get_element_by_id("bulk")) | {"action": "set_field", "person": [shop.recipient(BO).pk]}
    [form] = html.fromstring(editor.post("/bulk-actions/count/", posted).text).xpath("//main//form")
    wrong = editor.post("/bulk-actions/count/", values_of(form) | {"field": "bonus_points", "value": "many"})
    assert "“many” is not a number." in wrong.text
    count = editor.post("/bulk-actions/count/", values_of(form) | {"field": "city", "value": "<b>"}, follow=True)
    assert "This is for 1 person" in count.text and "<b>" not in count.text and cities(shop)[1] == "Brno"
    url = (job := shop.workspace.bulk_actions.get()).get_absolute_url()
    assert "Waiting for a worker" in editor.post(f"{url}confirm/", follow=True).text
    see_through(job.row().get())
    assert "Changed: 1." in editor.get(url).text and cities(shop) == ["Brno", "<b>", "Wien"]
    editor.post(f"{url}undo/")
    see_through(job.undos.get())
    assert "Got their earlier values back: 1." in editor.get(url).text and "Undone" in editor.get("/bulk-actions/").text


def test_the_api_counts_confirms_and_undoes(shop):
    api = Client(headers={"Authorization": f"Bearer {create_token(shop.workspace, 'Robot', Role.EDITOR, 'test')}"})
    without_a_value = {"action": "set_field", "settings": {"field": "city"}}
    assert "needs it" in api.post("/api/v1/bulk-actions", without_a_value, "application/json").text
    body = {"action": "add_tag", "settings": {"tag": "vip"}, "where": IN_BRNO.rule}
    answer = api.post("/api/v1/bulk-actions", body, "application/json").json()
    assert (answer["status"], answer["count"]) == ("counted", 2)
    url = f"/api/v1/bulk-actions/{answer['id']}"
    for verb in ("confirm", "undo"):
        assert api.post(f"{url}/{verb}").status_code == 202
        see_through(shop.workspace.bulk_actions.first())
    answer = api.get(url).json()
    assert (answer["status"], answer["report"], answer["undo"]["status"]) == ("undone", ["Changed: 2."], "succeeded")
