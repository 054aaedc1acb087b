"""Keeps the outcome of each read, and the alert about a source that fails."""

from collections.abc import Collection
from datetime import date, timedelta
from typing import Any

from django.dispatch import receiver
from django.utils.translation import gettext as _

from calendars.changes import calendar_changed
from calendars.models import Calendar
from calendars.sources import spec, waiting
from calendars.sources.models import SourceState
from tenants import alerts, clock
from tenants.models import Alert

READ_EVERY = timedelta(days=1)
RETRY_AFTER = timedelta(hours=1)
LONGEST_ERROR = 1000


def store(calendar: Calendar, **values: Any) -> None:
    """Update the calendar's SourceState.

    Here and in the two functions below, the caller locks the calendar.
    """
    values["digest"] = spec.digest(calendar.source)
    SourceState.objects.update_or_create(calendar=calendar, defaults=values)


def note_success(calendar: Calendar, version: str, left_alone: Collection[date]) -> None:
    now = clock.now()
    store(
        calendar,
        read_at=now,
        version=version,
        left_alone=sorted(day.isoformat() for day in left_alone),
        failed_at=None,
        error="",
        next_read_at=now + READ_EVERY,
    )


def note_failure(calendar: Calendar, error: str) -> None:
    now, error = clock.now(), error[:LONGEST_ERROR]
    store(calendar, failed_at=now, error=error, next_read_at=now + RETRY_AFTER)
    message = _("Calendar %(name)s keeps its dates, since its source, %(source)s, failed. %(error)s")
    details = {"name": calendar, "source": spec.title(calendar.source), "error": error}
    alerts.report(alerts.Kind.SOURCE_FAILED, calendar.pk, calendar, message % details)


@receiver(calendar_changed)
def _forget_another_source(calendar: Calendar, **kwargs: Any) -> None:
    """Drop the state of a source that was replaced. Without a state, the new source is due at once."""
    if SourceState.objects.filter(calendar=calendar).exclude(digest=spec.digest(calendar.source)).delete()[0]:
        waiting.withdraw(calendar, _("The calendar no longer follows that source."))


@alerts.is_over(alerts.Kind.SOURCE_FAILED)
def _no_longer_fails(alert: Alert) -> bool:
    return not SourceState.objects.filter(calendar=alert.object_id, failed_at__isnull=False).exists()
