"""What a send says about itself, where its problems show, and how they are tried again."""

import threading
from datetime import timedelta
from importlib import import_module

import pytest
from django.apps import apps
from django.test import Client
from django.utils import timezone

from core.errors import UserError
from core.jobs.runner import see_through, step
from core.models import Alert
from delivery.campaigns.renderer import Renderer
from delivery.feeds import items
from delivery.models import Campaign, Message, Send
from delivery.sending import controls, queue, stepping
from delivery.sending.reports import send_report
from tests.delivery.conftest import feed, item, people
from tests.support.forms import text_of
from tests.support.heartbeats import everything_answers
from tests.support.mail_server import DROP, body
from tests.support.shop import ANN, BO, CY, outcomes
from workspaces.models import Role
from workspaces.team import create_token

FINE = "Nothing needs your attention"


def load(shop, *entries):
    return shop.run(feed(*entries), "Orders", target="delivery")


def receipts(shop):
    return shop.send(feed="Orders", transactional=True)


def invoice(url, address=ANN):
    return item(address, f"<attachment><file_url>{url.replace('&', '&amp;')}</file_url></attachment>")


def events():
    return [alert.content["event"] for alert in Alert.objects.order_by("pk")]


def test_problems_show_on_the_campaign_and_the_overview_until_they_are_tried_again(shop, mail, editor):
    shop.run(f"email\n{ANN}\n{BO}\n{CY}\n")
    mail.replies |= {("RCPT", BO): ["550 No"], ("DATA", CY): [DROP]}
    send = shop.send()
    shop.campaign("Mended")
    for url in ("/", send.campaign.get_absolute_url(), send.get_absolute_url()):
        page = text_of(editor.get(url))
        assert "Sent with problems" in page and "1 message failed. It is unknown whether 1 message went out." in page
    editor.post(f"/sends/{send.pk}/retry/")
    see_through(send := Send.objects.get())
    assert (outcomes(send), body(mail.to(BO)[0])[:6], mail.mailed_twice) == ({"sent": 2, "unknown": 1}, "Mended", [])
    assert "It is unknown whether" in text_of(editor.get("/"))
    editor.post(f"/sends/{send.pk}/dismiss/")
    everything_answers()
    assert (FINE in text_of(editor.get("/")), events()) == (True, [])


@pytest.mark.parametrize("audience", [{}, {"schedule": "0 9 * * *"}, {"feed": "Orders"}])
def test_trying_again_leaves_out_whom_another_send_has_reached(shop, mail, editor, audience):
    shop.run(f"email\n{ANN}\n{BO}\n")
    load(shop, item(ANN), item(BO))
    mail.replies |= {("RCPT", ANN): ["550 No"], ("RCPT", BO): ["550 No"] * 2}
    first, second = shop.send(**audience), shop.send(**audience)
    assert [send.needs_attention for send in Send.objects.order_by("pk")] == [False, True]
    controls.retry_failed(first, "test")
    see_through(first)
    assert (outcomes(first), mail.addresses) == ({"sent": 1, "failed": 1}, [ANN, BO])
    for send in (first, second):
        with pytest.raises(UserError, match="Another send has reached all of them"):
            controls.retry_failed(send, "test")
    everything_answers()
    assert (FINE in text_of(editor.get("/")), mail.mailed_twice) == (True, [])


@pytest.mark.parametrize(("failing", "transactional", "alerts"), [(5, False, 0), (6, False, 1), (1, True, 1)])
def test_problems_raise_one_alert_if_they_are_transactional_or_more_than_a_few(
    shop, mail, failing, transactional, alerts
):
    shop.run(people(8))
    for number in range(failing):
        mail.replies["RCPT", f"p{number}@example.com"] = ["550 No"] * 2
    for _ in range(2):
        shop.send(transactional=transactional)
    assert events() == ["send.problems"] * alerts


def test_a_rejected_item_is_mentioned_once_and_stays_in_view_until_it_is_sent(shop, mail, editor):
    for _ in range(2):
        load(shop, item(ANN), item(BO, "<colour/>"))
        send = receipts(shop)
        assert (send.message, send_report(send)["rejected_items"]) == ("1 item of the feed was rejected.", 1)
    load(shop, item(CY))
    receipts(shop)
    assert (text_of(editor.get("/")).count("1 item of the feed was rejected."), events()) == (1, ["send.problems"])
    assert "1 rejected" in text_of(editor.get(send.get_absolute_url()))
    load(shop, item(BO))
    receipts(shop)
    everything_answers()
    assert FINE in text_of(editor.get("/"))


@pytest.mark.parametrize(("outages", "expected"), [(2, {"sent": 2}), (3, {"sent": 1, "failed": 1})])
def test_an_attachment_that_is_unavailable_is_tried_again_without_holding_up_the_rest(
    shop, site, mail, monkeypatch, outages, expected
):
    monkeypatch.setattr(queue, "_SECONDS_BEFORE_RETRY", (0, 0))
    statuses = [503] * outages + [200]
    site.pages["/1.pdf"] = lambda request: request.reply(b"%PDF", statuses.pop(0))
    load(shop, invoice(f"{site.url}/1.pdf"), item(BO))
    send = receipts(shop)
    assert (outcomes(send), mail.received[0][0]) == (expected, BO)
    assert ("503" in send.message) == (events() == ["send.problems"]) == ("failed" in expected)


def test_other_messages_go_out_while_an_attachments_server_hangs(shop, site, mail):
    others_have_arrived = threading.Event()
    mail.on_message = lambda count: count == 2 and others_have_arrived.set()
    site.pages["/quick.pdf"] = b"%PDF"
    site.pages["/slow.pdf"] = lambda request: request.reply(b"%PDF", 200 if others_have_arrived.wait(30) else 404)
    load(shop, invoice(f"{site.url}/quick.pdf", BO), invoice(f"{site.url}/slow.pdf"), item(ANN), item(CY))
    assert outcomes(receipts(shop)) == {"sent": 4}
    assert sorted(address for address, _ in mail.received[:2]) == [BO, CY]
    assert [len(list(one.iter_attachments())) for one in mail.to(ANN)] == [1, 0]


def test_a_transactional_send_that_a_server_has_held_up_gives_way_to_others(shop, site, mail, monkeypatch):
    monkeypatch.setattr(queue, "_SECONDS_BEFORE_RETRY", (0, 0))
    monkeypatch.setattr(stepping, "_SLICE_SECONDS", 0)
    site.pages["/1.pdf"] = lambda request: request.reply(b"", 503)
    load(shop, invoice(f"{site.url}/1.pdf"))
    step(send := controls.begin(shop.campaign(feed="Orders", transactional=True), "test"))
    for overrun, gives_way in ((600, False), (0, True)):
        monkeypatch.setattr(stepping, "_OVERRUN_SECONDS", overrun)
        assert (step(send).at > timezone.now()) == gives_way


def test_a_request_to_stop_that_reaches_the_renderer_too_fails_no_message(shop, mail, monkeypatch):
    start = Renderer._start
    monkeypatch.setattr(Renderer, "_start", lambda renderer: start(renderer) or renderer._process.terminate())
    load(shop, item(ANN), item(BO))
    assert outcomes(receipts(shop)) == {"sent": 2}


def test_an_item_that_every_send_puts_off_is_reported_as_late_and_then_as_failed(shop, site, mail, editor):
    site.pages["/1.pdf"] = lambda request: request.reply(b"", 503)
    load(shop, invoice(f"{site.url}/1.pdf"))
    campaign = shop.campaign(feed="Orders", transactional=True)
    for attempt in range(1, 9):
        send = controls.begin(campaign, "test")
        step(send), step(send)
        if attempt in (3, 4):
            is_shown = "Delayed A message keeps being put off" in text_of(editor.get("/"))
            assert (is_shown, events()) == ((True, ["send.waiting"]) if attempt == 4 else (False, []))
        queue.leave_deferred(send)
        see_through(send)
    assert (outcomes(send, "failed"), events()[-1]) == ({"failed": 1}, "send.failed")


@pytest.mark.parametrize(
    ("first", "second", "is_same"),
    [
        ("/1.pdf?sig=a", "/1.pdf?sig=b", True),
        ("/get?id=1&X-Amz-Date=1&X-Amz-Signature=a", "/get?id=1&X-Amz-Date=2&X-Amz-Signature=b", True),
        ("/1.pdf?se=1&sp=r&sig=a", "/1.pdf?se=2&sp=r&sig=b", True),
        ("/get?id=1&sig=a", "/get?id=2&sig=b", False),
        ("/get?token=a", "/get?token=b", False),
        ("/get?policy=1", "/get?policy=2", False),
    ],
)
def test_a_changed_signature_does_not_make_an_item_new(shop, site, mail, first, second, is_same):
    for path in (first, second):
        site.pages[path] = b"%PDF"
        load(shop, invoice(site.url + path))
        receipts(shop)
    assert len(mail.received) == 2 - is_same


@pytest.mark.parametrize("has_expired", [False, True])
def test_an_item_that_was_sent_under_a_digest_with_its_signature_stays_sent(shop, site, mail, monkeypatch, has_expired):
    site.pages["/1.pdf?sig=a"] = b"%PDF"
    with monkeypatch.context() as earlier:
        earlier.setattr(items, "digest_without_signatures", lambda item, email: None)
        load(shop, invoice(f"{site.url}/1.pdf?sig=a"))
        receipts(shop)
    if has_expired:
        Message.objects.update(item=None)
    else:
        load(shop)
    import_module("delivery.migrations.0006_unsigned_digests_and_open_problems").unsign_digests(apps, None)
    for signature in "ab":
        load(shop, invoice(f"{site.url}/1.pdf?sig={signature}"))
        assert outcomes(receipts(shop)) == {"skipped": 1}


@pytest.mark.parametrize("transactional", [False, True])
@pytest.mark.parametrize("frame", ["{}", "<html><body><p>&nbsp;</p>\n{}</body></html>"])
def test_a_message_that_renders_to_nothing_is_skipped_and_said_so(shop, mail, frame, transactional):
    shop.run(f"email,city\n{ANN},Brno\n{BO},\n")
    html = frame.format('{% if recipient.city %}<img src="https://shop.example/a.png">{% endif %}')
    report = send_report(shop.send(html, transactional=transactional))
    assert (mail.addresses, report["counts"]["skipped"]) == ([ANN], 1)
    assert report["message"] == "1 message was skipped as empty, wholly or in an essential part."


def test_whoever_leaves_the_list_or_the_audience_during_a_pause_is_not_mailed(shop, mail):
    shop.run(f"email,city\n{ANN},Brno\n{BO},Brno\n{CY},Brno\n")
    narrowed = {"where": [{"field": "city", "is": "eq", "value": "Brno"}]}
    step(send := controls.begin(shop.campaign(**narrowed), "test"))
    controls.pause(send, "test")
    shop.run(f"email,city\n{ANN},Brno\n{BO},Oslo\n", dataset="full")
    assert (outcomes(shop.send(**narrowed)), mail.addresses) == ({"sent": 1, "suppressed": 2}, [ANN])


def test_a_birthday_greeting_that_is_held_up_overnight_still_goes_out(shop, mail, monkeypatch):
    shop.run(f"email,birthdate\n{ANN},{timezone.localdate().replace(year=1988)}\n")
    step(send := controls.begin(shop.campaign(where=[{"field": "birthdate", "is": "anniversary", "value": 0}]), "test"))
    tomorrow = timezone.now() + timedelta(days=1)
    monkeypatch.setattr(timezone, "now", lambda: tomorrow)
    see_through(send)
    assert outcomes(send) == {"sent": 1}


def test_send_now_keeps_a_time_that_was_set_and_does_not_ignore_one_that_was_typed(shop, editor):
    shop.run(people(1))
    url = f"/campaigns/{shop.campaign().pk}/send/"
    assert "Nothing was sent" in text_of(editor.post(url, {"after": "0", "at": "2099-01-01T09:00"}))
    editor.post(url, {"after": "0", "later": "", "at": "2099-01-01T09:00"})
    assert ("Sending now keeps that time" in text_of(editor.get(url)), Send.objects.count()) == (True, 0)
    editor.post(url, {"after": "0", "at": ""})
    assert (Send.objects.count(), Campaign.objects.get().next_send_at.year) == (1, 2099)


def test_sending_a_finished_campaign_again_keeps_its_count(shop, mail, editor):
    shop.run(people(7))
    shop.send(), shop.send()
    page = text_of(editor.get("/campaigns/"))
    assert "Nobody to mail" in page and " 7 " in page.partition("Nobody to mail")[2]


def test_the_api_tries_failed_and_unknown_messages_again(shop, mail):
    shop.run(f"email\n{ANN}\n{BO}\n")
    mail.replies |= {("RCPT", ANN): ["550 No"], ("DATA", BO): [DROP]}
    send = shop.send()
    client = Client(headers={"Authorization": f"Bearer {create_token(shop.workspace, 'Robot', Role.EDITOR, 'test')}"})
    for action in ("retry", "resend"):
        assert client.post(f"/api/v1/sends/{send.pk}/{action}").json()["counts"]["queued"] == 1
        see_through(send := Send.objects.get())
    assert (outcomes(send), mail.mailed_twice) == ({"sent": 2}, [BO])
    assert "no failed messages" in client.post(f"/api/v1/sends/{send.pk}/retry").text
