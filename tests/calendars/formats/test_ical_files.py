import datetime as dt
from zoneinfo import ZoneInfo

import pytest
from django.core.exceptions import ValidationError

from calendars.formats import countries
from calendars.formats.entries import Kind
from calendars.formats.exports import as_ical, as_orchestrator_csv
from calendars.formats.files import read_file

TODAY = dt.date(2027, 6, 1)
OUTLOOK_ZONE = """BEGIN:VTIMEZONE
TZID:Island Standard Time
BEGIN:STANDARD
DTSTART:16010101T000000
TZOFFSETFROM:+0530
TZOFFSETTO:+0530
END:STANDARD
END:VTIMEZONE
"""


def ics(*events):
    """Each event is its lines, with spaces between them."""
    body = "".join("\r\n".join(["BEGIN:VEVENT", *event.split(" "), "END:VEVENT\r\n"]) for event in events)
    return f"BEGIN:VCALENDAR\r\nVERSION:2.0\r\n{OUTLOOK_ZONE}{body}END:VCALENDAR\r\n".replace(
        "_", " "
    ).encode()


def days(data, **options):
    return [str(date) for date in read_file(data, today=TODAY, **options).days_off]


@pytest.mark.parametrize(
    "event",
    [
        "DTSTART;VALUE=DATE:20271224 DTEND;VALUE=DATE:20271225",
        "DTSTART;VALUE=DATE:20271224",
        "DTSTART:20271224 DTEND:20271224 RRULE:",
        "DTSTART;VALUE=DATE:20271224 DURATION:P1D",
        "DTSTART:20271224T000000Z DTEND:20271225T000000Z",
        "DTSTART:20271223T230000Z DTEND:20271224T230000Z",
        'DTSTART;TZID="Island_Standard_Time":20271224T000000 '
        'DTEND;TZID="Island_Standard_Time":20271225T000000',
        "dtstart;value=date:20271224",
    ],
)
def test_a_one_day_event_is_one_day_however_its_end_is_given(event):
    assert days(ics(event), zone=ZoneInfo("Europe/Berlin")) == ["2027-12-24"]


def test_a_span_covers_each_day_before_its_end():
    assert days(ics("DTSTART:20271231 DTEND:20280102")) == ["2027-12-31", "2028-01-01"]


def test_an_endless_rule_runs_to_ten_years_from_now_and_other_dates_are_kept():
    found = days(ics("DTSTART:20270118 RRULE:FREQ=YEARLY;BYMONTH=1;BYDAY=3MO", "DTSTART:20500101"))
    assert (len(found), found[1], found[-2:]) == (12, "2028-01-17", ["2037-01-19", "2050-01-01"])


def test_a_rule_with_an_end_is_followed_to_it():
    assert days(ics("DTSTART:20270501 RRULE:FREQ=YEARLY;COUNT=30"))[-1] == "2056-05-01"


def test_excluded_moved_and_cancelled_occurrences_are_honoured():
    data = ics(
        "UID:a DTSTART:20270501 RRULE:FREQ=YEARLY;UNTIL=20290501 EXDATE:20280501",
        "UID:a RECURRENCE-ID:20290501 DTSTART:20290502",
        "UID:b DTSTART:20270601 STATUS:CANCELLED",
    )
    assert days(data) == ["2027-05-01", "2029-05-02"]


def test_events_that_share_a_uid_are_all_read_unless_one_is_a_later_version():
    assert len(days(ics("UID:a DTSTART:20270501", "UID:a DTSTART:20270502"))) == 2
    assert days(ics("UID:a DTSTART:20270501", "UID:a SEQUENCE:1 DTSTART:20270502")) == ["2027-05-02"]


def test_an_event_after_the_end_of_the_calendar_is_read():
    data = ics("DTSTART:20270501") + b"BEGIN:VEVENT\nDTSTART:20270502\nEND:VEVENT"
    assert days(data) == ["2027-05-01", "2027-05-02"]


@pytest.mark.parametrize(
    "mark",
    ["SUMMARY:Carnival_[Not_a_public_holiday]", "DESCRIPTION:Observance\\nMore", "CATEGORIES:Observance"],
)
def test_an_observance_is_not_a_day_off(mark):
    assert days(ics(f"DTSTART:20270208 {mark}", "DTSTART:20270501")) == ["2027-05-01"]


def test_where_a_feed_marks_its_days_off_the_rest_are_not():
    data = ics(
        "DTSTART:20270101 X-APPLE-SPECIAL-DAY:WORK-HOLIDAY SUMMARY:Off",
        "DTSTART:20270101 SUMMARY:Festival",
        "DTSTART:20270102 X-APPLE-SPECIAL-DAY:ALTERNATE-WORKDAY SUMMARY:On",
        "DTSTART:20270105 SUMMARY:Frost",
    )
    assert [(entry.name, entry.kind) for entry in read_file(data, today=TODAY).entries] == [
        ("Off", Kind.DAY_OFF),
        ("On", Kind.WORKING_DAY),
        ("Frost", Kind.OBSERVANCE),
    ]


def test_a_line_folded_inside_a_character_is_mended():
    data = ics("DTSTART:20270101 SUMMARY:Fête").replace(b"\xc3\xaa", b"\xc3\r\n \xaa")
    assert read_file(data, today=TODAY).entries[0].name == "Fête"


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (ics(), "No dates were found"),
        (ics("DTSTART:20270101 RRULE:FREQ=SECONDLY"), "more than once a day"),
        (ics("DTSTART:20270101 RRULE:FREQ=DAILY;BYMINUTE=1,2"), "more than once a day"),
        (ics("DTSTART:19010101 RRULE:FREQ=DAILY"), "at most 20,000"),
        (ics("DTSTART:19010101 DTEND:21500101"), "at most 20,000"),
        (
            ics("SUMMARY:Odd DTSTART:20270101 RRULE:FREQ=YEARLY;BYMONTH=2;BYMONTHDAY=30"),
            "“Odd”.*gives no dates",
        ),
        (ics("SUMMARY:Odd DTSTART:20270101 RRULE:FREQ=DAILY;INTERVAL=0"), "“Odd”.*INTERVAL"),
        (ics("SUMMARY:Odd DTSTART:20270101 RRULE:FREQ=OFTEN"), "“Odd” cannot be read"),
        (ics("SUMMARY:Odd DTSTART:20270230"), "“Odd” cannot be read"),
        (ics("SUMMARY:Odd"), "“Odd”.*no DTSTART"),
        (ics("SUMMARY:Odd DTSTART:20270105 DTEND:20270101"), "“Odd”.*ends before it starts"),
        (ics("DTSTART:20270101")[:-15], "cut short"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_cannot_be_imported_is_refused_with_the_cause(data, message):
    with pytest.raises(ValidationError, match=message):
        days(data)


def test_both_exports_read_back_to_the_same_dates():
    named = {dt.date(2027, 1, 2): "Fête, &amp; [Not a public holiday]; " + "é" * 80, dt.date(2099, 3, 4): ""}
    exported = as_ical(named, name="Ours", uid="1", now=dt.datetime(2027, 1, 1, tzinfo=dt.UTC))
    assert {entry.date: entry.name for entry in read_file(exported, today=TODAY).entries} == named
    assert days(exported) == days(as_orchestrator_csv(named)) == ["2027-01-02", "2099-03-04"]


def test_a_region_adds_its_holidays_to_the_countrys():
    epiphany = dt.date(2027, 1, 6)
    assert epiphany in countries.find("germany", "Bayern").read(range(2027, 2028)).days_off
    assert epiphany not in countries.find("DE", "").read(range(2027, 2028)).days_off


@pytest.mark.parametrize(("country", "day"), [("usa", "2027-11-25"), ("UK", "2027-05-31")])
def test_a_country_is_known_by_its_other_codes(country, day):
    assert day in map(str, countries.find(country, "").read(range(2027, 2028)).days_off)


@pytest.mark.parametrize(
    ("country", "region", "year", "message"),
    [
        ("XX", "", 2027, "no holiday list"),
        ("DE", "ZZ", 2027, "Its regions: BB"),
        ("DE", "", 1800, "from 199[01]"),
    ],
)
def test_an_unknown_place_or_year_is_refused(country, region, year, message):
    with pytest.raises(ValidationError, match=message):
        countries.find(country, region).read(range(year, year + 1))
