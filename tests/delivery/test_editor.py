"""The editor's pages: layouts, drafts, pictures, and the checks before sending."""

import io
import json

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client
from PIL import Image

from delivery.campaigns.layouts import LAYOUTS
from products.tables import rename_table
from tests.delivery.conftest import GOODS, feed, item, rss, text_block
from tests.support.forms import form_data, text_of
from tests.support.shop import ANN, BO

FORM = "form.wide-page"


@pytest.fixture
def shop(shop):
    shop.run(f"email,first_name\n{ANN},Ann\n{BO},\n"), shop.run(GOODS, "Goods", target="table")
    return shop


def blocks_in(form):
    return json.loads(form["blocks"][0])


def test_every_layout_is_fitted_to_the_workspace_previews_and_saves(shop, editor):
    shop.run(rss(1), "Blog", target="content")
    lines = "<content><order_id>7</order_id><line><name>Tea</name></line></content>"
    shop.run(feed(item(ANN, lines)), "Orders", target="delivery")
    assert 'href="/campaigns/add/?list=People&amp;layout=cart"' in editor.get("/campaigns/add/?list=People").text
    shown = {}
    for name in LAYOUTS:
        form = form_data(editor.get(f"/campaigns/add/?list=People&layout={name}"), FORM)
        form |= {"name": name, "from": "a@shop.example", "subject": "Hi"}
        shown[name] = editor.post("/campaigns/preview/", form).context["mail"]["text"]
        assert editor.post("/campaigns/add/", form).status_code == 302, name
    assert "Hello Ann," in shown["newsletter"] and "Bancha" in shown["offer"] and "Post 1" in shown["digest"]
    assert "Tea\n\nOrder number: 7" in shown["order"]
    assert not shop.workspace.campaigns.exclude(next_send_at=None)
    assert [one.name for one in shop.workspace.campaigns.all() if one.config["transactional"]] == ["order"]


def test_a_draft_comes_back_to_its_author_and_changes_no_scheduled_campaign_until_it_is_saved(shop, editor, owner):
    campaign = shop.campaign("", blocks=[text_block("Old")], schedule="0 9 * * *")
    url, typed = f"/campaigns/{campaign.pk}/edit/", {"blocks": json.dumps([text_block("New")])}
    editor.post("/campaigns/drafts/", form_data(editor.get(url), FORM) | typed)
    campaign.refresh_from_db()
    assert campaign.config["blocks"] == blocks_in(form_data(owner.get(url), FORM)) == [text_block("Old")]
    assert "not sent until you save" in text_of(editor.get(f"/campaigns/{campaign.pk}/send/"))
    shop.campaign("", blocks=[text_block("Old")], schedule="0 9 * * *", subject="Theirs")
    editor.post(url, form_data(editor.get(url), FORM))
    campaign.refresh_from_db()
    assert (campaign.config["blocks"], campaign.config["subject"]) == ([text_block("New")], "Theirs")
    assert not shop.workspace.drafts.exists()


def test_a_draft_shows_what_someone_else_has_saved_over_it_and_can_be_discarded(shop, editor):
    url = f"/campaigns/{shop.campaign('', blocks=[text_block('Old')]).pk}/edit/"
    form = form_data(editor.get(url), FORM) | {"blocks": json.dumps([text_block("Mine")])}
    editor.post("/campaigns/drafts/", form)
    shop.campaign("", blocks=[text_block("Theirs")])
    page = editor.get(url)
    assert "The blocks are saved as: Block 1 (Text) Theirs" in text_of(page)
    assert blocks_in(form_data(page, FORM)) == [text_block("Mine")]
    editor.post("/campaigns/drafts/discard/", {"draft": form["draft"]})
    assert blocks_in(form_data(editor.get(url), FORM)) == [text_block("Theirs")]


def test_a_draft_without_a_name_is_called_by_the_words_of_its_subject(shop, editor):
    titles = {
        "{{ recipient.first_name | default('Hello') }}, your tea is here": "…, your tea is here",
        "{% if recipient.city %} {{ recipient.city }}{% endif %} news {# short #}": "… news …",
        "[Sale] for [FIRST_NAME] in [% city %]": "[Sale] for … in …",
        "Half typed {{ recip": "Half typed …",
        "{{ subject }}!": "Untitled",
    }
    for subject, title in titles.items():
        editor.post("/campaigns/drafts/", {"draft": f"new-{0:016}", "name": "", "subject": subject})
        assert f"Your drafts {title} Never saved" in text_of(editor.get("/campaigns/"))


def test_a_new_campaigns_draft_is_listed_keeps_even_a_fault_and_follows_a_renaming(shop, editor, owner):
    form = form_data(editor.get("/campaigns/add/?layout=offer"), FORM) | {"name": "Half done"}
    url = editor.post("/campaigns/drafts/", form).json()["url"]
    assert (
        url in editor.get("/campaigns/").text and "Half done" not in owner.get("/campaigns/").text + owner.get(url).text
    )
    rename_table(shop.workspace.tables.get(), "Teas", "test")
    assert blocks_in(form_data(editor.get(url), FORM))[-1]["table"] == "Teas"
    faulty = [{"type": "button", "link": "sho"}]
    editor.post("/campaigns/drafts/", form | {"blocks": json.dumps(faulty)})
    refusal = editor.post("/campaigns/add/", form_data(editor.get(url), FORM))
    assert "“sho” is no web address" in text_of(refusal) and blocks_in(form_data(refusal, FORM)) == faulty
    assert not shop.workspace.campaigns.exists()


def test_turning_into_html_counts_only_once_it_is_saved(shop, editor):
    campaign = shop.campaign("", blocks=[text_block("Hello")], preheader="Psst")
    opened = form_data(editor.get(url := f"/campaigns/{campaign.pk}/edit/"), FORM) | {"turn_into_html": ""}
    assert "Give the button a link" in editor.post(url, opened | {"blocks": '[{"type": "button", "text": "Go"}]'}).text
    turned = form_data(editor.post(url, opened), FORM)
    assert shop.workspace.campaigns.get().config["blocks"]
    editor.post(url, turned)
    config = shop.workspace.campaigns.get().config
    assert config["blocks"] == [] and "Hello" in config["html"] and "Psst" in config["html"]


def test_the_product_search_offers_only_what_can_be_bought(editor):
    def titles(**query):
        return [
            one["title"] for one in editor.get("/campaigns/suggestions/", {"table": "Goods"} | query).json()["found"]
        ]

    assert titles(**{"for": "products"}, words="black", ids="a") == ["Ceylon"]
    assert titles(**{"for": "picked"}, ids="b\ngone") == ["Bancha", "gone"]


def picture(file_format, size=(20, 10), frames=1, **options):
    first, *more = (Image.new("RGB", size, (90 * number, 0, 0)) for number in range(frames))
    first.save(
        buffer := io.BytesIO(), file_format, **options, **({"save_all": True, "append_images": more} if more else {})
    )
    return buffer.getvalue()


def upload(client, content):
    return client.post("/campaigns/pictures/", {"file": SimpleUploadedFile("x.html", content, "text/html")}).json()


def test_anyone_sees_an_uploaded_picture_upright_and_small_with_nothing_but_its_pixels(shop, editor):
    exif = Image.Exif()
    exif.update({0x0112: 6, 0x010E: "at home"})
    content = picture("JPEG", (2000, 1600), exif=exif, comment=b"at home") + b"<script>"
    address = upload(editor, content)["address"]
    served = Client().get(address)
    assert (served["Content-Type"], served["X-Content-Type-Options"]) == ("image/jpeg", "nosniff")
    assert Image.open(io.BytesIO(served.content)).size == (1200, 1500)
    assert b"at home" not in served.content and b"<script>" not in served.content
    assert upload(editor, content)["address"] == address and shop.workspace.pictures.count() == 1
    assert (
        Image.open(io.BytesIO(Client().get(upload(editor, picture("GIF", frames=2))["address"]).content)).n_frames == 2
    )
    assert upload(editor, picture("WEBP"))["address"].endswith(".jpg")


def test_what_is_no_picture_or_too_large_is_refused(shop, editor):
    for content in (b'<svg xmlns="http://www.w3.org/2000/svg"/>', picture("PNG")[:50], picture("BMP"), b""):
        assert "no JPEG, PNG, GIF or WebP" in upload(editor, content)["error"]
    vast = bytearray(picture("GIF"))
    vast[6:10] = (8000).to_bytes(2, "little") * 2
    assert "50 million pixels" in upload(editor, bytes(vast))["error"]
    assert "at most 10 MB" in upload(editor, bytes(10_000_001))["error"]
    assert not shop.workspace.pictures.exists()


def test_support_takes_a_picture_down(shop, editor, support):
    address = upload(editor, picture("PNG"))["address"]
    chosen = {"action": "take_down", "_selected_action": shop.workspace.pictures.get().pk}
    support.post("/admin/delivery/picture/", chosen)
    assert Client().get(address).status_code == 404


def confirmation(editor, campaign):
    context = editor.get(f"/campaigns/{campaign.pk}/send/").context
    return [*context["faults"], *context["warnings"]]


def test_the_confirmation_lists_what_is_wrong_with_blocks(shop, editor):
    fine = [
        text_block('<span data-field="first_name" data-fallback="Hi"></span><span data-field="email"></span>'),
        {"type": "products", "table": "Goods", "ids": ["a"]},
    ]
    assert confirmation(editor, shop.campaign("", blocks=fine)) == []
    blocks = [
        text_block('<span data-field="first_name"></span>, Write your message here. *|FNAME|* Lorem ipsum'),
        {"type": "picture", "url": "/pictures/lost.png"},
        {"type": "button", "text": "Go"},
        {"type": "products", "table": "Goods", "ids": ["gone"], "essential": True},
        *[text_block("word " * 9000)] * 2,
    ]
    expected = [
        "Block 3 (Button): Give the button a link.",
        "Block 1 (Text): Replace “Write your message here.”",
        "Block 1 (Text): “*|FNAME|*” will be sent just as it is written.",
        "Block 2 (Picture): The picture has no alternative text",
        "Block 2 (Picture): Its picture has been deleted",
        "Block 4 (Products): These are out of stock or unknown, and will be left out: gone.",
        "50% of the recipients have no “First name”",
        "2 of 2 recipients that were tried would be skipped.",
        "Gmail would clip it",
        "“Lorem ipsum”",
    ]
    found = confirmation(editor, shop.campaign("", blocks=blocks))
    assert all(part in text for part, text in zip(expected, found, strict=True)), found
    assert shop.send("", blocks=blocks).status == "failed"
    unknown = shop.campaign("", blocks=[text_block('<span data-field="frist_name"></span>')])
    assert confirmation(editor, unknown) == [
        "Block 1 (Text): Recipients have no field “frist_name”. Did you mean first_name?"
    ]


def test_the_confirmation_checks_html_and_feeds_too(shop, editor):
    attachment = "<attachment><file_url>https://shop.example/a.pdf</file_url></attachment>"
    shop.run(feed(item(ANN, attachment), item(BO)), "Orders", target="delivery")
    found = confirmation(
        editor, shop.campaign('<img src="a.png"> [FIRST_NAME] {{ recipient.city or "" }}', feed="Orders")
    )
    expected = ["50% of the recipients have no “First name”", "Some items have attachments", "no alternative text"]
    assert all(part in text for part, text in zip(expected, found, strict=True)), found


def test_a_field_as_the_editor_puts_it_into_a_subject_is_spelled_as_in_the_blocks(shop, editor):
    shop.run(f"email,birthdate\n{ANN},1990-03-04\n{BO},\n")
    assert 'data-language="en"' in editor.get("/campaigns/add/?layout=blank").text
    subject = '{{ recipient.birthdate|spelled("cs") or "soon" }}'
    assert [shop.render("Hi", to, "subject", subject=subject) for to in (ANN, BO)] == ["4. března 1990", "soon"]
