from celery import shared_task

from queues import endings


@shared_task
def abandon_stale_items() -> None:
    endings.abandon_stale_items()
