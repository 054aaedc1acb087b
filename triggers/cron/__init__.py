"""Quartz cron expressions, read as local dates and times. Zones and calendars are not known here."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date
from functools import lru_cache
from itertools import product
from typing import overload

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from triggers.cron.days import DayRule, parse_days
from triggers.cron.fields import HOUR, MINUTE, MONTH, SECOND, YEAR
from triggers.cron.unix import quartz_equivalents

MAX_LENGTH = 1000
_EVERY_YEAR = range(YEAR.low, YEAR.high + 1)


@dataclass(frozen=True)
class Times(Sequence[int]):
    """Sorted seconds of the day, worked out on demand because there may be 86,400."""

    hours: tuple[int, ...]
    minutes: tuple[int, ...]
    seconds: tuple[int, ...]

    def __len__(self) -> int:
        return len(self.hours) * len(self.minutes) * len(self.seconds)

    def __iter__(self) -> Iterator[int]:
        return (h * 3600 + m * 60 + s for h, m, s in product(self.hours, self.minutes, self.seconds))

    def count_through(self, limit: int) -> int:
        """How many are at or before this second of the day."""
        hour, minute, second = limit // 3600, limit // 60 % 60, limit % 60
        hours = bisect_left(self.hours, hour)
        minutes = bisect_left(self.minutes, minute) if hour in self.hours else 0
        seconds = bisect_right(self.seconds, second) if hour in self.hours and minute in self.minutes else 0
        return (hours * len(self.minutes) + minutes) * len(self.seconds) + seconds

    @overload
    def __getitem__(self, index: int) -> int: ...
    @overload
    def __getitem__(self, index: slice) -> list[int]: ...
    def __getitem__(self, index: int | slice) -> int | list[int]:
        if isinstance(index, slice):
            return [self[position] for position in range(len(self))[index]]
        rest, second = divmod(index, len(self.seconds))
        hour, minute = divmod(rest, len(self.minutes))
        return self.hours[hour] * 3600 + self.minutes[minute] * 60 + self.seconds[second]


@dataclass(frozen=True)
class Cron:
    fields: tuple[str, ...]
    # These follow from `fields`, so comparing and hashing leave them out.
    times: Times = field(compare=False)
    day_rule: DayRule = field(compare=False)
    months: tuple[int, ...] = field(compare=False)
    years: Sequence[int] = field(compare=False)

    def __str__(self) -> str:
        return " ".join(self.fields)

    @property
    def fixed_time(self) -> bool:
        """Whether it names times of day, rather than a rhythm that follows the wall clock."""
        return not any("*" in each or "/" in each for each in self.fields[:3])

    def covers_month(self, year: int, month: int) -> bool:
        return year in self.years and month in self.months

    def matches(self, day: date) -> bool:
        return self.covers_month(day.year, day.month) and day.day in self.day_rule.in_month(
            day.year, day.month
        )

    def days(self, start: date) -> Iterator[date]:
        """The matching dates from `start` on, through 2099."""
        first = start.year, start.month, start.day
        for year in self.years[bisect_left(self.years, start.year) :]:
            for month in self.months:
                if (year, month) >= first[:2]:
                    for day in self.day_rule.in_month(year, month):
                        if (year, month, day) >= first:
                            yield date(year, month, day)


@lru_cache(maxsize=16384)
def parse(text: str) -> Cron:
    """Read an expression, refusing whatever Quartz would refuse or silently misread."""
    if len(text) > MAX_LENGTH:
        message = _("A cron expression can be at most %(limit)s characters long.")
        raise ValidationError(message % {"limit": MAX_LENGTH}, code="cron")
    fields = tuple(text.upper().split())
    if len(fields) not in (6, 7):
        raise ValidationError(_wrong_field_count(fields), code="cron")
    second, minute, hour, day_of_month, month, day_of_week, year = (*fields, "*")[:7]
    return Cron(
        fields=fields,
        times=Times(seconds=SECOND.values(second), minutes=MINUTE.values(minute), hours=HOUR.values(hour)),
        months=MONTH.values(month),
        day_rule=parse_days(day_of_month, day_of_week),
        years=_EVERY_YEAR if year == "*" else YEAR.values(year),
    )


def _wrong_field_count(fields: tuple[str, ...]) -> str:
    match quartz_equivalents(fields):
        case [only]:
            return _("This is Unix cron, which has no second field. In Quartz cron it is “%s”.") % only
        case [first, second]:
            return _(
                "This is Unix cron, which runs when either day field matches. "
                "In Quartz cron that takes two triggers: “%(first)s” and “%(second)s”. "
                "Give the first a calendar with the second's weekdays off, "
                "or a day that matches both runs twice."
            ) % {"first": first, "second": second}
    return _(
        "A cron expression has 6 or 7 fields (second, minute, hour, day of month, month, day of week "
        "and an optional year), as in “0 30 9 ? * MON-FRI”. This one has %(count)s."
    ) % {"count": len(fields)}
