"""A job that was made just as its process or its target was being deleted."""

from typing import Any

from django.db.models import QuerySet
from django.dispatch import receiver
from django.utils.translation import gettext as _

from core.db.history_links import HistoryLink
from jobs import actions
from jobs.models import Job, StopStrategy
from tenants.access.actor import Actor
from tenants.leftovers import clearing_link


@receiver(clearing_link, sender=Job)
def stop_open_jobs(rows: QuerySet[Job], link: HistoryLink, **kwargs: Any) -> None:
    """With its link cleared, such a job could run anywhere."""
    # Filtered here and not in SQL, where PostgreSQL might go through all open jobs to find these few.
    for job in rows.select_related("folder__tenant").defer(*Job.ARGUMENTS):
        if job.ended_at is None:
            actor = Actor.system(job.folder.tenant).because(_("Its %s was deleted.") % link.verbose_name)
            actions.stop_locked_jobs(actor, [job], StopStrategy.KILL)
