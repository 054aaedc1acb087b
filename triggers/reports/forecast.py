"""The coming runs of many time triggers, day by day. Runs are counted, never listed one by one."""

from bisect import bisect_left
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from itertools import groupby, pairwise, takewhile
from zoneinfo import ZoneInfo

from django.db.models import QuerySet

from calendars.models import CalendarDay
from triggers import kinds
from triggers.models import Trigger
from triggers.reports.forecast_windows import HeldRun, Windows
from triggers.schedule import Span
from triggers.schedule.progress import Progress
from triggers.schedule.wall_clock import at_local, instant, local_day

TIMES_LISTED = 3
ZONES_APART = timedelta(2)  # The clocks of two zones differ by at most 26 hours.


@dataclass
class Cell:
    """One trigger on one day of the forecast's zone."""

    day: date
    non_working: bool = False
    day_off: date | None = None  # in the trigger's zone, where it may be another date than `day`
    day_name: str = ""
    off_from: datetime | None = None  # These two are for a day that is non-working only in part.
    off_until: datetime | None = None
    count: int = 0
    times: list[datetime] = field(default_factory=list)  # the first few
    last: datetime | None = None
    skipped: int = 0
    moved_from: list[date] = field(default_factory=list)
    moved_to: date | None = None
    held: HeldRun | None = None


@dataclass(frozen=True)
class Row:
    trigger: Trigger
    cells: list[Cell]


def forecast(
    triggers: QuerySet[Trigger],
    first_day: date,
    zone: ZoneInfo,
    now: datetime,
    days: int = 7,
    windows: Windows | None = None,
) -> list[Row]:
    """A row for each enabled time trigger that has something to run, skip or move on those days."""
    dates = [first_day + timedelta(n) for n in range(days + 1)]
    # A day holds the instants after its first edge, up to and including its second.
    edges = [at_local(zone, day).timestamp() - 1 for day in dates]
    live = triggers.filter(kind__in=kinds.names_with_schedule(), enabled=True, error="").select_related(
        "crontab"
    )
    named = CalendarDay.objects.filter(
        calendar__in=live.values("calendar"), date__range=(dates[0] - ZONES_APART, dates[-1] + ZONES_APART)
    )
    names: dict[tuple[int | None, date | None], str] = {
        (day.calendar_id, day.date): day.name for day in named
    }
    rows = []
    for trigger in live.defer("input_arguments").prefetch_related("calendar"):
        cells = [Cell(day) for day in dates[:-1]]
        for cell, (start, end) in zip(cells, pairwise(edges), strict=True):
            _shade(trigger, cell, start, end)
            cell.day_name = names.get((trigger.calendar_id, cell.day_off), "")
        first_held = windows.finder_for(trigger) if windows else lambda span: None
        _fill(trigger, cells, edges, zone, now.timestamp(), first_held)
        if any(cell.count or cell.skipped or cell.moved_to for cell in cells):
            rows.append(Row(trigger, cells))
    return rows


def _shade(trigger: Trigger, cell: Cell, start: float, end: float) -> None:
    """A day may overlap two dates of the trigger's zone. Each counts if one of its times is in the day."""
    if trigger.calendar is None:
        return
    first, last = trigger.local_date(instant(start + 1)), trigger.local_date(instant(end))
    dates = [first + timedelta(n) for n in range((last - first).days + 1)]
    if len(dates) > 1:
        dates = [day for day in dates if _has_a_time(trigger, day, start, end)]
    off = [day for day in dates if not trigger.working_days.is_working(day)]
    if not off:
        return
    cell.day_off, cell.non_working = off[0], off == dates
    if off[0] != dates[0]:
        cell.off_from = at_local(trigger.timezone, off[0])
    if off[-1] != dates[-1]:
        cell.off_until = at_local(trigger.timezone, off[-1] + timedelta(1))


def _has_a_time(trigger: Trigger, day: date, start: float, end: float) -> bool:
    times, instant_of = trigger.schedule.cron.times, local_day(trigger.timezone, day).first
    index = bisect_left(times, start + 1, key=instant_of)
    return index < len(times) and instant_of(times[index]) <= end


def _fill(
    trigger: Trigger,
    cells: list[Cell],
    edges: list[float],
    zone: ZoneInfo,
    now: float,
    first_held: Callable[[Span], HeldRun | None],
) -> None:
    days = [
        (cell, start, end) for cell, (start, end) in zip(cells, pairwise(edges), strict=True) if now < end
    ]
    coming = _spans(trigger, max(now, edges[0]), max(now, edges[-1]))
    for _day, group in groupby(coming, key=lambda span: span.runs_on):
        spans = list(group)
        moved = [span for span in spans if span.moved]
        # Spans that land on one day share their times, and runs at one instant are one run.
        landing = max(spans, key=len)
        first, last = landing[0].at, landing[-1].at
        for cell, start, end in days:
            for span in moved:
                if left := _within(span, start, end, by="nominal"):
                    cell.moved_to = _date_in(zone, left[0].at)
            since = max(now, start)
            if since < last and first <= end and (part := _within(landing, since, end)):
                arrived = filter(None, (_within(span, since, end) for span in moved))
                _add(cell, part, [_date_in(zone, span[0].nominal) for span in arrived])
                cell.held = cell.held or (None if part.skipped else first_held(part))


def _within(span: Span, start: float, end: float, by: str = "at") -> Span:
    return span.split(start, by)[1].split(end, by)[0]


def _date_in(zone: ZoneInfo, seconds: float) -> date:
    return instant(seconds).astimezone(zone).date()


def _spans(trigger: Trigger, start: float, end: float) -> Iterator[Span]:
    schedule, stored = trigger.schedule, Progress.from_json(trigger.progress)
    # Leap to the first day rather than walk there, and still leave out what has run ahead of its date.
    since = max(stored.since, Progress.starting(schedule, instant(start)).since)
    last_day = trigger.local_date(instant(end))
    spans = Progress(since, stored.done).open_spans(schedule)
    return takewhile(lambda span: min(span.day, span.runs_on) <= last_day, spans)


def _add(cell: Cell, span: Span, moved_from: list[date]) -> None:
    if span.skipped:
        cell.skipped += len(span)
        return
    cell.count += len(span)
    cell.times += [instant(span[n].at) for n in range(min(len(span), TIMES_LISTED - len(cell.times)))]
    cell.last = instant(span[-1].at)
    cell.moved_from += moved_from
