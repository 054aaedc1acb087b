"""When the list of runs that a calendar change affected may be incomplete, and the notice that says so."""

from collections import defaultdict
from datetime import date, timedelta
from typing import Any

from django.db.models import QuerySet
from django.utils.translation import gettext_lazy as _

from calendars.causes import NO_BEARING
from calendars.models import CalendarChange, ChangeKind
from tenants.models import AuditEntry
from triggers import cron
from triggers.schedule.describe import is_every_day

REACH = timedelta(days=62)  # A date bears on its whole month's count, and on runs moved over a closure.
BEFORE_CAUSES = _(
    "This page cannot tell every run that this change affected. The change was made under release 0.1.0, "
    "which did not record why a run was made, moved or skipped. Runs of that time are matched by their "
    "dates alone, so some may be missing."
)
ZONE_CHANGE = _(
    "This page cannot tell which runs this change affected. A new time zone moves every run of the triggers "
    "that follow it, and the audit log has an entry for each of those triggers."
)
UNMATCHED_WORKING_DAY = _(
    "This page cannot tell of a month without a run. A trigger that keeps one working day of the month does "
    "nothing, and records nothing, when that day is not among the days of its cron expression."
)
BACKFILLED = _(
    "This page cannot tell which runs of a backfill this change affected. A backfill was started after it, "
    "and follows the calendar of that moment without recording which runs it moved or left out."
)


def blind_spot(change: CalendarChange) -> Any:
    """Why `calendar_links.affected_by` may miss runs that this change affected. None if it finds them all."""
    if change.kind == ChangeKind.ZONE:
        return ZONE_CHANGE
    if change.kind in (ChangeKind.START, ChangeKind.CALENDAR):
        return None
    if not change.runs_recorded:
        return BEFORE_CAUSES
    entries = _entries_of_its_triggers(change)
    spots = [UNMATCHED_WORKING_DAY] * _may_leave_a_month_out(change, entries)
    spots += [BACKFILLED] * _may_bear_on_a_backfill(change, entries)
    return " ".join(map(str, spots)) or None


def _entries_of_its_triggers(change: CalendarChange) -> QuerySet[AuditEntry]:
    """The audit log is read, since a trigger may have been edited or deleted since."""
    entries = AuditEntry.objects.filter(object_type="trigger")
    if change.kind == ChangeKind.TRIGGER:
        return entries.filter(object_id=change.entry.object_id)
    if change.kind == ChangeKind.WEEKLY or change.dates.exclude(action__in=NO_BEARING).exists():
        uses = CalendarChange.objects.filter(calendar_id=change.calendar_id, kind=ChangeKind.TRIGGER)
        return entries.filter(object_id__in=uses.values("entry__object_id"))
    return entries.none()


def _may_bear_on_a_backfill(change: CalendarChange, entries: QuerySet[AuditEntry]) -> bool:
    backfills = entries.filter(action="backfill", pk__gt=change.entry_id)
    if change.kind in (ChangeKind.TRIGGER, ChangeKind.WEEKLY):
        return backfills.exists()
    days = list(change.dates.exclude(action__in=NO_BEARING).values_list("date", flat=True))
    for asked in backfills.values_list("after", flat=True):
        first, last = date.fromisoformat(asked["date_from"]), date.fromisoformat(asked["date_to"])
        if any(first - day <= REACH and day - last <= REACH for day in days):
            return True
    return False


def _may_leave_a_month_out(change: CalendarChange, entries: QuerySet[AuditEntry]) -> bool:
    entries = entries.filter(action__in=("create", "update"))
    counting = entries.filter(after__working_day_of_month__regex="[1-9]").values("object_id")
    settings: dict[int, dict[str, Any]] = defaultdict(dict)
    held_since = []
    for entry in entries.filter(object_id__in=counting).order_by("pk").iterator():
        if entry.pk > change.entry_id:
            held_since.append(settings[entry.object_id].copy())
        settings[entry.object_id] |= entry.after
    return any(
        each.get("working_day_of_month") and not is_every_day(cron.parse(each["cron"]).day_rule)
        for each in (*held_since, *settings.values())
    )
