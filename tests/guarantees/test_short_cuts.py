"""Fingerprints, the `unchanged` short cut, guesses and the second process change nothing but the time."""

import csv
import io
import json
import os
import random
import uuid
from collections import Counter
from contextlib import closing, suppress
from threading import Thread
from unittest.mock import patch

import pytest
from django.db import connection
from django.utils import timezone

from core.errors import UserError
from datasources.fingerprints.known import KnownRecords
from datasources.fingerprints.ledger import Ledger
from datasources.formats import second_process
from datasources.formats.guess import Guess
from datasources.models import OUTCOMES, FingerprintBlock, Run
from datasources.runs import reading
from datasources.runs.reading import Attempt
from recipients import editing, opt_outs, privacy
from recipients.importing.list_writer import ListWriter
from recipients.models import Membership, Supply
from recipients.store import log
from tests.support.shop import EDITOR, Shop, counts, failure, problems
from workspaces.actors import THE_PERSON

EMAILS = [f"p{n}@example.com" for n in range(9)]
VALUES = {
    "email": [*EMAILS, "", "broken"],
    "client_id": [*map(str, range(9)), ""],
    "city": ["Brno", "Žďár", "", "a,b"],
    "birthdate": ["01/02/1990"] * 6 + ["25/02/1990"] * 3 + ["", "never", "02/25/1990"],
    "bonus_points": ["1", "7", "2.5", "1.234", "1,5", ""],
    "top_brands": ["a", "a|b", ""],
    "unsubscribed": [""] * 5 + ["yes"],
    "subscribed": ["yes"] * 4 + ["no", "", "perhaps"],
    "note": ["x", "y", "z", "skip"],
}
KEY_AND_CONSENT = {name: name for name in ("email", "subscribed", "unsubscribed")}
CHOICES = {
    "empty": ["own", "own", "clear", "keep"],
    "mode": ["upsert"] * 6 + ["create", "update"],
    "dataset": ["incremental", "full"],
    "duplicates": ["last", "first", "skip"],
    "match": ["email", "email", "client_id"],
    "key": [[], [], [], ["client_id"]],
    "filter": ["", "", "note != 'skip'"],
    "date_order": ["", "", "dmy"],
    "on_invalid": ["skip_value", "reject_record"],
    "priority": [0, 0, 1],
}


def as_csv(records, columns=VALUES):
    text = io.StringIO()
    writer = csv.DictWriter(text, columns)
    writer.writeheader()
    writer.writerows(records)
    return text.getvalue()


def as_xml(records):
    items = ("".join(f"<{name}>{value}</{name}>" for name, value in record.items()) for record in records)
    return f"<people>{''.join(f'<person>{item}</person>' for item in items)}</people>"


def after_other_records(records):
    """Spell an input whose start suggests the wrong place for its records."""
    return {"staff": [{"email": f"staff{n}@example.com"} for n in range(3)], "padding": " " * 600, "people": records}


def settings_from(chance):
    mapping = {name: name for name in VALUES if name != "note"}
    mapping["city"] = {"column": "city", "write": chance.choice(["overwrite", "fill"])}
    mapping["bonus_points"] = {"column": "bonus_points", "write": chance.choice(["overwrite", "max"])}
    mapping["top_brands"] = {"column": "top_brands", "write": chance.choice(["overwrite", "append"])}
    mapping |= chance.choice([{}, {"last_active": {"variable": "now"}}, {"street": {"template": "{{ note }}"}}])
    return {name: chance.choice(options) for name, options in CHOICES.items()} | {"mapping": mapping, "into": "People"}


def new_record(chance, number):
    record = {name: chance.choice(values[:-1]) for name, values in VALUES.items() if chance.random() < 0.9}
    return record | {"email": EMAILS[number], "client_id": str(number)}


def mutate(chance, records):
    for _ in range(chance.choice([0, 1, 1, 2])):
        kind, record = chance.choice(["value"] * 4 + ["drop", "add", "copy", "shuffle"]), chance.choice(records)
        if kind == "value":
            name = chance.choice(list(VALUES))
            record[name] = chance.choice(VALUES[name])
        elif kind == "drop" and len(records) > 2:
            records.remove(record)
        elif kind == "shuffle":
            chance.shuffle(records)
        else:
            records.append(dict(record) if kind == "copy" else new_record(chance, chance.randrange(9)))


def undo_latest(shop, _):
    if run := Run.objects.filter(source__workspace=shop.workspace, status="succeeded").exclude(scope="").first():
        shop.undo(run, with_opt_outs=True)


BY_HAND = [
    lambda shop, one: editing.edit_recipient(one, one.email, {"city": "Praha"}, EDITOR),
    lambda shop, one: editing.edit_recipient(one, "moved@example.com", {"client_id": "3"}, EDITOR),
    lambda shop, one: editing.remove_member(shop.list(), one, EDITOR),
    lambda shop, one: editing.add_member(shop.list(), one.email, {"bonus_points": 3}, EDITOR),
    lambda shop, one: editing.delete_recipient(one, EDITOR),
    lambda shop, one: opt_outs.opt_out(shop.workspace, one.email, THE_PERSON),
    lambda shop, one: [opt_outs.lift_opt_out(shop.workspace, email, "Asked", EDITOR) for email in EMAILS],
    lambda shop, one: privacy.erase(one, EDITOR),
    undo_latest,
]


def state_of(shop):
    workspace = shop.workspace
    members = sorted(Membership.objects.filter(list__workspace=workspace).values_list("recipient__email", flat=True))
    assert sum(one.size for one in workspace.lists.all()) == len(members)
    supplies = Supply.objects.filter(source__workspace=workspace)
    return (
        {one.email: one.fields for one in workspace.recipients.all()},
        members,
        sorted(workspace.opt_outs.values_list("email", "origin_name")),
        sorted(workspace.consents.values_list("email", "origin_name", "said", "standing")),
        sorted(workspace.holds.values_list("email", "source_name", "doubt")),
        sorted((one.source.name, one.recipient.email, one.marks, bool(one.list_id)) for one in supplies),
    )


def result_of(run):
    found = run.all_counts, problems(run), run.holds, run.changed_fields, run.message, run.warnings
    return (run.status, *found) if run.status != "unchanged" else None


SPELLINGS = [as_csv, as_xml, list, after_other_records]


def story(seed, import_):
    """What happens, step by step, in a workspace of its own."""
    chance, shop = random.Random(seed), Shop(uuid.uuid4().hex)
    sources = {
        name: (settings_from(chance), chance.choice(SPELLINGS), [new_record(chance, n) for n in numbers])
        for name, numbers in (("A", range(7)), ("B", range(5, 9)))
    }
    for _ in range(10):
        result, roll = None, chance.random()
        if roll < 0.22:
            act, one = chance.choice(BY_HAND), shop.workspace.recipients.filter(email=chance.choice(EMAILS)).first()
            with suppress(UserError):
                one and act(shop, one)
        else:
            settings, spell, records = sources[name := chance.choice("AAAB")]
            if roll > 0.94:
                setting = chance.choice(list(CHOICES))
                settings[setting] = chance.choice(CHOICES[setting])
            mutate(chance, records)
            run = import_(shop, spell(records), name, **settings)
            result = result_of(shop.approve(run) if run.status == "held" else run)
        yield result, state_of(shop)


def counting(seen, name, function):
    def counted(*arguments):
        result = function(*arguments)
        seen[name(result, *arguments) if callable(name) else name] += 1
        return result

    return counted


def guess_outcome(holds, guess):
    return "no guess" if guess._steps is None else "right guess" if holds else "wrong guess"


def test_random_imports_edits_and_undos_end_the_same_with_and_without_them(shop):
    seen = Counter()
    for seed in range(int(os.environ.get("STORIES", 15))):
        with patch.object(reading, "known_records", lambda *_: KnownRecords()):
            plain = list(story(seed, Shop.run))
        with (
            # A second process takes long to start, so only some stories have large inputs.
            patch.object(second_process, "_LARGE_INPUT", second_process._LARGE_INPUT if seed % 5 else 0),
            patch("datasources.formats.guess._START_BYTES", 300),
            patch("datasources.formats.base.CHUNK_BYTES", 256),
            patch("recipients.importing.profiles._SORTED_FROM", 0 if seed % 2 else 100),
            patch.object(Ledger, "note_passed", counting(seen, "passed over", Ledger.note_passed)),
            patch.object(Attempt, "doubting", counting(seen, "doubt", Attempt.doubting)),
            patch.object(Guess, "holds", counting(seen, guess_outcome, Guess.holds)),
            patch.object(second_process, "_receive", counting(seen, "second process", second_process._receive)),
        ):
            for (result, state), (expected, expected_state) in zip(story(seed, Shop.sync), plain, strict=True):
                assert state == expected_state, seed
                if result or not expected:
                    assert result == expected, seed
                else:
                    seen["unchanged"] += bool(expected)
                    assert not any(expected[1][name] for name in (*OUTCOMES[:2], "removed")), seed
    assert set(+seen) >= {"passed over", "doubt", "unchanged", "right guess", "wrong guess", "second process"}


def people(count, **changes):
    return [{"email": f"p{n}@example.com", "city": changes.get(f"p{n}", "Brno")} for n in range(count)]


@pytest.fixture
def staged(monkeypatch):
    """How many records each reading has staged."""
    numbers, diff = [], ListWriter.diff
    monkeypatch.setattr(ListWriter, "diff", lambda writer: numbers.append(writer.staged.live) or diff(writer))
    return numbers


def test_only_changed_and_touched_records_are_staged(shop, staged):
    shop.run(as_csv(people(50)), dataset="full", priority=1, mapping=KEY_AND_CONSENT | {"city": "city"})
    editing.edit_recipient(shop.recipient("p7@example.com"), "p7@example.com", {"city": "Oslo"}, EDITOR)
    opt_outs.opt_out(shop.workspace, "p8@example.com", THE_PERSON)
    unmapped_differs = [record | {"note": "new"} for record in people(49, p3="Lyon")]
    assert counts(shop.run(as_csv(unmapped_differs[::-1]))) == {"updated": 2, "unchanged": 47, "removed": 1}
    assert staged == [50, 2]


def test_fingerprints_are_not_trusted_once_the_log_has_expired_past_them(shop, staged):
    shop.run(as_csv(people(5)))
    editing.add_member(shop.list(), "new@example.com", {}, EDITOR)
    Run.objects.update(is_expired=True)
    log.delete_expired(timezone.now())
    shop.run(as_csv(people(5)))
    privacy.erase(shop.recipient("p1@example.com"), EDITOR)
    assert (staged, FingerprintBlock.objects.count()) == ([5, 5], 0)


@pytest.mark.parametrize(
    "meddle",
    [
        lambda one: editing.edit_recipient(one, one.email, {"city": "Oslo"}, EDITOR),
        lambda one: editing.delete_recipient(one, EDITOR),
    ],
)
def test_a_row_that_is_touched_while_the_input_is_read_gets_its_record_after_all(shop, monkeypatch, meddle):
    shop.run(as_csv(people(5)), priority=1)
    check_input, victims = Ledger.doubt_about_input, [shop.recipient("p3@example.com")]

    def elsewhere():
        with closing(connection):
            victims and meddle(victims.pop())

    def meddling(ledger):
        (thread := Thread(target=elsewhere)).start()
        thread.join()
        return check_input(ledger)

    monkeypatch.setattr(Ledger, "doubt_about_input", meddling)
    assert counts(shop.run(as_csv(people(5))))["unchanged"] == 4
    assert shop.recipient("p3@example.com").fields == {"city": "Brno"}


@pytest.fixture
def all_is_large(monkeypatch):
    monkeypatch.setattr("datasources.formats.second_process._LARGE_INPUT", 0)
    monkeypatch.setattr("datasources.formats.guess._START_BYTES", 140_000)


@pytest.mark.parametrize("spell", [as_csv, as_xml, list, lambda records: {"data": records, "total": 1}])
def test_a_second_process_reads_the_same(shop, all_is_large, staged, spell):
    records = people(6000)
    records[4000]["email"] = "broken"
    assert counts(shop.run(spell(records))) == {"created": 5999, "rejected": 1}
    records[5000]["city"] = "Žďár"
    run = shop.run(spell(records))
    assert (counts(run), staged[1] < 3) == ({"updated": 1, "unchanged": 5998, "rejected": 1}, True)
    assert problems(run) == [f"{4001 + (spell is as_csv)}: “broken” in email is not an email address."]
    assert shop.recipient("p5000@example.com").fields == {"city": "Žďár"}


def test_xml_records_are_known_by_their_text_wherever_a_chunk_ends(shop, staged):
    records = people(6000)

    def spelled():
        return as_xml(records).replace("<people>", '<people xmlns="urn:crm" xmlns:unused="urn:other">')

    shop.run(spelled(), mapping={"email": "email", "city": "city"})
    records[0]["city"] = "A longer name" * 500
    assert (counts(shop.run(spelled())), staged[1]) == ({"updated": 1, "unchanged": 5999}, 1)


def test_json_records_are_known_by_their_text_wherever_the_buffer_ends(shop, staged):
    records = [record | {"tags": [[1]] * (number % 70)} for number, record in enumerate(people(3000))]
    shop.run(records, mapping={"email": "email", "city": "city"})
    records[0]["city"] = "A longer name"
    text = json.dumps([*records, {"email": "nan@example.com", "city": float("nan")}])
    assert (counts(shop.run(text)), staged[1]) == ({"created": 1, "updated": 1, "unchanged": 2999}, 2)
    assert "nested more than 64" in failure(shop.run(text.replace('"Brno"', "[" * 70 + "]" * 70, 1)))


def test_a_second_process_passes_on_warnings_and_errors(shop, all_is_large):
    assert "Line 3 has fewer cells" in shop.run("email,city\na@example.com,x\nb@example.com\n").warnings[0]
    assert "Line 3: a quote opens" in failure(shop.run('email,city\na@example.com,x\nb@example.com,"y\n'))
    assert "They seem to be at “data”" in failure(shop.run({"data": people(2)}, records="rows"))
    assert "malformed or cut off" in failure(shop.run(as_xml(people(6000))[:-3], records=""))


def test_a_guess_from_the_start_of_the_input_gives_way_to_all_of_it(shop, all_is_large):
    staff = [{"email": f"staff{n}@example.com", "city": "Brno" * 10} for n in range(4000)]
    customers = [*people(5000), {"email": "late@example.com", "visits": 3}]
    assert counts(shop.run({"staff": staff, "customers": customers})) == {"created": 5001}
    assert counts(shop.run(customers, "Other")) == {"created": 5001}
    assert shop.people()["late@example.com"] == shop.people("Other")["late@example.com"] == {"visits": 3}


@pytest.mark.parametrize("spell", [lambda records: as_csv(records, records[0]), list])
def test_a_column_that_fills_late_can_still_hold_opt_outs(shop, all_is_large, spell):
    shop.run("email,list_state\nfirst@example.com,none\n", "Earlier")
    records = [record | {"list_state": ""} for record in people(4000)]
    records[-1]["list_state"] = "unsubscribed"
    shop.run(spell(records))
    assert shop.opted_out() == ["p3999@example.com"]


def test_a_template_that_reads_the_header_sees_it_change(shop):
    shop.run(as_csv(people(3)), mapping=KEY_AND_CONSENT | {"city": {"template": "{{ columns | size }}"}})
    assert counts(shop.run(as_csv([record | {"vip": "1"} for record in people(3)], [*VALUES, "vip"]))) == {"updated": 3}


def test_no_short_cut_outlasts_an_upgrade(shop, staged, monkeypatch):
    shop.sync(as_csv(people(3)), mapping=KEY_AND_CONSENT)
    for module in ("fingerprints.ledger", "runs.shortcut"):
        monkeypatch.setattr(f"datasources.{module}.code_digest", lambda: "newer")
    assert (counts(shop.sync(as_csv(people(3)))), staged) == ({"unchanged": 3}, [3, 3])
