"""Giving waiting jobs to free robots."""

import logging
import socket
from collections.abc import Collection, Sequence
from datetime import datetime
from typing import NamedTuple

from django.db import InterfaceError, OperationalError, transaction
from django.utils.translation import gettext as _

from core.db import bulk
from jobs import time_limits
from jobs.eligibility import FreeRobots, open_jobs
from jobs.holds import Holds, Waiting, delays, locks
from jobs.lines import ANY_ROBOT
from jobs.models import Job, JobState, Robot
from jobs.robots import candidates
from jobs.robots.presence import require_session
from jobs.secrets.encryption import KeyMissing
from jobs.signals import job_starting
from jobs.start_payload import equip
from tenants import alerts, clock

# A request that has met so many jobs past their time limit gives none, and its agent asks again.
OVERDUE_IN_A_TAKE = 20

logger = logging.getLogger(__name__)


class _Choice(NamedTuple):
    """A locked job, with its process, that nothing held at the instant `at`."""

    job: Job
    locks: list[locks.LockState]
    at: datetime


class _CannotStart(Exception):
    def __init__(self, job: Job, error: Exception) -> None:
        self.job, self.error = job, error


def take_job(robot: Robot, without_processes: Collection[int] = ()) -> Job | None:
    """Start the robot's next job. Asked again before that one ends, it gives the same job.

    A job whose start raises stays Pending, and the jobs of other processes are tried. If none of them
    starts either, the error is raised, so that the agent pauses before it asks again.
    """
    passed_over, error = set(without_processes), None
    while True:
        try:
            job = _take(robot, passed_over)
        except locks.JustTaken:
            continue  # The next look sees the new holder.
        except _CannotStart as failure:
            assert failure.job.process_id
            passed_over.add(failure.job.process_id)
            error = failure.error
            _report(failure.job, error)
        else:
            if error and not job:
                raise error
            return job


def has_work(robot: Robot) -> bool:
    standing, now = candidates.standing_of(robot), clock.now()
    return standing.holds_a_job or any(
        _unheld(robot, among(robot, assignee), now)[1]
        for assignee in _assignees(robot, standing)
        for among in (candidates.first_in_front, candidates.heads)
    )


def robots_to_wake(idle: Collection[int]) -> set[int]:
    """Of these robots, longest idle first, one for each job that is waiting."""
    now = clock.now()
    delays.end_those_over(now)
    heads = candidates.all_heads(assignees=[ANY_ROBOT, *idle])
    if not heads:
        return set()
    free, holds = FreeRobots(idle), Holds(heads, now)
    able = {
        job.pk: robots
        for job in heads
        if (robots := holds.allowed_robots(job, free.able(job.wish), free.machine_of))
    }
    with_a_choice = [job_id for job_id, robots in able.items() if len(robots) > 1]
    lengths = dict(candidates.line_lengths(ids=with_a_choice, most=len(idle))) if with_a_choice else {}
    place = {robot_id: position for position, robot_id in enumerate(idle)}
    woken: set[int] = set()
    for job_id in sorted(able, key=lambda job_id: len(able[job_id]) > 1):  # Those with no choice go first.
        woken.update(sorted(able[job_id] - woken, key=place.__getitem__)[: lengths.get(job_id, 1)])
    return woken


@transaction.atomic
def _take(robot: Robot, passed_over: Collection[int]) -> Job | None:
    session, [robot] = robot.session, candidates.locked_robot(robot_id=robot.pk)
    require_session(robot, session)
    standing = candidates.standing_of(robot)
    if standing.holds_a_job and (held := open_jobs().filter(robot=robot).first()):
        return held
    overdue = 0
    for assignee in _assignees(robot, standing):
        # A receiver may end the job at once, when there is nothing for it to do.
        while overdue < OVERDUE_IN_A_TAKE and (choice := _lock_next_job(robot, assignee, passed_over)):
            job = choice.job
            try:
                if time_limits.stop_if_overdue(job):
                    overdue += 1
                else:
                    _start(choice, robot)
            except (locks.JustTaken, OperationalError, InterfaceError):
                raise  # These are no fault of the job, which keeps its turn.
            except Exception as error:
                raise _CannotStart(job, error) from error
            if job.ended_at is None:
                return job
    return None


def _lock_next_job(robot: Robot, assignee: int, passed_over: Collection[int]) -> _Choice | None:
    now = clock.now()
    if not passed_over and (first := candidates.lock_first_in_front(robot, assignee)):
        holds = Holds([first.waiting], now)
        if not holds.on(first.waiting, robot.machine_id):
            return _Choice(first.job, holds.locks_of(first.waiting), now)
    holds, heads = _unheld(robot, candidates.heads(robot, assignee), now)
    found: list[candidates.Locked] = []
    for head in heads:
        # If someone has locked the head, the job behind it may have to give way to another line.
        if any(each.waiting.turn < head.turn for each in found):
            break
        if head.process_id not in passed_over:
            found += candidates.lock_first_in_line(assignee=assignee, line=head.line)
    best = min(found, key=lambda each: each.waiting.turn, default=None)
    return best and _Choice(best.job, holds.locks_of(best.waiting), now)


def _unheld(robot: Robot, jobs: Sequence[Waiting], now: datetime) -> tuple[Holds, list[Waiting]]:
    holds = Holds(jobs, now)
    return holds, [job for job in jobs if not holds.on(job, robot.machine_id)]


def _assignees(robot: Robot, standing: candidates.Standing) -> list[int]:
    """Whose waiting jobs the robot should try, in this order: its own, and then those of any robot."""
    # An agent's goodbye may overtake its last request, and nobody would ever miss the job that it started.
    if not robot.connected or robot.drained or robot.problem or standing.machine_is_full:
        return []
    waiting = {robot.pk: standing.first_assigned_job, ANY_ROBOT: standing.first_other_job}
    return [assignee for assignee, job_id in waiting.items() if job_id]


def _start(choice: _Choice, robot: Robot) -> None:
    job, now = choice.job, choice.at
    locks.take(job, choice.locks, now)
    job.state, job.run = JobState.RUNNING, job.run + 1
    job.robot, job.hostname, job.session = robot, robot.hostname, robot.session
    job.started_at = job.started_at or now
    job.alert_at = clock.later(now, job.alert_running_seconds)
    bulk.update([job], ("state", "run", "robot_id", "hostname", "session", "started_at", "alert_at"))
    equip(job)
    if job.ended_at is None:
        job_starting.send(Job, job=job)


def _report(job: Job, error: Exception) -> None:
    if isinstance(error, KeyMissing):
        cause = _("Server %(host)s says: %(why)s") % {"host": socket.gethostname(), "why": error}
        logger.error("Job %s could not be started. %s", job.pk, error)
    else:
        cause = _("The server's log has the %s.") % type(error).__name__
        logger.error("Job %s could not be started.", job.pk, exc_info=error)
    message = _("%(job)s could not be started, and keeps waiting. %(cause)s") % {"job": job, "cause": cause}
    alerts.report(alerts.Kind.JOB_UNSTARTABLE, job.process_id, job, message)
