"""Soft-stopping a queue trigger's jobs when its working hours end.

It is housekeeping and not part of an evaluation, so that it also covers a trigger that is paused or disabled.
"""

from collections.abc import Sequence
from datetime import datetime
from functools import partial

from django.utils.translation import gettext as _

from core.zones import spell
from jobs import actions
from jobs.eligibility import open_jobs
from jobs.models import Job, JobState, StopStrategy
from tenants import clock, sweeps
from tenants.access.actor import Actor
from triggers.models import QueueTrigger, Trigger
from triggers.queue import working_hours

BATCH = 50


def stop_jobs_at_closing() -> None:
    """Jobs that were started after closing, and suspended jobs, are left alone."""
    now = clock.now()
    jobs = open_jobs().filter(stop_strategy="").exclude(state=JobState.SUSPENDED)
    triggers = QueueTrigger.objects.filter(stop_at_closing=True, pk__in=jobs.values("trigger_id"))
    work = []
    for trigger in triggers.select_related("folder__tenant").defer("input_arguments"):
        assert trigger.working_from is not None and trigger.working_until is not None
        closed = working_hours.closed_since(
            now, trigger.timezone, trigger.working_from, trigger.working_until
        )
        if closed:
            its_jobs = jobs.filter(trigger_id=trigger.pk, created_at__lt=closed).order_by("pk")
            stop = partial(_stop, trigger, closed)
            work.append(sweeps.Sweep(_("stop a job at closing"), its_jobs, stop, BATCH, by_tenant=False))
    if work:
        sweeps.run(*work)


def _stop(trigger: Trigger, closed: datetime, jobs: Sequence[Job]) -> None:
    reason = _("The working hours of its trigger ended at %s.") % spell(closed, trigger.timezone)
    actions.stop_locked_jobs(
        Actor.system(trigger.folder.tenant).because(reason), jobs, StopStrategy.SOFT_STOP
    )
