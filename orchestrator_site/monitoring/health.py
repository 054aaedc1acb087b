"""Whether the installation is doing its job."""

from datetime import timedelta
from zoneinfo import ZoneInfo

from django.db import Error
from django.utils.translation import gettext as _

from orchestrator_site.monitoring import clock_check
from tenants import clock, heartbeats
from triggers.models import Trigger
from triggers.schedule.settlement import LATE_AFTER


def problems() -> dict[str, str]:
    """What is wrong, by part: `database`, `scheduler`, `worker`, `triggers` or `clock`. Empty if none."""
    try:
        return _problems()
    except Error:
        return {"database": _("The database does not answer.")}


def overdue_triggers() -> int:
    return Trigger.objects.filter(next_fire_at__lt=clock.now() - timedelta(seconds=LATE_AFTER)).count()


def _problems() -> dict[str, str]:
    found = {}
    if not heartbeats.alive(heartbeats.SCHEDULER):
        found["scheduler"] = _("No scheduler has run in the last 30 seconds.")
    if not heartbeats.alive(heartbeats.WORKER):
        found["worker"] = _("No worker has run in the last 30 seconds.")
    if overdue := overdue_triggers():
        found["triggers"] = _("Triggers more than a minute overdue: %d.") % overdue
    if set_back := clock_check.explain(clock_check.waiting_triggers(), ZoneInfo("UTC")):
        found["clock"] = set_back
    return found
