"""Pages call a subscription or an imported segment by the name that people gave it, never by its stored one."""

from datasources.values.constraints import Constraints
from recipients.fields import delete_field, rename_field, save_field
from tests.support.forms import text_of
from tests.support.shop import ANN, EDITOR

MAPPING = {"email": "email", "S_VIP": "vip", "subscriptions#Offers": "offers"}


def crowd(cells):
    return "email,vip,offers\n" + "".join(f"p{number}@example.com,{cells}\n" for number in range(12))


def read(client, url):
    text = text_of(client.get(url if isinstance(url, str) else url.get_absolute_url()))
    assert "S_VIP" not in text and "subscriptions#" not in text
    return text


def test_a_runs_problems_name_the_field_as_the_mapping_does(shop, editor):
    mapping = MAPPING | {"S_VIP": {"template": "{{ vip }}"}}
    run = shop.run(crowd("Member,yes") + f"{ANN},gold,yes\n", mapping=mapping)
    assert "VIP (segment) “gold” in VIP (template) is neither" in read(editor, run)


def test_a_guard_and_the_counts_of_changes_do(shop, editor):
    shop.run(crowd("Member,yes"), mapping=MAPPING)
    held = shop.run(crowd(",yes"), empty="clear")
    assert "It would clear VIP (segment) in 12 of 12" in read(editor, "/")
    assert "What would change VIP (segment) 12" in read(editor, held)


def test_the_profile_fields_of_an_events_source_do(shop, editor):
    shop.run(f"email\n{ANN}\n")
    mapping = {"email": "email", "name": {"value": "visit"}, "time": "time", "recipient.S_VIP": "vip"}
    run = shop.run(f"email,time,vip\n{ANN},2024-01-31 10:00,Member\n", "Visits", target="events", mapping=mapping)
    assert "recipient.VIP (segment) 1" in read(editor, run)


def test_the_report_of_an_undo_does(shop, editor):
    save_field(shop.workspace, "S_VIP", "", Constraints(choices=("tin", "silver", "gold")), "test")
    shop.run(crowd("tin,yes"), mapping=MAPPING)
    run = shop.run(crowd("silver,yes"))
    shop.run(crowd("gold,yes"), "Other", mapping=MAPPING)
    shop.undo(run)
    assert "Left alone, because VIP (segment) has changed since: 12." in read(editor, run)


def test_the_activity_and_a_persons_history_do(shop, owner):
    shop.run(crowd("Member,yes"), mapping=MAPPING)
    rename_field(shop.workspace.fields.get(name="subscriptions#Offers"), "subscriptions#Deals", EDITOR)
    assert "The field “VIP (segment)” is in use" in text_of(owner.post("/fields/S_VIP/delete/"))
    shop.source(mapping={"email": "email"})
    delete_field(shop.workspace.fields.get(name="S_VIP"), EDITOR)
    assert "Field VIP (segment) deleted" in read(owner, shop.recipient("p1@example.com"))
    activity = read(owner, "/settings/activity/")
    assert "Renamed the field “Offers (subscription)” to “Deals (subscription)”." in activity


def test_a_segments_rule_does(shop, viewer):
    shop.run(crowd("Member,yes"), mapping=MAPPING)
    shop.segment("Keen", {"field": "subscriptions#Offers", "is": "eq", "value": True})
    assert "Offers (subscription) is" in read(viewer, "/segments/")
