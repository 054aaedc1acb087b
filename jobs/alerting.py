"""The alerts about jobs that end badly, and what resolves those about jobs and robots."""

from collections.abc import Sequence
from datetime import timedelta
from itertools import groupby
from typing import Any

from django.db.models import Exists, OuterRef, QuerySet
from django.dispatch import Signal
from django.utils.translation import gettext as _

from jobs.eligibility import open_jobs
from jobs.models import ON_A_ROBOT, WANTING_A_ROBOT, Job, JobState, LockHolder, Robot
from jobs.stop_orders import sentences
from tenants import alerts
from tenants.alerts import Kind
from tenants.models import Alert

# A receiver returns a condition on jobs, which holds for those that a person has declared dealt with.
settled_jobs_wanted = Signal()


def tell_if_bad(job: Job) -> None:
    """Raise an alert if this job, which has just ended, faulted for good or was killed without an order."""
    killed_unasked = job.state == JobState.STOPPED and not job.stop_strategy
    if not (killed_unasked or (job.state == JobState.FAULTED and not job.retried)):
        return
    message = _("A job of %(process)s faulted. %(info)s This was attempt %(attempt)d.")
    if killed_unasked:
        message = _("A job of %(process)s was stopped. %(info)s This was attempt %(attempt)d.")
    elif job.attempt > 1:
        message = _("A job of %(process)s faulted at attempt %(attempt)d, and is not retried. %(info)s")
    message %= {"process": job.process_name, "attempt": job.attempt, "info": _with_exit_code(job)}
    if job.outcome_unknown:  # A dead host takes the jobs of many processes with it.
        message = sentences(message, _("Its host is %s.") % job.hostname)
        alerts.report(Kind.OUTCOME_UNKNOWN, f"{job.folder_id}:{job.hostname}", job, message)
    else:
        alerts.report(Kind.JOB_FAULTED, job.process_id, job, message)


def exit_sentence(exit_code: int | None) -> str:
    return _("It exited with code %(code)s.") % {"code": exit_code}


def _with_exit_code(job: Job) -> str:
    """The job's `info` with its exit code, which `info` leaves out if something else went wrong too."""
    exited = exit_sentence(job.exit_code)
    return sentences(job.info, exited) if (job.exit_code or 0) > 0 and exited not in job.info else job.info


def tell_of_time_limit(jobs: Sequence[Job]) -> None:
    def process_of(job: Job) -> int:
        return job.process_id or 0

    for process_id, alike in groupby(sorted(jobs, key=process_of), process_of):
        *others, job = alike
        message = _("%(job)s reached the time limit of %(trigger)s, and is being stopped.")
        if job.ended_at:
            message = _(
                "%(job)s reached the time limit of %(trigger)s while it had no robot, and was stopped."
            )
        names = {"job": job, "trigger": job.trigger_name}
        alerts.report(Kind.TIME_LIMIT, process_id, job, message % names, times=1 + len(others))


@alerts.is_over(Kind.JOB_FAULTED, Kind.TIME_LIMIT)
def _works_again(alert: Alert) -> bool:
    """Whether a later job of the process has succeeded, or the failed one has been dealt with.

    A job that was made before the failure does not count: it may be another part of the same run.
    """
    job = Job.objects.filter(pk=alert.object_id)
    later = Job.objects.filter(process__in=job.values("process"), pk__gt=alert.object_id)
    if later.filter(state=JobState.SUCCESSFUL, stop_strategy="", created_at__gte=alert.last_at).exists():
        return True
    return not _unsettled(job.exclude(process=None)).exists()


@alerts.is_over(Kind.OUTCOME_UNKNOWN)
def _are_accounted_for(alert: Alert) -> bool:
    hostname = Job.objects.filter(pk=alert.object_id).values("hostname")
    times = (alert.first_at - timedelta(minutes=1), alert.last_at)
    lost = Job.objects.filter(
        folder=alert.folder_id, hostname__in=hostname, outcome_unknown=True, ended_at__range=times
    )
    restarted = Job.objects.filter(previous_attempt_id=OuterRef("pk"))
    return not _unsettled(lost.exclude(Exists(restarted)).exclude(process=None)).exists()


@alerts.is_over(Kind.JOB_PENDING)
def _none_is_still_pending(alert: Alert) -> bool:
    return not _of_its_trigger(alert).filter(state=JobState.PENDING).exists()


@alerts.is_over(Kind.JOB_RUNNING)
def _none_is_still_running(alert: Alert) -> bool:
    return not _of_its_trigger(alert).filter(state__in=ON_A_ROBOT).exists()


@alerts.is_over(Kind.JOB_UNSTARTABLE)
def _waits_no_more(alert: Alert) -> bool:
    return not Job.objects.filter(pk=alert.object_id, state__in=WANTING_A_ROBOT).exists()


@alerts.is_over(Kind.LOCKS_KEPT)
def _holds_no_lock(alert: Alert) -> bool:
    return not LockHolder.objects.filter(job=alert.object_id).exists()


@alerts.is_over(Kind.ROBOT_LOST)
def _all_are_back(alert: Alert) -> bool:
    """Whether the host's robots that fell silent are connected again.

    The alert names the last of them. A robot that had left well before the alert does not count.
    """
    robot = Robot.objects.filter(pk=alert.object_id).first()
    if robot is None:
        return True
    times = (alert.first_at - timedelta(minutes=5), alert.last_at - timedelta(minutes=2))
    away = Robot.objects.filter(machine=robot.machine_id, hostname=robot.hostname, connected=False)
    return robot.connected and not away.filter(last_seen_at__range=times).exists()


@alerts.is_over(Kind.ROBOT_PROBLEM)
def _serves_again(alert: Alert) -> bool:
    return not Robot.objects.filter(pk=alert.object_id).exclude(problem="").exists()


def _of_its_trigger(alert: Alert) -> QuerySet[Job]:
    """The open jobs of the same trigger as the alert's job, that are no younger than it."""
    trigger = Job.objects.filter(pk=alert.object_id).values("trigger_id")
    return open_jobs().filter(trigger_id__in=trigger, pk__lte=alert.object_id)


def _unsettled(jobs: QuerySet[Job]) -> QuerySet[Job]:
    answers: Any = settled_jobs_wanted.send(Job)
    for _receiver, condition in answers:
        jobs = jobs.exclude(condition)
    return jobs
