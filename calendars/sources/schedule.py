"""The worker's pass over the sources that are due. Tenants take turns, and only downloads run in threads."""

import logging
import time
from collections import deque
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from datetime import timedelta

from django.db import transaction
from django.db.models import F, Q, QuerySet

from calendars.models import Calendar
from calendars.sources import following, reading, state
from core.db import locking
from tenants import clock
from tenants.sweeps import SECONDS_IN_A_PASS

DOWNLOADS = 16  # at once, each for another tenant
LEASE = timedelta(minutes=3)  # A read that was interrupted, or met a lock, is begun again after this.

logger = logging.getLogger(__name__)


def read_due() -> None:
    turns, stop = deque(_due_by_tenant()), time.monotonic() + SECONDS_IN_A_PASS
    busy: dict[Future[bytes], tuple[Calendar, deque[int]]] = {}
    with ThreadPoolExecutor(DOWNLOADS, "source") as threads, locking.impatient():
        while True:
            while turns and len(busy) < DOWNLOADS and time.monotonic() < stop:
                waiting = turns.popleft()
                if calendar := _lease_next(waiting):
                    busy[threads.submit(reading.download, calendar.source)] = calendar, waiting
            if not busy:
                return
            for download in wait(busy, return_when=FIRST_COMPLETED).done:
                calendar, waiting = busy.pop(download)
                _take_in(calendar, download)
                turns.append(waiting)


def _due() -> QuerySet[Calendar]:
    is_due = Q(source_state=None) | Q(source_state__next_read_at__lte=clock.now())
    return Calendar.objects.filter(is_due, source__isnull=False)


def _due_by_tenant() -> list[deque[int]]:
    """New sources come first, and then those that have waited longest."""
    by_tenant: dict[int, deque[int]] = {}
    order = F("source_state__next_read_at").asc(nulls_first=True)
    for tenant_id, pk in _due().order_by(order, "pk").values_list("tenant", "pk"):
        by_tenant.setdefault(tenant_id, deque()).append(pk)
    return list(by_tenant.values())


def _lease_next(waiting: deque[int]) -> Calendar | None:
    """Reserve the next calendar for this worker, passing over any that is locked or is no longer due."""
    while waiting:
        with transaction.atomic():
            if calendar := locking.locked(_due().filter(pk=waiting.popleft()), skip=True).first():
                state.store(calendar, next_read_at=clock.now() + LEASE)
                return calendar
    return None


def _take_in(calendar: Calendar, download: Future[bytes]) -> None:
    try:
        following.take_in(calendar, download.result)
    except Exception as error:
        if locking.connection_is_lost():
            raise
        if locking.gave_up_waiting(error):
            logger.warning("The source of calendar %s waits for a lock.", calendar.pk)
        else:
            logger.exception("The source of calendar %s could not be read.", calendar.pk)
