"""The one clock. On PostgreSQL it follows the database's, so that hosts agree."""

import time
from datetime import datetime, timedelta
from typing import Any

from django.conf import settings
from django.db.backends.base.base import BaseDatabaseWrapper
from django.utils import timezone

MEASURE_EVERY = 30  # seconds
SLOWEST_USEFUL_ANSWER = 0.25

_skew = timedelta(0)
_measure_at = 0.0


def now() -> datetime:
    return timezone.now() + _skew


def later(instant: datetime | None, seconds: int | None) -> datetime | None:
    """None without an instant or a delay."""
    return instant + timedelta(seconds=seconds) if instant and seconds else None


def follow_database(connection: BaseDatabaseWrapper, **kwargs: Any) -> None:
    global _skew, _measure_at
    asked = time.monotonic()
    if connection.vendor != "postgresql" or not settings.FOLLOW_DATABASE_CLOCK or asked < _measure_at:
        return
    with connection.cursor() as cursor:
        cursor.execute("SELECT clock_timestamp()")
        skew = cursor.fetchone()[0] - timezone.now()
    if time.monotonic() - asked < SLOWEST_USEFUL_ANSWER:
        _skew, _measure_at = skew, asked + MEASURE_EVERY
