"""A calendar as it stood at a past moment, rebuilt from the audit log alone."""

from dataclasses import dataclass, field
from datetime import date, datetime
from typing import Any

from django.db.models import Max, QuerySet

from calendars.models import CalendarChange, CalendarDay, ChangedDate, ChangeKind, DateAction
from calendars.proposals import CHANGE_DAYS, IMPORT_DAYS
from calendars.trail import changed_dates
from calendars.workdays import WEEKDAYS
from tenants.actor import Actor
from tenants.models import AuditEntry

SETTINGS = ("exists", "name", "weekly_days_off", "timezone", "tenant_timezone")


@dataclass
class PastCalendar:
    at: datetime
    exists: bool = False
    name: str = ""
    weekly_days_off: list[str] = field(default_factory=list)
    timezone: str | None = None
    tenant_timezone: str | None = None
    entries: dict[str, Any] = field(default_factory=dict)  # by ISO date

    @property
    def days(self) -> list[CalendarDay]:
        return [
            CalendarDay(date=date.fromisoformat(when), **day) for when, day in sorted(self.entries.items())
        ]

    def replay(self, entry: AuditEntry) -> None:
        if entry.action in (CHANGE_DAYS, IMPORT_DAYS):
            for when in entry.before:
                del self.entries[when]
            self.entries |= entry.after
        else:
            self.exists = entry.action != "delete"
            vars(self).update({name: entry.after[name] for name in SETTINGS if name in entry.after})


@dataclass(frozen=True)
class Difference:
    settings: list[dict[str, Any]]  # each has a field, and its value before and after
    dates: list[ChangedDate]


def known_calendars(actor: Actor) -> dict[int, str]:
    """The latest name of each calendar in the trail, deleted ones too, by id."""
    latest = actor.visible(CalendarChange.objects.all()).values("calendar_id").annotate(last=Max("pk"))
    named = CalendarChange.objects.filter(pk__in=latest.values("last")).order_by("calendar_name")
    return dict(named.values_list("calendar_id", "calendar_name"))


def as_of(actor: Actor, calendar_id: int, at: datetime) -> PastCalendar:
    past = PastCalendar(at)
    log = actor.visible(AuditEntry.objects.order_by("pk"))
    entries = log.filter(object_type="calendar", object_id=calendar_id)
    # Cut by id, so that a clock that was set back cannot leave a hole in the replay.
    last = entries.filter(at__lte=at).aggregate(last=Max("pk"))["last"] or 0
    for entry in entries.filter(pk__lte=last).iterator(chunk_size=100):
        past.replay(entry)
    zoned = log.filter(object_type="tenant", at__lte=at, after__has_key="timezone").last()
    past.tenant_timezone = zoned.after["timezone"] if zoned else None
    return past


def difference(before: PastCalendar, after: PastCalendar) -> Difference:
    values = [
        {"field": name, "before": getattr(before, name), "after": getattr(after, name)} for name in SETTINGS
    ]
    settings = [each for each in values if each["before"] != each["after"]]
    return Difference(settings, changed_dates(before.entries, after.entries))


def cause_of(calendar_id: int, day: date, at: datetime) -> CalendarChange | None:
    """The change to which `day` owed being non-working at that moment. None if it was a working day."""
    changes = CalendarChange.objects.filter(calendar_id=calendar_id, entry__at__lte=at).order_by("pk")
    marks = ChangedDate.objects.filter(change__in=changes, date=day).select_related("change")
    mark = marks.exclude(action__in=[DateAction.RENAMED, DateAction.STARTED]).order_by("change_id").last()
    if mark and mark.action == DateAction.ADDED:
        return mark.change
    weekly = _taking_off(changes, WEEKDAYS[day.weekday()])
    if weekly is None or (mark and mark.action == DateAction.EXCEPTION_ADDED):
        return None
    ends_exception = mark and mark.action == DateAction.EXCEPTION_REMOVED and mark.change.pk > weekly.pk
    return mark.change if mark and ends_exception else weekly


def weekdays_changed(change: CalendarChange) -> set[str]:
    entry = change.entry
    return set(entry.before.get("weekly_days_off", ())) ^ set(entry.after["weekly_days_off"])


def _taking_off(changes: QuerySet[CalendarChange], weekday: str) -> CalendarChange | None:
    """The change since which this weekday is off, if it is."""
    weekly = changes.filter(kind=ChangeKind.WEEKLY).select_related("entry").reverse()
    last = next((change for change in weekly if weekday in weekdays_changed(change)), None)
    return last if last and weekday in last.entry.after["weekly_days_off"] else None
