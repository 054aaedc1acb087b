from celery import shared_task

from jobs import time_limits
from jobs.files import stored
from jobs.packages import storage
from jobs.robots import presence


@shared_task
def enforce_deadlines() -> None:
    time_limits.enforce()


@shared_task
def fault_lost_jobs() -> None:
    presence.fault_lost_jobs()


@shared_task
def remove_unused_packages() -> None:
    """And unused job files. Stored schedules know the task by this name."""
    storage.remove_unused_files()
    stored.remove_unused_files()
