"""Noticing that the server's clock was set back.

A time trigger remembers the latest time at which it was fired or saved, and never fires for an earlier one.
So after a step back it waits, without being overdue. That remembered time is the evidence, and it outlasts a
restart.
"""

from datetime import timedelta
from zoneinfo import ZoneInfo

from django.db.models import Count, Max, QuerySet
from django.utils.translation import gettext as _

from core.zones import spell
from tenants import alerts, clock
from tenants.models import Alert, Tenant
from triggers.models import Trigger
from triggers.schedule.settlement import LATE_AFTER


def waiting_triggers() -> QuerySet[Trigger]:
    """Enabled triggers that have seen a time over a minute from now. A smaller step is not worth an alarm."""
    soon = clock.now() + timedelta(seconds=LATE_AFTER)
    return Trigger.objects.filter(enabled=True, next_fire_at__gt=soon, settled_through__gt=soon)


def explain(waiting: QuerySet[Trigger], zone: ZoneInfo) -> str:
    """What has happened and what to do about it. Empty if no trigger waits."""
    found = waiting.aggregate(count=Count("pk"), latest=Max("settled_through"))
    if not found["count"]:
        return ""
    return _(
        "The server's clock was set back. It had already shown %(time)s. Time triggers that wait for it to "
        "catch up, so that nothing runs twice: %(count)d. If the clock is wrong now, correct it. If it was "
        "wrong before and they cannot wait, replace each with a clone."
    ) % {"time": spell(found["latest"], zone), "count": found["count"]}


def alert_tenants() -> None:
    """Housekeeping: one alert for each tenant that has waiting triggers."""
    for tenant in Tenant.objects.filter(pk__in=waiting_triggers().values("folder__tenant")):
        if message := explain(waiting_triggers().filter(folder__tenant=tenant), tenant.zone):
            alerts.report(alerts.Kind.CLOCK_SET_BACK, "", tenant, message, once=True)


@alerts.is_over(alerts.Kind.CLOCK_SET_BACK)
def _has_caught_up(alert: Alert) -> bool:
    return not waiting_triggers().filter(folder__tenant=alert.tenant_id).exists()
