"""Reads the dates that the events of an iCalendar file cover."""

import datetime as dt
import re
from collections.abc import Iterator
from contextlib import contextmanager

import icalendar
from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _
from icalendar import Component

from calendars.formats import ical_events, recurrence
from calendars.formats.choices import DayChoices
from calendars.formats.entries import FIRST_DATE, LAST_DATE, Entry, merged, spanning
from calendars.formats.ical_events import name_of
from core.tables.reading import FileReading
from core.tables.text import decode, encoding_of

DATE_PROPERTIES = {"DTSTART", "DTEND", "DURATION", "RRULE", "RDATE", "EXDATE", "RECURRENCE-ID"}


def is_ical(data: bytes) -> bool:
    start = data[:2000].replace(b"\0", b"").upper()  # without the NULs of UTF-16
    return b"BEGIN:VCALENDAR" in start or b"BEGIN:VEVENT" in start


def read_ical(
    data: bytes, choices: DayChoices, reading: FileReading, *, today: dt.date, zone: dt.tzinfo
) -> list[Entry]:
    # Unfolded first, since a line may be folded in the middle of a character.
    data = re.sub(rb"\r?\n[ \t]", b"", data)
    reading.encoding = choices.encoding or encoding_of(data)
    events = _events(decode(data, reading.encoding))
    for event in events:
        with _blaming(event):
            _check_dates(event)
    series = ical_events.series_of(events, choices, reading)
    kinds = ical_events.Kinds(events, choices, reading)
    reading.stop_if_asking()
    horizon = recurrence.horizon(today)
    reading.notes += _notes(events, horizon)
    return merged(_entries(series, kinds, horizon, zone))


def _events(text: str) -> list[Component]:
    text = re.sub(r"[ \t]*(\r\n?|\n)", "\n", text).strip()
    recurrence.refuse_rules_within_a_day(text)
    text = re.sub(r"(?im)^RRULE:$", "", text)
    try:
        components = icalendar.Calendar.from_ical(text, multiple=True)
        events = [event for component in components for event in component.walk("VEVENT")]
    except Exception as error:  # the parser raises errors of many kinds on damaged input
        raise ValidationError(
            _("The file is not valid iCalendar: %(error)s") % {"error": str(error)[:200]}
        ) from error
    if len(events) != len(re.findall(r"(?im)^BEGIN:VEVENT$", text)):
        raise ValidationError(_("The iCalendar file is cut short: it does not end with END:VCALENDAR."))
    return events


def _entries(
    all_series: list[list[Component]], kinds: ical_events.Kinds, horizon: dt.date, zone: dt.tzinfo
) -> Iterator[Entry]:
    expander = recurrence.Expander(horizon)
    for series in all_series:
        with _blaming(series[0]):
            for event in expander.occurrences(series):
                if not _is_cancelled(event):
                    yield from spanning(*_days(event, zone), name_of(event), kinds.of(event))


def _is_cancelled(event: Component) -> bool:
    return str(event.get("STATUS", "")).upper() == "CANCELLED"


@contextmanager
def _blaming(event: Component) -> Iterator[None]:
    """Turn an error in this block into a refusal that names the event."""
    try:
        yield
    except (ValueError, TypeError, OverflowError, AttributeError, IndexError, KeyError) as error:
        raise ValidationError(
            _("The event “%(name)s” cannot be read: %(error)s")
            % {"name": name_of(event)[:80] or event.get("UID", ""), "error": str(error)[:200]}
        ) from error


def _check_dates(event: Component) -> None:
    for name, problem in event.errors:
        if name in DATE_PROPERTIES or name is None:
            raise ValueError(f"{name or ''} {problem}".strip())
    if "DTSTART" not in event:
        raise ValueError(_("it has no DTSTART."))


def _days(event: Component, zone: dt.tzinfo) -> tuple[dt.date, dt.date]:
    """The first and last date covered. The end is exclusive, but every event covers at least one day."""
    start = event.decoded("DTSTART")
    length = event.decoded("DURATION") if "DURATION" in event else dt.timedelta()
    end = event.decoded("DTEND") if "DTEND" in event else start + length
    start, end = _on_the_wall(start, end, zone)
    first, last = start.date(), max(start, end - dt.timedelta(seconds=1)).date()
    if end < start:
        raise ValueError(_("it ends before it starts."))
    if first < FIRST_DATE or last > LAST_DATE:
        raise ValueError(
            _("its dates are not between %(first)d and %(last)d.")
            % {"first": FIRST_DATE.year, "last": LAST_DATE.year}
        )
    return first, last


def _on_the_wall(start: dt.date, end: dt.date, zone: dt.tzinfo) -> tuple[dt.datetime, dt.datetime]:
    """Both ends in the event's own zone. UTC names no place, so the calendar's zone stands in for it."""
    own = None
    if isinstance(start, dt.datetime) and start.tzinfo:
        own = zone if start.tzname() == "UTC" and start.time() != dt.time.min else start.tzinfo
    return _naive(start, own), _naive(end, own)


def _naive(moment: dt.date, zone: dt.tzinfo | None) -> dt.datetime:
    if not isinstance(moment, dt.datetime):
        return dt.datetime.combine(moment, dt.time.min)
    return (moment.astimezone(zone) if zone and moment.tzinfo else moment).replace(tzinfo=None)


def _notes(events: list[Component], horizon: dt.date) -> Iterator[str]:
    if cancelled := list(filter(_is_cancelled, events)):
        yield _("Cancelled events were left out: %s.") % ical_events.spell(cancelled)
    if not any(map(recurrence.is_endless, events)):
        return
    yield _("Events that repeat for ever were expanded up to %(date)s.") % {"date": horizon.isoformat()}
    years = [event.decoded("DTSTART").year for event in events if "RRULE" not in event]
    if years and max(years) < horizon.year:
        yield _(
            "After %(year)d the file has only repeating events. Holidays that move, such as Easter, "
            "may be missing from later years."
        ) % {"year": max(years)}
