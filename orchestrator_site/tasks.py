"""Housekeeping that spans all the apps."""

import logging

import httpx
from celery import shared_task
from django.conf import settings

from orchestrator_site import retention
from orchestrator_site.monitoring import clock_check, health

logger = logging.getLogger(__name__)


@shared_task
def remove_expired_history() -> None:
    retention.remove_expired()


@shared_task
def alert_on_clock_set_back() -> None:
    clock_check.alert_tenants()


@shared_task
def tell_outside_monitor() -> None:
    """Silence is the alarm, so nothing is sent while anything is wrong."""
    if not settings.HEARTBEAT_URL or health.problems():
        return
    try:
        httpx.get(settings.HEARTBEAT_URL, timeout=10).raise_for_status()
    except httpx.HTTPError as error:
        # Without the message, which holds the URL: that is a monitor's credential.
        logger.warning("The outside monitor did not take the heartbeat: %s.", type(error).__name__)
