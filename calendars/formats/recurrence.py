"""Expands repeating iCalendar events, after making sure that the work is bounded."""

import datetime as dt
import re

import icalendar
import recurring_ical_events
from dateutil.relativedelta import relativedelta
from dateutil.rrule import rrulestr
from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _
from icalendar import Component

from calendars.formats.entries import FIRST_DATE, LAST_DATE, MAX_DATES, MAX_ENTRIES, too_many_dates

YEARS_AHEAD = 10
# Dates and weekdays repeat exactly after this many years.
GREGORIAN_CYCLE = 400
MAX_YEARS_SEARCHED = 100_000


def horizon(today: dt.date) -> dt.date:
    return today + relativedelta(years=YEARS_AHEAD)


def refuse_rules_within_a_day(text: str) -> None:
    """Refuse hourly and faster rules before parsing, since the parser expands the rules of time zones."""
    if found := re.search(
        r"(?im)^RRULE\b.*?(FREQ=(?:SECOND|MINUTE|HOUR)LY|BY(?:SECOND|MINUTE|HOUR)=\d+,\d+)", text
    ):
        raise ValidationError(
            _("The file has a rule that repeats more than once a day (%(rule)s). Use whole days.")
            % {"rule": found[1]}
        )


def is_endless(event: Component) -> bool:
    return any("UNTIL" not in rule and "COUNT" not in rule for rule in _rules(event))


class Expander:
    """Expands the series of one file, within one allowance of work."""

    def __init__(self, horizon: dt.date) -> None:
        self.horizon = horizon
        self.repeats = 0
        self.years_searched = 0

    def occurrences(self, series: list[Component]) -> list[Component]:
        if len(series) == 1 and not {"RRULE", "RDATE", "EXDATE"} & series[0].keys():
            return series
        last = self.horizon if any(map(is_endless, series)) else LAST_DATE
        calendar = icalendar.Calendar()
        for event in series:
            calendar.add_component(event)
            for rule in _rules(event):
                self._try_out(rule, event.decoded("DTSTART"), last)
        return recurring_ical_events.of(calendar).between(FIRST_DATE, last + dt.timedelta(1))

    def _try_out(self, rule: icalendar.vRecur, start: dt.date, last: dt.date) -> None:
        """Counts the rule's dates before they are made.

        dateutil searches for the next date up to the year 9999, which takes seconds for a rule such as
        30 February. So the trial runs whole cycles later, close to that end.
        """
        if rule.get("INTERVAL", [1])[0] < 1:
            raise ValueError(_("its rule has an INTERVAL below 1."))
        shift = (dt.MAXYEAR - LAST_DATE.year) // GREGORIAN_CYCLE * GREGORIAN_CYCLE
        last = min([last, *(dt.date(day.year, day.month, day.day) for day in rule.get("UNTIL", []))])
        open_ended = icalendar.vRecur(
            {part: value for part, value in rule.items() if part not in ("UNTIL", "COUNT")}
        )
        first = dt.datetime.combine(start.replace(year=min(start.year, LAST_DATE.year) + shift), dt.time.min)
        count = rule.get("COUNT", [0])[0]
        for number, moment in enumerate(rrulestr(open_ended.to_ical().decode(), dtstart=first), start=1):
            self.repeats += 1
            if self.repeats > MAX_ENTRIES or number > MAX_DATES + 1:
                raise too_many_dates()
            if number == count or moment.year - shift > last.year:
                return self._spend_years(moment.year - first.year)
        raise ValueError(_("its rule gives no dates, or too few to be a holiday."))

    def _spend_years(self, years: int) -> None:
        self.years_searched += years
        if self.years_searched > MAX_YEARS_SEARCHED:
            raise ValidationError(_("The file has too many repeating events. Import it in parts."))


def _rules(event: Component) -> list[icalendar.vRecur]:
    rules = event.get("RRULE", [])
    return rules if isinstance(rules, list) else [rules]
