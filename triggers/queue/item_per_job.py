"""Each job of a declared trigger is handed one item as it starts."""

from typing import Any

from django.dispatch import receiver
from django.utils.translation import gettext as _

from core.db import locking
from jobs import finish, job_tokens
from jobs.models import Job, JobState
from jobs.signals import job_never_ran, job_starting
from jobs.start_payload import briefing_prepared
from queues import claiming
from queues.models import ItemStatus
from triggers.models import Trigger

METADATA = ("id", "key", "queue", "status", "content", "reference", "priority", "retry_number")
INSTANTS = ("created_at", "defer_until", "deadline")


@receiver(job_starting)
def claim_item(job: Job, **kwargs: Any) -> None:
    trigger = _declared_trigger(job)
    # A resumed job still holds the item that it began with.
    if not (trigger and trigger.queue) or job.run > 1:
        return
    if claiming.claim(job_tokens.actor_for(job), trigger.queue) is None:
        finish.end(job, JobState.SUCCESSFUL, _("No item was left for it, so nothing was run."))


@receiver(briefing_prepared)
def hand_item(job: Job, briefing: dict[str, Any], **kwargs: Any) -> None:
    if job.package and job.package.declared_trigger:
        held = job.items.filter(status=ItemStatus.IN_PROGRESS).order_by("started_at")
        briefing["item"] = held.values(*METADATA, *INSTANTS).first()


@receiver(job_never_ran)
def take_item_back(job: Job, **kwargs: Any) -> None:
    """Return the item of a job that never ran, or a package that will not install would drain the queue."""
    for item in locking.locked(job.items.filter(status=ItemStatus.IN_PROGRESS)):
        item.status, item.job, item.started_at = ItemStatus.NEW, None, None
        item.save(update_fields=["status", "job", "started_at"])


def _declared_trigger(job: Job) -> Trigger | None:
    if not (job.package and job.package.declared_trigger):
        return None
    return Trigger.objects.filter(pk=job.trigger_id or 0, declared=True).select_related("queue").first()
