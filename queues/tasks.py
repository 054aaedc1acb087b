from celery import shared_task

from queues import alerting, deferring, endings
from queues.search import indexing


@shared_task
def index_items() -> None:
    indexing.catch_up()


@shared_task
def abandon_stale_items() -> None:
    endings.abandon_stale_items()


@shared_task
def alert_on_overdue_items() -> None:
    alerting.alert_on_overdue()


@shared_task
def note_items_fallen_due() -> None:
    deferring.note_fallen_due()
