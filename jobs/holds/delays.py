"""A retry that waits out its delay. It stands in no line until then, so dispatch never reads past it."""

from datetime import datetime

from django.db import transaction
from django.db.models import QuerySet
from django.utils.translation import gettext as _

from core.db import locking, sql
from core.db.subqueries import Among
from core.zones import spell
from jobs.holds.base import Hold, HoldKind, Waiting
from jobs.models import Job
from tenants.models import Tenant

BATCH = 1000
# Asked only whether one exists, PostgreSQL would expect many, and read every job that still waits.
FIRST_OVER = """
    SELECT id FROM jobs_job
    WHERE delayed AND ended_at IS NULL AND not_before IS NOT NULL AND not_before <= :now
    ORDER BY not_before LIMIT 1
"""


def hold_on(job: Waiting, tenant: Tenant) -> Hold:
    assert job.not_before
    reason = _("It is a retry, and waits until %s.") % spell(job.not_before, tenant.zone)
    return Hold(HoldKind.RETRY_DELAY, reason, job.not_before)


def over(now: datetime) -> QuerySet[Job]:
    return Job.objects.filter(delayed=True, ended_at=None, not_before__lte=now).order_by("not_before")


def end_those_over(now: datetime) -> None:
    """Put the jobs whose delay is over into their lines."""
    if _any_over(now=now):
        with transaction.atomic():
            due = locking.locked(over(now), skip=True)
            ids = list(due.values_list("pk", flat=True)[:BATCH])
            Job.objects.filter(Among("pk", ids)).update(delayed=False)


_any_over = sql.Query("delay_over", FIRST_OVER, sql.only_value)
