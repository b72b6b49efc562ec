"""Day or month first, and the decimal mark."""

from tests.support.shop import ANN, BO, counts, failure, problems


def filler(value, count=20_000):
    return "".join(f"p{n}@example.com,{value}\n" for n in range(count))


def test_one_value_at_the_end_settles_a_whole_column(shop):
    assert counts(shop.run(f"email,birthdate\n{ANN},03/04/1990\n{filler('')}{BO},12/31/1990\n"))["created"] == 20_002
    assert shop.recipient(ANN).fields == {"birthdate": "1990-03-04"}


def test_another_date_column_settles_it_even_if_it_is_not_mapped(shop):
    content = f"email,born,seen\n{ANN},03/04/1990,12/31/2020\n"
    for mapping in ({"birthdate": "born"}, {"birthdate": "born", "last_active": "seen"}):
        shop.run(content, mapping={"email": "email", **mapping})
        assert shop.recipient(ANN).fields["birthdate"] == "1990-03-04"


def test_what_nothing_settles_fails_with_the_line(shop):
    message = failure(shop.run(f"email,birthdate\n{BO},05/05/1990\n{ANN},03/04/1990\n"))
    assert message.startswith("Line 3: “03/04/1990” in birthdate") and "date_order" in message
    assert counts(shop.run(f"email,birthdate\n{BO},05/05/1990\n{ANN},03.04.1990\n")) == {"created": 2}


def test_a_column_that_contradicts_itself_fails_until_the_order_is_set(shop):
    content = f"email,birthdate\n{ANN},31/01/1990\n{BO},01/31/1990\n"
    assert "“31/01/1990” (line 2) has the day first, and “01/31/1990” (line 3)" in failure(shop.run(content))
    assert counts(shop.run(content, date_order="dmy")) == {"created": 2, "invalid_values": 1}


def test_a_shifted_row_settles_nothing(shop):
    assert "date_order" in failure(shop.run(f"email,birthdate\n{ANN},03/04/1990\n{BO},12/31/2020,01/01/1990\n"))


def test_the_columns_other_values_tell_the_decimal_mark(shop):
    shop.run(f"email;bonus_points\n{ANN};1.234\n{filler('').replace(',', ';')}{BO};2,5\n")
    assert shop.recipient(ANN).fields == {"bonus_points": 1234}
    run = shop.run(f"email;bonus_points\n{ANN};1,500\n")
    assert "`decimal`" in problems(run)[0]
    shop.run(f"email;bonus_points\n{ANN};1,500\n", decimal=",")
    assert shop.recipient(ANN).fields == {"bonus_points": 1.5}
