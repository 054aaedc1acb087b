"""What does not stop a trigger from being saved, but should be said."""

from collections.abc import Iterable

from django.utils.translation import gettext as _

from jobs.models import Robot
from triggers import kinds
from triggers.engine.orders import runs_at_once
from triggers.models import MissedRuns, OnNonWorkingDay, Target, Trigger
from triggers.schedule.settlement import CATCH_UP

ROBOTS_NAMED = 3


def warnings_for(trigger: Trigger) -> list[str]:
    """All warnings about a saved trigger. The editor leaves those about an edit in `edit_warnings`."""
    of_edit = getattr(trigger, "edit_warnings", [])
    return [
        *of_edit,
        *about_machine(trigger),
        *_about_chosen_robots(trigger),
        *_about_catching_up(trigger),
        *about_working_days(trigger),
        *kinds.of(trigger).warnings(trigger),
    ]


def about_runtimes(trigger: Trigger) -> list[str]:
    """Machines that will never run the jobs of a saved trigger, however its target leads to them."""
    if (found := about_machine(trigger)) or not trigger.starts_jobs:
        return found
    robots = trigger.matching_robots().select_related("account", "machine")
    if trigger.target == Target.DYNAMIC and robots.filter(machine__runtimes__gt=0).exists():
        return []
    return about_robots(robots.filter(machine__runtimes=0))


def about_robots(robots: Iterable[Robot]) -> list[str]:
    """Warn of those among these robots whose machine has no runtimes."""
    stuck = [robot for robot in robots if robot.machine.runtimes == 0]
    message = _("Machine %(machine)s has no runtimes, so jobs for %(robot)s will stay pending.")
    found = [message % {"machine": robot.machine, "robot": robot} for robot in stuck[:ROBOTS_NAMED]]
    if more := len(stuck[ROBOTS_NAMED:]):
        found.append(_("The same goes for %d more of its robots.") % more)
    return found


def about_machine(trigger: Trigger) -> list[str]:
    if trigger.machine and trigger.machine.runtimes == 0:
        return [_("Machine %s has no runtimes, so these jobs will stay pending.") % trigger.machine]
    return []


def about_working_days(trigger: Trigger) -> list[str]:
    moves = trigger.on_non_working_day in (OnNonWorkingDay.NEXT, OnNonWorkingDay.PREVIOUS)
    if not (moves or trigger.working_day_of_month):
        return []
    if trigger.calendar is None:
        return [_("With no calendar, every day counts as a working day.")]
    if not trigger.calendar.weekly_days_off:
        return [_("%s has no weekly days off, so weekends count as working days.") % trigger.calendar]
    return []


def _about_chosen_robots(trigger: Trigger) -> list[str]:
    return about_robots(trigger.robots.all()) if trigger.target == Target.SPECIFIC_ROBOTS else []


def _about_catching_up(trigger: Trigger) -> list[str]:
    if trigger.missed_runs != MissedRuns.RUN_ALL:
        return []
    message = _(
        "At most 10,000 jobs, or 50 MB of their arguments, are made at once, "
        "so it catches up only the latest %d of its runs."
    )
    runs = runs_at_once(trigger)
    return [message % runs] if runs < CATCH_UP[MissedRuns.RUN_ALL] else []
