"""Maintenance windows in the forecast: when they are in force, and whose runs they will keep waiting."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from functools import lru_cache
from itertools import islice
from zoneinfo import ZoneInfo

from django.db.models import QuerySet

from triggers.maintenance import standing
from triggers.models import MaintenanceWindow, Target, Trigger
from triggers.schedule import MOMENT, Span
from triggers.schedule.periods import periods_between
from triggers.schedule.wall_clock import at_local, instant

PERIODS_LISTED = 3
MOST_IN_A_ROW = 100  # Windows that hand over to each other so often are taken to have no end.


@dataclass(frozen=True)
class HeldRun:
    """The first of a day's runs that falls in this window. Its jobs are made, and wait."""

    window: MaintenanceWindow
    at: datetime
    until: datetime | None


@dataclass(frozen=True)
class WindowDay:
    """Its first few periods on one day. An edge is None where the period reaches beyond the day."""

    periods: list[tuple[datetime | None, datetime | None]]
    more: bool


class Windows:
    """The maintenance windows that are not over, loaded once to be asked about many triggers."""

    def __init__(self, windows: QuerySet[MaintenanceWindow], now: datetime) -> None:
        self._now = now
        # One that cannot be read has no times to show. The banner tells of it.
        self._windows = [
            window for window in standing.not_over(windows, now) if standing.standing_of(window, now).period
        ]
        self._scopes = {
            window: [{each.pk for each in getattr(window, scope).all()} for scope in window.SCOPES]
            for window in self._windows
        }
        self._machines: dict[object, set[int]] = {}
        self._period_from = lru_cache(10_000)(lambda window, moment: window.timing.period_from(moment))

    def by_day(self, days: Sequence[date], zone: ZoneInfo) -> list[tuple[MaintenanceWindow, list[WindowDay]]]:
        """Those that are in force on any of these days."""
        rows = [(window, [self._on(window, day, zone) for day in days]) for window in self._windows]
        return [(window, cells) for window, cells in rows if any(cell.periods for cell in cells)]

    def finder_for(self, trigger: Trigger) -> Callable[[Span], HeldRun | None]:
        """A function that finds the first of some runs of this trigger that a window will hold."""
        covering = [window for window in self._windows if self._covers(window, trigger)]

        def first_held(span: Span) -> HeldRun | None:
            held = (self._first_held(window, span) for window in covering)
            return min(filter(None, held), key=lambda run: run.at, default=None)

        return first_held

    def free_from(self, trigger: Trigger, moment: datetime) -> datetime | None:
        """The first instant, from this one on, at which no window holds its jobs. None if there is no end."""
        covering = [window for window in self._windows if self._covers(window, trigger)]
        for _turn in range(MOST_IN_A_ROW):
            periods = (self._period_from(window, moment) for window in covering)
            ends = [period.end for period in periods if period and period.holds(moment)]
            if not ends or None in ends:
                return None if ends else moment
            moment = max(ends)
        return None

    def _first_held(self, window: MaintenanceWindow, span: Span) -> HeldRun | None:
        """Runs and periods leap over each other, so neither is listed."""
        while span and (period := self._period_from(window, at := instant(span[0].at))):
            if period.holds(at):
                return HeldRun(window, at, period.end)
            span = span.split((period.start - MOMENT).timestamp())[1]
        return None

    def _on(self, window: MaintenanceWindow, day: date, zone: ZoneInfo) -> WindowDay:
        start, end = at_local(zone, day), at_local(zone, day + timedelta(1))
        periods = list(islice(periods_between(window.timing, max(self._now, start), end), PERIODS_LISTED + 1))
        edges = [
            (each.start if each.start > start else None, each.end if each.end and each.end < end else None)
            for each in periods[:PERIODS_LISTED]
        ]
        return WindowDay(edges, more=len(periods) > PERIODS_LISTED)

    def _covers(self, window: MaintenanceWindow, trigger: Trigger) -> bool:
        folders, processes, machines = self._scopes[window]
        if window.tenant_id != trigger.owning_tenant_id:
            return False
        if not (folders or processes or machines) or trigger.folder_id in folders:
            return True
        if trigger.process_id in processes or trigger.machine_id in machines:
            return True
        if not machines or not (usable := self._machines_of(trigger)):
            return False
        # A job for any free robot waits only if it has nowhere else to go.
        return usable <= machines if trigger.target == Target.DYNAMIC else bool(usable & machines)

    def _machines_of(self, trigger: Trigger) -> set[int]:
        if trigger.target == Target.SPECIFIC_ROBOTS:
            return {robot.machine_id for robot in trigger.robots.all()}
        place = trigger.folder_id, trigger.process.environment_id, trigger.aim
        if place not in self._machines:
            self._machines[place] = set(trigger.matching_robots().values_list("machine", flat=True))
        return self._machines[place]
