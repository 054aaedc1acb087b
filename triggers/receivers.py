"""What triggers of every kind do when something below them changes. A kind's folder has its own receivers."""

from collections.abc import Sequence
from typing import Any

from django.dispatch import receiver
from django.utils.translation import gettext_lazy

from calendars.changes import calendar_changed, calendar_changing, calendar_zone_changed
from calendars.models import Calendar
from core.db import sql
from jobs.models import Job, JobState
from jobs.signals import job_suspended, jobs_ended
from tenants import clock, deletion
from tenants.editing import Edit
from tenants.models import Tenant
from tenants.tenancy import tenant_changed
from triggers import kinds
from triggers.engine import loading
from triggers.engine.events import remind
from triggers.models import Cause, Trigger
from triggers.zone_changes import follow_zone, following


@receiver(job_suspended)
def on_job_suspended(job: Job, **kwargs: Any) -> None:
    on_jobs_over([job])


@receiver(jobs_ended)
def on_jobs_over(jobs: Sequence[Job], **kwargs: Any) -> None:
    """Each trigger gets one reminder, however many of its jobs ended together."""
    listening = set(_counting_faults(ids=[job.trigger_id for job in jobs if job.trigger_id]))
    for kind in kinds.every():
        listening.update(kind.listening_to(jobs))
    faulted = {job.trigger_id for job in jobs if job.state == JobState.FAULTED}
    fruitless = {job.trigger_id for job in jobs if _was_fruitless(job)}
    # Disabled ones too: one that is being enabled at this moment may still count these jobs.
    for trigger_id in sorted(listening):
        remind(trigger_id, Cause.JOB_ENDED, faulted=trigger_id in faulted, fruitless=trigger_id in fruitless)


@receiver(calendar_changing)
def settle_under_old_days(calendar: Calendar, **kwargs: Any) -> None:
    loading.lock_ids(calendar.triggers.all())
    for kind, ids in kinds.ids_by_kind(calendar.triggers.filter(enabled=True)).items():
        kind.settle(ids, clock.now())


@receiver(calendar_changed)
def follow_new_days(calendar: Calendar, **kwargs: Any) -> None:
    for kind, ids in kinds.ids_by_kind(calendar.triggers.filter(enabled=True)).items():
        kind.calendar_changed(ids, clock.now())


@receiver(calendar_zone_changed)
def on_calendar_zone_changed(edit: Edit[Calendar], **kwargs: Any) -> None:
    follow_zone(edit, following(edit.obj), edit.obj.zone)


@receiver(tenant_changed)
def on_tenant_changed(edit: Edit[Tenant], **kwargs: Any) -> None:
    if edit.changes("timezone"):
        follow_zone(edit, following(edit.obj), edit.obj.zone)


deletion.protect(Trigger, "robots", gettext_lazy("%(name)s is a target of %(names)s."))


def _was_fruitless(job: Job) -> bool:
    # A job that suspends with an item in hand is waiting for something, not broken.
    return not (job.gave_result or (job.state == JobState.SUSPENDED and job.claimed_item))


_counting_faults = sql.Query(
    "counting_faults",
    f"SELECT id FROM triggers_trigger WHERE id {sql.among(':ids')} AND disable_after_faults IS NOT NULL",
    sql.only_value,
)
