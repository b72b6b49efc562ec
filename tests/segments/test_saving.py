"""What is refused on saving, and how saved rules follow renaming and deleting."""

import contextlib
from functools import reduce

import pytest
from hypothesis import given
from hypothesis import strategies as st

from core.errors import UserError
from datasources.mapping.conditions import TESTS
from datasources.sources.saving import delete_source
from delivery.campaigns.saving import delete_campaign, save_campaign
from headwater.configuration import apply_configuration, as_toml, configuration_of
from recipients.fields import delete_field, rename_field
from recipients.lists import delete_list, rename_list
from recipients.models import Segment
from recipients.rules.language import clean_rule
from recipients.rules.wording import sentence
from recipients.segments.computed_fields import save_computed_field
from recipients.segments.finding import segment_named
from recipients.segments.names import with_present_names
from recipients.segments.saving import delete_segment, save_segment
from tests.segments.conftest import members
from tests.support.forms import text_of
from tests.support.rules import field, selected
from tests.support.shop import ANN, BO, CY, EDITOR, Shop, outcomes

PEOPLE = {"list": "People"}


def nested(condition, levels, beside=PEOPLE):
    return reduce(lambda inner, level: {("any", "all")[level % 2]: [beside, inner]}, range(levels), condition)


def test_what_cannot_work_is_refused_in_plain_words(buyers):
    buyers.source("Blog", target="content")
    for where, words in [
        ([], "at least one condition"),
        ([field("citty", "set")], "There is no field “citty”. Did you mean “city”?"),
        ([field("birthdate", "eq", "today")], "has its anniversary in 0 days"),
        ([field("birthdate", "lt", "14 March")], "has no year"),
        ([field("birthdate", "lt", "9999-12-31")], "too far from today"),
        ([field("bonus_points", "gt", "many")], "“many” is not a number"),
        ([field("bonus_points", "contains", 1)], "is not text"),
        ([field("city", "within", 3)], "does not hold dates"),
        ([field("top_brands", "gt", "a")], "have no order"),
        ([field("city.name", "set")], "has no member"),
        ([field("city", "eq", ["a"])], "use “in” for several"),
        ([field("city", "in", ["a"] * 1001)], "1 to 1,000 values"),
        ([field("email_domain", "eq", "no domain")], "is not a domain"),
        ([{"event": "purchase", "sum": "total"}], "how to test the sum"),
        ([{"event": "purchase", "is": "gt", "value": 1}], "which figure"),
        ([{"event": "purchase", "sum": "time", "is": "gt", "value": 1}], "Times have no sum"),
        ([{"event": "purchase", "max": "total", "is": "gt", "value": "lots"}], "neither a number"),
        ([{"event": "purchase", "witin": 3}], "Did you mean within?"),
        ([{"event": "purchase", "within": -3}], "Look back between"),
        ([{"event": "purchase", "where": [PEOPLE]}], "test its properties"),
        ([{"any": []}], "at least one condition"),
        ([{"list": "Gone"}], "no list “Gone”"),
        ([{"campaign": "Gone"}], "no campaign “Gone”"),
        ([{"segment": "S"}], "in a circle"),
        ([{"source": "Blog"}], "supplies no people"),
        ([nested(PEOPLE, 6)], "at most 5 levels"),
        ([PEOPLE] * 101, "at most 100 conditions"),
    ]:
        with pytest.raises(UserError) as refusal:
            buyers.segment("S", *where)
        assert words in str(refusal.value), where
    assert not Segment.objects.exists()
    with pytest.raises(UserError, match="“today” is not a date"):
        buyers.campaign(where=[field("birthdate", "eq", "today")])


_WORDS = ["field", "event", "is", "value", "within", "where", "count", "sum", "any", "not", "list", "mailable"]
_ANYTHING = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.sampled_from([*TESTS, "city", "a..b", "\0", ""]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(_WORDS), inner, max_size=3),
    max_leaves=8,
)


@given(
    st.sampled_from([{}, {"field": "city"}, {"event": "cart"}]),
    st.dictionaries(st.sampled_from(_WORDS), _ANYTHING, max_size=2),
)
def test_any_input_is_refused_or_cleaned_for_good(start, rest):
    with contextlib.suppress(UserError):
        rule = clean_rule([start | rest])
        assert clean_rule(rule) == rule and sentence(rule)


def test_the_largest_rule_that_can_be_saved_can_be_run(buyers, mail, editor, monkeypatch):
    """The tests are those whose SQL is nested most deeply."""
    hard = field("note", "anniversary", 0)
    average = {"event": "purchase", "average": "total", "where": [nested(hard, 2, field("total", "set"))]}
    buyers.segment("0", nested(average | {"is": "ne", "value": 1}, 3, {"mailable": False}), field("email", "set"))
    save_computed_field(buyers.workspace, "deep", average | {"where": [nested(hard, 5, hard)]}, "test")
    assert selected(buyers, field("deep", "unset")) == [ANN, BO, CY]
    with pytest.raises(UserError, match=r"levels deep|nested too deeply"):
        for number in range(1, 9):
            buyers.segment(str(number), {"any": [{"mailable": False}, {"not": {"segment": str(number - 1)}}]})
    assert outcomes(buyers.send(list="", segment=str(number - 1)))["suppressed"] == 1
    deepest = segment_named(buyers.workspace, str(number - 1))
    for most_listed in (0, 100):
        monkeypatch.setattr("recipients.search._MOST_LISTED", most_listed)
        url, query = deepest.get_absolute_url(), "?q=example&status=unsubscribed"
        assert "1 matching person" in text_of(editor.get(url + query))
        assert len(editor.get(f"{url}export.csv{query}").getvalue().splitlines()) == 2
    assert members(buyers.segment("Wide", {"any": [field("city", "in", [*range(199), "plzen"])] * 100})) == [ANN]


def test_values_and_names_stay_values(buyers):
    text = "'; DROP TABLE x; -- %s %(a)s @0 @person \\"
    for condition in (
        field("city", "contains", text),
        {"event": text},
        {"event": "purchase", "where": [field(f'a.{text}"', "set")]},
    ):
        assert selected(buyers, condition) == []


def test_a_change_that_breaks_another_rule_is_refused(buyers):
    buyers.segment("A", PEOPLE), buyers.segment("B", {"segment": "A"})
    with pytest.raises(UserError, match="circle: “A” → “B” → “A”"):
        buyers.segment("A", {"segment": "B"})
    save_computed_field(buyers.workspace, "spent", {"event": "purchase", "sum": "total"}, "test")
    buyers.segment("A", field("spent", "gt", 100))
    with pytest.raises(UserError, match="That would break the segment “A”"):
        save_computed_field(buyers.workspace, "spent", {"event": "purchase", "last": "time"}, "test")
    assert members(segment_named(buyers.workspace, "b")) == [ANN]


def test_names_are_unique_across_saved_and_imported_segments(buyers):
    with pytest.raises(UserError, match="An imported segment has this name"):
        buyers.segment("Fair", PEOPLE)
    buyers.segment("Expo", {"segment": "fair"})
    for clash in (
        lambda: apply_configuration(buyers.workspace, '[[field]]\nname = "S_expo"', "test"),
        lambda: rename_field(buyers.workspace.fields.get(name="S_fair"), "S_Expo", EDITOR),
        lambda: buyers.source("Visitors", mapping={"email": "email", "S_expo": "expo"}),
    ):
        with pytest.raises(UserError, match="saved segment"):
            clash()
    buyers.run(f"email,S_expo\n{BO},Member\n", "Visitors")
    assert members(segment_named(buyers.workspace, "expo")) == [ANN, CY]


FILE = """
[[field]]
name = "revenue"
compute = { event = "purchase", sum = "total", within = 365 }
[[source]]
name = "Club"
mapping = { email = "email", level = "level" }
[[segment]]
name = "First"
where = [
  { segment = "Second" },
  { not = { campaign = "News", within = 7 } },
  { field = "revenue", is = "lt", value = 9.5 },
]
[[segment]]
name = "Second"
where = [{ any = [{ list = "Club" }, { field = "level", is = "in", value = ["a", 2] }] }]
[[campaign]]
name = "News"
from = "news@shop.example"
subject = "Hi"
html = "Hi"
segment = "First"
"""


def test_a_file_names_what_comes_later_and_goes_through_dump_unchanged(shop):
    apply_configuration(shop.workspace, FILE, "test")
    apply_configuration((other := Shop("Other")).workspace, as_toml(configuration_of(shop.workspace)), "test")
    assert configuration_of(other.workspace) == configuration_of(shop.workspace)
    with pytest.raises(UserError, match="There is no list “Club”"):
        members(shop.workspace.segments.first())
    shop.run(f"email,level\n{ANN},b\n", "Club")
    assert members(shop.workspace.segments.first()) == [ANN]
    with pytest.raises(UserError, match="Segment “First”: There is no campaign “Old”"):
        apply_configuration(shop.workspace, FILE.replace('campaign = "News"', 'campaign = "Old"'), "test")


@pytest.fixture
def named(buyers):
    """A segment and a campaign whose rules name one thing of each kind."""
    buyers.campaign(name="Old"), buyers.segment("Inner", PEOPLE)
    save_computed_field(buyers.workspace, "spent", {"event": "purchase", "sum": "total"}, "test")
    either = {"any": [{"source": "Orders"}, {"campaign": "Old"}, {"segment": "fair"}]}
    where = [PEOPLE, either, {"not": field("tier", "unset")}, {"segment": "Inner"}, field("spent", "gt", 1)]
    where.append({"not": {"event": "purchase", "where": [field("tier", "set")]}})
    return buyers.segment("Outer", *where), buyers.campaign(segment="Inner", where=where)


def test_rules_follow_every_renaming(shop, named):
    workspace, old = shop.workspace, shop.workspace.campaigns.get(name="Old")
    rename_list(shop.list(), "Customers", "test"), shop.rename_source(workspace.sources.get(name="Orders"), "Sales")
    for name, new in (("tier", "level"), ("S_fair", "S_expo"), ("spent", "revenue")):
        rename_field(workspace.fields.get(name=name), new, EDITOR)
    old.refresh_from_db()
    save_campaign(old, old.settings | {"name": "Earlier", "where": [{"not": {"campaign": "Old"}}]}, "test")
    save_segment(workspace.segments.get(name="Inner"), {"name": "Core", "where": [{"list": "Customers"}]}, "test")
    segment, campaign = named
    segment.refresh_from_db(), campaign.refresh_from_db()
    either = {"any": [{"source": "Sales"}, {"campaign": "Earlier"}, {"segment": "expo"}]}
    followed = [{"list": "Customers"}, either, {"not": field("level", "unset")}, {"segment": "Core"}]
    followed += [field("revenue", "gt", 1), {"not": {"event": "purchase", "where": [field("tier", "set")]}}]
    assert segment.where == campaign.config["where"] == followed
    assert (members(segment), campaign.config["segment"]) == ([ANN], "Core")
    assert old.config["where"] == [{"not": {"campaign": "Earlier"}}]
    with pytest.raises(UserError, match="has been renamed to “Core”"):
        apply_configuration(workspace, '[[segment]]\nname = "Inner"\nwhere = [{ mailable = true }]', "test")


def test_a_stale_form_follows_a_renaming_unless_the_name_is_taken_again(buyers):
    rename_field(buyers.workspace.fields.get(name="S_fair"), "S_expo", EDITOR)
    assert with_present_names(buyers.workspace, [{"segment": "fair"}]) == [{"segment": "expo"}]
    buyers.segment("Fair", PEOPLE)
    assert with_present_names(buyers.workspace, [{"segment": "fair"}]) == [{"segment": "fair"}]


def test_what_a_rule_names_cannot_be_deleted_until_the_rule_is(shop, named):
    workspace = shop.workspace
    deletions = [
        lambda: delete_campaign(workspace.campaigns.get(name="Old"), "test"),
        lambda: delete_source(workspace.sources.get(name="Orders"), "test"),
        *(
            lambda name=name: delete_field(workspace.fields.get(name=name), EDITOR)
            for name in ("tier", "S_fair", "spent")
        ),
        lambda: delete_segment(workspace.segments.get(name="Inner"), "test"),
        lambda: delete_list(shop.list(), EDITOR),
    ]
    for delete in deletions:
        with pytest.raises(UserError, match=r"the campaign “News”.*the segment “Outer”"):
            delete()
    delete_segment(named[0], "test"), delete_campaign(named[1], "test")
    for delete in deletions:
        delete()
    assert workspace.recipients.count() == 3
