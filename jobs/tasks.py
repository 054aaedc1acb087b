from celery import shared_task

from jobs import deadlines, presence


@shared_task
def enforce_deadlines() -> None:
    deadlines.enforce()


@shared_task
def fault_lost_jobs() -> None:
    presence.fault_lost_jobs()
