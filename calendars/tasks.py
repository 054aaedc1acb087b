from celery import shared_task

from calendars import running_out


@shared_task
def warn_of_calendars_running_out() -> None:
    running_out.warn_of_all()
