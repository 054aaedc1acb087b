from celery import shared_task

from tenants import heartbeats
from tenants.api import idempotency


@shared_task
def report_worker_alive() -> None:
    heartbeats.beat(heartbeats.WORKER)


@shared_task
def forget_idempotency_keys() -> None:
    idempotency.forget_expired()
