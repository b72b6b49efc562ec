import lxml.html
import pytest
from django.template import Context, Template

TYPED = '<b>"Tea" & cake</b>'


def draw(source, **values):
    return lxml.html.fromstring(Template(source).render(Context({"typed": TYPED, "csrf_token": "x", **values})))


@pytest.mark.parametrize(
    "source",
    [
        '{% notice "info" %}{{ typed }}{% endnotice %}',
        '{% blank_state "users" "Nobody" %}{{ typed }}{% endblank_state %}',
    ],
)
def test_users_text_stays_text(source):
    assert draw(source).findtext("p") == TYPED


def test_a_question_over_several_lines_becomes_one():
    form = draw('{% confirmed_action "Delete" "/go/" %}\n  Delete "it",\n  {{ typed }}?\n{% endconfirmed_action %}')
    assert (form.action, form.get("data-confirm")) == ("/go/", f'Delete "it", {TYPED}?')


def test_an_action_takes_no_option_from_the_page_around_it():
    form = draw('{% action typed "/go/" %}', name="remove", confirm="Sure?")
    assert form.find("button").text.strip() == TYPED
    assert form.find("button").get("name") is form.get("data-confirm") is None


def test_a_count_of_zero_has_no_colour():
    tiles = draw('<dl>{% count_tile typed 1200 "bad" %}{% count_tile "Failed" 0 "bad" %}{% count_tile "Read" 1 %}</dl>')
    assert [tile.get("class") for tile in tiles] == ["bad", None, None]
    assert (tiles.findtext("div/dt"), tiles.findtext("div/dd").strip()) == (TYPED, "1,200")


def test_a_searchable_table_has_its_rows_or_says_that_none_matches(rf):
    source = '{% searchable_table "Search" no_match="No tea" %}<tr><td>{{ typed }}</td></tr>{% endsearchable_table %}'
    found, missed = (draw(source, page=page, request=rf.get("/?q=x")) for page in (["one"], []))
    assert (found.findtext(".//table//td"), found.find(".//h2")) == (TYPED, None)
    assert (missed.find(".//table"), missed.findtext(".//h2")) == (None, "No tea")
