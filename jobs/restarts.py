"""What a restart keeps of an ended job, and where it differs from it."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from django.db.models import Q
from django.utils.translation import gettext as _

from core.db.subqueries import Among
from jobs.models import Job, JobState
from jobs.signals import restart_considered


def given_arguments(job: Job) -> dict[str, Any]:
    """Its arguments without its version's defaults, since the next job may run another version."""
    defaulted = _guess_at_defaults(job) if job.defaulted_arguments is None else job.defaulted_arguments
    return {name: value for name, value in job.input_arguments.items() if name not in defaulted}


def warnings(job: Job) -> list[str]:
    """What someone should know before restarting it. Select `process__package` with the job."""
    package = job.process.package if job.process else None
    found = []
    if job.process and job.package_version and (package is None or package.pk != job.package_id):
        message = _("It ran version %(old)s. The new job runs %(new)s, with the defaults that go with that.")
        found.append(message % {"old": job.package_version, "new": package or _("its process's own command")})
        if job.defaulted_arguments is None:
            found.append(_unrecorded_defaults(job))
    if package and package.declared_trigger and job.trigger_id:
        found.append(
            _(
                "The new job is handed the next item in the queue, if there is one, and not this job's item. "
                "To work an item again, retry the item instead."
            )
        )
    return found


def overtaking(jobs: Sequence[Job]) -> dict[int, Job]:
    """For each job's id, the last of its later attempts that is open, lost or successful, if there is one."""
    firsts = {job.first_attempt_id or job.pk for job in jobs}
    in_hand = Q(ended_at=None) | Q(state=JobState.SUCCESSFUL, stop_strategy="") | Q(outcome_unknown=True)
    attempts = Job.objects.filter(Among("first_attempt_id", firsts), in_hand).order_by("attempt")
    by_first: dict[int | None, list[Job]] = defaultdict(list)
    for attempt in attempts.defer(*Job.ARGUMENTS):
        by_first[attempt.first_attempt_id].append(attempt)
    return {
        job.pk: later
        for job in jobs
        for later in by_first[job.first_attempt_id or job.pk]
        if later.attempt > job.attempt
    }


def repeated_work(job: Job) -> list[str]:
    """Why a restart may do work that is done already, or is being done."""
    found = [answer for _receiver, answer in restart_considered.send(Job, job=job) if answer]
    later = overtaking([job]).get(job.pk)
    if later is None or later.is_waiting_retry:  # A restart lets that retry go, and makes no other job.
        return found
    if later.outcome_unknown:
        message = _("The outcome of attempt %(attempt)d, %(job)s, is unknown: it may have done the work.")
    elif later.ended_at:
        message = _("Attempt %(attempt)d has succeeded, as %(job)s. A restart does the work again.")
    else:
        message = _("Attempt %(attempt)d has not ended, as %(job)s. A restart does the work a second time.")
    return [message % {"attempt": later.attempt, "job": later}, *found]


def _guess_at_defaults(job: Job) -> list[str]:
    """The first release did not record which arguments came from the package."""
    defaults = job.package.arguments if job.package else {}
    return [
        name for name, value in job.input_arguments.items() if name in defaults and defaults[name] == value
    ]


def _unrecorded_defaults(job: Job) -> str:
    if job.package_id is None:
        return _("Which arguments were defaults was not recorded, so the new job keeps them all.")
    return _("Which arguments were defaults was not recorded. Those equal to the old defaults are left out.")
