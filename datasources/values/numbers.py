import re
from decimal import Decimal
from typing import Any

from datasources.values.base import AMBIGUOUS, Convention, Converter, Invalid, Reading
from datasources.values.text import scalar_text

_FAULT = "is not a number"
_TOO_LONG = "has too many digits to keep exactly"
_CURRENCY = r"(?:[$£¥\u20a0-\u20bf]|Kč|zł|kr\.?|Ft|USD|EUR|GBP|CZK|CHF|PLN|HUF|SEK|NOK|DKK|CAD|AUD|JPY)"
_AMOUNT = re.compile(
    rf"(?P<sign>[+\-−]?)(?:{_CURRENCY}\s?)?(?P<inner_sign>[\-−]?)"
    rf"(?P<digits>[.,]?[0-9](?:[0-9.,'’\s]*[0-9])?)(?P<exponent>[eE][+-]?[0-9]{{1,3}})?(?:\s?{_CURRENCY})?"
).fullmatch
_MONEY = re.compile(r"([0-9]{1,12})([.,])([0-9]{1,2})").fullmatch
_EITHER_WAY = re.compile(r"[1-9][0-9]{0,2}([.,])[0-9]{3}").fullmatch
_UNGROUPED = re.compile(r"([0-9]*)(?:([.,])([0-9]+))?").fullmatch
_GROUPED = re.compile(r"([1-9][0-9]{0,2}([.,'’ ])[0-9]{3}(?:\2[0-9]{3})*)(?:(?!\2)([.,])([0-9]+))?").fullmatch
_OTHER_MARK = {".": ",", ",": "."}
_INTEGER_LIMIT = 2**63
_SMALLEST_EXPONENT = -300


def exact(number: Decimal) -> int | float | None:
    """The number as it is stored, or None if storing would change it."""
    if number == number.to_integral_value():
        return int(number) if -_INTEGER_LIMIT <= number < _INTEGER_LIMIT else None
    significant = "".join(map(str, number.as_tuple().digits)).rstrip("0")
    return float(number) if len(significant) <= 15 and number.adjusted() > _SMALLEST_EXPONENT else None


def _with_decimal_point(digits: str, written: str, convention: Convention, has_exponent: bool) -> str:
    if not has_exponent and (either := _EITHER_WAY(digits)):
        convention.note(AMBIGUOUS, written)
        mark = either[1]
        if convention.assumed == AMBIGUOUS or (mark == "," and not convention.assumed):
            raise Invalid("could have a decimal mark or a thousands separator: set the source's `decimal`")
        return digits.replace(mark, "." if mark == (convention.assumed or ".") else "")
    if plain := _UNGROUPED(digits):
        whole, mark, fraction = plain.groups()
    elif grouped := _GROUPED(re.sub(r"\s", " ", digits)):
        whole, separator, mark, fraction = grouped.groups()
        whole, mark = whole.replace(separator, ""), mark or _OTHER_MARK.get(separator, "")
    else:
        raise Invalid(_FAULT)
    if mark:
        convention.note(mark, written)
    return f"{whole or 0}.{fraction or 0}"


def _to_number(value: Any, convention: Convention) -> int | float:
    if type(value) in (int, float):
        number = Decimal(repr(value))
    else:
        text = value if type(value) is str else scalar_text(value, _FAULT)
        if len(text) < 19 and text.isascii() and text.isdigit():
            return int(text)
        if money := _MONEY(text):
            convention.note(money[2], text)
            return float(f"{money[1]}.{money[3]}") if money[3].strip("0") else int(money[1])
        amount = _AMOUNT(text) if len(text) < 400 else None
        if not amount or (amount["sign"] and amount["inner_sign"]):
            raise Invalid(_FAULT)
        sign = "" if amount["sign"] + amount["inner_sign"] in ("", "+") else "-"
        digits = _with_decimal_point(amount["digits"], text, convention, bool(amount["exponent"]))
        number = Decimal(sign + digits + (amount["exponent"] or ""))
    stored = exact(number)
    if stored is None:
        raise Invalid(_TOO_LONG)
    return stored


def number_converter(reading: Reading) -> Converter:
    return lambda value: _to_number(value, reading.convention)


def integer_converter(reading: Reading) -> Converter:
    def to_integer(value: Any) -> int:
        number = _to_number(value, reading.convention)
        if not isinstance(number, int):
            raise Invalid("is not a whole number")
        return number

    return to_integer
