"""Stock django-celery-beat, with a task that stores a row. `python -m` on it makes N minutely tasks."""

import os
import sys

import django
import environ
from celery import Celery
from django.conf import settings
from django.core.management import call_command
from django.db import connection

settings.configure(
    INSTALLED_APPS=["django_celery_beat"],
    DATABASES={"default": environ.Env().db_url() | {"CONN_MAX_AGE": None}},
    TIME_ZONE="UTC",
)
django.setup()

app = Celery(broker=os.environ["CELERY_BROKER_URL"])
app.conf.update(beat_scheduler="django_celery_beat.schedulers:DatabaseScheduler", task_ignore_result=True)


@app.task(name="store_job")
def store_job() -> None:
    with connection.cursor() as cursor:
        cursor.execute("INSERT INTO job DEFAULT VALUES")


def prepare(tasks: int) -> None:
    from django_celery_beat.models import CrontabSchedule, PeriodicTask

    call_command("migrate", verbosity=0)
    with connection.cursor() as cursor:
        cursor.execute("CREATE TABLE job (id bigserial PRIMARY KEY)")
    minutely = CrontabSchedule.objects.create()
    PeriodicTask.objects.bulk_create(
        PeriodicTask(name=str(n), task="store_job", crontab=minutely) for n in range(tasks)
    )


if __name__ == "__main__":
    prepare(int(sys.argv[1]))
