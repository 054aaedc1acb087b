"""Raising, resolving and acknowledging alerts. The modules beside this one deliver them."""

from collections.abc import Callable
from datetime import timedelta

from django.db import transaction
from django.db.models import F, QuerySet
from django.dispatch import Signal

from tenants import audit, clock
from tenants.access.actor import Actor
from tenants.access.rights import Right
from tenants.alert_kinds import Kind
from tenants.models import Alert, Scoped

__all__ = ["Kind", "acknowledge", "is_over", "quiet_for", "raise_alert", "report", "resolve", "unresolved"]

# Each is sent inside the transaction with `alert`: the first for a new alert, and not for its repeats.
alert_opened = Signal()
alert_resolved = Signal()

ENDED_BY_A_SUCCESS = (Kind.JOB_FAULTED, Kind.TIME_LIMIT)

Check = Callable[[Alert], bool]
checks: dict[str, Check] = {}  # by kind: tells whether an alert's cause has gone. See `is_over`.


def report(
    kind: Kind, key: object, about: Scoped, message: str, *, once: bool = False, times: int = 1
) -> None:
    """Alerts of one kind with the same `key` are repeats of each other."""
    raise_alert(kind.severity, kind.topic(key), about, message, once=once, times=times)


@transaction.atomic
def raise_alert(
    severity: str, topic: str, about: Scoped, message: str, *, once: bool = False, times: int = 1
) -> None:
    """Open an alert, or count a repeat of the open one on this topic. `once` ignores repeats."""
    on_topic = Alert.objects.filter(tenant_id=about.owning_tenant_id, topic=topic)
    if once and on_topic.filter(resolved_at=None).exists():
        return
    now, kind = clock.now(), Kind.of_topic(topic)
    latest = {"severity": severity, "message": message, "last_at": now, **audit.pointer_to(about)}
    first = {
        "kind": kind.code,
        "folder_id": about.owning_folder_id,
        "first_at": now,
        "count": times,
        **latest,
    }
    still_open = {
        "tenant_id": about.owning_tenant_id,
        "topic": topic,
        "acknowledged_at": None,
        "resolved_at": None,
    }
    while True:  # The alert that is found may be closed before its repeat is counted.
        alert, opened = Alert.objects.get_or_create(**still_open, defaults=first)
        if opened:
            alert_opened.send(Alert, alert=alert)
            return
        # Housekeeping may not have noticed yet that there was a success between two failures.
        if kind in ENDED_BY_A_SUCCESS and checks[kind.code](alert):
            resolve(alert)
        if once or on_topic.filter(Alert.OPEN, pk=alert.pk).update(count=F("count") + times, **latest):
            return


def is_over(*kinds: Kind) -> Callable[[Check], Check]:
    """Marks the function that tells whether the cause of an alert of these kinds has gone."""

    def register(check: Check) -> Check:
        checks.update({kind.code: check for kind in kinds})
        return check

    return register


def unresolved(kind: Kind) -> QuerySet[Alert]:
    return Alert.objects.filter(kind=kind.code, resolved_at=None)


@transaction.atomic
def resolve(alert: Alert, *, quietly: bool = False) -> None:
    """Mark the alert as resolved, unless it has repeated since it was read. `quietly` sends no message."""
    alert.resolved_at = clock.now()
    unchanged = Alert.objects.filter(pk=alert.pk, count=alert.count, resolved_at=None)
    if unchanged.update(resolved_at=alert.resolved_at) and not quietly:
        alert_resolved.send(Alert, alert=alert)


def acknowledge(actor: Actor, *alerts: Alert) -> None:
    for alert in alerts:
        actor.require(Right.OPERATE, alert)
    # Not in one transaction: a scheduler counts repeats in the order of its triggers, not of their alerts.
    for alert in alerts:
        Alert.objects.filter(pk=alert.pk, acknowledged_at=None).update(
            acknowledged_at=clock.now(), acknowledged_by=actor.name
        )
        alert.refresh_from_db()


def quiet_for(alert: Alert, time: timedelta) -> bool:
    return clock.now() - alert.last_at >= time
