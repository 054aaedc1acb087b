"""Giving up a connection to the broker that stays open and says nothing, as behind a proxy that has hung."""

import time
from typing import Any

from celery import bootsteps
from celery.signals import task_received

from orchestrator_site.monitoring.logs import Outage

PATIENCE = 30.0  # seconds; beat sends a task every 2


class ReconnectWhenSilent(bootsteps.StartStopStep):
    """The worker's wait for a task has no timeout, and such a proxy still answers TCP keepalives."""

    requires = ("celery.worker.consumer.tasks:Tasks",)
    _timer: Any = None

    def start(self, parent: Any) -> None:
        self._note_life()
        task_received.connect(self._note_life)
        self._timer = parent.timer.call_repeatedly(PATIENCE / 6, self._check)

    def stop(self, parent: Any) -> None:
        task_received.disconnect(self._note_life)
        if self._timer:
            self._timer.cancel()

    shutdown = stop

    def _note_life(self, **kwargs: Any) -> None:
        self._heard_at = time.monotonic()

    def _check(self) -> None:
        """Celery takes the error for a lost connection, and makes a new one."""
        if time.monotonic() - self._heard_at > PATIENCE:
            raise Outage(
                f"No task has come for {PATIENCE:.0f} s: the broker is silent, or no beat sends any."
            )
