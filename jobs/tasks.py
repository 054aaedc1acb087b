from celery import shared_task

from jobs import deadlines, presence
from jobs.packages import storage


@shared_task
def enforce_deadlines() -> None:
    deadlines.enforce()


@shared_task
def fault_lost_jobs() -> None:
    presence.fault_lost_jobs()


@shared_task
def remove_unused_packages() -> None:
    storage.remove_unused_files()
