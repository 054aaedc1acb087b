"""What resolves the alerts about triggers. An alert about something that has been deleted is resolved."""

from datetime import timedelta

from django.db.models import Q, QuerySet

from jobs.eligibility import open_jobs
from jobs.models import Process
from tenants import alerts, clock
from tenants.alerts import Kind
from tenants.models import Alert
from triggers.maintenance import standing
from triggers.models import Firing, MaintenanceWindow, Reminder, Run, RunState, Trigger
from triggers.models.history import RAN

# A run that the scheduler makes together with an alert bears the time at which that pass began.
ONE_PASS = timedelta(seconds=10)


@alerts.is_over(Kind.RUN_DROPPED, Kind.RUN_OVERLAPPED)
def _has_made_a_job(alert: Alert) -> bool:
    latest = Firing.objects.filter(trigger=alert.object_id).order_by("-pk").values_list("outcome", "last_at")
    return not _trigger(alert) or any(outcome in RAN and at > alert.last_at for outcome, at in latest[:20])


@alerts.is_over(Kind.RUN_REPLACED, Kind.RUN_MISSED, Kind.RUN_MOVED, Kind.RUNS_CROWDED)
def _has_succeeded_since(alert: Alert) -> bool:
    latest = Run.objects.filter(trigger_id=alert.object_id).order_by("-pk")[:20]
    return not _trigger(alert) or any(
        state == RunState.SUCCEEDED and made >= alert.last_at - ONE_PASS and ended and ended >= alert.last_at
        for state, made, ended in latest.values_list("state", "created_at", "ended_at")
    )


@alerts.is_over(Kind.AT_MAXIMUM)
def _has_room(alert: Alert) -> bool:
    return not (
        _trigger(alert).filter(alerted_at_maximum=True)
        and open_jobs().filter(trigger_id=alert.object_id).exists()
    )


@alerts.is_over(Kind.TRIGGER_DISABLED)
def _is_enabled(alert: Alert) -> bool:
    return not _trigger(alert).filter(enabled=False)


@alerts.is_over(Kind.TRIGGER_ENDED)
def _is_enabled_or_old_news(alert: Alert) -> bool:
    return alerts.quiet_for(alert, timedelta(days=1)) or _is_enabled(alert)


@alerts.is_over(Kind.TRIGGER_BROKEN)
def _is_mended(alert: Alert) -> bool:
    return not _trigger(alert).filter(enabled=True).exclude(error="")


@alerts.is_over(Kind.TRIGGER_HELD_UP)
def _have_fired(alert: Alert) -> bool:
    about = {"process" if alert.object_type == "process" else "pk": alert.object_id}
    reminded = Reminder.objects.filter(overdue_at__lte=alert.last_at).values("trigger_id")
    return not Trigger.objects.filter(
        Q(next_fire_at__lte=alert.last_at) | Q(pk__in=reminded), **about
    ).exists()


@alerts.is_over(Kind.TRIGGER_UNDECLARED)
def _has_a_trigger(alert: Alert) -> bool:
    """Only a trigger made after the deleted one counts. The alert's key is the deleted trigger's id."""
    newer = Trigger.objects.filter(process=alert.object_id, pk__gt=alert.key)
    return newer.exists() or not Process.objects.filter(pk=alert.object_id).exists()


@alerts.is_over(Kind.WINDOW_BROKEN)
def _can_be_read(alert: Alert) -> bool:
    window = MaintenanceWindow.objects.filter(pk=alert.object_id).first()
    return window is None or not standing.standing_of(window, clock.now()).unreadable


def _trigger(alert: Alert) -> QuerySet[Trigger, int]:
    return Trigger.objects.filter(pk=alert.object_id).values_list("pk", flat=True)
