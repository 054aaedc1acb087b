"""The trail, a past calendar and the difference between two moments, as CSV."""

from collections.abc import Iterator
from datetime import UTC
from typing import Any

from django.db.models import QuerySet
from django.http import StreamingHttpResponse

from calendars.history import PastCalendar, difference
from calendars.models import CalendarChange, ChangedDate, ChangeKind
from calendars.trail import with_previous_names
from calendars.trail_search import with_entries
from core.csv_export import csv_response, in_chunks
from tenants.audit.search import last_names, spell
from tenants.models import Tenant

COLUMNS = ("id", "at", "actor", "channel", "calendar", "kind", "summary", "reason", "date", "action", "name")
COLUMNS_TO_JOIN = (
    "previous_name",
    "calendar_id",
    "audit_entry",
    "trigger_id",
    "folder_id",
    "folder",
    "approved_by",
)
PAST_COLUMNS = (
    "date",
    "name",
    "kind",
    "calendar_id",
    "calendar",
    "weekly_days_off",
    "timezone",
    "zone_of",
    "at",
    "origin",
)
DIFFERENCE_COLUMNS = ("what", "action", "name", "before", "after")


def export(changes: QuerySet[CalendarChange], dates: QuerySet[ChangedDate]) -> StreamingHttpResponse:
    """A row for each of these dates of a change, and one for each change that has no dates."""
    return csv_response("non-working-day-changes.csv", COLUMNS + COLUMNS_TO_JOIN, _rows(changes, dates))


def export_past(past: PastCalendar) -> StreamingHttpResponse:
    """A row for each date. A calendar without dates has one row, for its weekly days off and its zone."""
    at = past.at.astimezone(UTC)
    zone_of = "calendar" if past.timezone else "tenant" if past.tenant_timezone else "host"
    zone = past.zone_name or Tenant().zone.key
    about = (past.calendar_id, past.name, " ".join(past.weekly_days_off), zone, zone_of, at)
    days = [
        (str(day.date), day.name, "Working day" if day.worked else "Day off", day.origin) for day in past.days
    ]
    rows = [(*day, *about, origin) for *day, origin in days or [("", "", "", "")]] if past.exists else []
    return csv_response(f"calendar-at-{at:%Y%m%dT%H%M%S}.csv", PAST_COLUMNS, rows)


def export_difference(earlier: PastCalendar, later: PastCalendar, name: str) -> StreamingHttpResponse:
    """`name` is for a calendar that did not exist yet at the later moment."""
    found = difference(earlier, later)
    rows: list[tuple[Any, ...]] = [
        (each["field"], "", "", spell(each["before"]), spell(each["after"]), "") for each in found.settings
    ]
    rows += [(each.date, each.action, each.name, "", "", each.previous_name) for each in found.dates]
    about = (later.calendar_id, later.name or name, earlier.at.astimezone(UTC), later.at.astimezone(UTC))
    header = (*DIFFERENCE_COLUMNS, "previous_name", "calendar_id", "calendar", "since", "until")
    return csv_response("calendar-difference.csv", header, [(*row, *about) for row in rows])


def _rows(changes: QuerySet[CalendarChange], dates: QuerySet[ChangedDate]) -> Iterator[list[Any]]:
    for chunk in in_chunks(with_entries(changes).order_by("-id").iterator()):
        folders = last_names("folder", {change.entry.folder_id for change in chunk})
        for change in chunk:
            entry = change.entry
            who = [change.pk, entry.at, entry.actor, entry.channel]
            what = [change.calendar_name, change.kind, change.summary, entry.reason]
            trigger_id = entry.object_id if entry.object_type == "trigger" else None
            ids = [change.calendar_id, entry.pk, trigger_id, entry.folder_id, folders.get(entry.folder_id)]
            for day in _days(change, dates):
                yield [*who, *what, *day, *ids, entry.approved_by]


def _days(change: CalendarChange, dates: QuerySet[ChangedDate]) -> list[tuple[Any, ...]]:
    if change.kind == ChangeKind.CALENDAR:
        renamed = change.entry.action == "update"
        return [("", "", "", change.entry.before["name"] if renamed else "")]
    days = with_previous_names(change, dates.filter(change=change))
    return [(day.date, day.action, day.name, day.previous_name) for day in days] or [("", "", "", "")]
