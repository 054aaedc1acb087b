"""How a job ends: by its agent's report, or by the server's decision."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils.translation import gettext as _

from core.db import bulk, sql
from core.limits import validate_json_object
from jobs import alerting, attempts, stop_orders
from jobs.holds import locks
from jobs.models import Job, JobState, StopStrategy
from jobs.robots import notify
from jobs.signals import job_ended, job_never_ran, job_suspended, jobs_ended
from jobs.stop_orders import sentences
from tenants import clock


@dataclass
class Result:
    exit_code: int | None = None
    error: str = ""
    output_arguments: Any = field(default_factory=dict)
    killed: bool = False
    suspended: bool = False
    started: bool = True
    stop_noticed: bool | None = None


@transaction.atomic
def finish(job: Job, result: Result) -> None:
    """A repeated report changes nothing. A late one replaces an unknown outcome."""
    if not _lock_same_run(job):
        return
    late = job.outcome_unknown
    job.stop_noticed = job.stop_noticed or result.stop_noticed
    job.exit_code, job.outcome_unknown = result.exit_code, False
    state, info = _verdict(job, result, _keep_output(job, result.output_arguments))
    if late:
        info = sentences(info, _("The result arrived late, after the outcome was given up as unknown."))
    if job.run == 1 and not result.started:
        job_never_ran.send(Job, job=job)
    if state == JobState.SUSPENDED:
        _suspend(job, info)
    else:
        end(job, state, info, may_retry=not late)  # Someone may have done the work by hand meanwhile.


@transaction.atomic
def hand_back(job: Job, why: str) -> None:
    """Let a job wait for a robot again. Its command never began, so it cannot run twice."""
    if not _lock_same_run(job):
        return
    if job.outcome_unknown or job.stop_strategy:
        # Someone may have restarted the lost job since, and nobody wants the stopped one.
        finish(
            job,
            Result(
                error=why,
                started=False,
                killed=bool(job.stop_strategy),
                output_arguments=job.output_arguments,
            ),
        )
        return
    if job.run == 1:
        job_never_ran.send(Job, job=job)
        job.log_chunks.all().delete()  # the next robot writes the log from its start
        job.started_at, job.claimed_item = None, False
    job.run -= 1
    job.hostname = ""
    _leave_robot(job, JobState.RESUMED if job.run else JobState.PENDING, why)


def _lock_same_run(job: Job) -> bool:
    """Whether the run that the caller read is still to be reported on."""
    run = job.run, job.session
    _lock(job)
    return (job.run, job.session) == run and job.may_be_running


def _keep_output(job: Job, output: Any) -> str:
    """Returns why it could not be kept, if so."""
    try:
        validate_json_object(output)
    except ValidationError as error:
        return _("Its output arguments were refused. %(why)s") % {"why": " ".join(error.messages)}
    job.output_arguments = output
    return ""


def _verdict(job: Job, result: Result, output_error: str) -> tuple[str, str]:
    failure = result.error or output_error or _exit_failure(result.exit_code)
    # A kill ends the job's token at once, so the script may fail on that before its agent gets to it.
    cut_off = failure and job.stop_strategy == StopStrategy.KILL and job.stop_noticed
    if result.killed or cut_off:
        return JobState.STOPPED, stop_orders.carried_out(job) if job.stop_strategy else _(
            "Its agent killed it."
        )
    if failure:
        return JobState.FAULTED, sentences(failure, stop_orders.aftermath(job))
    if result.suspended:
        return (
            (JobState.STOPPED, stop_orders.carried_out(job))
            if job.stop_strategy
            else (JobState.SUSPENDED, "")
        )
    return JobState.SUCCESSFUL, stop_orders.aftermath(job)


def _exit_failure(exit_code: int | None) -> str:
    if exit_code and exit_code < 0:
        return _("It was ended by signal %d.") % -exit_code
    return "" if exit_code == 0 else alerting.exit_sentence(exit_code)


def _suspend(job: Job, info: str) -> None:
    _leave_robot(job, JobState.SUSPENDED, info)
    job_suspended.send(Job, job=job)


def _leave_robot(job: Job, state: str, info: str) -> None:
    job.state, job.info = state, info
    job.robot = job.ended_at = job.alert_at = job.token_revoked_at = None
    job.save()
    locks.give_back(job)
    notify.announce()


def end(job: Job, state: str, info: str = "", *, may_retry: bool = True) -> None:
    job.state, job.info, job.ended_at = state, info, clock.now()
    job.retried = bool(may_retry and state == JobState.FAULTED and attempts.retry(job))
    bulk.save(job)
    if job.robot_id and not job.outcome_unknown:
        locks.give_back(job)
    _announce_ends([job])
    alerting.tell_if_bad(job)
    if job.outcome_unknown:
        locks.alert_if_kept(job)
    if job.robot_id:
        notify.announce()  # a runtime came free


def end_stopped(jobs: Sequence[Job]) -> None:
    """End jobs that are on no robot, by the stop order that each has been given."""
    now = clock.now()
    for job in jobs:
        job.state, job.info, job.ended_at = JobState.STOPPED, stop_orders.carried_out(job), now
    bulk.update(jobs, ("state", "info", "ended_at", "stop_strategy", "stopped_by", "stop_reason"))
    _announce_ends(jobs)


def _announce_ends(jobs: Sequence[Job]) -> None:
    for job in jobs:
        job_ended.send(Job, job=job)
    jobs_ended.send(Job, jobs=jobs)


def end_unknown(job: Job, cause: str) -> None:
    job.outcome_unknown = True
    info = _("Outcome unknown: %(cause)s It may still be working.") % {"cause": cause}
    end(job, JobState.FAULTED, sentences(info, stop_orders.progress(job)))


_lock = sql.locker(Job)
