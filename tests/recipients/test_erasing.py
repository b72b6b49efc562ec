"""Nothing of an erased person stays anywhere, and nothing comes back when every source runs again."""

import gzip
import json

import pytest
from django.apps import apps
from django.conf import settings
from django.db import connection
from django.test.utils import CaptureQueriesContext

from delivery.models import Message
from recipients import editing, merging, privacy, scrubbing
from recipients.mailable import objections_to
from tests.datasources.test_corrections import correct
from tests.delivery.conftest import feed, item
from tests.support.shop import BO, EDITOR, counts

MAIN, EARLIER, TWIN = "zofie@example.com", "zofie@gmial.com", "z.kralova@example.org"
# Each is too long to turn up by chance among the bytes of a database.
TRACES = ("zofie", "kralova", "Zephyrine", "777123456", "Quince Lane", "K-4711", "K-0815", "Upper Telc", "tier-of-hers")
ORDERS = {"client_id": "customer", "id": "order", "name": {"value": "buy"}, "time": "day", "street": "street"}
SOURCES = {
    "People": (
        f"email,first_name,phone,client_id\n{EARLIER},Zephyrine,777123456,K-4711\n{TWIN},Z,,K-0815\n{BO},Bo,,B-1\n",
        {},
    ),
    "Orders": (
        "order,customer,day,street\n1,K-4711,2024-01-01,Quince Lane\n2,K-0815,2024-01-02,Quince Lane\n"
        "3,K-4711,never,Quince Lane\n4,B-1,2024-01-03,Rue Haute\n",
        {"target": "events", "mapping": ORDERS | {"recipient.street": "street"}},
    ),
    "Points": (
        "id,tier\nK-4711,tier-of-hers\nB-1,gold\n",
        {"match": "client_id", "mapping": {"client_id": "id", "tier": "tier"}},
    ),
    "Broken": (
        f"email,city,zip\n{MAIN};,Upper Telc,1\nZephyrine,{MAIN},Upper Telc,2\n{BO},Lyon,3\ncy@example.net,Oslo,4\n",
        {},
    ),
    "Out": (f"email\n{TWIN}\nother@example.com\n", {"target": "unsubscribes"}),
    "Feed": (feed(item(MAIN), item(BO)), {"target": "delivery"}),
}
LENIENT = {"max_rejected": 100, "max_opted_out": 100}


def run_every_source(shop, names=SOURCES):
    for name in names:
        content, own = SOURCES[name]
        shop.analyse(content, name, **own | LENIENT)
        # The second time, the input is known to be unchanged and is not read.
        for _ in range(2):
            assert shop.sync(content, name).status in ("succeeded", "unchanged")


def traces_left():
    scrubbing.rewrite_after_erasures()
    stored = str([list(model.objects.values()) for model in apps.get_models()])
    stored += str([message.kept_content for message in Message.objects.all()])
    for file in settings.DATA_DIR.rglob("*"):
        if file.is_file():
            content = file.read_bytes()
            stored += (gzip.decompress(content) if content.startswith(b"\x1f\x8b") else content).decode("latin-1")
    return [trace for trace in TRACES if trace.lower() in stored.lower()]


@pytest.fixture
def zofie(shop):
    # Her orders and points come first, so that they have waited.
    run_every_source(shop, ["Orders", "Points", "People"])
    editing.edit_recipient(shop.recipient(EARLIER), MAIN, {}, EDITOR)
    shop.send("Hi {{ recipient.first_name }}")
    merging.merge(shop.recipient(MAIN), shop.recipient(TWIN), EDITOR)
    run_every_source(shop)
    return shop.recipient(MAIN)


def test_nothing_is_left_in_the_database_or_the_data_folder_after_every_source_has_run_again(shop, zofie):
    # A file that was only looked at, and in which her address cannot be read without unpacking it.
    shop.analyse(gzip.compress(SOURCES["People"][0].encode()), "Never run")
    assert traces_left() == list(TRACES)
    privacy.erase(zofie, EDITOR)
    assert traces_left() == []
    run_every_source(shop)
    assert traces_left() == []
    assert (shop.recipient(BO).fields["tier"], shop.recipient(BO).events.count()) == ("gold", 1)
    assert "Rue Haute" in shop.source("Orders").analysis_set.get().result


def test_copies_in_the_unused_space_of_the_file_go_with_one_rewriting_for_each_round_of_erasures(shop):
    if settings.ON_POSTGRESQL:
        pytest.skip("Only SQLite's file is rewritten.")
    shop.run(f"email,city\n{MAIN},Upper Telc\n{TWIN},Quince Lane\n")
    with connection.cursor() as cursor:
        # So every row leaves a copy, and not only one that has been moved.
        cursor.execute("PRAGMA main.secure_delete = OFF")
    for email, city in ((MAIN, b"Upper Telc"), (TWIN, b"Quince Lane")):
        privacy.erase(shop.recipient(email), EDITOR)
        assert city in (settings.DATA_DIR / "headwater.sqlite3").read_bytes()
        with CaptureQueriesContext(connection) as statements:
            scrubbing.rewrite_after_erasures()
            scrubbing.rewrite_after_erasures()
        assert [one["sql"] for one in statements].count("VACUUM") == 1
        assert city not in (settings.DATA_DIR / "headwater.sqlite3").read_bytes()


def test_a_corrected_typo_does_not_come_back_as_a_rejected_record(shop, editor):
    content = f"email,city\nzofie at example.com,Upper Telc\n{BO},Lyon\n"
    run = shop.run(content, **LENIENT)
    correct(editor, run, "zofie at example.com", MAIN)
    privacy.erase(shop.recipient(MAIN), EDITOR)
    shop.analyse(content, mapping={"email": "email", "city": "city"})
    assert (counts(shop.run(content)), traces_left()) == ({"skipped": 1, "unchanged": 1}, [])


def test_someone_who_was_merged_and_parted_leaves_nothing_with_the_other(shop):
    shop.run(f"email,city\n{MAIN},Upper Telc\n{BO},\n")
    merging.undo_merge(merging.merge(shop.recipient(BO), shop.recipient(MAIN), EDITOR), EDITOR)
    download = str(privacy.personal_data(shop.recipient(BO)))
    privacy.erase(shop.recipient(MAIN), EDITOR)
    assert (traces_left(), "Upper Telc" in download, MAIN in download) == ([], False, False)


def test_a_client_id_that_someone_else_has_is_not_erased(shop):
    shop.run(f"email,client_id\n{MAIN},7\n{BO},7\n")
    privacy.erase(shop.recipient(MAIN), EDITOR)
    assert counts(shop.run("client_id,time\n7,2024-01-01\n", "Orders", target="events")) == {"created": 1}


def test_allowing_the_address_again_allows_the_client_id_and_keeps_an_opt_out_that_came_under_it(shop):
    shop.run(f"email,client_id\n{MAIN},7\n{BO},8\n")
    privacy.erase(shop.recipient(MAIN), EDITOR)
    shop.run("client_id,unsubscribed\n7,yes\n8,\n", "Points", match="client_id")
    privacy.allow_again(shop.workspace, MAIN, EDITOR)
    shop.run(f"email,client_id\n{MAIN},7\n")
    assert objections_to(shop.workspace, [shop.recipient(MAIN).email]) == {MAIN: "unsubscribed"}


def test_someone_known_only_by_client_id_can_be_found_erased_and_allowed_again(shop, owner):
    run_every_source(shop, ["Points"])
    shop.run("client_id,time,street\nK-4711,2024-01-01,Quince Lane\n", "Calls", target="events")
    shop.run("client_id,unsubscribed\nK-4711,yes\n", "Noes", match="client_id")
    assert "1 event" in owner.get("/people/?q=K-4711").text
    owner.post("/people/erase-client-id/", {"client_id": "K-4711"})
    run_every_source(shop, ["Points"])
    assert traces_left() == [] and "Allow again" in owner.get("/people/?q=K-4711").text
    owner.post("/people/allow-client-id/", {"client_id": "K-4711"})
    shop.run(f"email,client_id\n{BO},K-4711\n")
    assert objections_to(shop.workspace, [BO]) == {BO: "unsubscribed"}


def test_a_download_has_nobody_elses_record(shop, editor):
    shop.run(f"client_id,email\n1,{MAIN}\n2,{BO}\n", match="client_id", on_invalid="reject_record", **LENIENT)
    rows = (
        f"1,{MAIN},own-fault,\n3,cy@example.net,x,{MAIN}\n4,broken,,{MAIN}\n2,{MAIN},,Bo's friend\n5,di@example.net,,"
    )
    shop.run(f"client_id,email,birthdate,referrer\n{rows}\n", "Other", match="client_id", on_invalid="reject_record")
    shop.run("id,price\n1,a\n1,b\n", "Goods", target="table")
    data = json.loads(editor.get(f"/recipients/{shop.recipient(MAIN).pk}/data.json").text)
    assert [problem["value"] for problem in data["problems"]] == ["own-fault"]
