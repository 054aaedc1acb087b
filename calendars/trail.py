"""The trail: a CalendarChange for each audit entry that affects which days are worked, with its dates.

The audit log cannot be searched by calendar or by date, and the trail can.

This module listens to the audit log itself, so no path that changes something can leave it out.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import date
from typing import Any, NamedTuple

from django.db.models.signals import post_save
from django.dispatch import receiver
from django.utils.translation import gettext as _

from calendars import causes
from calendars.approval import guard
from calendars.models import Calendar, CalendarChange, CalendarDay, ChangedDate, ChangeKind, DateAction
from calendars.proposals import CHANGE_DAYS, DAY_ACTIONS, FOLLOW_SOURCE, IMPORT_DAYS, INHERIT_DAYS
from calendars.workdays import spell_weekdays
from core.db import bulk
from tenants import attempts
from tenants.audit import search
from tenants.models import AuditEntry

DATES_NAMED = 3
TRIGGER_RULES = {"on_non_working_day", "working_day_of_month"}
KINDS = {
    CHANGE_DAYS: ChangeKind.DATES,
    IMPORT_DAYS: ChangeKind.IMPORT,
    FOLLOW_SOURCE: ChangeKind.SOURCE,
    INHERIT_DAYS: ChangeKind.INHERITED,
}


class Finding(NamedTuple):
    calendar: Calendar
    kind: ChangeKind
    summary: str
    dates: Sequence[ChangedDate] = ()


@receiver(post_save, sender=AuditEntry)
def file_entry(instance: AuditEntry, **kwargs: Any) -> None:
    readers = {"calendar": _of_calendar, "tenant": _of_tenant, "trigger": _of_trigger}
    if instance.object_type not in readers or kwargs["raw"]:
        return
    for calendar, kind, summary, dates in readers[instance.object_type](instance):
        change = CalendarChange.objects.create(
            entry=instance,
            calendar_id=calendar.pk,
            calendar_name=calendar.name,
            kind=kind,
            summary=summary,
            runs_recorded=True,
            origin=_origin(instance),
        )
        for changed in dates:
            changed.change = change
        bulk.insert(dates)
        causes.note_change(change, dates)
        guard.note(change)


def _origin(entry: AuditEntry) -> CalendarChange | None:
    """For dates that a calendar inherits from an edit of another: that edit, which was filed first."""
    attempt = attempts.current.get()
    filed = attempt.records if attempt and entry.action == INHERIT_DAYS else []
    return next((change for change in filed if change.entry.action in DAY_ACTIONS), None)


def changed_dates(before: dict[str, Any], after: dict[str, Any]) -> list[ChangedDate]:
    """What happened to each date that differs. Both arguments are days as the audit log holds them."""
    dates = [
        ChangedDate(date=date.fromisoformat(when), action=_action(old, new), name=(new or old)["name"])
        for when in sorted(before.keys() | after.keys())
        for old, new in [(before.get(when, {}), after.get(when, {}))]
        if _essence(old) != _essence(new)
    ]
    return _with_previous_names(dates, lambda: before)


def _essence(day: dict[str, Any]) -> dict[str, Any]:
    """The day without its origin's name, since renaming an included calendar changes no date."""
    return {key: value for key, value in day.items() if key != "inherited_from"}


def with_previous_names(change: CalendarChange, dates: Iterable[ChangedDate]) -> list[ChangedDate]:
    """The change's dates, each renamed one with its old name. Only for those is the long entry loaded."""
    return _with_previous_names(list(dates), lambda: change.entry.before)


def _with_previous_names(dates: list[ChangedDate], before: Callable[[], dict[str, Any]]) -> list[ChangedDate]:
    for each in dates:
        if each.action == DateAction.RENAMED:
            each.previous_name = before()[each.date.isoformat()]["name"]
    return dates


def _spell_day(day: dict[str, Any] | None) -> str:
    if not day:
        return ""
    state = _("Worked exception") if day["worked"] else _("Non-working")
    about = ", ".join(filter(None, [day["name"], CalendarDay.of_entry(date.min.isoformat(), day).origin]))
    return f"{state} ({about})" if about else state


search.SPELLERS.update(dict.fromkeys(DAY_ACTIONS, _spell_day))


def _action(old: dict[str, Any], new: dict[str, Any]) -> DateAction:
    if not new:
        return DateAction.EXCEPTION_REMOVED if old["worked"] else DateAction.REMOVED
    if old and old["worked"] == new["worked"]:
        return DateAction.ORIGIN if old["name"] == new["name"] else DateAction.RENAMED
    return DateAction.EXCEPTION_ADDED if new["worked"] else DateAction.ADDED


def _of_calendar(entry: AuditEntry) -> Iterator[Finding]:
    calendar = Calendar(pk=entry.object_id, name=entry.object_name)
    if entry.action in DAY_ACTIONS:
        dates = changed_dates(entry.before, entry.after)
        summary = summarise(dates)
        if origin := _origin(entry):
            summary = _("From %(name)s: %(change)s") % {"name": origin.calendar_name, "change": summary}
        yield Finding(calendar, KINDS[entry.action], summary, dates)
    elif entry.action == "delete":
        yield Finding(calendar, ChangeKind.CALENDAR, _("Deleted the calendar"))
    else:
        yield from _of_settings(calendar, entry.before, entry.after)


def _of_settings(calendar: Calendar, before: dict[str, Any], after: dict[str, Any]) -> Iterator[Finding]:
    if "name" in after:
        names = {"old": before.get("name"), "new": after["name"]}
        summary = (
            _("Renamed the calendar from %(old)s to %(new)s") % names if before else _("Created the calendar")
        )
        yield Finding(calendar, ChangeKind.CALENDAR, summary)
    old, new = (spell_weekdays(each.get("weekly_days_off", ())) for each in (before, after))
    if old != new:
        yield Finding(calendar, ChangeKind.WEEKLY, from_to(_("Weekly days off"), old, new))
    old, new = (each.get("timezone") or _("the tenant's") for each in (before, after))
    if old != new:
        yield Finding(calendar, ChangeKind.ZONE, from_to(_("Time zone"), old, new))
    others = {"includes": _("Includes"), "source": _("Source"), "needs_approval": _("Approval")}
    for name, label in others.items():
        if name in after and (before.get(name) or after[name]):
            old, new = (_spell_setting(each.get(name)) for each in (before, after))
            yield Finding(calendar, ChangeKind.SETTINGS, from_to(label, old, new))


def _spell_setting(value: Any) -> Any:
    return _("needed") if value is True else ", ".join(value) if isinstance(value, list) else value


def _of_tenant(entry: AuditEntry) -> Iterator[Finding]:
    if "timezone" in entry.before:
        old, new = (each["timezone"] or _("the host's") for each in (entry.before, entry.after))
        for calendar in Calendar.objects.filter(tenant=entry.tenant_id, timezone=None):
            yield Finding(calendar, ChangeKind.ZONE, from_to(_("The tenant's time zone"), old, new))


def _of_trigger(entry: AuditEntry) -> Iterator[Finding]:
    # Entries name a calendar, and at the time of writing its name is unique in the tenant.
    calendars = Calendar.objects.filter(tenant=entry.tenant_id)
    old, new = entry.before.get("calendar"), entry.after.get("calendar")
    names = {"trigger": entry.object_name, "date": entry.after.get("non_working_day")}
    rules = sorted(TRIGGER_RULES & entry.after.keys()) if entry.action == "update" else []
    steps = [from_to(rule.replace("_", " "), entry.before[rule], entry.after[rule]) for rule in rules]
    if names["date"]:
        started = ChangedDate(date=date.fromisoformat(names["date"]), action=DateAction.STARTED)
        summary = _("Started %(trigger)s by hand on %(date)s, a non-working day") % names
        yield Finding(calendars.get(name=new), ChangeKind.START, summary, [started])
    elif (old or new) and entry.action != "delete":
        summary = "; ".join([from_to(_("Calendar of trigger %(trigger)s") % names, old, new), *steps])
        yield from (
            Finding(each, ChangeKind.TRIGGER, summary) for each in calendars.filter(name__in=[old, new])
        )
    elif steps:
        summary = _("Trigger %(trigger)s, ") % names + "; ".join(steps)
        yield from (
            Finding(each, ChangeKind.TRIGGER, summary) for each in calendars.filter(triggers=entry.object_id)
        )


def from_to(what: str, old: object, new: object) -> str:
    return f"{what}: {old or _('none')} → {new or _('none')}"


def summarise(dates: list[ChangedDate]) -> str:
    sentences = {
        DateAction.ADDED: _("Added %s"),
        DateAction.REMOVED: _("Removed %s"),
        DateAction.RENAMED: _("Renamed %s"),
        DateAction.EXCEPTION_ADDED: _("Marked as worked %s"),
        DateAction.EXCEPTION_REMOVED: _("Unmarked as worked %s"),
        DateAction.ORIGIN: _("Changed the origin of %s"),
    }
    by_action = defaultdict(list)
    for changed in dates:
        by_action[changed.action].append(changed)
    return "; ".join(
        text % _list(by_action[action]) for action, text in sentences.items() if by_action[action]
    )


def _list(dates: list[ChangedDate]) -> str:
    if len(dates) > DATES_NAMED:
        return _("%(count)s dates from %(first)s to %(last)s") % {
            "count": f"{len(dates):,}",
            "first": dates[0],
            "last": dates[-1],
        }
    return ", ".join(map(_with_name, dates))


def _with_name(day: ChangedDate) -> str:
    if day.previous_name:
        return f"{day} ({day.previous_name} → {day.name or _('none')})"
    return f"{day} ({day.name})" if day.name else str(day)
