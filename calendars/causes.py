"""Which change made a day non-working."""

from collections.abc import Collection
from datetime import date, datetime

from calendars.models import CalendarChange, ChangedDate, ChangeKind, DateAction
from calendars.workdays import WEEKDAYS

NO_BEARING = (DateAction.RENAMED, DateAction.STARTED)


class Causes:
    """Answers for any of these calendars and dates, from two queries."""

    def __init__(self, calendar_ids: Collection[int | None], days: Collection[date]) -> None:
        changes = CalendarChange.objects.filter(calendar_id__in=calendar_ids)
        marks = ChangedDate.objects.filter(change__in=changes, date__in=days).exclude(action__in=NO_BEARING)
        self._marks = list(
            marks.select_related("change__entry")
            .defer("change__entry__before", "change__entry__after")
            .order_by("-change_id")
        )
        self._weekly = list(changes.filter(kind=ChangeKind.WEEKLY).select_related("entry").order_by("-pk"))

    def of(self, calendar_id: int | None, day: date, at: datetime) -> CalendarChange | None:
        """The change to which `day` owed being non-working at that moment. None if it was worked."""
        marks = (each for each in self._marks if each.date == day and each.change.calendar_id == calendar_id)
        mark = next((each for each in marks if each.change.entry.at <= at), None)
        if mark and mark.action == DateAction.ADDED:
            return mark.change
        weekly = self._taking_off(calendar_id, WEEKDAYS[day.weekday()], at)
        if weekly is None or (mark and mark.action == DateAction.EXCEPTION_ADDED):
            return None
        ends_exception = mark and mark.action == DateAction.EXCEPTION_REMOVED and mark.change.pk > weekly.pk
        return mark.change if mark and ends_exception else weekly

    def _taking_off(self, calendar_id: int | None, weekday: str, at: datetime) -> CalendarChange | None:
        """The change since which this weekday was off, if it was."""
        made = (each for each in self._weekly if each.calendar_id == calendar_id and each.entry.at <= at)
        last = next((each for each in made if weekday in weekdays_changed(each)), None)
        return last if last and weekday in last.entry.after["weekly_days_off"] else None


def weekdays_changed(change: CalendarChange) -> set[str]:
    entry = change.entry
    return set(entry.before.get("weekly_days_off", ())) ^ set(entry.after["weekly_days_off"])
