"""Dates by format, times in zones, phone numbers and places."""

from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from datasources.values import TYPES
from datasources.values.base import Invalid, Reading
from datasources.values.moments import check_format
from datasources.values.patterns import check_pattern


def convert(value_type, value, **reading):
    return TYPES[value_type].converter(Reading(zone=ZoneInfo("Europe/Prague"), **reading))(value)


@pytest.mark.parametrize(
    ("pattern", "written", "stored"),
    [
        ("", "2024-07-01 15:30", "2024-07-01T13:30:00Z"),
        ("", "2024-01-01", "2023-12-31T23:00:00Z"),
        ("", "Tue, 10 Jun 2025 06:00:00 EDT", "2025-06-10T10:00:00Z"),
        ("", "2024-01-31T09:30:00.999+0530", "2024-01-31T04:00:00Z"),
        ("yyyy-MM-dd hh:mm:ss", "2024-07-01 12:30:00", "2024-07-01T10:30:00Z"),
        ("M/d/yyyy h:mm a z", "2/9/2016 12:05\u202fAM GMT-05:00", "2016-02-09T05:05:00Z"),
        ("yyyyMMddHHmmssSSSX", "20240131093000123Z", "2024-01-31T09:30:00Z"),
        ("EEEE, MMMM d, yyyy G 'at' K 'o''clock' a", "Monday, July 1, 2024 AD at 0 o'clock pm", "2024-07-01T10:00:00Z"),
        ("dd.MM.yy kk:mmZ", "31.01.99 24:10+0000", "1999-01-31T00:10:00Z"),
        ("dd.MM.yyyy", datetime(2024, 1, 31, 10, 30), "2024-01-31T09:30:00Z"),
        ("unix", "1706693400", "2024-01-31T09:30:00Z"),
        ("unix_ms", 1706693400999, "2024-01-31T09:30:00Z"),
        ("excel", "45322,4375", "2024-01-31T09:30:00Z"),
    ],
)
def test_a_time_is_stored_in_utc(pattern, written, stored):
    assert convert("datetime", written, format=pattern) == stored


def test_a_date_keeps_the_day_as_written_or_in_the_sources_zone():
    assert convert("date", "31.01.2024 23:30 -0800", format="dd.MM.yyyy HH:mm Z") == "2024-01-31"
    assert convert("date", "1706745000", format="unix") == "2024-02-01"


@pytest.mark.parametrize(
    ("pattern", "message"),
    [
        ("yyyy-mm-dd", "needs a year"),
        ("YYYY-MM-dd", "“Y” is not"),
        ("dd.MM.yyyy HH:MM", "month twice"),
        ("dd.MM.yyyy 'at", "quote"),
    ],
)
def test_a_broken_format_is_refused(pattern, message):
    with pytest.raises(ValueError, match=message):
        check_format(pattern)


@pytest.mark.parametrize("pattern", ["(a", "a{99999999}", "((a{999}){999}){999}"])
def test_a_broken_or_enormous_pattern_is_refused(pattern):
    with pytest.raises(ValueError, match="pattern"):
        check_pattern(pattern)


@pytest.mark.parametrize(
    ("value_type", "written", "reading", "stored"),
    [
        ("phone", "00420 601/123-456", {}, "+420601123456"),
        ("phone", 601123456, {"country": "CZ"}, "+420601123456"),
        ("phone", "020 7946 0018", {"country": "GB"}, "+442079460018"),
        ("country", "czech republic", {}, "CZ"),
        ("country", "USA", {}, "US"),
        ("country", "NA", {}, "NA"),
        ("country", "Cote d'Ivoire", {}, "CI"),
        ("language", "ger", {}, "de"),
        ("language", "No", {}, "no"),
        ("language", "Swahili", {}, "sw"),
        ("language", "en_GB", {}, "en"),
        ("title", "ms.", {}, "Ms"),
        ("coordinates", "49,195|16,608", {}, [49.195, 16.608]),
        ("coordinates", [116.4, -39], {"order": "lon_lat"}, [-39, 116.4]),
    ],
)
def test_a_value_is_stored_as(value_type, written, reading, stored):
    assert convert(value_type, written, **reading) == stored


@pytest.mark.parametrize(
    ("value_type", "written", "reading", "reason"),
    [
        ("date", "31.01.2024 x", {"format": "dd.MM.yyyy"}, "in the format dd.MM.yyyy"),
        ("date", "31.01.24", {"format": "dd.MM.yyyy"}, "in the format"),
        ("date", "9" * 15, {"format": "unix"}, "in the format"),
        ("date", "45322", {}, "excel"),
        ("datetime", "0001-01-01", {}, "is not a date"),
        ("phone", "601 123 456", {}, "`country`"),
        ("phone", "+420 601", {}, "is not a phone number"),
        ("phone", "+1 800 FLOWERS", {}, "is not a phone number"),
        ("country", "Atlantis", {}, "is not a country"),
        ("coordinates", "116.4|39", {}, "out of range"),
    ],
)
def test_an_invalid_value_is_told_why(value_type, written, reading, reason):
    with pytest.raises(Invalid, match=reason):
        convert(value_type, written, **reading)


@given(
    st.datetimes(datetime(1900, 1, 1), datetime(2200, 1, 1)),
    st.sampled_from([("yyyyMMddHHmmss", "%Y%m%d%H%M%S"), ("EEE d MMM yyyy hh:mm:ss a", "%a %d %b %Y %I:%M:%S %p")]),
)
def test_any_time_reads_back_through_its_pattern(time, spellings):
    stored = convert("datetime", time.strftime(spellings[1]) + "Z", format=spellings[0] + "X")
    assert stored == f"{time:%Y-%m-%dT%H:%M:%S}Z"


@given(st.text("yMdHhkKmsSaEGzZX'.:/ 1", max_size=14), st.text("0123456789.:/ amZ+", max_size=14))
def test_any_pattern_is_refused_or_reads_without_crashing(pattern, text):
    with pytest.raises((ValueError, Invalid)):
        convert("datetime", f"x{text}", format=check_format(pattern + "yyyy"))
