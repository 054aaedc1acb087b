"""When a time trigger runs: its cron expression, in its zone, under its calendar.

An *occurrence* is one date and time that the expression names; that is its *nominal* time. A calendar may
skip it, or move it to another day. Occurrences that land on the same instant make one *run*.

Occurrences come a day at a time, as *spans* that are searched rather than listed, so that the cost follows
the number of days and not the number of runs.
"""

import calendar
import heapq
import math
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from datetime import date, datetime, timedelta
from functools import lru_cache
from itertools import groupby
from typing import NamedTuple, Self
from zoneinfo import ZoneInfo

from calendars.workdays import WorkingDays
from triggers.cron import Cron, Times
from triggers.cron.fields import YEAR
from triggers.schedule.wall_clock import LocalDay, instant, local_day

SKIP, NEXT, PREVIOUS = "skip", "next", "previous"
MOMENT = timedelta(milliseconds=1)


class Slot(NamedTuple):
    """The times of one occurrence. Instants are Unix seconds."""

    mark: int  # names the occurrence within its period, whatever the calendar says
    nominal: int  # the time that the expression names, which the job gets as `scheduled_for`
    at: int  # when it runs, or is skipped


@dataclass(slots=True)
class Span:
    """Consecutive occurrences of one period: a day or, for the Nth working day, a month."""

    period: str
    day: date
    runs_on: date
    skipped: bool
    slot: Callable[[int], Slot]
    indexes: range
    # For a plain day, whose slots are their own marks: the index of the first slot after an instant.
    index_after: Callable[[int], int] | None = None

    def __len__(self) -> int:
        return len(self.indexes)

    def __getitem__(self, index: int) -> Slot:
        return self.slot(self.indexes[index])

    def __iter__(self) -> Iterator[Slot]:
        return map(self.slot, self.indexes)

    @property
    def moved(self) -> bool:
        return self.day != self.runs_on

    def split(self, limit: float, by: str = "at") -> tuple[Self, Self]:
        """The slots up to and including `limit`, and the rest."""
        if self.index_after and math.isfinite(limit):
            cut = max(0, self.index_after(math.floor(limit)) - self.indexes.start)
        else:
            cut = bisect_right(self.indexes, limit, key=lambda index: getattr(self.slot(index), by))
        return self._with(self.indexes[:cut]), self._with(self.indexes[cut:])

    def _with(self, indexes: range) -> Self:
        return type(self)(
            self.period, self.day, self.runs_on, self.skipped, self.slot, indexes, self.index_after
        )


class Occurrence(NamedTuple):
    slot: Slot
    span: Span

    @property
    def nominal(self) -> datetime:
        return instant(self.slot.nominal)

    @property
    def key(self) -> str:
        """Names the occurrence in the unique index that lets it make jobs only once."""
        mark = self.slot.mark
        return str(mark) if mark == self.slot.nominal else f"{self.span.period} {mark}"


@dataclass(frozen=True)
class Run:
    """The occurrences that land on one instant. The first is the one that its jobs are told."""

    at: datetime
    occurrences: list[Occurrence]


@dataclass(frozen=True)
class Schedule:
    cron: Cron
    zone: ZoneInfo
    days: WorkingDays = field(default_factory=WorkingDays)
    on_non_working_day: str = SKIP
    working_day_of_month: int | None = None
    end: datetime | None = None  # nothing is run or skipped at this instant or later

    @property
    def endless(self) -> Self:
        return replace(self, end=None) if self.end else self

    def has_ended(self, now: datetime) -> bool:
        return self.end is not None and self.end <= now

    def clamp(self, now: datetime) -> datetime:
        """`now`, or the schedule's last moment if it has ended."""
        return min(now, self.end - MOMENT) if self.end else now

    def spans(self, start: date, *, with_skipped: bool = True) -> Iterator[Span]:
        """From the period that holds `start`, in order. `runs_on` never goes back."""
        nth = self.working_day_of_month
        spans = self._monthly(start, nth, with_skipped) if nth else self._daily(start, with_skipped)
        return _before(self.end, spans) if self.end else spans

    def _daily(self, start: date, with_skipped: bool) -> Iterator[Span]:
        before = after = date.min  # the working days around the latest stretch of days off
        for day in self.cron.days(start):
            if self.days.is_working(day):
                yield self._day(day, day)
            elif self.on_non_working_day != SKIP:
                if day > after:
                    before, after = self.days.nearest(day, -1), self.days.nearest(day, 1)
                yield self._day(day, after if self.on_non_working_day == NEXT else before)
            elif with_skipped:
                yield self._day(day, day, skipped=True)

    def _monthly(self, start: date, n: int, with_skipped: bool) -> Iterator[Span]:
        for months in range(start.year * 12 + start.month - 1, (YEAR.high + 1) * 12):
            year, month = months // 12, months % 12 + 1
            if not self.cron.covers_month(year, month):
                continue
            day = self.days.nth_of_month(year, month, n)
            if day and self.cron.matches(day):
                yield self._month(day)
            elif day is None and with_skipped:
                yield self._month(date(year, month, calendar.monthrange(year, month)[1]), skipped=True)

    def _day(self, day: date, runs_on: date, skipped: bool = False) -> Span:
        times, source, target = self.cron.times, local_day(self.zone, day), local_day(self.zone, runs_on)

        def slot(index: int) -> Slot:
            second = times[index]
            nominal = source.first(second)
            return Slot(nominal, nominal, target.first(second))

        def index_after(limit: int) -> int:
            return times.count_through(limit - source.midnight_after)

        if source.steady:
            shortcut = index_after if day == runs_on else None
            return Span(day.isoformat(), day, runs_on, skipped, slot, range(len(times)), shortcut)
        slots = _around_clock_change(times, self.cron.fixed_time, source, target)
        return Span(day.isoformat(), day, runs_on, skipped, slots.__getitem__, range(len(slots)))

    def _month(self, day: date, skipped: bool = False) -> Span:
        times, target = self.cron.times, local_day(self.zone, day)

        def slot(index: int) -> Slot:
            at = target.first(times[index])
            return Slot(times[index], at, at)

        return Span(f"{day:%Y-%m}", day, day, skipped, slot, range(len(times)))


def _before(end: datetime, spans: Iterator[Span]) -> Iterator[Span]:
    limit = end.timestamp() - MOMENT.total_seconds()
    # Spans that land on one day are not in order of time, so the search stops by date. The two
    # extra days cover any difference between the zone of `end` and that of the schedule.
    last_day = end.toordinal() + 2
    for span in spans:
        if span.runs_on.toordinal() > last_day:
            return
        if part := span if span and span[-1].at <= limit else span.split(limit)[0]:
            yield part


@lru_cache(maxsize=8)
def _around_clock_change(times: Times, fixed_time: bool, source: LocalDay, target: LocalDay) -> list[Slot]:
    slots: dict[int, Slot] = {}  # by nominal instant, since every time in the gap has the same one
    for second in times:
        passes = [source.first(second)] if fixed_time else source.every(second)
        # A moved run keeps its local time, and the day that it moves to has that time once.
        for nominal in passes if source == target else passes[:1]:
            slots.setdefault(
                nominal, Slot(nominal, nominal, nominal if source == target else target.first(second))
            )
    return sorted(slots.values())


def runs_in(spans: Iterable[Span]) -> Iterator[Run]:
    """The runs of spans that are in order, by time. Skipped spans have none."""
    by_day = groupby((span for span in spans if not span.skipped), key=lambda span: span.runs_on)
    occurrences = (
        occurrence
        for _day, together in by_day
        for occurrence in heapq.merge(*map(_occurrences, list(together)), key=lambda each: each.slot.at)
    )
    for at, landing in groupby(occurrences, key=lambda each: each.slot.at):
        yield Run(instant(at), sorted(landing, key=lambda each: each.span.moved))


def _occurrences(span: Span) -> Iterator[Occurrence]:
    return (Occurrence(slot, span) for slot in span)
