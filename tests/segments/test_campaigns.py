"""Campaigns that go to segments, and segments that ask about campaigns."""

from datetime import timedelta

import pytest
from django.utils import timezone

from core.errors import UserError
from core.jobs.runner import see_through, step
from delivery.campaigns.sources import sources_used
from delivery.models import Message
from delivery.sending import controls
from recipients.editing import edit_recipient, remove_member
from recipients.fields import rename_field
from recipients.segments.computed_fields import save_computed_field
from tests.segments.conftest import EVENTS, add_events, events
from tests.support.bulk import checked
from tests.support.forms import text_of
from tests.support.rules import field, selected
from tests.support.shop import ANN, BO, CY, EDITOR, as_bytes, outcomes

LAPSED = [{"event": "purchase"}, {"not": {"event": "purchase", "within": 90}}]


def test_a_segment_of_either_kind_needs_no_list(buyers, mail):
    buyers.segment("Lapsed", *LAPSED)
    assert outcomes(buyers.send(list="", segment="lapsed")) == {"sent": 1}
    assert outcomes(buyers.send(name="Fair", list="", segment="fair")) == {"sent": 1, "suppressed": 1}
    assert mail.addresses == [ANN, ANN]


def test_a_segment_mails_nobody_on_no_list_unless_they_agreed_with_an_event(shop, editor, mail):
    shop.run(f"email,subscribed\n{ANN},yes\n{BO},yes\n")
    remove_member(shop.list(), shop.recipient(BO), EDITOR)
    mapping = {"email": "email", "name": {"value": "purchase"}, "time": "day"}
    shop.run("email,day\nguest@example.com,2024-01-01\n", "Orders", target="events", mapping=mapping)
    mapping |= {"recipient.subscribed": "ok"}
    shop.run(f"email,day,ok\n{CY},2024-01-01,yes\n", "Checkout", target="events", mapping=mapping)
    segment = shop.segment("All", field("email", "contains", "@"))
    counted = "4 people · 2 can be mailed · 2 left out for being on no list"
    assert counted in text_of(editor.get(segment.get_absolute_url()))
    campaign = shop.campaign(list="", segment="All")
    assert "2 are left out" in text_of(editor.get(f"/campaigns/{campaign.pk}/send/"))
    assert (outcomes(shop.send(list="", segment="All")), sorted(mail.addresses)) == ({"sent": 2}, [ANN, CY])
    assert outcomes(shop.send(name="Recall", list="", segment="All", transactional=True)) == {"sent": 4}


def test_every_page_counts_people_on_no_list_apart_from_those_who_can_be_mailed(shop, editor):
    shop.run(f"email,unsubscribed\n{ANN},no\n{BO},no\n{CY},yes\n")
    for email in (BO, CY):
        remove_member(shop.list(), shop.recipient(email), EDITOR)
    segment = shop.segment("All", field("email", "contains", "@"))
    url, campaign = segment.get_absolute_url(), shop.campaign(list="", segment="All")
    checked(shop, segment)
    for path, told in {
        url: f"{ANN} Can be mailed {BO} On no list {CY} Unsubscribed",
        f"{url}quality/": "Can be mailed 1 Unsubscribed 1 On no list 1",
        f"{url}why/?q={BO}": "passes them over all the same. They are on no list.",
        shop.recipient(BO).get_absolute_url(): "Can be mailed once on a list",
        f"/campaigns/{campaign.pk}/send/": "1 is left out only for being on no list",
    }.items():
        assert told in text_of(editor.get(path)), path
    for status, email in {"mailable": ANN, "unlisted": BO}.items():
        assert [one.email for one in editor.get(f"{url}?status={status}").context["table"].listed] == [email]
    assert "cannot be narrowed to the status" in text_of(editor.get(f"{url}?status=unlisted&write=1", follow=True))


def test_a_condition_on_a_campaign_counts_what_was_sent_and_follows_the_person(buyers, mail):
    buyers.send(where=[{"not": {"campaign": "News", "within": 7}}])
    edit_recipient(buyers.recipient(BO), "moved@example.com", {}, EDITOR)
    Message.objects.filter(email=ANN).update(time=timezone.now() - timedelta(10))
    assert selected(buyers, {"campaign": "news"}) == [ANN, "moved@example.com"]
    assert selected(buyers, {"not": {"campaign": "News", "within": 7}}) == [ANN, CY]


def test_the_sources_of_an_audience_are_found_through_segments_and_computed_fields(buyers):
    buyers.source("Carts", target="events", mapping=EVENTS | {"name": {"value": "Cart"}})
    buyers.source("Club", mapping={"email": "email", "bonus_points": "points"})
    buyers.source("Out", target="unsubscribes")
    save_computed_field(buyers.workspace, "carts", {"event": "cart", "count": True}, "test")

    def used(*where, html="Hi"):
        buyers.segment("Inner", *where), buyers.segment("Outer", {"segment": "Inner"})
        campaign = buyers.campaign(html, list="", segment="Outer", transactional=True)
        return [source.name for source in sources_used(buyers.workspace, campaign.config)]

    assert used({"event": "purchase"}) == ["Orders"]
    assert used(field("carts", "gt", 1)) == ["Carts", "Orders"]
    assert used({"source": "Club"}, html="{{ recipient.carts }}") == ["Carts", "Club", "Orders"]
    assert used(field("bonus_points", "gt", 1)) == used({"list": "Club"}) == ["Club"]
    assert used({"segment": "fair"}, {"mailable": True}) == ["Out", "People"]
    # Any new person would belong.
    assert used({"not": {"event": "purchase"}}) == ["Club", "Orders", "People"]


def test_the_refresh_decides_who_is_in_the_segment(buyers, site, mail):
    site.pages["/e"] = as_bytes(events((ANN, "purchase", 1, 5), (BO, "cart", 1, 5), (ANN, "cart", 2, 5))).decode()
    buyers.source("Orders", url=f"{site.url}/e", before_campaign=True)
    buyers.segment("Carts", {"event": "cart", "within": 7, "not_followed_by": "purchase"})
    buyers.send(list="", segment="Carts")
    assert mail.addresses == [BO]


def test_overnight_a_send_keeps_who_aged_out_and_drops_who_bought(buyers, mail, monkeypatch):
    add_events(buyers, (ANN, "cart", 7, 5), (BO, "cart", 7, 5))
    buyers.segment("Carts", {"event": "cart", "within": 7}, {"not": {"event": "purchase", "within": 1}})
    step(send := controls.begin(buyers.campaign(list="", segment="Carts"), "test"))
    tomorrow = timezone.now() + timedelta(1)
    monkeypatch.setattr(timezone, "now", lambda: tomorrow)
    add_events(buyers, (BO, "purchase", 0, 5))
    see_through(send)
    assert (outcomes(send), mail.addresses) == ({"sent": 1, "suppressed": 1}, [ANN])


def test_a_field_behind_a_segment_is_not_renamed_under_a_send(buyers, mail):
    buyers.segment("Gold", field("tier", "eq", "gold"))
    step(controls.begin(buyers.campaign(list="", segment="Gold"), "test"))
    with pytest.raises(UserError, match="is being sent"):
        rename_field(buyers.workspace.fields.get(name="tier"), "level", EDITOR)
    assert buyers.workspace.segments.get().where == [field("tier", "eq", "gold")]
