"""A corrected record gives what the original run would have given for it."""

import json
import re

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from hypothesis import given, settings
from hypothesis import strategies as st

from datasources.models import Correction, Problem, Run
from products.rows import Rows
from recipients import editing, privacy
from tests.support.forms import text_of
from tests.support.shop import ANN, BO, CY, EDITOR, counts, failure, problems, work_off_the_queue
from tests.support.stories import stories

TYPO = "bo at example.org"


def download(client, run):
    return client.get(f"/runs/{run.pk}/rejected.csv").getvalue().decode("utf-8-sig")


def post(client, run, data):
    client.post(f"/runs/{run.pk}/correct/", data)
    work_off_the_queue()
    return Run.objects.first()


def upload(client, run, text):
    return post(client, run, {"file": SimpleUploadedFile("corrected.csv", text.encode())})


def correct(client, run, old=TYPO, new=BO):
    return upload(client, run, download(client, run).replace(old, new))


def test_the_download_has_only_what_the_run_read_and_guards_formulas(shop, editor):
    content = [
        {"contact": {"mail": ANN}, "born": "12/31/1990", "firm": "A"},
        {"contact": {"mail": TYPO, "pin": "4711"}, "born": "03/04/1990", "firm": "=1+1", "salary": 98765},
    ]
    run = shop.run(content, mapping={"email": "contact.mail", "birthdate": "born", "company": "firm"})
    assert download(editor, run) == f"Rejected in run {run.pk},contact.mail,born,firm\r\n2,{TYPO},03/04/1990,'=1+1\r\n"
    assert not re.search("4711|98765", json.dumps(Problem.objects.get().record))
    assert counts(correct(editor, run)) == {"created": 1}
    assert shop.people()[BO] == {"birthdate": "1990-03-04", "company": "=1+1"}


def test_numbers_are_read_as_the_whole_input_showed(shop, editor):
    correct(editor, shop.run(f"email;bonus_points\n{ANN};12,5\n{TYPO};2.500\n"))
    assert shop.people()[BO] == {"bonus_points": 2500}


def test_the_sources_encoding_and_delimiter_do_not_apply_to_the_download(shop, editor):
    content = f"email|first_name\n{ANN}|Žofie\n{TYPO}|Jiří\n".encode("cp1250")
    correct(editor, shop.run(content, encoding="windows-1250", delimiter="|"))
    assert shop.people()[BO] == {"first_name": "Jiří"}


def test_templates_and_filters_see_nested_values_with_their_types(shop, editor):
    mapping = {"email": "user.mail", "company": {"template": "{{ user.firm.name }}:{{ user.tags | size }}"}}
    user = {"firm": {"name": "Acme"}, "tags": ["a", "b"], "is_active": True}
    content = [{"user": user | {"mail": address}} for address in (ANN, TYPO)]
    correct(editor, shop.run(content, mapping=mapping, filter="user.is_active == true"))
    assert shop.people()[BO] == shop.people()[ANN] == {"company": "Acme:2"}


def test_an_empty_cell_clears_and_a_missing_value_does_not(shop, editor):
    shop.run([{"email": ANN, "city": "Brno", "zip": "602"}, {"email": BO}])
    run = shop.run([{"email": ANN, "status": "actve", "zip": ""}, {"email": BO, "city": "Lyon", "status": "cleaned"}])
    again = correct(editor, run, "actve", "still wrong")
    assert "still wrong" in failure(again)
    assert counts(correct(editor, again, "still wrong", "active")) == {"updated": 1}
    assert shop.people()[ANN] == {"city": "Brno", "subscribed": True}


def test_the_settings_of_the_original_run_hold(shop, editor):
    run = shop.run(f"email,reg_date\n{ANN},\n{TYPO},03/04/2024\n", date_order="dmy")
    shop.source(date_order="mdy", filter="email == 'nobody'")
    correct(editor, run)
    assert shop.people()[BO] == {"reg_date": "2024-04-03"}


def test_a_shifted_row_keeps_every_cell_and_stays_rejected_until_it_is_mended(shop, editor):
    content = f"email,company,remark,city\n{ANN},A,,Brno\n{BO},Bee, Inc,kind,Lyon\n"
    run = shop.run(content, mapping={"email": "email", "company": "company", "city": "city"})
    assert download(editor, run).split("\r\n")[1] == f"3,{BO},Bee,Inc,kind,Lyon"
    assert "still has more cells" in failure(correct(editor, run, "kind", "very kind"))
    correct(editor, run, "Bee,Inc", '"Bee, Inc"')
    assert shop.people()[BO] == {"company": "Bee, Inc", "city": "Lyon"}
    assert counts(shop.run(content)) == {"unchanged": 2}


def test_edits_reach_nested_and_flat_values_under_any_spelling(shop, editor):
    mapping = {"email": "user.mail", "city": "user.home.city", "company": "firm"}
    homes = {ANN: "Brno", TYPO: "Lion"}
    content = [{"User": {"Mail": mail, "Home": {"City": city}}, "FIRM": "Bea"} for mail, city in homes.items()]
    correct(editor, shop.run(content, mapping=mapping), f"{TYPO},Lion,Bea", f"{BO},Lyon,Bee")
    assert shop.people() == {ANN: {"city": "Brno", "company": "Bea"}, BO: {"city": "Lyon", "company": "Bee"}}


def test_what_a_spreadsheet_does_to_untouched_cells_is_no_correction(shop, editor):
    run = shop.run(f"email,zip,phone\n{ANN},,\n{TYPO},02139,447700900123\n")
    saved = f"Rejected in run {run.pk};email;zip;phone\r\n3;{BO};2139;4,47701E+11\r\n"
    upload(editor, run, saved)
    assert shop.people()[BO] == {"zip": "02139", "phone": "447700900123"}


def test_a_full_dataset_keeps_the_corrected_person_while_the_export_has_the_typo(shop, editor):
    content = f"email,first_name,city,zip\n{ANN},Ann,Brno,1\n{TYPO},Bo,Lyon,{{}}\n"
    correct(editor, shop.run(content.format(2), dataset="full"))
    again = shop.run(content.format(2))
    assert (counts(again), "read as corrected: 1" in again.warnings[0]) == ({"unchanged": 2}, True)
    assert counts(shop.run(content.format(3))) == {"unchanged": 1, "updated": 1}
    assert counts(shop.run(f"email\n{ANN}\n")) == {"unchanged": 1, "removed": 1}


def test_a_corrected_placeholder_is_not_taken_for_the_next_one(shop, editor):
    content = f"email,first_name,city,zip\n{ANN},Ann,Brno,1\nunknown,{{}},Lyon,2\n"
    correct(editor, shop.run(content.format("Bo")), "unknown")
    assert counts(shop.run(content.format("Eve"))) == {"unchanged": 1, "rejected": 1}
    assert shop.people()[BO]["first_name"] == "Bo"


def test_undoing_a_correction_forgets_it(shop, editor):
    run = shop.run(content := f"email\n{ANN}\n{TYPO}\n")
    fixed = correct(editor, run, new=CY)
    assert download(editor, run).count("\n") == 1
    shop.undo(fixed)
    assert TYPO in download(editor, run)
    assert counts(shop.run(content)) == {"unchanged": 1, "rejected": 1}


def test_a_second_correction_of_a_record_replaces_the_first(shop, editor):
    run = shop.run(f"email,city\n{ANN},Brno\n{TYPO},Lyon\n")
    text = download(editor, run).replace(TYPO, BO)
    upload(editor, run, text)
    assert counts(upload(editor, run, text.replace("Lyon", "Nice"))) == {"updated": 1}
    assert Correction.objects.get().patch["edits"] == {"email": BO, "city": "Nice"}


def test_an_old_record_overwrites_nothing_newer(shop, editor):
    shop.run(f"email,city,zip,company\n{BO},Linz,1,Old\n")
    run = shop.run(f"email,city,zip,company\n{ANN},Brno,,\n{TYPO},Lyon,2,Bee\n")
    editing.edit_recipient(shop.recipient(BO), None, {"city": "Wien", "zip": None}, EDITOR)
    fixed = correct(editor, run)
    assert shop.people()[BO] == {"city": "Wien", "company": "Bee"}
    assert fixed.warnings == ["Values left alone, because newer ones are stored: 2."]


@pytest.mark.parametrize("source", ["People", "Other"])
def test_a_person_whom_a_later_run_brought_only_has_gaps_filled(shop, editor, source):
    run = shop.run(f"email,city,zip\n{ANN},Brno,\n{TYPO},Lyon,2\n")
    shop.run(f"email,city\n{BO},Wien\n", source, into="People")
    correct(editor, run)
    assert shop.people()[BO] == {"city": "Wien", "zip": "2"}


def test_someone_whom_a_newer_full_export_lacks_is_not_added(shop, editor):
    run = shop.run(f"email\n{ANN}\n{TYPO}\ncy at example.net\n", dataset="full")
    shop.run(f"email\n{ANN}\ncy at example.net\n")
    fixed = correct(editor, run, " at ", "@")
    assert (list(shop.people()), "no longer has their records as they were: 1" in fixed.warnings[0]) == (
        [ANN, CY],
        True,
    )


def test_a_corrected_event_keeps_a_newer_status(shop, editor):
    mapping = {"email": "email", "id": "no", "name": {"value": "order"}, "time": "day", "status": "status"}
    orders = f"no,email,day,status\n1,{ANN},2024-01-01,new\n2,{BO},{{}}\n"
    run = shop.run(orders.format("soon,new"), target="events", mapping=mapping)
    shop.run(orders.format("2024-01-02,shipped"))
    correct(editor, run, "soon", "2024-01-02")
    assert [event.properties for event in shop.recipient(BO).events.all()] == [{"status": "shipped"}]


def test_a_record_that_only_the_stored_data_ruled_out_can_be_corrected(shop, editor):
    shop.run(f"email,client_id\n{ANN},1\n{BO},2\n", match="client_id")
    run = shop.run(content := f"email,client_id,city\n{ANN},1,Brno\n{CY},3,Linz\n{ANN},2,Lyon\n")
    correct(editor, run, f"4,{ANN}", f"4,{BO}")
    assert (shop.people()[BO]["city"], counts(shop.run(content))) == ("Lyon", {"unchanged": 3})


def test_a_file_that_cannot_be_paired_with_the_records_says_why(shop, editor):
    earlier, run = (shop.run(f"email\n{ANN}\n{TYPO}\n") for _ in range(2))
    text = download(editor, run)
    assert "keep its first column" in failure(upload(editor, run, f"email\n{BO}\n"))
    assert f"has the column “Rejected in run {earlier.pk}”" in failure(upload(editor, run, download(editor, earlier)))
    assert "No row differs" in failure(upload(editor, run, text))
    assert "Line 3: “3”" in failure(upload(editor, run, f"{text}3,{BO}\r\n"))
    assert list(shop.people()) == [ANN]


def test_a_few_records_are_corrected_on_the_page(shop, editor, viewer):
    run = shop.run(f"email,company\n{ANN},A\n{TYPO},<b>\n{CY},Cy, Ltd\nnobody,\n")
    page = editor.get(run.get_absolute_url()).text
    assert 'name="record-3-1" value="&lt;b&gt;"' in page and "record-3" not in viewer.get(run.get_absolute_url()).text
    typed = {"record-3-0": BO, "record-3-1": "<b>", "record-4-line": f'{CY},"Cy, Ltd"', "record-5-0": "nobody"}
    fixed = post(editor, run, typed | {"record-5-1": ""})
    assert (counts(fixed), problems(fixed), shop.people()[CY]) == ({"created": 2}, [], {"company": "Cy, Ltd"})
    assert f"1 left to correct. The others were imported by run {fixed.pk}" in text_of(editor.get(f"/runs/{run.pk}/"))


def test_the_records_of_a_preview_cannot_be_imported_as_corrections(shop, editor):
    run = shop.sync(f"email\n{ANN}\n{TYPO}\n", is_preview=True)
    assert correct(editor, run) == run


def test_erasing_a_person_takes_their_corrected_record_along(shop, editor):
    correct(editor, shop.run(f"email,city\n{ANN},Brno\n{TYPO},Lyon\n"))
    privacy.erase(shop.recipient(BO), EDITOR)
    assert not Correction.objects.exists() and not Problem.objects.exists()


CELLS = st.sampled_from(["", "2.500", "1,5", "7", "-", "x", "Žluť", '"a;b"', "03/04/2024", "25/12/2024", "=1"])


@settings(max_examples=stories(25))
@given(rows=st.lists(st.tuples(CELLS, CELLS, CELLS), min_size=2, max_size=4))
def test_correcting_gives_what_a_clean_input_would_have(shop, editor, rows):
    def imported(first):
        shop.workspace.sources.all().delete()
        for recipient in shop.workspace.recipients.all():
            editing.delete_recipient(recipient, EDITOR)
        addresses = [first, *(f"p{number}@example.com" for number in range(1, len(rows)))]
        lines = (";".join((address, *row)) for address, row in zip(addresses, rows, strict=True))
        return shop.run("\n".join(["email;bonus_points;birthdate;city", *lines, ""]))

    if imported(BO).status == "succeeded":
        clean = shop.people()
        correct(editor, imported(TYPO))
        assert shop.people() == clean


def test_a_corrected_product_keeps_its_currency_and_its_place_in_a_full_feed(shop, editor):
    feed = "id\ttitle\tprice\tlink\tavailability\na\tTea\t5 EUR\t/a\tin stock\n4.47E+11\tCup\t1.299 EUR\t/b\tin stock\n"
    assert counts(correct(editor, shop.run(feed, target="table"), "4.47E+11", "b")) == {"created": 1}
    assert counts(shop.run(feed)) == {"unchanged": 2}
    row = dict(iter(Rows(shop.workspace.tables.get())))["b"]
    assert (row["price"], row["currency"], row["availability"]) == (1299, "EUR", "in_stock")


def test_a_corrected_product_keeps_a_newer_price(shop, editor):
    settings = {"target": "table", "dataset": "incremental", "key": "id"}
    run = shop.run("id,price,size\na,1,S\n4.47E+11,2,M\n", **settings)
    shop.run("id,price\nb,3\n")
    correct(editor, run, "4.47E+11", "b")
    assert dict(iter(Rows(shop.workspace.tables.get())))["b"] == {"id": "b", "price": 3, "size": "M"}
