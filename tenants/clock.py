"""The one clock. On PostgreSQL it follows the database's, so that hosts agree."""

import time
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from django.conf import settings
from django.db.backends.base.base import BaseDatabaseWrapper
from django.utils import timezone

MEASURE_EVERY = 30  # seconds
SLOWEST_USEFUL_ANSWER = 0.25
SMALLEST_JUMP = 1


class _Reading(NamedTuple):
    database: datetime
    monotonic: float
    host: float


_reading: _Reading | None = None
_measure_at = 0.0


def now() -> datetime:
    if (reading := _reading) is None:
        return timezone.now()
    # Not by the host's wall clock: if that jumped ahead, runs would fire early or be recorded as missed.
    return reading.database + timedelta(seconds=time.monotonic() - reading.monotonic)


def later(instant: datetime | None, seconds: int | None) -> datetime | None:
    """None without an instant or a delay."""
    return instant + timedelta(seconds=seconds) if instant and seconds else None


def follow_database(connection: BaseDatabaseWrapper, **kwargs: Any) -> None:
    global _reading, _measure_at
    asked = time.monotonic()
    if connection.vendor != "postgresql" or not settings.FOLLOW_DATABASE_CLOCK:
        return
    if asked < _measure_at and not _has_jumped():
        return
    with connection.cursor() as cursor:
        cursor.execute("SELECT clock_timestamp()")
        reading = _Reading(cursor.fetchone()[0], time.monotonic(), time.time())
    took = reading.monotonic - asked
    if took < SLOWEST_USEFUL_ANSWER:
        _reading, _measure_at = reading, asked + MEASURE_EVERY
    elif _reading is None or not 0 <= (now() - reading.database).total_seconds() <= took:
        _reading, _measure_at = reading, 0  # A slow answer is better than a wrong clock.


def _has_jumped() -> bool:
    """The database's clock may have jumped with it, or the host slept, which stops the monotonic clock."""
    if (reading := _reading) is None:
        return False
    return abs((time.time() - reading.host) - (time.monotonic() - reading.monotonic)) > SMALLEST_JUMP
