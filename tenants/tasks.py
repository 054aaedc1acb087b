from celery import shared_task

from tenants import heartbeats


@shared_task
def report_worker_alive() -> None:
    heartbeats.beat(heartbeats.WORKER)
