"""What people and programs do to jobs: start, stop, restart and resume."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import Any

from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils.translation import gettext as _

from core.db import locking
from core.errors import Conflict
from jobs import attempts, finish, stop_orders, targets
from jobs.create import MAX_JOBS_AT_ONCE, Order, make_jobs
from jobs.eligibility import ANYWHERE, Aim
from jobs.models import Job, JobState, Process, Robot, StopStrategy
from jobs.robots import notify
from tenants import audit, clock
from tenants.access.actor import Actor
from tenants.access.rights import Right


@transaction.atomic
def start_jobs(
    actor: Actor,
    process: Process,
    *,
    count: int = 1,
    robots: Collection[Robot] = (),
    aim: Aim = ANYWHERE,
    input_arguments: Any = None,
    priority: int | None = None,
) -> list[Job]:
    """Make one job for each of `robots`, or else `count` dynamic jobs. No pending limit applies."""
    actor.require(Right.OPERATE, process)
    if not 1 <= count <= MAX_JOBS_AT_ONCE:
        raise ValidationError({"job_count": _("Start between 1 and 10,000 jobs at once.")})
    if priority is not None and not 1 <= priority <= 100:
        raise ValidationError({"priority": _("A priority is between 1 and 100.")})
    unassigned = {
        "job_count": count > 1,
        "account": aim.account_id,
        "machine": aim.machine_id,
        "hostname": aim.hostname,
    }
    if robots and (given := [name for name, value in unassigned.items() if value]):
        raise ValidationError(dict.fromkeys(given, _("Give this or robots, not both.")))
    arguments = {} if input_arguments is None else input_arguments
    targets.check_arguments(arguments, process.input_arguments, len(robots) or count)
    targets.check_robots(process, robots)
    targets.check_hostname(process, aim)
    order = Order(process, [aim], count, input_arguments=arguments, priority=priority, started_by=actor.name)
    if robots:
        order.aims = [Aim(robot.pk) for robot in robots]
    make_jobs([order])
    audit.record(actor, "start", process, after={"jobs_created": len(order.jobs)})
    return order.jobs


@transaction.atomic
def stop_job(actor: Actor, job: Job, strategy: str = StopStrategy.SOFT_STOP) -> None:
    actor.require(Right.OPERATE, job)
    locking.lock(job)
    if job.ended_at and not job.may_be_running:
        raise Conflict(_("%(job)s has already ended.") % {"job": job})
    stop_locked_jobs(actor, [job], strategy)


def stop_locked_jobs(actor: Actor, jobs: Sequence[Job], strategy: str) -> None:
    """The caller has locked these jobs and checked the actor's rights. Those on no robot end as one set."""
    waiting, entries = [], []
    for job in jobs:
        if job.may_be_running:
            stop_orders.give(actor, job, strategy)
        else:
            stop_orders.note_on_job(actor, job, strategy)
            waiting.append(job)
            entries.append(
                audit.entry(actor, strategy, job, {"state": job.state}, {"state": JobState.STOPPED})
            )
    if waiting:
        finish.end_stopped(waiting)
        audit.record_many(entries)


def stop_jobs(actor: Actor, jobs: Collection[Job], strategy: str) -> list[Job]:
    """Stop each job, and return those stopped. One that has already ended is passed over."""
    for job in jobs:
        actor.require(Right.OPERATE, job)
    stopped = []
    for job in sorted(jobs, key=lambda job: job.pk):
        with suppress(Conflict):
            stop_job(actor, job, strategy)
            stopped.append(job)
    return stopped


@transaction.atomic
def restart_job(actor: Actor, job: Job, *, accept_unknown_outcome: bool = False) -> Job:
    """Make the next attempt at an ended job. If a retry is waiting, that one is let go instead."""
    actor.require(Right.OPERATE, job)
    locking.lock(job)
    if job.ended_at is None:
        raise Conflict(_("%(job)s has not ended, so it cannot be restarted.") % {"job": job})
    if job.process is None:
        raise Conflict(_("The process of this job has been deleted."))
    latest = attempts.lock_latest(job)
    if (job.outcome_unknown or latest.outcome_unknown) and not accept_unknown_outcome:
        raise Conflict(
            _("The outcome of this job is unknown: it may have done its work. Confirm to run it again."),
            code="outcome_unknown",
        )
    if latest.is_waiting_retry:
        retry_now(actor, latest)
        return latest
    if latest.not_before and latest.ended_at is None:
        raise Conflict(_("It is being retried already, as %(job)s.") % {"job": latest}, code="being_retried")
    order = attempts.order_after(latest, started_by=actor.name)
    make_jobs([order])
    audit.record(actor, "restart", job, after={"job": order.jobs[0].pk})
    return order.jobs[0]


@transaction.atomic
def retry_now(actor: Actor, job: Job) -> None:
    """Let a waiting retry start without its delay."""
    _lock_waiting_retry(actor, job)
    before = {"not_before": str(job.not_before)}
    attempts.bring_forward(job, clock.now())
    audit.record(actor, "retry_now", job, before, {"not_before": str(job.not_before)})
    notify.announce()


@transaction.atomic
def cancel_retry(actor: Actor, job: Job) -> None:
    """Stop a retry that waits. Unlike `stop_job`, it refuses if the retry has started meanwhile."""
    _lock_waiting_retry(actor, job)
    stop_locked_jobs(actor, [job], StopStrategy.SOFT_STOP)


def _lock_waiting_retry(actor: Actor, job: Job) -> None:
    actor.require(Right.OPERATE, job)
    locking.lock(job)
    if not job.is_waiting_retry:
        raise Conflict(_("%(job)s is not a retry that waits.") % {"job": job})


@transaction.atomic
def resume_job(actor: Actor, job: Job) -> None:
    actor.require(Right.OPERATE, job)
    locking.lock(job)
    if job.state != JobState.SUSPENDED:
        raise Conflict(_("%(job)s is not suspended.") % {"job": job})
    job.state = JobState.RESUMED
    job.save(update_fields=["state"])
    audit.record(actor, "resume", job, {"state": JobState.SUSPENDED}, {"state": job.state})
    notify.announce()
