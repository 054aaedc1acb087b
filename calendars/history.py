"""A calendar as it stood at a past moment, rebuilt from the audit log alone."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from django.core.exceptions import PermissionDenied
from django.db.models import Max
from django.utils.translation import gettext_lazy as _

from calendars.models import CalendarChange, CalendarDay, ChangedDate
from calendars.proposals import DAY_ACTIONS
from calendars.trail import changed_dates
from tenants.access.actor import Actor
from tenants.access.rights import Right
from tenants.models import AuditEntry

SETTINGS = (
    "exists",
    "name",
    "weekly_days_off",
    "timezone",
    "tenant_timezone",
    "includes",
    "source",
    "needs_approval",
)
NEEDS_WHOLE_TENANT = _(
    "Calendars are audited for the whole tenant, so their history needs the Auditor or Administrator role "
    "in the whole tenant."
)


@dataclass
class PastCalendar:
    at: datetime
    exists: bool = False
    name: str = ""
    weekly_days_off: list[str] = field(default_factory=list)
    timezone: str | None = None
    tenant_timezone: str | None = None
    entries: dict[str, Any] = field(default_factory=dict)  # by ISO date
    calendar_id: int | None = None
    includes: list[str] = field(default_factory=list)  # by name
    source: str | None = None
    needs_approval: bool = False

    @property
    def zone_name(self) -> str:
        """Empty if the days were those of the host's zone, of which there is no record."""
        return self.timezone or self.tenant_timezone or ""

    @property
    def days(self) -> list[CalendarDay]:
        return [CalendarDay.of_entry(when, day) for when, day in sorted(self.entries.items())]

    def replay(self, entry: AuditEntry) -> None:
        if entry.action in DAY_ACTIONS:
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


def may_rebuild(actor: Actor) -> bool:
    """Whether the actor audits the whole tenant. A role in one folder sees none of a calendar's entries."""
    return actor.has_everywhere(Right.AUDIT)


def as_of(actor: Actor, calendar_id: int, at: datetime) -> PastCalendar:
    if not may_rebuild(actor):
        raise PermissionDenied(NEEDS_WHOLE_TENANT)
    past = PastCalendar(at, calendar_id=calendar_id)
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
