"""An earlier address may be a stranger's mailbox. Its no reaches the person, and its yes ends no no of theirs."""

import pytest

from delivery.unsubscribing import Links
from recipients import editing, merging, opt_outs
from recipients.mailable import objections_to
from recipients.models import OptOutKind
from tests.support.forms import form_data, text_of
from tests.support.merging import merge_under_way
from tests.support.shop import ANN, BO, EDITOR, outcomes
from tests.support.sign_ups import link_to, make_form, make_subscription, press, sign_up, visitor
from workspaces.locking import fold_every_inbox

OLD, TIPS = "ann@old.example", "subscriptions#Tips"


def move(shop, earlier=OLD, email=ANN):
    editing.edit_recipient(shop.recipient(earlier), email, {}, EDITOR)


def edit(shop, **values):
    editing.edit_recipient(shop.recipient(ANN), None, values, EDITOR)


def confirm(form, mail, email=OLD, **typed):
    sign_up(form, email, **typed)
    return visitor().post(link_to(mail, email))


@pytest.fixture
def old_link(shop):
    shop.run(f"email,first_name\n{OLD},Ann\n")
    link = Links(shop.workspace).to(OLD, shop.recipient(OLD).pk)
    move(shop)
    return link


class TestSigningUp:
    def test_it_reaches_the_person_who_is_mailed_once(self, shop, old_link, mail):
        form = make_form(shop, list="Club", fields=["first_name", "city"])
        page = text_of(confirm(form, mail, first_name="Eve", city="Brno"))
        assert "another address" in page and ANN not in page
        assert shop.people("Club") == {ANN: {"first_name": "Ann", "city": "Brno", "subscribed": True}}
        shop.segment("All", {"field": "email", "is": "set"})
        assert outcomes(shop.send(list="", segment="All")) == {"sent": 1}

    def test_it_revives_no_subscription_that_the_person_has_left(self, shop, old_link, mail):
        tips, news = make_subscription(shop), make_subscription(shop, "News")
        edit(shop, **{TIPS: True}), edit(shop, **{TIPS: False})
        confirm(make_form(shop, subscriptions=["Tips", "News"]), mail, **{tips.key: "on", news.key: "on"})
        assert [shop.people()[ANN][one.field.name] for one in (tips, news)] == [False, True]

    def test_it_ends_no_hold(self, shop, old_link, mail):
        shop.run(
            f"email,subscribed\n{ANN},perhaps\n{BO},yes\n",
            "Shop",
            mapping={"email": "email", "subscribed": "subscribed"},
        )
        confirm(make_form(shop), mail)
        assert objections_to(shop.workspace, [ANN, OLD]) == {ANN: "on hold", OLD: "on hold"}

    @pytest.mark.parametrize("kind", [OptOutKind.UNSUBSCRIBED, OptOutKind.BOUNCED])
    def test_only_the_mailbox_that_agreed_is_mailed_if_the_present_one_is_out(self, shop, old_link, mail, kind):
        opt_outs.opt_out(shop.workspace, ANN, EDITOR, kind)
        confirm(make_form(shop), mail)
        assert (shop.people().keys(), objections_to(shop.workspace, [ANN, OLD])) == ({ANN, OLD}, {ANN: kind})

    @pytest.mark.parametrize(("kind", "state"), [("unsubscribed", "overtaken"), ("complained", "barred")])
    def test_a_later_no_under_the_present_address_stands(self, shop, old_link, mail, kind, state):
        sign_up(make_form(shop), OLD)
        opt_outs.opt_out(shop.workspace, ANN, EDITOR, OptOutKind(kind))
        assert (press(link_to(mail, OLD)), list(shop.people())) == (state, [ANN])

    def test_it_goes_with_its_address_when_a_merge_is_undone(self, shop, mail):
        shop.run(f"email\n{ANN}\n{OLD}\n")
        merge = merging.merge(shop.recipient(ANN), shop.recipient(OLD), EDITOR)
        confirm(make_form(shop, list="Club"), mail, first_name="Eve")
        merging.undo_merge(merge, EDITOR)
        assert shop.people() == {ANN: {}, OLD: {"first_name": "Eve", "subscribed": True}}
        assert list(shop.people("Club")) == [OLD]


class TestAnOldLink:
    def test_it_unsubscribes_the_person_and_cannot_subscribe_them_again(self, shop, old_link):
        assert press(old_link) == "out"
        page = text_of(visitor().post(old_link, {"subscribe": ""}))
        assert "another address" in page and "Subscribe again" not in page
        assert objections_to(shop.workspace, [ANN]) == {ANN: "unsubscribed"}

    def test_a_yes_that_has_waited_does_not_follow_a_change_of_address(self, shop):
        shop.run(f"email,unsubscribed\n{OLD},yes\n")
        link = Links(shop.workspace).to(OLD, shop.recipient(OLD).pk)
        with merge_under_way(shop.workspace, lambda: move(shop)):
            assert press(link, {"subscribe": ""}) == "back"
        fold_every_inbox()
        assert objections_to(shop.workspace, [ANN]) == {ANN: "unsubscribed"}

    def test_it_leaves_a_subscription_and_joins_none(self, shop, old_link):
        tips = make_subscription(shop, offered=True)
        edit(shop, **{TIPS: True})
        form = form_data(visitor().get(old_link), "form.apart")
        press(old_link, {name: value for name, value in form.items() if name != tips.key})
        press(old_link, {"save": "", tips.key: "on", f"initial-{tips.key}": "False"})
        assert shop.people()[ANN][TIPS] is False


@pytest.mark.parametrize(
    ("status", "reason"),
    [("unsubscribed", "unsubscribed"), ("inactive", "no"), ("gibberish", "on hold"), ("cleaned", None)],
)
def test_a_released_address_keeps_the_noes_that_came_while_it_was_the_persons(shop, old_link, status, reason):
    shop.run(f"email,status\n{ANN},{status}\n{BO},active\n", "Shop", mapping={"email": "email", "status": "status"})
    before = objections_to(shop.workspace, [ANN])
    merging.release_alias(shop.recipient(ANN), OLD, EDITOR)
    shop.run(f"email\n{OLD}\n")
    assert (objections_to(shop.workspace, [OLD]).get(OLD), objections_to(shop.workspace, [ANN])) == (reason, before)
