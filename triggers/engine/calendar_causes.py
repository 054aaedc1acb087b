"""Which calendar changes bear on a decision, worked out as it is made and stored in its record by date.

A change bears on a decision if it last set one of the days that the decision looked at, or if it gave the
trigger a working-day setting that came into play. All of that is on the rows that the scheduler has read.
Only triggers that have left a calendar cost queries, and those are shared by a batch.
"""

from calendar import monthrange
from collections.abc import Sequence
from datetime import date

from django.db.models import Subquery

from calendars.causes import Causes, standing_changes
from calendars.models import CalendarChange
from tenants.editing import Edit
from tenants.models import AuditEntry
from triggers.models import Firing, Outcome, Trigger
from triggers.models.trigger import WORKING_DAY_FIELDS

FORMER_CALENDAR = "former_calendar"


def note_edit(edit: Edit[Trigger]) -> None:
    """Keep `Trigger.setting_changes` in step with an edit that has just been audited."""
    trigger, former = edit.obj, edit.before.get("calendar")
    if not (trigger.calendar_id or former or trigger.setting_changes):
        return
    changed = [name for name in WORKING_DAY_FIELDS if name in edit.before and edit.changes(name)]
    if not (changed or edit.adding):
        return
    entries = AuditEntry.objects.filter(object_type="trigger", object_id=trigger.pk).order_by("-pk")
    filed = CalendarChange.objects.filter(entry=Subquery(entries.values("pk")[:1]))
    ids = list(filed.values_list("pk", flat=True))
    noted = dict.fromkeys(changed or ["calendar"], ids)
    former_calendar = {FORMER_CALENDAR: former and former.pk} if "calendar" in noted else {}
    trigger.setting_changes = (trigger.setting_changes or {}) | noted | former_calendar
    Trigger.objects.filter(pk=trigger.pk).update(setting_changes=trigger.setting_changes)


def calendar_of(firing: Firing) -> int | None:
    """The calendar to record a firing under: its own or, if it has none, the one that its trigger left."""
    return firing.calendar_id or _former_calendar(firing.trigger)


def changes_behind(firings: Sequence[Firing]) -> list[set[int]]:
    """For each firing, the ids of the changes that bear on it."""
    days = [_days_looked_at(firing) for firing in firings]
    formers = [_former_calendar(firing.trigger) for firing in firings]
    asked = {day for former, some in zip(formers, days, strict=True) if former for day in some}
    trail = Causes(set(formers) - {None}, asked) if asked else None
    return [_behind(firing, some, trail) for firing, some in zip(firings, days, strict=True)]


def _behind(firing: Firing, days: list[date], trail: Causes | None) -> set[int]:
    trigger = firing.trigger
    found = standing_changes(trigger.calendar, days) if trigger.calendar else set()
    settings = trigger.setting_changes
    if not settings or firing.started_by:  # A start by hand heeds none of the settings.
        return found
    found.update(settings.get("working_day_of_month", ()))
    if not trigger.working_day_of_month and (firing.moved_to or firing.outcome == Outcome.SKIPPED):
        found.update(settings.get("on_non_working_day", ()))
    if settings.get("calendar") and any(_calendars_differ(trigger, day, trail) for day in days):
        found.update(settings["calendar"])
    return found


def _calendars_differ(trigger: Trigger, day: date, trail: Causes | None) -> bool:
    """Whether its calendar and the one that it had before, if any, disagree about this day."""
    is_off, former = not trigger.working_days.is_working(day), _former_calendar(trigger)
    if not (former and trail):
        return is_off
    # As the former calendar was left, too: it may have been emptied or deleted since.
    left_by = min(trigger.setting_changes["calendar"])
    return {trail.is_off(former, day), trail.is_off(former, day, before_change=left_by)} != {is_off}


def _days_looked_at(firing: Firing) -> list[date]:
    """The days whose being worked or not settled the date of this run."""
    day, nth = firing.date, None if firing.started_by else firing.trigger.working_day_of_month
    if not (nth or firing.moved_to):
        return [day]
    if not nth:
        ends = day, firing.moved_to or day
    elif nth > 0 or firing.outcome == Outcome.SKIPPED:
        # A month with too few working days is skipped on its last day.
        ends = day, day.replace(day=1)
    else:
        ends = day, day.replace(day=monthrange(day.year, day.month)[1])
    return list(map(date.fromordinal, range(min(ends).toordinal(), max(ends).toordinal() + 1)))


def _former_calendar(trigger: Trigger) -> int | None:
    return trigger.setting_changes and trigger.setting_changes.get(FORMER_CALENDAR)
