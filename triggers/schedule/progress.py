"""Which nominal occurrences of a schedule are settled: run, or recorded as not run.

One instant cannot say that, because a calendar may run the 25th before the 24th is over, or owe Saturday
until Monday. So it is kept by period, in terms that no calendar edit changes.
"""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from itertools import islice, takewhile
from typing import Any, Self

from triggers.schedule import NEXT, Run, Schedule, Span, runs_in
from triggers.schedule.wall_clock import instant

MAX_PREVIEW = 1000


@dataclass(frozen=True)
class Progress:
    since: date  # every earlier period is settled
    done: Mapping[str, int] = field(default_factory=dict, hash=False)  # period: the last settled mark

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        return cls(date.fromisoformat(stored["since"]), stored["done"])

    def to_json(self) -> dict[str, Any]:
        return {"since": self.since.isoformat(), "done": dict(self.done)}

    @classmethod
    def starting(cls, schedule: Schedule, now: datetime) -> "Progress":
        """The progress of a new trigger: every run after `now` is open, those moved from earlier days too."""
        since = now.astimezone(schedule.zone).date()
        if schedule.on_non_working_day == NEXT:
            since = schedule.days.nearest(since - timedelta(1), -1)
        return cls(since).passing(schedule, now)

    def passing(self, schedule: Schedule, now: datetime) -> "Progress":
        """The progress with all that is due by `now` dropped, unrecorded: an edit never fires the past."""
        # In another zone it may still be yesterday.
        since = min(self.since, now.astimezone(schedule.zone).date())
        return Progress(since, self.done).settle(schedule, now)[1]

    def realigned(self, schedule: Schedule, expected: datetime | None) -> "Progress":
        """For a zone whose rules have changed, when the next run was `expected` under the old ones.

        New rules may put a run that has been made an hour later. An open run is taken for such a one if it
        is nearer to the last settled run of its day than to the expected one.
        """
        if schedule.working_day_of_month:  # Its marks are times of day, which no rule changes.
            return self
        done, last = dict(self.done), max(self.done, default="")
        next_at = expected.timestamp() if expected else math.inf
        for span in takewhile(lambda span: span.period <= last, self.open_spans(schedule)):
            if span.period in self.done and not span.skipped:
                for slot in span:
                    if slot.mark - self.done[span.period] >= next_at - slot.at:
                        break
                    done[span.period] = slot.mark
        return Progress(self.since, done)

    def open_spans(self, schedule: Schedule, *, with_skipped: bool = True) -> Iterator[Span]:
        """The occurrences that are not settled yet, in order."""
        for span in schedule.spans(self.since, with_skipped=with_skipped):
            rest = span.split(self.done[span.period], by="mark")[1] if span.period in self.done else span
            if rest:
                yield rest

    def settle(self, schedule: Schedule, now: datetime) -> tuple[list[Span], "Progress"]:
        """What is due by now, and the progress once that is settled."""
        # Occurrences beyond the end must stay open, since an edit may put the end off.
        now, schedule = schedule.clamp(now), schedule.endless
        today = now.astimezone(schedule.zone).date()
        due, done, since = [], dict(self.done), max(today, self.since)
        for span in self.open_spans(schedule):
            if span.day > today and span.runs_on > today:
                break
            past, coming = span.split(now.timestamp())
            if past:
                due.append(past)
                done[span.period] = past[-1].mark
            if coming:
                since = min(since, span.day)
        first = since.isoformat()
        return due, Progress(since, {key: mark for key, mark in done.items() if key >= first[: len(key)]})

    def cursor(self, schedule: Schedule) -> "Cursor":
        first = _earliest(self.open_spans(schedule))
        if first is None:
            return Cursor(self, schedule.end, None)
        decision = instant(first[0].at)
        return Cursor(self, decision, self.next_run(schedule) if first.skipped else decision)

    def next_run(self, schedule: Schedule) -> datetime | None:
        first = _earliest(self.open_spans(schedule, with_skipped=False))
        return instant(first[0].at) if first else None

    def runs(self, schedule: Schedule) -> Iterator[Run]:
        return runs_in(self.open_spans(schedule, with_skipped=False))


@dataclass(frozen=True)
class Cursor:
    """What a trigger stores about its place in its schedule."""

    progress: Progress
    next_decision: datetime | None  # when something is next run or skipped, or else the schedule ends
    next_run: datetime | None


def preview(schedule: Schedule, after: datetime, count: int) -> list[datetime]:
    """The next runs of a trigger made at `after`."""
    return [run.at for run in islice(Progress.starting(schedule, after).runs(schedule), count)]


def runs_from(schedule: Schedule, start: datetime) -> Iterator[Run]:
    """The runs at `start`, which is a whole second, and after it."""
    return Progress.starting(schedule, start - timedelta(seconds=1)).runs(schedule)


def _earliest(spans: Iterator[Span]) -> Span | None:
    first = next(spans, None)
    if first is None:
        return None
    together = takewhile(lambda span: span.runs_on == first.runs_on, spans)
    return min((first, *together), key=lambda span: span[0].at)
