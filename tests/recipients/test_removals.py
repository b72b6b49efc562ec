"""Whoever a member removes from a list stays off it, whatever its sources go on listing."""

import pytest

from recipients import editing, merging
from tests.support.bulk import act, only, undone
from tests.support.shop import ANN, BO, CY, EDITOR, counts

EXPORT = f"email,city\n{ANN},Brno\n{BO},Lyon\n{CY},Oslo\n"


def in_bulk(shop):
    return act(shop, "remove_from_list", only(shop, ANN), list="People")


def singly(shop):
    editing.remove_member(shop.list(), shop.recipient(ANN), EDITOR)


def members_after(shop, export=EXPORT):
    counts(shop.run(export))
    return list(shop.people())


@pytest.fixture(autouse=True)
def imported(shop):
    shop.run(EXPORT, dataset="full", max_removed="off")


@pytest.mark.parametrize("remove", [singly, in_bulk])
def test_no_source_adds_them_again_and_their_values_stay_fresh(shop, remove):
    remove(shop)
    assert counts(shop.run(EXPORT)) == {"unchanged": 3}
    assert counts(shop.run(EXPORT.replace("Brno", "Zlín"))) == {"updated": 1, "unchanged": 2}
    assert counts(shop.run(EXPORT, "Other", into="People", mode="create")) == {"skipped": 3}
    assert (list(shop.people()), shop.recipient(ANN).fields) == ([BO, CY], {"city": "Zlín"})


def test_their_page_says_so_until_a_member_adds_them_again(shop, editor):
    singly(shop)
    assert "No source adds them again" in editor.get(shop.recipient(ANN).get_absolute_url()).text
    editing.add_member(shop.list(), ANN, {}, EDITOR)
    assert "No source adds them again" not in editor.get(shop.recipient(ANN).get_absolute_url()).text
    assert members_after(shop) == [ANN, BO, CY]


@pytest.mark.parametrize(
    "bring_back", [lambda _, job: undone(job), lambda shop, _: act(shop, "add_to_list", list="People")]
)
def test_once_they_are_back_the_source_decides_again(shop, bring_back):
    bring_back(shop, in_bulk(shop))
    assert members_after(shop, EXPORT.replace(f"{ANN},Brno\n", "")) == [BO, CY]
    assert members_after(shop) == [ANN, BO, CY]


def test_it_outlasts_an_addition_or_a_deletion_that_is_undone(shop):
    singly(shop)
    undone(act(shop, "add_to_list", list="People"))
    undone(act(shop, "delete"))
    assert members_after(shop) == [BO, CY]


def test_a_quick_upload_adds_them_until_it_is_undone(shop):
    singly(shop)
    shop.workspace.sources.filter(pk=shop.source("Upload", into="People").pk).update(is_quick=True)
    upload = shop.run(f"email\n{ANN}\n", "Upload")
    assert list(shop.people()) == [ANN, BO, CY]
    shop.undo(upload)
    assert members_after(shop) == [BO, CY]


@pytest.mark.parametrize(("kept", "other"), [(ANN, BO), (BO, ANN)])
def test_it_is_as_before_once_a_merge_is_undone(shop, kept, other):
    singly(shop)
    merging.undo_merge(merging.merge(shop.recipient(kept), shop.recipient(other), EDITOR), EDITOR)
    assert list(shop.people()) == members_after(shop) == [BO, CY]


def test_it_follows_them_into_a_merge(shop):
    singly(shop)
    shop.run("email\ndi@example.com\n", "Fair")
    merging.merge(shop.recipient("di@example.com"), shop.recipient(ANN), EDITOR)
    assert members_after(shop) == [BO, CY]
