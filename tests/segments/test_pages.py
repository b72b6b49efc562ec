"""The pages, the API and the daily sizes."""

import json
from datetime import timedelta

import pytest
from django.db import connection
from django.test import Client
from django.utils import timezone
from lxml import html

from datasources.mapping.conditions import as_text
from recipients.models import Segment, SegmentSize
from recipients.rules import patience
from recipients.rules.patience import TooSlow, at_most
from recipients.segments import sizes
from recipients.segments.ready import READY
from recipients.segments.saving import save_segment
from tests.segments.conftest import add_events, members
from tests.support.forms import form_data, text_of
from tests.support.rules import as_query, field
from tests.support.shop import ANN, BO, CY
from workspaces.models import Role
from workspaces.team import create_token

BIG = {"event": "purchase", "within": 365, "sum": "total", "is": "gt", "value": 200}
FORM, HTMX = "form.wide-page", {"HX-Request": "true"}


@pytest.fixture
def segment(buyers):
    return buyers.segment("Valued", {"any": [BIG, {"segment": "fair"}]}, {"not": field("city", "eq", "nitra")})


def test_a_segment_is_listed_counted_browsed_and_exported(segment, editor):
    index = text_of(editor.get("/segments/"))
    assert "fair Comes from an import 2 1" in index and "Valued People belong if (the sum of" in index
    url = segment.get_absolute_url()
    page = text_of(editor.get(url))
    assert "2 people · 1 can be mailed" in page and ANN in page and BO not in page
    exported = editor.get(f"{url}export.csv?{as_query(field('city', 'eq', 'koln'))}").getvalue().decode()
    assert CY in exported and ANN not in exported


def test_why_marks_each_condition(segment, shop, viewer):
    page = text_of(viewer.get(f"{segment.get_absolute_url()}why/", {"q": "bo@"}))
    assert f"{BO} is not in “Valued”" in page and "No At least one of these" in page
    assert "is more than 200 Theirs is 9." in page and "No It is not so that City is “nitra” Theirs is Nitra." in page
    page = text_of(viewer.get(f"{segment.get_absolute_url()}why/", {"q": CY}))
    assert "Yes They are in the segment “fair”" in page and "The address is unsubscribed" in page
    assert "Segments fair Why? Valued Why?" in text_of(viewer.get(shop.recipient(ANN).get_absolute_url()))


def test_a_filter_is_saved_as_a_segment_or_written_to(buyers, editor, mail):
    query = f"status=mailable&{as_query(field('tier', 'eq', 'gold'))}"
    form = form_data(editor.get(f"{buyers.list().get_absolute_url()}?save=1&{query}", follow=True), FORM)
    editor.post("/segments/add/", form | {"name": "Gold"})
    saved = Segment.objects.get()
    assert members(saved) == [ANN]
    opened = editor.get(f"{saved.get_absolute_url()}?write=1&{as_query(BIG)}").url
    form = form_data(editor.get(f"{opened}&layout=html"), FORM)
    summary = editor.post("/campaigns/add/", form, headers=HTMX | {"HX-Trigger": "rule-summary"})
    assert "they are in the segment “Gold”, and the sum of" in text_of(summary)
    editor.post("/campaigns/add/", form | {"name": "N", "from": "a@shop.example", "subject": "Hi", "html": "Hi"})
    config = buyers.workspace.campaigns.get().config
    assert (config["list"], config["segment"], config["where"]) == ("", "Gold", [BIG])


def test_a_refused_form_keeps_its_rule_and_a_stale_one_the_others_change(segment, editor):
    url = f"{segment.get_absolute_url()}edit/"
    opened, wrong = form_data(editor.get(url), FORM), as_text([field("birthdate", "eq", "soon")])
    refusal = editor.post(url, opened | {"where": wrong})
    assert "“soon” is not a date" in text_of(refusal) and form_data(refusal, FORM)["where"] == [wrong]
    save_segment(segment, {"name": "Valued", "where": [BIG]}, "test")
    editor.post(url, opened | {"name": "Dear"})
    assert list(Segment.objects.values_list("name", "where")) == [("Dear", [BIG])]
    assert "The conditions are saved as" in text_of(
        editor.post(url, opened | {"where": as_text([field("city", "set")])})
    )


def test_a_computed_field_is_added_changed_and_renamed_on_its_page(buyers, editor):
    count, total = {"event": "purchase", "count": True}, {"event": "purchase", "sum": "total"}
    assert "Another field has" in text_of(
        editor.post("/computed-fields/add/", {"name": "tier", "compute": as_text(count)})
    )
    editor.post("/computed-fields/add/", {"name": "worth", "compute": as_text(count)})
    saved = buyers.segment("Worthy", field("worth", "gt", 5))
    url = f"/computed-fields/{buyers.workspace.fields.get(name='worth').pk}/"
    opened = form_data(editor.get(url), "form.narrow")
    assert "Name the event" in text_of(editor.post(url, opened | {"compute": as_text(total | {"event": ""})}))
    page = editor.post(url, opened | {"name": "spent", "compute": as_text(total)}, follow=True)
    assert "spent The sum of “total”" in text_of(page) and members(saved) == [ANN, BO]


def test_the_ready_segments_use_the_workspaces_own_event_names(shop, editor):
    shop.run(f"email,birthdate\n{CY},{timezone.localdate().replace(year=1988)}\n")
    orders = [(ANN, "Placed Order", days, 1) for days in (1, 2, 3)] + [(BO, "Placed Order", 200, 1)]
    add_events(shop, *orders, (BO, "Added to Cart", 1, 1), *((CY, "Cancelled Order", days, 1) for days in range(5)))
    for key in READY:
        editor.post("/segments/add/", form_data(editor.get(f"/segments/add/?ready={key}"), FORM))
    assert {one.name.split()[0]: members(one) for one in Segment.objects.all()} == {
        "New": [ANN], "Best": [ANN], "Lapsed": [BO], "One-time": [BO], "Birthdays": [CY], "Abandoned": [BO],
    }  # fmt: skip


def test_the_builder_is_offered_real_values_and_gets_its_count_afterwards(buyers, viewer):
    def offered(**question):
        return viewer.get("/rules/suggestions/", question).json()["items"]

    assert (offered(about="events"), offered(about="properties", event="purchase")) == (["purchase"], ["total"])
    assert offered(about="values", path="city", typed="EN") == ["Plzeň"]
    assert offered(about="values", event="purchase", path="total") == ["150", "60", "9"]
    assert offered(about="values", path="gone") == []
    summary = viewer.post("/rules/summary/", {"where": as_text([field("tier", "set")])})
    assert text_of(summary) == "People belong if tier has a value. Counting…"
    asked = json.loads(html.fromstring(summary.text).xpath("//@hx-vals")[0])
    assert text_of(viewer.post("/rules/count/", asked)) == f"People 2 Can be mailed 1 {ANN} {CY}"
    assert "as a list" in text_of(viewer.post("/rules/summary/", {"where": "{broken"}))


def test_in_a_large_workspace_the_count_comes_with_a_second_request(segment, viewer, monkeypatch):
    monkeypatch.setattr(sizes, "_SMALL_WORKSPACE", 1)
    page = viewer.get(url := segment.get_absolute_url())
    assert "Counting…" in text_of(page) and html.fromstring(page.text).xpath("//*[@id='people']/@hx-get") == [url]
    counted = viewer.get(url, headers=HTMX)
    assert "2 people" in text_of(counted) and not html.fromstring(counted.text).xpath("//*[@id='people']/@hx-get")


def test_an_endless_query_is_stopped_and_gives_its_place_back(shop, monkeypatch):
    endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT 1 FROM n) SELECT count(*) FROM n"
    for name in ("_SECONDS_WITH_A_PLACE", "_SECONDS_WITHOUT"):
        monkeypatch.setattr(patience, name, 0.2)
    with pytest.raises(TooSlow), at_most(0.2), connection.cursor() as cursor:
        cursor.execute(endless)
    for _ in range(3):
        with (
            pytest.raises(Exception, match="over two minutes"),
            patience.counting_place(),
            connection.cursor() as cursor,
        ):
            cursor.execute(endless)
    assert shop.workspace.recipients.count() == 0


def test_sizes_are_noted_by_day_and_charted(segment, shop, viewer, monkeypatch):
    now = timezone.now()
    with monkeypatch.context() as earlier:
        earlier.setattr(timezone, "now", lambda: now - timedelta(2))
        sizes.note_segment_sizes()
    shop.segment("Valued", BIG)
    sizes.note_segment_sizes()
    assert list(sizes.sizes_of(segment).values_list("size", "mailable")) == [(2, 1), (1, 1)]
    assert SegmentSize.objects.filter(field__name="S_fair").count() == 2
    page = viewer.get(segment.get_absolute_url())
    assert "-1 in this time" in text_of(page) and 'points="0,1.0 150,1.0 300,20.0"' in page.text


def test_the_api_adds_changes_counts_lists_and_deletes(buyers):
    client = Client(headers={"Authorization": f"Bearer {create_token(buyers.workspace, 'T', Role.EDITOR, 'test')}"})

    def call(method, path, **body):
        return client.generic(method, f"/api/v1{path}", json.dumps(body), "application/json")

    assert (
        call("POST", "/fields", name="orders", compute={"event": "purchase", "count": True}).json()["type"] == "integer"
    )
    assert "where" in call("POST", "/segments", name="S", where=[{"list": "Gone"}]).json()["fields"]
    path = f"/segments/{call('POST', '/segments', name='S', where=[BIG]).json()['id']}"
    assert call("PATCH", path, name="Gold").json()["where"] == [BIG]
    call("PATCH", path, where=[field("tier", "set")])
    assert call("GET", f"{path}/count").json() == {"size": 2, "mailable": 1, "unlisted": 0}
    first = call("GET", f"{path}/recipients?limit=1").json()
    rest = call("GET", f"{path}/recipients?cursor={first['next']}").json()
    assert [(one["email"], one["fields"]["orders"]) for one in first["items"] + rest["items"]] == [(ANN, 2), (CY, 0)]
    assert "computed" in call("PATCH", f"/recipients/{first['items'][0]['id']}", fields={"orders": 1}).json()["detail"]
    buyers.campaign(list="", segment="Gold")
    assert [call("DELETE", path + query).status_code for query in ("", "?confirm=true")] == [400, 204]
