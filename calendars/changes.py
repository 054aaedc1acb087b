"""Every change to a calendar, each with its audit entry."""

from collections.abc import Collection, Iterable
from datetime import date
from typing import Any

from django.core.exceptions import ValidationError
from django.db import transaction
from django.dispatch import Signal, receiver
from django.utils.translation import gettext as _

from calendars.models import DEFAULT_CALENDAR, MAX_DATES, Calendar, CalendarDay
from calendars.workdays import WEEKDAYS
from tenants import audit, bulk, editing, locking
from tenants.actor import Actor
from tenants.editing import Edit, Editor
from tenants.models import AuditEntry
from tenants.rights import Right
from tenants.tenancy import tenant_created

# Sent with `calendar` inside the transaction, under the calendar's lock: before and after the change.
calendar_changing = Signal()
calendar_changed = Signal()
calendar_zone_changed = Signal()  # with `edit`


class CalendarEditor(Editor[Calendar]):
    model = Calendar
    fields = ("name", "weekly_days_off", "timezone")
    options = ("move_triggers",)

    def before_change(self, edit: Edit[Calendar]) -> None:
        calendar_changing.send(Calendar, calendar=edit.obj)

    def validate(self, edit: Edit[Calendar]) -> None:
        edit.obj.weekly_days_off = [day for day in WEEKDAYS if day in edit.obj.weekly_days_off]
        if len(edit.obj.weekly_days_off) == len(WEEKDAYS):
            raise ValidationError({"weekly_days_off": _("At least one day of the week must be worked.")})

    def after_change(self, edit: Edit[Calendar]) -> None:
        if not edit.adding and edit.changes("timezone"):
            calendar_zone_changed.send(Calendar, edit=edit)
        calendar_changed.send(Calendar, calendar=edit.obj)


@transaction.atomic
def change_days(
    actor: Actor, calendar: Calendar, put: Iterable[CalendarDay] = (), remove: Collection[date] = ()
) -> AuditEntry | None:
    """Add or replace some dates and remove others, as one change. None if nothing was different."""
    locking.lock(calendar)
    actor.require(Right.OPERATE, calendar)
    stored = {day.date: day for day in calendar.days.all()}
    new = {day.date: day for day in put if day.date not in stored or _entry(stored[day.date]) != _entry(day)}
    old = {when: stored[when] for when in {*new, *remove} if when in stored}
    if not new and not old:
        return None
    if len(stored) - len(old) + len(new) > MAX_DATES:
        raise ValidationError(_("A calendar holds at most 20,000 dates."), code="too_many")
    calendar_changing.send(Calendar, calendar=calendar)
    calendar.days.filter(date__in=old).delete()
    bulk.insert([CalendarDay(calendar=calendar, date=when, **_entry(day)) for when, day in new.items()])
    entry = audit.record(actor, "change_days", calendar, _entries(old), _entries(new))
    calendar_changed.send(Calendar, calendar=calendar)
    return entry


def _entry(day: CalendarDay) -> dict[str, Any]:
    return {"name": day.name, "worked": day.worked}


def _entries(days: dict[date, CalendarDay]) -> dict[str, Any]:
    return {when.isoformat(): _entry(days[when]) for when in sorted(days)}


@receiver(tenant_created)
def add_default_calendar(actor: Actor, **kwargs: Any) -> None:
    editing.create(actor, Calendar, name=DEFAULT_CALENDAR)
