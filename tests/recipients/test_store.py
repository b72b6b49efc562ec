"""One store writes people, and its log misses nothing."""

import re
import uuid
from contextlib import closing
from datetime import timedelta
from threading import Event, Thread

import pytest
from django.db import connection
from django.utils import timezone
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from datasources.models import Run
from datasources.sources.saving import delete_source
from datasources.values.constraints import Constraints
from recipients import editing, growth, lists, opt_outs, privacy
from recipients.fields import delete_field, save_field
from recipients.models import Kind, LogEntry, Membership, Recipient, Supply
from recipients.store import fields, log
from recipients.store.writing import writing_people
from tests.support.forms import text_of
from tests.support.list_model import EDITS, IMPORTS, source_settings
from tests.support.one_writer import ROOT
from tests.support.shop import ANN, BO, CY, EDITOR, Shop, counts
from tests.support.stories import stories
from workspaces.actors import THE_PERSON


def history(client, recipient):
    return text_of(client.get(recipient.get_absolute_url())).partition("History")[2]


def test_a_write_from_outside_the_store_fails_a_test(shop):
    shop.run(f"email\n{ANN}\n")
    with pytest.raises(AssertionError, match=r"growth\.py writes people"):
        exec(compile("Recipient.objects.update(search='')", growth.__file__, "exec"), {"Recipient": Recipient})


def test_no_sql_outside_the_store_writes_people():
    # Likely duplicates are findings about people, and no part of them.
    writes = re.compile(r"(?:INSERT INTO|UPDATE|DELETE FROM)\s+recipients_(?!likelyduplicate)")
    files = [file for app in ROOT.glob("*/apps.py") for file in app.parent.rglob("*.py")]
    writers = {file.parent.relative_to(ROOT).as_posix() for file in files if writes.search(file.read_text())}
    assert writers - {"recipients/migrations"} == {"recipients/store"}


def test_a_first_load_takes_one_entry_for_all_its_people(shop):
    run = shop.run("email\n" + "".join(f"p{n}@example.com\n" for n in range(50)))
    created, joined = LogEntry.objects.order_by("pk")
    ids = sorted(Recipient.objects.values_list("pk", flat=True))
    assert [(one.kind, one.recipient_id, one.last_id) for one in (created, joined)] == [
        ("created", ids[0], ids[-1]),
        ("joined", ids[0], ids[-1]),
    ]
    assert (created.write.actor_kind, created.write.actor_id, created.write.run_id) == ("source", run.source_id, run.pk)


def test_a_run_that_changes_nothing_logs_nothing(shop):
    shop.run(content := f"email,unsubscribed\n{ANN},yes\n")
    before = log.position(shop.workspace)
    shop.run(content)
    assert log.position(shop.workspace) == before


def test_a_persons_history_shows_everything(shop, viewer):
    opt_outs.opt_out(shop.workspace, ANN, THE_PERSON)
    run = shop.run(f"email,tier\n{BO},1\n{ANN},gold\n{CY},2\n")
    ann = shop.recipient(ANN)
    opt_outs.lift_opt_out(shop.workspace, ANN, "Asked <b>by phone", EDITOR)
    editing.add_member(others := lists.create_list(shop.workspace, "Others"), ANN, {"city": "Brno"}, EDITOR)
    lists.delete_list(others, EDITOR)
    delete_field(shop.workspace.fields.get(name="tier"), EDITOR)
    told = [
        "Field tier deleted by editor@example.com",
        "Removed from Others by editor@example.com",
        "Added to Others by editor@example.com",
        "Changed by editor@example.com.*city Brno",
        "Opt-out lifted by editor@example.com.*Asked .*by phone",
        f"Added to People by People, run {run.pk}",
        f"Created by People, run {run.pk}",
        "Opted out by the person",
    ]
    assert re.search(".*".join(told), history(viewer, ann)), history(viewer, ann)
    assert "<b>" not in viewer.get(ann.get_absolute_url()).text
    delete_source(run.source, "test")
    assert ("Created by the source “People”" in history(viewer, ann), Supply.objects.count()) == (True, 0)


def test_undo_knows_its_entries_whatever_a_member_is_called(shop):
    run = shop.run(f"email\n{ANN}\n")
    editing.edit_recipient(shop.recipient(ANN), None, {"city": "Brno"}, type(EDITOR)(EDITOR.kind, "me, undoing run 1"))
    assert "New recipients who stay, because something else refers to them: 1." in shop.undo(run)


def test_deleting_or_erasing_leaves_an_entry_without_the_persons_values(shop):
    shop.run(f"email,city,unsubscribed\n{ANN},Brno,\n{BO},Lyon,yes\n")
    shop.run(f"email,city\n{ANN},Linz\n{BO},Nice\n")
    ann, bo = shop.recipient(ANN), shop.recipient(BO)
    editing.delete_recipient(ann, EDITOR)
    privacy.erase(bo, EDITOR)
    left = (
        LogEntry.objects.filter(last_id=None).order_by("pk").values_list("kind", "recipient_id", "email", "was", "now")
    )
    assert list(left) == [("deleted", ann.pk, None, None, None), ("erased", bo.pk, None, None, None)]
    assert shop.list().size == 0


def test_renaming_a_field_keeps_values_ownership_and_undo(shop):
    shop.run([{"email": ANN, "tier": ["á", 1.5]}, {"email": BO, "tier": ["b"]}])
    second = shop.run([{"email": ANN, "tier": ["c"]}])
    with writing_people(shop.workspace, EDITOR) as writing:
        fields.rename_values(writing, "tier", "level")
        shop.workspace.fields.update(name="level", name_key="level")
    shop.undo(second)
    assert counts(shop.run([{"email": ANN, "level": ["á", 1.5]}, {"email": BO, "level": None}])) == {
        "unchanged": 1,
        "updated": 1,
    }
    assert shop.people() == {ANN: {"level": ["á", 1.5]}, BO: {}}


def test_a_cursor_that_has_fallen_behind_starts_afresh(shop):
    the_list, workspace = lists.create_list(shop.workspace, "People"), shop.workspace
    for email in (ANN, BO):
        editing.add_member(the_list, email, {}, EDITOR)
    assert [write.number for write in log.writes_after(workspace, 0)] == [1, 2]
    workspace.writes.filter(number=1).update(time=timezone.now() - timedelta(days=100))
    log.delete_expired(timezone.now() - timedelta(days=90))
    assert (log.writes_after(workspace, 0), log.writes_after(workspace, 1).count()) == (None, 1)
    for _ in range(2):
        log.delete_expired(timezone.now())
    assert (log.writes_after(workspace, 1), LogEntry.objects.count()) == (None, 0)
    assert not LogEntry.objects.filter(write__in=log.writes_after(workspace, 2)).exists()


def test_entries_stay_while_their_run_can_be_undone_and_creation_is_told_after_that(shop, viewer):
    run = shop.run(f"email\n{ANN}\n")
    log.delete_expired(timezone.now())
    assert LogEntry.objects.count() == 2
    Run.objects.update(is_expired=True)
    log.delete_expired(timezone.now())
    assert (LogEntry.objects.count(), f"Created by People, run {run.pk}" in history(viewer, shop.recipient(ANN))) == (
        0,
        True,
    )


def test_a_cursor_does_not_skip_a_write_that_commits_late(shop):
    has_written, may_commit = Event(), Event()

    def slowly():
        with closing(connection), writing_people(shop.workspace, EDITOR) as writing:
            writing.log(Kind.ALLOWED_AGAIN, email=ANN)
            has_written.set()
            may_commit.wait(60)

    other = Shop("Other")
    (thread := Thread(target=slowly)).start()
    has_written.wait(60)
    if connection.vendor == "postgresql":
        # Another workspace's entry gets a higher id, and commits first.
        opt_outs.opt_out(other.workspace, BO, THE_PERSON)
    cursor = log.position(shop.workspace)
    may_commit.set()
    thread.join()
    assert [entry.email for write in log.writes_after(shop.workspace, cursor) for entry in write.entries.all()] == [ANN]


def snapshot(shop):
    out, members = set(shop.opted_out()), set(Membership.objects.values_list("recipient", flat=True))
    return {
        one.pk: (one.email, repr(one.fields), one.pk in members, one.email in out)
        for one in shop.workspace.recipients.all()
    }


@settings(max_examples=stories(25), phases=[Phase.generate])
@given(st.lists(IMPORTS | IMPORTS | EDITS | st.just(("undo",)), min_size=3, max_size=7))
def test_whoever_changes_is_named_in_the_log(shop, steps):
    shop = Shop(uuid.uuid4().hex)
    save_field(shop.workspace, "extra", "json", Constraints(), "test")
    lists.create_list(shop.workspace, "People")
    for source, *step in steps:
        before, cursor = snapshot(shop), log.position(shop.workspace)
        if source == "hand":
            editing.add_member(shop.list(), step[0], {"city": step[1]}, EDITOR)
        elif source != "undo":
            shop.run(step[1], source, **source_settings(step[0]))
        elif run := Run.objects.filter(source__workspace=shop.workspace, status="succeeded").first():
            shop.undo(run, with_opt_outs=True)
        entries = LogEntry.objects.filter(
            write__in=log.writes_after(shop.workspace, cursor), recipient_id__isnull=False
        )
        named = {pk for one in entries for pk in range(one.recipient_id, (one.last_id or one.recipient_id) + 1)}
        after = snapshot(shop)
        assert {pk for pk in {*before, *after} if before.get(pk) != after.get(pk)} <= named
        assert shop.list().size == sum(member for _, _, member, _ in after.values())
