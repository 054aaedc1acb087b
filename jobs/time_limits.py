"""Stopping jobs that have run out of time, and alerting on stuck ones."""

from collections.abc import Sequence
from functools import partial
from itertools import groupby

from django.db.models import QuerySet
from django.utils.translation import gettext as _

from core.db.subqueries import Among
from jobs import actions, alerting, stop_orders
from jobs.eligibility import open_jobs
from jobs.models import ON_A_ROBOT, Job, JobState, StopStrategy
from tenants import alerts, clock, sweeps
from tenants.access.actor import Actor
from tenants.sweeps import Sweep

# A pass must be over before the next is due, which may have a running job to kill.
SECONDS_FOR_WAITING_JOBS = 4


def enforce() -> None:
    """Stop overdue jobs, and alert on stuck ones. Jobs on robots come first: they can still do harm."""
    jobs = open_jobs().select_related("folder__tenant").defer(*Job.ARGUMENTS)
    sweeps.run(*_overdue(jobs.filter(state__in=ON_A_ROBOT), batch=20))
    stuck = jobs.filter(alert_at__lte=clock.now()).order_by("alert_at")
    sweeps.run(
        *_overdue(jobs.exclude(state__in=ON_A_ROBOT), batch=500),
        Sweep(_("alert on a stuck job"), stuck, _alert_on_stuck),
        seconds=SECONDS_FOR_WAITING_JOBS,
    )


def stop_if_overdue(waiting: Job) -> bool:
    """Stop a waiting job that is past its time limit, and say whether it was.

    Dispatch calls this with the job locked, so as not to start one that the sweep has yet to reach.
    """
    now = clock.now()
    for limit, strategy in ((waiting.kill_at, StopStrategy.KILL), (waiting.stop_at, StopStrategy.SOFT_STOP)):
        if limit and limit <= now:
            _stop(strategy, [waiting])
            return True
    return False


def _overdue(jobs: QuerySet[Job], batch: int) -> list[Sweep[Job]]:
    now, name = clock.now(), _("stop a job at its time limit")
    jobs = jobs.exclude(state=JobState.TERMINATING)
    to_kill = jobs.filter(kill_at__lte=now).order_by("kill_at", "pk")
    to_ask = jobs.filter(stop_at__lte=now).exclude(kill_at__lte=now).exclude(state=JobState.STOPPING)
    return [
        Sweep(name, to_kill, partial(_stop, StopStrategy.KILL), batch),
        Sweep(name, to_ask.order_by("stop_at", "pk"), partial(_stop, StopStrategy.SOFT_STOP), batch),
    ]


def _stop(strategy: str, jobs: Sequence[Job]) -> None:
    actor = stop_orders.time_limit_actor(jobs[0])
    first_told = [job for job in jobs if not _has_alerted(job, actor)]
    actions.stop_locked_jobs(actor, jobs, strategy)
    alerting.tell_of_time_limit(first_told)


def _has_alerted(job: Job, system: Actor) -> bool:
    """Whether an earlier stop order of the system has already raised an alert about this job.

    A soft stop at the time limit has, and so has a stop for the run that replaces it. A stop at the
    trigger's closing time has not.
    """
    if not job.stop_strategy or job.stopped_by != system.name:
        return False
    return job.stop_reason == system.reason or job.waits_for_earlier_runs


def _alert_on_stuck(jobs: Sequence[Job]) -> None:
    Job.objects.filter(Among("pk", [job.pk for job in jobs])).update(alert_at=None)
    for (is_pending, trigger_id), alike in groupby(sorted(jobs, key=_topic), _topic):
        *others, job = alike
        message = _("%(job)s has been running for longer than %(trigger)s allows.")
        if is_pending:
            message = _("%(job)s has been pending for longer than %(trigger)s allows.")
        names = {"job": job, "trigger": job.trigger_name}
        kind = alerts.Kind.JOB_PENDING if is_pending else alerts.Kind.JOB_RUNNING
        alerts.report(kind, trigger_id, job, message % names, times=1 + len(others))


def _topic(job: Job) -> tuple[bool, int]:
    return job.state == JobState.PENDING, job.trigger_id or 0
