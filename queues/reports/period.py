"""A range of dates in a zone, and which of its days an instant falls on, in SQL."""

from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from typing import Self
from zoneinfo import ZoneInfo

from django.core.exceptions import ValidationError
from django.db.models import Case, Expression, Q, Value, When
from django.utils.translation import gettext as _

from core.limits import YEARS

USUAL_DAYS, MOST_DAYS = 30, 366


@dataclass(frozen=True)
class Period:
    first: date
    last: date  # included
    zone: ZoneInfo

    @classmethod
    def of(cls, first: date | None, last: date | None, zone: ZoneInfo, now: datetime) -> Self:
        """Without a last date it ends today, and without a first it has `USUAL_DAYS`."""
        for name, day in (("date_from", first), ("date_to", last)):
            if day and day.year not in YEARS:
                message = _("Give a date in the years %(first)d to %(last)d.")
                raise ValidationError({name: message % {"first": YEARS[0], "last": YEARS[-1]}})
        last = last or now.astimezone(zone).date()
        first = first or last - timedelta(days=USUAL_DAYS - 1)
        if first > last:
            raise ValidationError({"date_from": _("This is after the last date, %s.") % last})
        if (last - first).days >= MOST_DAYS:
            raise ValidationError({"date_from": _("A report covers at most %d days.") % MOST_DAYS})
        return cls(first, last, zone)

    def __len__(self) -> int:
        return (self.last - self.first).days + 1

    def day(self, number: int) -> date:
        return self.first + timedelta(days=number)

    def start_of(self, number: int) -> datetime:
        return datetime.combine(self.day(number), time(), self.zone).astimezone(UTC)

    def covers(self, column: str) -> Q:
        return Q(**{f"{column}__gte": self.start_of(0), f"{column}__lt": self.start_of(len(self))})

    def day_number(self, column: str) -> Expression:
        """A binary search among our own midnights, since the database's zone rules may differ from ours."""

        def among(low: int, high: int) -> Expression:
            if high - low == 1:
                return Value(low)
            middle = (low + high) // 2
            earlier = Q(**{f"{column}__lt": self.start_of(middle)})
            return Case(When(earlier, then=among(low, middle)), default=among(middle, high))

        return among(0, len(self))
