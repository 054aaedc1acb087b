"""What a job's page says of its attempts, and of what holds it."""

from typing import Any

from django.utils.translation import gettext as _

from jobs import attempts
from jobs.holds import Hold, HoldKind
from jobs.models import Job
from tenants.access.actor import Actor
from tenants.admin import display

HELD_BY = {HoldKind.WINDOW: "maintenancewindow", HoldKind.EARLIER_RUN: "run", HoldKind.LOCK: "lock"}


def attempts_of(job: Job) -> dict[str, Any]:
    every = list(attempts.attempts_at(job).defer(*Job.ARGUMENTS))
    retry = every[-1] if every and every[-1].is_waiting_retry else None
    return {
        "attempts": every if len(every) > 1 else [],
        "attempt_words": attempt_words(job),
        "retry": retry,
        "retry_words": retry and attempt_words(retry, job.process.retries if job.process else 0),
    }


def attempt_words(job: Job, retries: int | None = None) -> str:
    """Such as "attempt 2 of 4". Empty for a first attempt that was not retried."""
    if retries is None:
        retries = job.process.retries if job.process and (job.retried or job.attempt > 1) else 0
    if retries and job.attempt <= retries + 1:
        return _("attempt %(attempt)d of %(most)d") % {"attempt": job.attempt, "most": retries + 1}
    return _("attempt %d") % job.attempt if job.attempt > 1 else ""


def links_to(actor: Actor, hold: Hold | None) -> list[str]:
    """What holds the job, and the jobs that it waits for, as far as the reader may see those."""
    if hold is None or hold.object_id is None:
        return []
    jobs = actor.visible(Job.objects.filter(pk__in=hold.job_ids)).only("process_name")
    cause = display.link_by_name(HELD_BY[hold.kind], hold.object_id, str(hold.kind.label))
    return [cause, *map(display.link_to, jobs)]
