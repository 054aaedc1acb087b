"""What a pack is about: the calendar, the period, and the calendar as it stood at both ends."""

from dataclasses import dataclass
from datetime import date, datetime, timedelta
from zoneinfo import ZoneInfo

from django.core.exceptions import PermissionDenied, ValidationError
from django.http import Http404
from django.utils.translation import gettext as _

from calendars import history
from calendars.history import PastCalendar
from core.errors import Conflict
from core.zones import find_zone, host_zone
from tenants import clock
from tenants.access.actor import Actor
from triggers.cron.fields import YEAR
from triggers.schedule.wall_clock import at_local

INSTANT = timedelta(microseconds=1)


@dataclass(frozen=True)
class Scope:
    calendar_id: int
    name: str  # its latest
    date_from: date
    date_to: date
    zone: ZoneInfo  # of those dates, and of every time in the pack
    start: PastCalendar  # just before the first day
    end: PastCalendar  # at the end of the last day or, if that is still to come, now
    now: datetime

    @property
    def dates(self) -> tuple[date, date]:
        return self.date_from, self.date_to

    @property
    def is_over(self) -> bool:
        return self.end.at < self.now

    def local(self, instant: datetime) -> datetime:
        return instant.astimezone(self.zone).replace(microsecond=0)


def require_access(actor: Actor, calendar_id: int) -> str:
    """Check the actor's rights, and return the name of the calendar, which may have been deleted."""
    if not history.may_rebuild(actor):
        raise PermissionDenied(history.NEEDS_WHOLE_TENANT)
    name = history.known_calendars(actor).get(calendar_id)
    if name is None:
        raise Http404
    return name


def of(actor: Actor, calendar_id: int, date_from: date, date_to: date) -> Scope:
    name, now = require_access(actor, calendar_id), clock.now()
    for field, day in {"date_from": date_from, "date_to": date_to}.items():
        if not YEAR.low <= day.year <= YEAR.high:
            raise ValidationError({field: _("Give a date in the years %d to %d.") % (YEAR.low, YEAR.high)})
    if date_to < date_from:
        raise ValidationError({"date_to": _("The last day cannot be before the first.")})

    def before(day: date, zone: ZoneInfo) -> PastCalendar:
        return _as_of(actor, calendar_id, min(at_local(zone, day) - INSTANT, now))

    day_after = date_to + timedelta(1)
    zone = find_zone(before(day_after, actor.tenant.zone).zone_name) or host_zone()
    if at_local(zone, date_from) > now:
        raise ValidationError(
            {"date_from": _("This period has not begun, so there is no evidence of it yet.")}
        )
    return Scope(
        calendar_id, name, date_from, date_to, zone, before(date_from, zone), before(day_after, zone), now
    )


def refuse_if_more(count: int, limit: int, what: str) -> None:
    if count > limit:
        message = _(
            "This period has more than %(limit)s %(what)s, the limit of one pack. Choose a shorter one."
        )
        raise ValidationError(message % {"limit": f"{limit:,}", "what": what}, code="too_many")


def _as_of(actor: Actor, calendar_id: int, at: datetime) -> PastCalendar:
    try:
        return history.as_of(actor, calendar_id, at)
    except KeyError:  # An entry removes a date that no earlier one added.
        message = _(
            "The audit log's entries about this calendar do not fit together, so it cannot be rebuilt. "
            "One may have been altered or removed. Verify the audit log."
        )
        raise Conflict(message, code="audit_log_broken") from None
