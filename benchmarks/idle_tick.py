"""Prints the median milliseconds of a scheduler's tick when nothing is due."""

import django

from benchmarks.figures import median_times
from orchestrator_site import celery_app

django.setup()

from triggers.scheduler import TriggerScheduler  # noqa: E402 - models load only once Django is set up

print(*median_times(300, TriggerScheduler(celery_app, lazy=True).tick))
