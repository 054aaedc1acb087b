from django.db import models
from django_celery_beat.models import CrontabSchedule


class QuartzSchedule(CrontabSchedule):
    """Beat's crontab row, with the two fields that Quartz adds. Each belongs to one trigger."""

    PARTS = ("second", "minute", "hour", "day_of_month", "month_of_year", "day_of_week", "year")

    second: models.CharField = models.CharField(max_length=240)
    year: models.CharField = models.CharField(max_length=700, blank=True)

    def __str__(self) -> str:
        return " ".join(getattr(self, part) for part in self.PARTS).strip()
