from django.db import models

from triggers.models.history import Cause


class Reminder(models.Model):
    """Something that a trigger must look at. It commits with the event, so that a crash cannot lose it."""

    trigger_id = models.BigIntegerField(db_index=True)
    cause = models.CharField(max_length=15, choices=Cause)
    added = models.PositiveIntegerField(default=0)
    faulted = models.BooleanField(default=False)
    fruitless = models.BooleanField(default=False)  # a job ended, having given no item a result
    overdue_at = models.DateTimeField()  # from when the scheduler takes it over
