"""Celery beat's scheduler. Triggers fire in the database; only housekeeping goes through the broker."""

import gc
import logging
import threading
import time
from datetime import datetime, timedelta
from typing import Any

from django.db import Error, close_old_connections, connection
from django_celery_beat.schedulers import DatabaseScheduler

from core.db import locking
from tenants import clock, heartbeats
from tenants.models import Tenant
from triggers.engine import held_up, outages, tick
from triggers.models import Trigger
from triggers.schedule.settlement import LATE_AFTER
from triggers.time import bursts, zone_rules

# In seconds. Once at the start is not enough, since a host that is not upgraded yet still writes next runs.
CHECK_ZONES_EVERY = 60

logger = logging.getLogger(__name__)


class TriggerScheduler(DatabaseScheduler):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        self._beat_at = self._look_at = self._check_zones_at = 0.0
        self._watch = held_up.Watch()
        self._failing_since: datetime | None = None
        self._closed = threading.Event()
        super().__init__(*args, **kwargs)

    def setup_schedule(self) -> None:
        gc.collect()  # What is frozen is never freed, and migrations leave much behind.
        gc.freeze()  # or a full collection of all that start-up made would pause a batch
        # Beat's own loop gets a thread, so that a broker that is down cannot hold triggers up.
        threading.Thread(target=self._keep_house, name="housekeeping", daemon=True).start()
        if connection.vendor == "postgresql":  # SQLite has one writer at a time
            threading.Thread(target=self._help_with_bursts, name="bursts", daemon=True).start()

    def enabled_models_qs(self) -> Any:
        """Housekeeping only: the parent would read and parse every trigger's row."""
        return self.Model.objects.enabled().filter(name__in=self.app.conf.beat_schedule)

    def tick(self) -> float:
        """Fire what is due, and return the seconds to sleep."""
        try:
            self._beat()
            if time.monotonic() >= self._check_zones_at:
                zone_rules.wake_outdated()
                self._check_zones_at = time.monotonic() + CHECK_ZONES_EVERY
            more = tick.fire_due()
            if not more and time.monotonic() >= self._look_at:
                self._look_at = time.monotonic() + heartbeats.EVERY
                self._watch.look()
        except Exception as error:
            logger.warning("The scheduler will try again: %s", error, exc_info=not isinstance(error, Error))
            self._failing_since = self._failing_since or clock.now()
            connection.close()
            return 1
        self._failing_since = None
        close_old_connections()
        # Every run is due on a whole second.
        return 0 if more else 1.001 - clock.now().microsecond / 1e6

    def should_sync(self) -> bool:
        return False  # when housekeeping last ran is not worth a write

    def sync(self) -> None:
        self._dirty.clear()

    def close(self) -> None:
        self._closed.set()

    def _beat(self) -> None:
        if time.monotonic() < self._beat_at and self._failing_since is None:
            return
        heartbeats.beat(heartbeats.SCHEDULER)
        self._beat_at = time.monotonic() + heartbeats.EVERY
        if self._failing_since and clock.now() - self._failing_since > timedelta(seconds=LATE_AFTER):
            affected = Tenant.objects.filter(folder__trigger__enabled=True).distinct()
            outage = outages.Outages().at(self._failing_since)
            with locking.impatient():
                for tenant in affected:
                    with held_up.unless_locked():
                        outage.alert(tenant)

    def _help_with_bursts(self) -> None:
        """Fire as a second scheduler would. One thread decides while the database writes for the other."""
        while not self._closed.is_set():
            if bursts.batch_was_full.wait(1):
                bursts.batch_was_full.clear()
                try:
                    tick.fire_time_triggers(Trigger.objects.all())
                except Exception as error:
                    logger.warning("A batch of triggers will be tried again: %s", error)
                connection.close()

    def _keep_house(self) -> None:
        while not self._closed.is_set():
            try:
                self._initial_read = True
                self.update_from_dict(self.app.conf.beat_schedule)
                while (
                    self.app.conf.beat_schedule.keys() <= self.schedule.keys() and not self._closed.is_set()
                ):
                    self._forget_the_future()
                    wait = super().tick()
                    close_old_connections()
                    self._closed.wait(min(wait, 1))
            except Exception as error:
                logger.warning("Housekeeping will be tried again: %s", error)
            connection.close()
            self._closed.wait(1)

    def _forget_the_future(self) -> None:
        """Beat would wait for a last run that lies ahead, as after its clock was set back."""
        for entry in self._schedule.values():
            if entry.last_run_at > (now := entry.default_now()):
                entry.last_run_at = entry.model.last_run_at = now
                self._heap = None
