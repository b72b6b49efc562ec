import json
import uuid
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from datasources.sources.saving import save_source
from recipients import editing
from recipients.exports import export_events
from tests.support.forms import text_of
from tests.support.shop import ANN, BO, CY, EDITOR, Shop, counts, problems
from tests.support.stories import stories

PURCHASES = {
    "email": "email",
    "name": {"value": "purchase"},
    "time": "day",
    "total": {"column": "total", "type": "number"},
}


def run(shop, content, name="Orders", **settings):
    return shop.run(content, name, target="events", **settings)


def events(shop):
    lines = map(json.loads, export_events(shop.workspace, as_csv=False))
    return [(line["email"], line["name"], line["time"][:13], line["properties"]) for line in lines]


def test_a_suggested_mapping_is_enough_and_a_stranger_joins_no_list(shop):
    content = [
        {"Email": ANN, "Event": "call", "Timestamp": "2024-07-01 15:30", "Minutes": 4},
        {"Email": BO, "Event": "call"},
    ]
    result = run(shop, content, timezone="Europe/Prague")
    assert problems(result) == ["2: Timestamp is required, but has no value."]
    assert events(shop) == [(ANN, "call", "2024-07-01T13", {"minutes": 4})]
    assert (shop.workspace.recipients.count(), shop.workspace.lists.count(), shop.workspace.fields.count()) == (1, 0, 0)


def test_an_event_with_a_known_id_is_updated(shop):
    header = "no,email,day,total\n"
    run(
        shop,
        f"{header}1,{ANN},2024-01-01,5\n2,{ANN},2024-01-02,6\n3,{ANN},2024-01-03,7\n",
        mapping=PURCHASES | {"id": "no"},
    )
    result = run(
        shop, f"{header}1,{ANN},2024-01-01,9\n1,{ANN},2024-01-01,5.0\n2,{BO},2024-01-04,6\n3,{ANN},2024-01-03,\n"
    )
    assert counts(result) == {"unchanged": 1, "updated": 2, "duplicates": 1}
    assert events(shop) == [
        (ANN, "purchase", "2024-01-01T00", {"total": 5}),
        (ANN, "purchase", "2024-01-03T00", {}),
        (BO, "purchase", "2024-01-04T00", {"total": 6}),
    ]
    assert counts(run(shop, f"{header}3,{ANN},2024-01-03,\n4,{ANN},2024-01-05,1\n", mode="update", dataset="full")) == {
        "unchanged": 1,
        "skipped": 1,
        "removed": 2,
    }


def test_another_sources_id_is_the_same_event_only_under_the_same_name(shop):
    content = f"no,email,day,total\n1,{ANN},2024-01-01,5\n"
    run(shop, content, mapping=PURCHASES, key="no")
    assert counts(run(shop, content, "Archive", mapping=PURCHASES | {"id": "no"})) == {"unchanged": 1}
    assert counts(run(shop, content, "Tickets", mapping=PURCHASES | {"id": "no", "name": {"value": "ticket"}})) == {
        "created": 1
    }


def test_an_event_waits_for_its_client_id(shop):
    by_id = {"client_id": "customer", "name": {"value": "call"}, "time": "day", "recipient.last_active": "day"}
    content = "customer,day\n7,2024-01-01\n8,2024-01-02\n"
    assert counts(run(shop, content, mapping=by_id)) == {"created": 2}
    assert (events(shop), counts(run(shop, content))) == ([], {"unchanged": 2})
    shop.run(f"email,client_id\n{ANN},7\n")
    editing.add_member(shop.list(), BO, {"client_id": "8"}, EDITOR)
    assert [event[0] for event in events(shop)] == [ANN, BO]
    assert shop.people()[ANN]["last_active"] == "2024-01-01"
    assert counts(run(shop, content)) == {"unchanged": 2}


def test_all_of_a_persons_events_enrich_the_profile_by_the_write_rules(shop, viewer):
    profile = {
        "recipient.last_sale": {"column": "day", "write": "max"},
        "recipient.first_sale": {"column": "day", "write": "fill"},
        "recipient.bought": {"column": "item", "type": "list", "write": "append"},
    }
    content = f"email,day,total,item\n{ANN},2024-01-02,1,tea\n{ANN},2024-03-01,2,cup\n"
    content += f"{ANN},2024-02-01,3,tea\nx,2025-01-01,1,pot\n"
    assert counts(run(shop, content, mapping=PURCHASES | profile)) == {"created": 3, "rejected": 1}
    ann = shop.recipient(ANN)
    assert ann.fields == {"last_sale": "2024-03-01", "first_sale": "2024-01-02", "bought": ["tea", "cup"]}
    assert "Timeline purchase 1 Mar 2024, 00:00 total 2 purchase 1 Feb" in text_of(viewer.get(ann.get_absolute_url()))
    assert "3 events" in viewer.get("/events/?q=ann").text
    editing.delete_recipient(ann, EDITOR)
    assert not shop.workspace.events.exists()


@settings(max_examples=stories(25))
@given(st.lists(st.lists(st.tuples(st.sampled_from([ANN, BO]), st.sampled_from([1, 2])), max_size=6), max_size=4))
def test_without_ids_overlapping_files_add_only_what_is_new(shop, files):
    shop, stored = Shop(uuid.uuid4().hex), Counter()
    for records in files:
        content = "email,day,total\n" + "".join(f"{email},2024-01-01,{total}\n" for email, total in records)
        result = run(shop, content, mapping=PURCHASES | {"run": {"variable": "run_id"}})
        assert counts(result).get("created", 0) == (Counter(records) - stored).total()
        stored |= Counter(records)
        assert Counter((event[0], event[3]["total"]) for event in events(shop)) == stored


def test_a_change_of_the_mapping_does_not_double_the_history(shop):
    content = f"no,email,day,total,coupon\n1,{ANN},2024-01-01,5,A\n2,{ANN},2024-01-01,6,B\n3,{BO},2024-01-01,7,\n"
    run(shop, content, mapping=PURCHASES)
    assert counts(run(shop, content, mapping=PURCHASES | {"coupon": "coupon"})) == {"updated": 2, "unchanged": 1}
    assert [event[3] for event in events(shop)] == [
        {"total": 5, "coupon": "A"},
        {"total": 6, "coupon": "B"},
        {"total": 7},
    ]
    assert counts(run(shop, content)) == {"unchanged": 3}
    assert counts(run(shop, content, mapping=PURCHASES | {"coupon": "coupon", "id": "no"})) == {"updated": 3}
    assert counts(run(shop, f"{content}4,{ANN},2024-01-01,8,\n")) == {"created": 1, "unchanged": 3}


def test_name_and_id_are_the_events_beside_time_unless_they_look_like_people(shop):
    run(shop, f"id,email,name,time\n1,{ANN},purchase,2024-01-01\n")
    run(shop, f"id,email,name,time\n1,{BO},Bo Birch,2024-01-01\n", "Visits")
    assert [(event[1], event[3]) for event in events(shop)] == [
        ("purchase", {}),
        ("Visits", {"id_2": "1", "name_2": "Bo Birch"}),
    ]


def test_undo_leaves_an_event_that_a_later_run_has_corrected(shop):
    first = run(
        shop, f"no,email,day,total\n1,{ANN},2024-01-01,5\n2,{ANN},2024-01-01,6\n", mapping=PURCHASES | {"id": "no"}
    )
    second = run(shop, f"no,email,day,total\n1,{ANN},2024-01-01,9\n")
    assert "a later run has changed, which were kept: 1" in " ".join(shop.undo(first))
    assert [event[3] for event in events(shop)] == [{"total": 9}]
    shop.undo(second)
    assert events(shop) == []


def test_a_full_dataset_keeps_the_events_of_rejected_records(shop):
    content = (
        f"no,email,day,total\n1,{ANN},2024-01-01,5\n2,{BO},2024-01-02,6\n3,{CY},2024-01-03,7\n4,{CY},2024-01-04,8\n"
    )
    spoiled = content.replace(ANN, "ann@").replace("2024-01-02", "never").rpartition("4,cy")[0]
    for name, ids in (("With", {"id": "no"}), ("Without", {})):
        run(shop, content, name, mapping=PURCHASES | ids | {"name": {"value": name}}, dataset="full")
        assert counts(run(shop, spoiled, name)) == {"unchanged": 1, "rejected": 2, "removed": 1}


def test_an_event_finds_a_client_id_that_the_same_file_gives(shop):
    mapping = {
        "email": "email",
        "client_id": "no",
        "name": {"value": "call"},
        "time": "day",
        "recipient.client_id": "no",
    }
    result = run(shop, f"no,email,day\n7,{ANN},2024-01-01\n7,,2024-01-02\n", mapping=mapping)
    assert ([event[0] for event in events(shop)], "has their client ID: 1" in result.notes[0]) == ([ANN, ANN], True)


def test_an_order_whose_status_changes_stays_one_event(shop):
    orders = f"email,Order ID,order_date,status\n{ANN},1001,2026-03-04,{{}}\n{ANN},1002,2026-03-04,new\n"
    run(shop, orders.format("new"))
    assert counts(run(shop, orders.format("shipped"))) == {"updated": 1, "unchanged": 1}
    assert [(str(one[3]["order_id"]), one[3]["status"]) for one in events(shop)] == [
        ("1001", "shipped"),
        ("1002", "new"),
    ]


def test_the_lines_of_an_order_are_not_its_duplicates(shop):
    lines = f"email,order_id,order_date,sku,status\n{ANN},1,2026-03-04,a,{{0}}\n{ANN},1,2026-03-04,b,{{0}}\n"
    lines += f"{BO},,2026-03-04,a,new\n{CY},,2026-03-04,a,new\n"
    assert counts(run(shop, lines.format("new"))) == {"created": 4}
    assert counts(run(shop, lines.format("paid"))) == {"updated": 2, "unchanged": 2}


def test_order_numbers_that_repeat_for_no_known_reason_are_no_id(shop):
    assert counts(run(shop, f"email,order_id,date,what\n{ANN},1,2026-03-04,a\n{ANN},1,2026-03-04,b\n")) == {
        "created": 2
    }


def test_another_name_or_zone_changes_events_and_doubles_none(shop):
    content = f"email,day,total\n{ANN},2024-07-01 15:00,5\n{ANN},2024-07-01 17:00,5\n{BO},2024-01-01T10:00:00Z,6\n"
    run(shop, content, mapping=PURCHASES)
    assert counts(run(shop, content, mapping=PURCHASES | {"name": {"value": "order"}})) == {"updated": 3}
    run(shop, content, timezone="Europe/Prague")
    assert [one[1:3] for one in events(shop)] == [
        ("order", f"2024-{at}") for at in ("01-01T10", "07-01T13", "07-01T15")
    ]
    assert counts(run(shop, content, mapping=PURCHASES, timezone="America/New_York")) == {"updated": 3}
    assert [one[2] for one in events(shop)] == ["2024-01-01T10", "2024-07-01T19", "2024-07-01T21"]


def test_renaming_a_source_whose_events_take_its_name_doubles_none(shop):
    content = f"email,day,total\n{ANN},2024-07-01,5\n"
    save_source(run(shop, content).source, {"name": "Sales"}, "test")
    assert counts(run(shop, content, "Sales")) == {"updated": 1}


def test_another_kind_of_event_at_the_same_time_is_no_renaming(shop):
    run(shop, f"email,day,total\n{ANN},2024-07-01,5\n", mapping=PURCHASES)
    refunds = PURCHASES | {"name": {"value": "refund"}}
    assert counts(run(shop, f"email,day,total\n{ANN},2024-07-01,-5\n", mapping=refunds)) == {"created": 1}


ORDERS = PURCHASES | {"id": "no", "name": "state"}
ORDER_HEADER = "no,email,day,state,total\n"


@pytest.mark.parametrize("dataset", ["incremental", "full"])
def test_a_known_event_whose_record_names_nobody_is_updated_and_stays_its_persons(shop, dataset):
    run(shop, f"{ORDER_HEADER}1,{ANN},2024-01-01,purchase,5\n", mapping=ORDERS, dataset=dataset)
    content = f"{ORDER_HEADER}2,,2024-01-02,purchase,6\n1,,2024-01-01,cancelled,0\n,,2024-01-03,purchase,7\n"
    result = run(shop, content)
    assert counts(result) == {"updated": 1, "skipped": 2}
    assert result.warnings == ["Lines 2, 4 have no email address or client ID, and were skipped."]
    assert events(shop) == [(ANN, "cancelled", "2024-01-01T00", {"total": 0})]
    assert counts(run(shop, content)) == {"unchanged": 1, "skipped": 2}


def test_such_an_update_can_be_undone_and_takes_a_sound_record(shop):
    run(shop, f"{ORDER_HEADER}1,{ANN},2024-01-01,purchase,5\n", mapping=ORDERS)
    before = events(shop)
    assert counts(run(shop, f"{ORDER_HEADER}1,,,cancelled,0\n1,,2024-01-01,cancelled,much\n")) == {"skipped": 2}
    shop.undo(run(shop, f"{ORDER_HEADER}1,,2024-01-01,cancelled,0\n"))
    assert events(shop) == before


def test_a_record_that_names_nobody_joins_its_duplicates_and_writes_no_profile(shop):
    content = f"{ORDER_HEADER}1,{ANN},2024-01-01,purchase,5\n1,,2024-01-02,cancelled,\n"
    assert counts(run(shop, content, mapping=ORDERS | {"recipient.last_sale": "day"})) == {
        "created": 1,
        "duplicates": 1,
    }
    assert counts(run(shop, content)) == {"unchanged": 1, "duplicates": 1}
    assert counts(run(shop, f"{ORDER_HEADER}1,,2024-01-03,refunded,5\n")) == {"updated": 1}
    assert events(shop) == [(ANN, "refunded", "2024-01-03T00", {"total": 5})]
    assert shop.recipient(ANN).fields == {"last_sale": "2024-01-01"}


def test_an_event_goes_on_waiting_when_its_record_loses_the_client_id(shop):
    by_id = {"client_id": "customer", "name": "state", "time": "day"}
    run(shop, "no,customer,day,state\n1,7,2024-01-01,purchase\n", mapping=by_id, key="no")
    assert counts(run(shop, "no,customer,day,state\n1,,2024-01-01,cancelled\n")) == {"updated": 1}
    shop.run(f"email,client_id\n{ANN},7\n")
    assert [event[:2] for event in events(shop)] == [(ANN, "cancelled")]
