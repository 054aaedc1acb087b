"""When a maintenance window is in force. Repeats that touch or overlap make one period."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple
from zoneinfo import ZoneInfo

from triggers.cron import Times, parse
from triggers.schedule import Schedule, Span
from triggers.schedule.wall_clock import DAY, instant, local_day

# Repeats that leave no gap are followed this far. It is longer than the longest duration.
LOOK_AHEAD = 400 * DAY
ENDLESS_KNOWN_FOR = timedelta(days=1)


class Period(NamedTuple):
    """From `start` up to, and not including, `end`."""

    start: datetime
    end: datetime | None  # None if repeats follow each other without a gap, as far as we look

    def holds(self, moment: datetime) -> bool:
        return self.start <= moment and (self.end is None or moment < self.end)


@dataclass(frozen=True)
class Once:
    start: datetime
    end: datetime

    def period_from(self, moment: datetime) -> Period | None:
        """The period that holds this moment, or else the next one."""
        return Period(self.start, self.end) if moment < self.end else None


class Repeating:
    """A window that opens whenever its schedule has a run, and lasts `seconds` of elapsed time."""

    def __init__(self, schedule: Schedule, seconds: int) -> None:
        self._schedule, self._seconds = schedule, seconds
        self._known: tuple[datetime, Period | None] | None = None

    def period_from(self, moment: datetime) -> Period | None:
        """The period that holds this moment, or else the next one.

        The start of one that holds it may be that of a later repeat, and not of its first.
        Dispatch asks all the time, so the answer is kept for as long as it is true.
        """
        if known := self._known:
            asked, period = known
            if asked <= moment and (period is None or moment < (period.end or asked + ENDLESS_KNOWN_FOR)):
                return period
        period = self._work_out(moment.timestamp())
        self._known = moment, period
        return period

    def _work_out(self, moment: float) -> Period | None:
        start = end = None
        for span in self._starts_after(moment - self._seconds):
            if start is None or end is None:
                start = end = span[0].at
            if span[0].at > end:
                break
            end = self._reach(span, end)
            if end < span[-1].at:
                break
            if end > max(start, moment) + LOOK_AHEAD:
                return Period(instant(start), None)
        return None if start is None or end is None else Period(instant(start), instant(end))

    def _starts_after(self, limit: float) -> Iterator[Span]:
        # A time in the gap of a clock change can belong to the day before.
        first_day = instant(limit).astimezone(self._schedule.zone).date() - timedelta(1)
        for span in self._schedule.spans(first_day):
            if span and span[-1].at > limit:
                yield span if span[0].at > limit else span.split(limit)[1]

    def _reach(self, day: Span, end: int) -> int:
        """How far the repeats of one day carry a period that lasts until `end`."""
        schedule = self._schedule
        if local_day(schedule.zone, day.day).steady and _longest_gap(schedule.cron.times) <= self._seconds:
            return day[-1].at + self._seconds
        for slot in day:
            if slot.at > end:
                break
            end = slot.at + self._seconds
        return end


def timing_of(
    starts_at: datetime | None, ends_at: datetime | None, cron: str, seconds: int | None, zone: ZoneInfo
) -> Once | Repeating:
    if starts_at and ends_at:
        return Once(starts_at, ends_at)
    assert seconds
    return _repeating(cron, seconds, zone)


def periods_between(timing: Once | Repeating, start: datetime, end: datetime) -> Iterator[Period]:
    """Those that overlap this time, in order."""
    moment: datetime | None = start
    while moment and moment < end and (period := timing.period_from(moment)) and period.start < end:
        yield period
        moment = period.end


@lru_cache(maxsize=4096)
def _repeating(cron: str, seconds: int, zone: ZoneInfo) -> Repeating:
    return Repeating(Schedule(parse(cron), zone), seconds)


@lru_cache(maxsize=4096)
def _longest_gap(times: Times) -> int:
    return max((later - earlier for earlier, later in pairwise(times)), default=0)
