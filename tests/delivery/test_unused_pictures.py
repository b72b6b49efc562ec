"""An upload that nobody uses is deleted, and a picture that any mail may show never is."""

import json
from datetime import timedelta

import pytest
from django.db import connection
from django.db.models import F
from django.test import Client
from django.test.utils import CaptureQueriesContext

from delivery import unused_pictures
from delivery.brand.settings import save_brand
from delivery.campaigns.saving import delete_campaign
from delivery.editor_models import Picture
from headwater.tasks import tick
from tests.delivery.test_editor import FORM, picture, upload
from tests.support.forms import form_data
from tests.support.shop import ANN, BO, Shop


@pytest.fixture
def address(shop, editor):
    shop.run(f"email\n{ANN}\n")
    return upload(editor, picture("PNG"))["address"]


def is_there_after(days, address):
    Picture.objects.update(expires_at=F("expires_at") - timedelta(days=days))
    unused_pictures.delete_expired()
    return Client().get(address).status_code == 200


def with_picture(address):
    return {"blocks": json.dumps([{"type": "picture", "url": address}])}


def test_the_scheduler_deletes_it_thirty_days_after_its_last_upload(address, editor):
    assert is_there_after(29, address)
    upload(editor, picture("PNG"))
    assert is_there_after(29, address)
    Picture.objects.update(expires_at=F("expires_at") - timedelta(days=2))
    tick()
    assert not Picture.objects.exists()


def test_the_sweep_is_one_statement_so_that_a_first_use_cannot_come_between(address):
    with CaptureQueriesContext(connection) as queries:
        unused_pictures.delete_expired()
    assert [one["sql"].split()[0] for one in queries if "delivery_picture" in one["sql"]] == ["DELETE"]


def test_a_draft_holds_it_until_it_is_discarded(address, editor):
    draft = {"draft": f"new-{0:016}"}
    editor.post("/campaigns/drafts/", draft | with_picture(address))
    assert is_there_after(31, address)
    editor.post("/campaigns/drafts/discard/", draft)
    assert not is_there_after(0, address)


def test_a_saved_campaign_keeps_it_beyond_its_own_end_and_another_upload(address, shop, editor):
    delete_campaign(shop.campaign("", blocks=[{"type": "picture", "url": address}]), "test")
    upload(editor, picture("PNG"))
    assert is_there_after(31, address)


def test_another_workspaces_html_keeps_it(address):
    Shop("Other").campaign(f'<img src="https://resize.example/?from={address.replace("/", "%2F")}">')
    assert is_there_after(31, address)


def test_a_former_logo_stays(address, shop):
    save_brand(shop.workspace, {"logo": address}, "test")
    save_brand(shop.workspace, {}, "test")
    assert is_there_after(31, address)


def test_a_test_of_unsaved_work_keeps_it_but_a_preview_does_not(address, shop, editor, mail):
    campaign = shop.campaign("", blocks=[{"type": "text", "text": "Hi"}])
    typed = form_data(editor.get(f"/campaigns/{campaign.pk}/edit/"), FORM) | with_picture(address)
    assert address in editor.post("/campaigns/preview/", typed).context["mail"]["html"]
    assert Picture.objects.get().expires_at
    editor.post(f"/campaigns/{campaign.pk}/test/", typed | {"test_to": BO, "to": ANN})
    assert mail.addresses == [BO] and is_there_after(31, address)


def test_a_message_that_has_its_address_from_data_keeps_it(address, shop, mail):
    shop.run(f"email,badge\n{BO},{address}\n")
    shop.send('<img src="https://mail.example{{ recipient.badge }}">')
    assert BO in mail.addresses and is_there_after(31, address)
