"""Why a time trigger's runs are late, and the alert that says so."""

from datetime import datetime
from typing import NamedTuple

from django.utils.translation import gettext as _

from tenants import alerts
from triggers.engine import reasons
from triggers.models import Trigger
from triggers.schedule.settlement import LATE_AFTER
from triggers.time import zone_rules


class OwnCause(NamedTuple):
    """Something about one trigger that makes it late. Without one, the scheduler is to blame."""

    kind: alerts.Kind
    why: str


def own_cause(trigger: Trigger, now: datetime, *, moved: bool) -> OwnCause | None:
    """Ask before the trigger's cursor is moved, which clears its error."""
    if moved:
        return OwnCause(alerts.Kind.RUN_MOVED, reasons.why_moved_into_past())
    if trigger.error:
        return OwnCause(
            alerts.Kind.RUN_MISSED, _("The trigger could not fire in time. Its error was: %s") % trigger.error
        )
    if zone_rules.have_changed(trigger) and not is_overdue(trigger, now):
        return OwnCause(
            alerts.Kind.RUN_MOVED,
            _("New rules for its time zone moved it to a time that had already passed."),
        )
    return None


def alert_on_lost_run(trigger: Trigger, kind: alerts.Kind, why: str) -> None:
    message = _("Trigger %(trigger)s missed a run. %(why)s") % {"trigger": trigger, "why": why}
    alerts.report(kind, trigger.pk, trigger, message)


def is_overdue(trigger: Trigger, now: datetime) -> bool:
    return trigger.next_run_at is not None and (now - trigger.next_run_at).total_seconds() > LATE_AFTER
