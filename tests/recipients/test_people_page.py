"""The People page, and what a search finds."""

import pytest

from recipients import editing
from recipients.search import matching, search_text
from tests.support.forms import text_of
from tests.support.shop import ANN, BO, CY, EDITOR, Shop

LUKASZ = "l.w@example.pl"


@pytest.fixture
def people(shop):
    rows = f"{LUKASZ},Łukasz,Weiß,+48 (601) 234-567,,K_17%\n{ANN},Ann,Øster,,0777 123 456,A-1\n{BO},Bo,,,,\n"
    shop.run(f"email,first_name,last_name,mobile,phone,client_id\n{rows}")
    shop.run(f"email,time\n{CY},2024-01-01\n", "Orders", target="events")
    editing.edit_recipient(shop.recipient(BO), "bo@example.com", {}, EDITOR)
    return shop.workspace.recipients.all()


def test_a_search_ignores_accents_and_how_a_phone_is_written(people):
    expected = {
        LUKASZ: ["lukasz", "ŁUK weiss", "601234567", "+48 601 234 567", "0048601234567", "k_17%", "%", ".pl"],
        ANN: ["oster", "+420 777 123 456", "777123", "a-1", ANN.upper()],
        "bo@example.com": [BO],
        None: ["lukasz ann", "k_1_", "999999", "\\"],
    }
    for email, texts in expected.items():
        for text in texts:
            assert [one.email for one in matching(people, text)] == [email] * bool(email), text


@pytest.mark.parametrize("most_listed", [1, 100])
def test_a_search_keeps_to_the_people_it_is_given_and_to_their_order(people, monkeypatch, most_listed):
    monkeypatch.setattr("recipients.search._MOST_LISTED", most_listed)
    Shop("Elsewhere").run("email\nstranger@example.com\n")
    given = people.exclude(email=ANN).order_by("-email")
    assert [one.email for one in matching(given, "example")] == [LUKASZ, CY, "bo@example.com"]


def test_an_import_and_an_edit_make_the_same_search_text(people):
    assert all(one.search == search_text(one.fields) for one in people)


def test_someone_on_no_list_is_listed_found_and_exported(people, editor):
    assert "4 people" in text_of(editor.get("/people/"))
    found = text_of(editor.get("/people/?q=cy"))
    assert "1 matching person" in found and CY in found
    assert editor.get("/people/export.csv?q=cy").getvalue().decode().splitlines()[1].startswith(CY)
