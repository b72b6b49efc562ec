"""The pages of destinations."""

from core.jobs.runner import see_through
from destinations.models import Destination, Push
from tests.destinations.conftest import on
from tests.destinations.stand_ins.base import REFUSED_DOMAIN
from tests.destinations.syncing import USUAL, crowd
from tests.support.forms import form_data, text_of
from tests.support.heartbeats import everything_answers
from tests.support.shop import ANN

HTMX = {"HX-Request": "true"}


def finished(client, response):
    see_through(Push.objects.first())
    return text_of(client.get(response.url))


@on("brevo")
def test_the_set_up_offers_lists_and_fields_and_pushes_only_after_a_preview(out, shop, editor):
    out.destination.delete()
    shop.run(f"email,first_name,city,tier\n{ANN},Ann,Brno,gold\n")
    typed = form_data(editor.get("/destinations/add/"), "#destination") | out.there.settings
    typed |= {"name": "News", "people": "list:People"}
    wrong = editor.post("/destinations/add/", typed | {"connect": "", "password": "wrong"}, headers=HTMX)
    assert "Brevo answered 401" in text_of(wrong)
    connected = editor.post("/destinations/add/", typed | {"connect": ""}, headers=HTMX)
    assert "Our readers" in text_of(connected) and typed["password"] not in connected.text
    mapping_url = editor.post("/destinations/add/", typed).url
    destination = out.destination = Destination.objects.get()
    assert out.tick() == []
    assert "Preview the first push" in editor.post(f"/destinations/{destination.pk}/push/", follow=True).text
    mapping = form_data(editor.get(mapping_url), "#destination-mapping")
    assert (mapping["map-FIRSTNAME"], mapping["map-CITY"], mapping["map-POINTS"]) == (["first_name"], ["city"], [""])
    checked = editor.post(mapping_url, mapping | {"map-POINTS": "tier"}, headers=HTMX)
    assert "“gold” for POINTS is not a number" in text_of(checked)
    assert "Would be added" in finished(editor, editor.post(mapping_url, mapping | {"add": "tier"}))
    assert out.tick() == [] and out.cities() == {}
    assert "Added 1" in finished(editor, editor.post(f"/destinations/{destination.pk}/push/"))
    assert out.there.mailed() == {ANN: {"FIRSTNAME": "Ann", "CITY": "Brno", "TIER": "gold"}}
    edit_url = f"/destinations/{destination.pk}/edit/"
    assert editor.post(edit_url, form_data(editor.get(edit_url), "#destination")).status_code == 302
    assert out.push().status == "unchanged"
    assert "News Pushed" in text_of(editor.get(shop.recipient(ANN).get_absolute_url()))


def test_a_held_push_is_on_the_overview_and_is_decided_on_its_page(out, editor, viewer):
    out.start(crowd(12))
    out.load(crowd(1))
    held = out.push()
    assert "Out Held It would take off 11 of 12" in text_of(editor.get("/"))
    assert "Approve" not in viewer.get(held.get_absolute_url()).text
    assert "Taken off 11" in finished(editor, editor.post(f"/pushes/{held.pk}/approve/"))
    everything_answers()
    overview = text_of(editor.get("/"))
    assert "Nothing needs your attention" in overview and "Latest pushes" in overview


def test_a_failed_push_claims_nothing_and_rejections_can_be_tried_again(out, editor):
    out.load(USUAL | {f"x{REFUSED_DOMAIN}": "Oslo"})
    out.there.faults = [503] * 3
    page = text_of(editor.get(out.push().get_absolute_url()))
    assert "answered 503" in page and "Added" not in page and "Out Failing" in text_of(editor.get("/"))
    out.push()
    url = f"/destinations/{out.destination.pk}/rejections/"
    assert "We do not take this domain." in text_of(editor.get(url))
    assert "Newly rejected" in finished(editor, editor.post(url))


@on("feed")
def test_only_those_who_may_export_see_a_feeds_address(out, editor, viewer):
    url = out.destination.get_absolute_url()
    assert out.there.path in editor.get(url).text and "/published/" not in viewer.get(url).text


@on("mailchimp")
def test_subscriptions_and_segments_go_out_under_the_names_that_people_gave_them(out, shop, editor):
    shop.run(f"email,S_VIP,subscriptions#Offers,subscriptions#Tips\n{ANN},Member,yes,no\n")
    url = f"/destinations/{out.destination.pk}/mapping/"
    added = {"add": ["S_VIP", "subscriptions#Offers", "subscriptions#Tips"]}
    assert editor.post(url, form_data(editor.get(url), "#destination-mapping") | added).status_code == 302
    assert set(Destination.objects.get().mapping) >= {"VIP_SEGMEN", "OFFERS_SUB", "TIPS_SUBSC"}
    for page in (url, out.destination.get_absolute_url()):
        text = text_of(editor.get(page))
        assert "S_VIP" not in text and "subscriptions#" not in text
