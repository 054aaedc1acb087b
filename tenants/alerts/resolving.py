"""Housekeeping that resolves the alerts whose cause has gone."""

import logging
import time
from datetime import timedelta

from django.db.models import Q

from core.db import locking
from tenants import alerts, clock
from tenants.alerts import Kind
from tenants.models import Alert, AlertDelivery, AlertDestination

SECONDS_IN_A_PASS = 2
BATCH = 200
# Someone has taken an acknowledged alert in hand, so it is not followed for ever.
ACKNOWLEDGED_FOLLOWED_FOR = timedelta(days=14)

logger = logging.getLogger(__name__)


class Resolver:
    """With more alerts than one pass can look at, the next pass goes on where it stopped."""

    def __init__(self) -> None:
        self._last_id = 0

    def resolve_those_over(self) -> None:
        stop = time.monotonic() + SECONDS_IN_A_PASS
        followed = Q(acknowledged_at=None) | Q(acknowledged_at__gt=clock.now() - ACKNOWLEDGED_FOLLOWED_FOR)
        unresolved = Alert.objects.filter(followed, resolved_at=None, kind__in=alerts.checks).order_by("pk")
        with locking.impatient():
            while batch := list(unresolved.filter(pk__gt=self._last_id)[:BATCH]):
                for alert in batch:
                    if time.monotonic() > stop:
                        return
                    self._last_id = alert.pk
                    _resolve_if_over(alert)
        self._last_id = 0


resolve_those_over = Resolver().resolve_those_over


def _resolve_if_over(alert: Alert) -> None:
    try:
        if alerts.checks[alert.kind](alert):
            alerts.resolve(alert)
    except Exception:
        if locking.connection_is_lost():
            raise
        logger.exception("Alert %s could not be looked at. It stays open.", alert.pk)


@alerts.is_over(Kind.UNDELIVERED)
def _is_reached_again(alert: Alert) -> bool:
    if not AlertDestination.objects.filter(pk=alert.object_id).exists():
        return True
    deliveries = AlertDelivery.objects.filter(destination=alert.object_id)
    return deliveries.filter(delivered_at__gt=alert.last_at).exists()


@alerts.is_over(Kind.HOUSEKEEPING)
def _has_stopped_failing(alert: Alert) -> bool:
    return alerts.quiet_for(alert, timedelta(hours=3))  # The rarest task runs once an hour.


@alerts.is_over(Kind.OUTAGE)
def _is_old_news(alert: Alert) -> bool:
    """It is raised when the outage is over, so it must stand long enough for someone to see it."""
    return alerts.quiet_for(alert, timedelta(days=1))


@alerts.is_over(Kind.RESTORED)
def _is_resumed(alert: Alert) -> bool:
    return not alert.tenant.paused
