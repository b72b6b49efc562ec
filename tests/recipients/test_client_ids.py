import pytest

from tests.support.shop import ANN, BO, CY, counts, failure, problems

HEADER = "id,email,city,unsubscribed\n"
NEW = "new@example.com"


@pytest.fixture
def run(shop):
    shop.run(f"{HEADER}1,{ANN},Brno,\n2,{BO},Lyon,\n", match="client_id")
    return lambda rows, **settings: shop.run(HEADER + rows, **settings)


def test_a_known_id_needs_no_address_and_an_unknown_one_does(shop, run):
    assert counts(run(f"1,,Praha,\n9,,Oslo,\n,{BO},Gent,\n,,Wien,\n")) == {"updated": 2, "skipped": 2}
    assert [fields["city"] for fields in shop.people().values()] == ["Praha", "Gent"]


def test_a_new_address_follows_the_person_and_an_opt_out_covers_both(shop, run):
    before = shop.recipient(ANN).pk
    moved = run(f"1,{NEW},Brno,yes\n2,,Lyon,yes\n")
    assert (counts(moved), moved.changed_fields) == ({"updated": 2}, {"email": 1})
    assert (shop.recipient(NEW).pk, shop.opted_out()) == (before, [ANN, BO, NEW])


@pytest.mark.parametrize(
    ("rows", "reason", "rejected"),
    [
        (f"1,{BO},X,\n", "address of another recipient", 1),
        (f"1,{NEW},X,\n2,{NEW},X,\n", "more than one client ID", 2),
        (f"8,{NEW},X,\n9,{NEW},X,\n", "more than one client ID", 2),
        (f"1,{ANN},Brno,\n9,{ANN},X,\n", "more than one client ID", 1),
        (f"1,{NEW},Brno,\n9,{ANN},X,\n", "takes away", 1),
    ],
)
def test_a_record_that_could_be_two_people_is_rejected(shop, run, rows, reason, rejected):
    result = run(f"3,{CY},Oslo,\n{rows}")
    assert counts(result)["rejected"] == rejected
    assert reason in problems(result)[-1] and result.problems.last().record["values"]["city"] == "X"
    assert sorted((fields["client_id"], fields["city"]) for fields in shop.people().values()) == [
        ("1", "Brno"),
        ("2", "Lyon"),
        ("3", "Oslo"),
    ]


def test_an_id_that_several_recipients_share_needs_the_address(shop, run):
    shop.run(f"email,client_id\n{CY},1\n", "Other")
    assert "No record could be used. Line 2: id belongs to several recipients" in failure(run("1,,X,\n"))
    assert counts(run(f"1,{ANN},Praha,\n")) == {"updated": 1}


def test_a_rejected_record_still_keeps_its_person_in_a_full_dataset(shop, run):
    assert counts(run(f"1,broken,X,\n3,{CY},Oslo,\n", dataset="full")) == {"created": 1, "rejected": 1, "removed": 1}
    assert list(shop.people()) == [ANN, CY]


def test_undo_gives_addresses_back_unless_they_have_changed_or_are_taken(shop, run):
    run(f"3,{CY},Oslo,\n")
    moving = run("".join(f"{number},moved{number}@example.com,,\n" for number in (1, 2, 3)))
    run(f"2,{NEW},,\n4,{CY},,\n")
    report = shop.undo(moving)
    assert "Got their earlier address back: 1." in report
    assert "Kept their address, because it has changed or the earlier one is taken: 2." in report
    client_ids = {email: fields["client_id"] for email, fields in shop.people().items()}
    assert client_ids == {ANN: "1", NEW: "2", "moved3@example.com": "3", CY: "4"}
