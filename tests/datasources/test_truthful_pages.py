"""A source's pages say what has happened, and ask before work is lost."""

from datetime import timedelta

import pytest
from django.utils import timezone

from core.errors import UserError
from core.models import Alert
from datasources.models import Run, Source
from datasources.runs.decisions import approve, discard
from tests.support.forms import form_data, text_of
from tests.support.heartbeats import everything_answers
from tests.support.shop import ANN, BO, failure, work_off_the_queue

GOOD = f"email\n{ANN}\n"


def events():
    return [alert.content["event"].removeprefix("source.") for alert in Alert.objects.order_by("pk")]


def correct(client, run, address=BO):
    client.post(f"/runs/{run.pk}/correct/", {f"record-{run.problems.get().position}-0": address})
    work_off_the_queue()
    return Run.objects.first()


def test_a_source_fails_until_its_own_address_works(shop, editor, site, mail):
    site.pages["/c"] = GOOD + "nobody\n"
    first = shop.run(url=f"{site.url}/c", max_rejected=100)
    del site.pages["/c"]
    shop.run()
    assert shop.run("").status == "failed"
    assert correct(editor, first).status == shop.run(GOOD).status == "succeeded"
    for url in ("/", "/sources/", first.source.get_absolute_url()):
        page = text_of(editor.get(url))
        assert "failing" in page.lower() and (url == "/sources/" or "404" in page)
    assert events() == ["failing"]
    site.pages["/c"] = GOOD
    shop.run()
    everything_answers()
    assert events() == ["failing", "recovered"] and "Nothing needs your attention" in editor.get("/").text


def test_approving_what_was_fetched_before_a_failure_is_no_recovery(shop, site, mail):
    site.pages["/c"] = GOOD
    shop.run(url=f"{site.url}/c", dataset="full")
    site.pages["/c"] = "email\n"
    held = shop.run()
    del site.pages["/c"]
    shop.run()
    assert (shop.approve(held).status, events()) == ("succeeded", ["held", "failing"])


def test_a_one_off_file_neither_fails_a_source_nor_freshens_it(shop, site, mail):
    site.pages["/c"] = GOOD
    shop.run(url=f"{site.url}/c", max_age=24)
    Source.objects.update(input_changed_at=timezone.now() - timedelta(hours=25))
    shop.run("")
    shop.run(f"email\n{BO}\n")
    assert events() == [] and Source.objects.get().is_stale


def test_correcting_the_upload_that_failed_is_a_recovery(shop, editor, mail):
    correct(editor, shop.run("email\nnobody\n"))
    assert events() == ["failing", "recovered"]


def test_a_run_that_wrote_nothing_says_what_it_would_have_done(shop, viewer):
    shop.run(GOOD, dataset="full")
    held = shop.run(f"email\n{BO}\n")
    assert "Would create 1" in text_of(viewer.get(held.get_absolute_url()))
    discard(held, "test")
    page = viewer.get(held.get_absolute_url())
    for words in ("This run changed nothing", "Would have created 1", "Would have removed 1", "would have changed"):
        assert words in text_of(page)
    assert 'class="good"' not in page.text
    preview = shop.sync(f"email\n{BO}\n", is_preview=True)
    assert text_of(viewer.get("/")).count("Nothing changed") == 2
    assert "Previewed Nothing changed" in text_of(viewer.get(preview.source.get_absolute_url()))


def test_an_approved_run_does_not_follow_a_change_made_while_it_waits(shop):
    shop.run(GOOD, dataset="full")
    approve(shop.run(f"email\n{BO}\n"), "test")
    shop.source(into="Others")
    work_off_the_queue()
    assert "into changed after this run was held" in failure(Run.objects.first())
    assert shop.list("Others") is None


def test_held_corrections_are_not_approved_into_another_list(shop, editor):
    held = correct(editor, shop.run(GOOD + "nobody\n", max_rejected=100))
    held.row().update(status="held", upload=shop.upload(held.source, GOOD))
    shop.source(into="Others")
    with pytest.raises(UserError, match="into changed"):
        approve(Run.objects.first(), "test")


def test_another_target_deletes_the_mapping_only_when_that_is_confirmed(shop, editor):
    url = f"/sources/{shop.source(mapping={'email': 'Mail', 'city': 'Town'}).pk}/edit/"
    opened = editor.get(url)
    typed = form_data(opened, "form.narrow") | {"target": "unsubscribes"}
    assert "Delete the mapping" not in opened.text
    assert "Delete the mapping of 2 fields" in editor.post(url, typed, headers={"HX-Request": "true"}).text
    refused = editor.post(url, typed)
    assert "Nothing was saved" in refused.text and Source.objects.get().mapping
    editor.post(url, form_data(refused, "form.narrow") | {"deletes_mapping": "on"})
    assert (Source.objects.get().config["target"], Source.objects.get().mapping) == ("unsubscribes", None)
