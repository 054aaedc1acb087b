"""The Celery app, and how often each housekeeping task runs."""

import os
import threading
import time
from typing import Any

from celery import Celery, Task
from celery.signals import setup_logging, task_prerun
from django.conf import settings
from django.urls import set_script_prefix

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "orchestrator_site.settings")

# Task name: seconds between runs. Every task is idempotent, so a message may be dropped.
HOUSEKEEPING = {
    "tenants.tasks.report_worker_alive": 5,
    "tenants.tasks.forget_idempotency_keys": 600,
    "tenants.tasks.send_alerts": 5,
    "tenants.tasks.follow_alerts": 5,
    "tenants.tasks.forget_old_deliveries": 3600,
    "tenants.tasks.watch_tokens": 600,
    "tenants.tasks.clear_leftovers": 30,
    "jobs.tasks.enforce_deadlines": 5,
    "jobs.tasks.fault_lost_jobs": 10,
    "jobs.tasks.remove_unused_packages": 3600,
    "queues.tasks.abandon_stale_items": 60,
    "queues.tasks.note_items_fallen_due": 10,
    "queues.tasks.alert_on_overdue_items": 5,
    "queues.tasks.index_items": 5,
    "triggers.tasks.alert_on_late_runs": 2,
    "triggers.tasks.warn_of_runs_at_risk": 5,
    "triggers.tasks.alert_on_unwatched_folders": 10,
    "triggers.tasks.settle_idle_runs": 10,
    "triggers.tasks.advance_backfills": 5,
    "triggers.tasks.stop_jobs_at_closing": 5,
    "triggers.tasks.alert_on_unreadable_windows": 60,
    "calendars.tasks.warn_of_calendars_running_out": 60,
    "calendars.tasks.follow_sources": 60,
    "calendars.tasks.watch_requests": 60,
    "tenants.tasks.seal_trail": 5,
    "orchestrator_site.tasks.remove_expired_history": 60,
    "orchestrator_site.tasks.alert_on_clock_set_back": 30,
    "orchestrator_site.tasks.tell_outside_monitor": 60,
}

SHORTEST_GAP = 1  # seconds from one message's pass to the next one's

_running = {task: threading.Lock() for task in HOUSEKEEPING}
_next_pass_at: dict[str, float] = {}


class OnePassAtATime(Task):
    """A worker drops a housekeeping task while its last pass still runs, so that passes never pile up.

    The lock is the worker's own. A lock in the database would let one frozen worker stop them all.
    Messages that have piled up are dropped because they come too close together. They do not expire: a
    worker whose clock is ahead of beat's would then drop them all.
    """

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        running = _running.get(self.name) or threading.Lock()
        if not running.acquire(blocking=False):
            return None
        try:
            if self.name in HOUSEKEEPING and not self.request.called_directly:
                if time.monotonic() < _next_pass_at.get(self.name, 0):
                    return None
                _next_pass_at[self.name] = time.monotonic() + SHORTEST_GAP
            return super().__call__(*args, **kwargs)
        finally:
            running.release()


app = Celery("orchestrator", task_cls=OnePassAtATime)
app.config_from_object("django.conf:settings", namespace="CELERY")
# Each task has a thread, so that long passes cannot keep a kill or the worker's heartbeat waiting.
app.conf.worker_concurrency = len(HOUSEKEEPING) + 1
app.conf.beat_schedule = {task: {"task": task, "schedule": seconds} for task, seconds in HOUSEKEEPING.items()}
app.autodiscover_tasks()
setup_logging.connect(lambda **_: None, weak=False)  # with a receiver, Celery leaves our logging alone


@task_prerun.connect
def _link_under_the_public_path(**_: Any) -> None:
    # Django keeps the prefix of `reverse()` for each thread, and does not set it in a worker's threads.
    set_script_prefix(settings.FORCE_SCRIPT_NAME or "/")
