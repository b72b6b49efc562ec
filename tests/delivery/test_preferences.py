"""The page behind the unsubscribe link, and the rank of what people set there."""

import pytest

from datasources.values.constraints import Constraints
from delivery.campaigns.audience import Audience
from delivery.public.preferences import save_preference_page
from delivery.unsubscribing import Links
from recipients import choices, editing, merging, opt_outs, privacy
from recipients.fields import delete_field, rename_field, save_field
from recipients.mailable import objections_to
from recipients.models import OptOutKind, OwnValue
from tests.support.forms import form_data, text_of
from tests.support.merging import merge_under_way
from tests.support.shop import ANN, BO, EDITOR, counts
from tests.support.sign_ups import make_subscription, press, visitor
from workspaces.locking import fold_every_inbox

TIPS = "subscriptions#tips"


def says(shop, city="Brnno", tips="yes", **settings):
    return shop.run(f"email,city,{TIPS}\n{ANN},{city},{tips}\n{BO},Linz,yes\n", **settings)


@pytest.fixture
def link(shop):
    says(shop)
    save_preference_page(shop.workspace, {"fields": ["city", "first_name"]}, "test")
    return Links(shop.workspace).to(ANN, shop.recipient(ANN).pk)


def opened(link):
    return form_data(visitor().get(link), "form.apart")


def unticked(shop, form):
    key = f"field-{shop.workspace.fields.get(name=TIPS).pk}"
    return {name: value for name, value in form.items() if name != key}


def test_leaving_one_subscription_counts_at_once_and_no_repeated_yes_ends_it(shop, link):
    campaign, form = shop.campaign(subscription="tips"), unticked(shop, opened(link))
    with merge_under_way(shop.workspace):
        assert press(link, form) == "saved"
        assert objections_to(shop.workspace, [ANN, BO], TIPS) == {ANN: "not in subscription"}
        assert Audience(campaign, campaign.config).reach().mailed == 1
        assert not visitor().get(link).context["inputs"].subscription_inputs[0].value()
    fold_every_inbox()
    says(shop, priority=9), says(shop, name="Other", into="People")
    assert objections_to(shop.workspace, [ANN], TIPS) == {ANN: "not in subscription"}
    assert objections_to(shop.workspace, [ANN]) == {}
    form = opened(link)
    press(link, form | {name.removeprefix("initial-"): "on" for name in form if name.startswith("initial-field")})
    assert objections_to(shop.workspace, [ANN], TIPS) == {}


def test_someone_who_unticks_every_subscription_is_told_what_still_comes(shop, link):
    told, form = "You still get our general marketing email", opened(link)
    assert told not in text_of(visitor().post(link, form | {"city": "Brno"}))
    assert told in text_of(visitor().post(link, unticked(shop, form)))


def test_the_page_has_what_the_person_has_had_and_what_is_offered(shop, link):
    make_subscription(shop, "Offers & more", offered=True), make_subscription(shop, "Staff only")
    assert [one.label for one in visitor().get(link).context["inputs"].subscription_inputs] == ["Offers & more", "Tips"]


def test_one_click_leaves_everything_and_an_old_page_does_not_undo_it(shop, link):
    form = opened(link)
    assert press(link, {"List-Unsubscribe": "One-Click"}) == "out"
    assert (press(link, form | {"city": "Brno"}), shop.opted_out()) == ("out", [ANN])
    assert shop.people()[ANN]["city"] == "Brnno"


def test_an_old_page_changes_only_what_was_touched(shop, link):
    form = opened(link)
    says(shop, "Zlín", "no")
    press(link, form | {"first_name": " Ann ", "zip": "1"})
    assert shop.people()[ANN] == {"city": "Zlín", "first_name": "Ann", TIPS: False}


def test_a_wrong_value_saves_nothing_and_an_untouched_one_is_not_judged(shop, link):
    save_field(shop.workspace, "city", "text", Constraints(max_length=4, required=True), "test")
    form = opened(link)
    for wrong in ("Praha", ""):
        assert "Nothing was saved" in text_of(visitor().post(link, form | {"city": wrong, "first_name": "Ann"}))
    assert "first_name" not in shop.people()[ANN]
    assert press(link, form | {"first_name": "Ann"}) == "saved"


def test_a_link_to_an_earlier_address_shows_no_values(shop, link):
    form = opened(link)
    editing.edit_recipient(shop.recipient(ANN), "right@example.com", {}, EDITOR)
    assert "Brnno" not in visitor().get(link).text
    press(link, form | {"city": "Zlín"})
    assert shop.people()["right@example.com"]["city"] == "Brnno"


@pytest.mark.parametrize("own", ["Brno", ""])
@pytest.mark.parametrize("rules", [{}, {"priority": 9}, {"write": "fill"}, {"empty": "clear"}])
def test_no_import_changes_what_the_person_has_set_or_emptied(shop, link, own, rules):
    press(link, opened(link) | {"city": own})
    mapping = {"email": "email", TIPS: TIPS, "city": {"column": "city", **rules}}
    for city in ("Zlín", own, "", "Zug"):
        assert "updated" not in counts(says(shop, city, mapping=mapping))
        assert shop.people()[ANN].get("city", "") == own


def test_members_see_whose_value_it_is_and_can_correct_it(shop, link, editor):
    press(link, opened(link) | {"city": "Brno"})
    says(shop, "Zlín")
    page = text_of(editor.get(shop.recipient(ANN).get_absolute_url()))
    assert "Brno Set by the person, so no import changes it People says “Zlín”" in page
    editing.edit_recipient(shop.recipient(ANN), None, {"city": "Praha"}, EDITOR)
    says(shop, "Linz")
    assert shop.people()[ANN]["city"] == "Linz"


def test_an_own_value_follows_its_field_and_goes_with_it_or_the_person(shop, link):
    save_field(shop.workspace, "tea", "text", Constraints(), "test")
    save_preference_page(shop.workspace, {"fields": ["tea", "city"]}, "test")
    tea = shop.workspace.fields.get(name="tea")
    press(link, opened(link) | {f"field-{tea.pk}": "Assam", "city": "Brno"})
    rename_field(tea, "drink", EDITOR)
    run = shop.run(f"email,drink\n{ANN},Coffee\n", "Other", into="People")
    assert (counts(run), shop.people()[ANN]["drink"]) == ({"unchanged": 1}, "Assam")
    run.source.delete()
    save_preference_page(shop.workspace, {}, "test")
    delete_field(tea, EDITOR)
    assert list(OwnValue.objects.values_list("name", flat=True)) == ["city"]
    privacy.erase(shop.recipient(ANN), EDITOR)
    assert not OwnValue.objects.exists()


def test_someone_who_said_no_in_the_shop_is_told_that_they_get_nothing(shop, link):
    assert "we send you no marketing email" not in visitor().get(link).text
    shop.run(f"email,subscribed\n{ANN},no\n", "Shop", into="People")
    assert "we send you no marketing email. Subscribe again" in text_of(visitor().get(link))
    assert "we send you no marketing email" not in visitor().post(link, {"subscribe": ""}).text
    assert objections_to(shop.workspace, [ANN], TIPS) == {}


def test_the_link_of_someone_who_was_merged_away_reaches_the_person_who_stays(shop, link):
    form = unticked(shop, opened(link))
    merging.merge(shop.recipient(BO), shop.recipient(ANN), EDITOR)
    press(link, form)
    assert objections_to(shop.workspace, [ANN, BO], TIPS) == dict.fromkeys([ANN, BO], "not in subscription")
    with merge_under_way(shop.workspace):
        choices.unsubscribe(shop.workspace, ANN, EDITOR)
        assert objections_to(shop.workspace, [BO]) == {BO: "unsubscribed"}
    assert press(link, {"subscribe": ""}) == "out"
    for email in (ANN, BO):
        opt_outs.lift_opt_out(shop.workspace, email, "Asked", EDITOR)
    opt_outs.opt_out(shop.workspace, BO, EDITOR, OptOutKind.BOUNCED)
    assert objections_to(shop.workspace, [ANN, BO]) == {BO: "bounced"}
    editing.edit_recipient(shop.recipient(BO), None, {"subscribed": False}, EDITOR)
    assert objections_to(shop.workspace, [ANN]) == {ANN: "no"}
