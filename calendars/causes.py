"""Which changes made a day worked or non-working."""

from collections.abc import Callable, Collection, Iterable, Sequence
from datetime import date, datetime

from calendars.models import Calendar, CalendarChange, ChangedDate, ChangeKind, DateAction
from calendars.workdays import WEEKDAYS

NO_BEARING = (DateAction.RENAMED, DateAction.STARTED, DateAction.ORIGIN)
ENTRIES, SIDES = ("change__entry", "change__origin__entry"), ("before", "after")


def note_change(change: CalendarChange, dates: Sequence[ChangedDate]) -> None:
    """Keep `Calendar.last_changes` in step with the trail. The caller holds the calendar's lock."""
    days = {each.date.isoformat() for each in dates if each.action not in NO_BEARING}
    if change.kind == ChangeKind.WEEKLY:
        days |= weekdays_changed(change)
    if days:
        calendar = Calendar.objects.filter(pk=change.calendar_id)
        calendar.update(last_changes=calendar.get().last_changes | dict.fromkeys(days, change.pk))


def standing_changes(calendar: Calendar, days: Iterable[date]) -> set[int]:
    """The ids of the changes that last made these days worked or non-working."""
    listed, keys = calendar.working_days, set()
    for day in days:
        keys.add(day.isoformat())
        if day not in listed.days_off and day not in listed.worked:  # A listed date overrules its weekday.
            keys.add(WEEKDAYS[day.weekday()])
    return {calendar.last_changes[key] for key in keys if key in calendar.last_changes}


class Causes:
    """Finds in the trail why a day was non-working. Two queries serve all the given calendars and days."""

    def __init__(self, calendar_ids: Collection[int | None], days: Collection[date]) -> None:
        changes = CalendarChange.objects.filter(calendar_id__in=calendar_ids)
        marks = ChangedDate.objects.filter(change__in=changes, date__in=days).exclude(action__in=NO_BEARING)
        marks = marks.select_related(*ENTRIES).defer(
            *(f"{path}__{side}" for path in ENTRIES for side in SIDES)
        )
        self._marks: dict[tuple[int | None, date], list[ChangedDate]] = {}
        for mark in marks.order_by("-change_id"):
            self._marks.setdefault((mark.change.calendar_id, mark.date), []).append(mark)
        self._weekly = list(changes.filter(kind=ChangeKind.WEEKLY).select_related("entry").order_by("-pk"))

    def of(self, calendar_id: int | None, day: date, at: datetime) -> CalendarChange | None:
        """The change that had made `day` non-working, as of that moment. None if the day was worked.

        For an inherited date, that is the change in the calendar that it comes from.
        """
        found = self._among(calendar_id, day, lambda change: change.entry.at <= at)
        return (found.origin or found) if found else None

    def is_off(self, calendar_id: int, day: date, before_change: int | None = None) -> bool:
        """Whether `day` is non-working, or was just before the change with that id."""
        return bool(
            self._among(calendar_id, day, lambda change: before_change is None or change.pk < before_change)
        )

    def _among(
        self, calendar_id: int | None, day: date, counts: Callable[[CalendarChange], bool]
    ) -> CalendarChange | None:
        """The change that makes `day` non-working, going by only the changes for which `counts` is true."""
        mark = next((each for each in self._marks.get((calendar_id, day), ()) if counts(each.change)), None)
        if mark and mark.action == DateAction.ADDED:
            return mark.change
        made = (each for each in self._weekly if each.calendar_id == calendar_id and counts(each))
        weekly = _taking_off(WEEKDAYS[day.weekday()], made)
        if weekly is None or (mark and mark.action == DateAction.EXCEPTION_ADDED):
            return None
        ends_exception = mark and mark.action == DateAction.EXCEPTION_REMOVED and mark.change.pk > weekly.pk
        return mark.change if mark and ends_exception else weekly


def _taking_off(weekday: str, newest_first: Iterable[CalendarChange]) -> CalendarChange | None:
    """The change that last made this weekday a weekly day off. None if the weekday is worked."""
    last = next((each for each in newest_first if weekday in weekdays_changed(each)), None)
    return last if last and weekday in last.entry.after["weekly_days_off"] else None


def weekdays_changed(change: CalendarChange) -> set[str]:
    entry = change.entry
    return set(entry.before.get("weekly_days_off", ())) ^ set(entry.after["weekly_days_off"])
