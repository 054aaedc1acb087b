"""Working-day arithmetic. It knows nothing of storage."""

import calendar
from collections.abc import Collection
from dataclasses import dataclass
from datetime import date, timedelta

from django.utils import dates

WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
WEEKDAY_NAMES = {day: dates.WEEKDAYS[number] for number, day in enumerate(WEEKDAYS)}


def spell_weekdays(days: Collection[str]) -> str:
    return ", ".join(str(name) for day, name in WEEKDAY_NAMES.items() if day in days)


@dataclass(frozen=True)
class WorkingDays:
    days_off: frozenset[date] = frozenset()
    weekly_off: frozenset[str] = frozenset()
    worked: frozenset[date] = frozenset()  # despite being weekly days off

    def is_working(self, day: date) -> bool:
        if day in self.days_off:
            return False
        return WEEKDAYS[day.weekday()] not in self.weekly_off or day in self.worked

    def nearest(self, day: date, step: int) -> date:
        """This day if it is worked, or else the next (step 1) or previous (step -1) one that is.

        The search ends, because a calendar has a bounded number of dates and keeps one weekday.
        """
        while not self.is_working(day):
            day += timedelta(step)
        return day

    def nth_of_month(self, year: int, month: int, n: int) -> date | None:
        """The nth working day, counted from the end if n is negative. None if the month has too few."""
        days = (date(year, month, day + 1) for day in range(calendar.monthrange(year, month)[1]))
        working = [day for day in days if self.is_working(day)]
        return working[n - 1 if n > 0 else n] if abs(n) <= len(working) else None
