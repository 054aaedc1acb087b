"""The only module that touches django-celery-beat's rows.

It never calls `PeriodicTask.save()`, which locks one global marker row and so deadlocks bulk edits.
"""

import json
from datetime import timedelta

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _
from django_celery_beat.models import IntervalSchedule, PeriodicTask

from tenants.models import Tenant
from triggers import cron, kinds
from triggers.models import QuartzSchedule, Trigger

TASK = "triggers.tasks.fire_if_due"


def columns_for(expression: str) -> dict[str, str]:
    columns = dict(zip(QuartzSchedule.PARTS, (*cron.parse(expression).fields, ""), strict=False))
    for name, text in columns.items():
        if len(text) > (limit := QuartzSchedule._meta.get_field(name).max_length):
            message = _("The %(field)s field is longer than %(limit)s characters. Use ranges.")
            raise ValidationError(message % {"field": name.replace("_", " "), "limit": limit})
    return columns


def store(trigger: Trigger) -> None:
    """Make or update the trigger's rows. The caller then saves the trigger."""
    schedule = kinds.of(trigger).beat_schedule(trigger)
    values = {"enabled": trigger.enabled, "description": trigger.name, **schedule}
    if trigger.task_id:
        PeriodicTask.objects.filter(pk=trigger.task_id).update(**values)
    else:
        task = PeriodicTask(
            name=f"trigger {trigger.key}", task=TASK, args=json.dumps([str(trigger.key)]), **values
        )
        [trigger.task] = PeriodicTask.objects.bulk_create([task])


def store_crontab(trigger: Trigger) -> QuartzSchedule:
    crontab = QuartzSchedule(pk=trigger.crontab_id, id=trigger.crontab_id, **columns_for(trigger.cron))
    crontab.timezone = trigger.timezone
    crontab.save()
    trigger.crontab = crontab
    return crontab


def disable(trigger: Trigger) -> None:
    PeriodicTask.objects.filter(pk=trigger.task_id).update(enabled=False)


def remove(trigger: Trigger) -> None:
    """Delete the rows of a trigger that has just been deleted."""
    PeriodicTask.objects.filter(pk=trigger.task_id).delete()
    QuartzSchedule.objects.filter(pk=trigger.crontab_id).delete()


def recheck_interval(trigger: Trigger) -> timedelta:
    return timedelta(minutes=IntervalSchedule.objects.get(periodictask=trigger.task_id).every)


def point_at_recheck_interval(tenant: Tenant) -> None:
    tasks = Trigger.objects.filter(folder__tenant=tenant, task__interval__isnull=False).values("task")
    PeriodicTask.objects.filter(pk__in=tasks).update(interval=interval_of(tenant))


def interval_of(tenant: Tenant) -> IntervalSchedule:
    """The row for the tenant's re-check interval. Such rows are shared, and never edited or deleted."""
    wanted = {"every": tenant.queue_recheck_minutes, "period": IntervalSchedule.MINUTES}
    found = IntervalSchedule.objects.filter(**wanted).first()
    return found or IntervalSchedule.objects.bulk_create([IntervalSchedule(**wanted)])[0]
