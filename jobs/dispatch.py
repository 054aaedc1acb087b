"""Giving waiting jobs to free robots."""

from collections.abc import Collection

from django.db import transaction
from django.db.models import Count

from jobs.eligibility import Aim, full_machines, jobs_for, jobs_wanting_a_robot, open_jobs, robots_for
from jobs.equipping import equip
from jobs.making import later
from jobs.models import Job, JobState, Robot
from jobs.presence import require_session
from jobs.signals import job_starting
from tenants import clock, locking


@transaction.atomic
def take_job(robot: Robot) -> Job | None:
    """Start the robot's next job. Asked again before that one ends, it gives the same job."""
    machine, session = robot.machine, robot.session
    locking.lock(machine)  # for its runtimes
    locking.lock(robot)
    robot.machine = machine
    require_session(robot, session)
    if held := open_jobs().filter(robot=robot).first():
        return held
    if not _may_start(robot):
        return None
    for waiting in jobs_for(robot):
        # A receiver may end the job at once, when there is nothing for it to do.
        while job := locking.locked(waiting, skip=True).first():
            _start(job, robot)
            if job.ended_at is None:
                return job
    return None


def has_work(robot: Robot) -> bool:
    if open_jobs().filter(robot=robot).exists():
        return True
    return any(waiting.exists() for waiting in jobs_for(robot)) and _may_start(robot)


def robots_to_wake(idle: Collection[int]) -> set[int]:
    """Of these robots, longest idle first, one for each job that is waiting."""
    kinds = jobs_wanting_a_robot().values_list("folder", "process__environment", *Aim.COLUMNS)
    woken: set[int] = set()
    for folder_id, environment_id, *columns, jobs in kinds.annotate(Count("pk")):
        aim = Aim(*columns)
        if aim.robot_id is None or aim.robot_id in idle:
            free = robots_for(folder_id, environment_id, aim).filter(drained=False)
            able = set(free.exclude(machine__in=full_machines()).values_list("pk", flat=True)) - woken
            woken.update([robot_id for robot_id in idle if robot_id in able][:jobs])
    return woken


def _may_start(robot: Robot) -> bool:
    return not robot.drained and not full_machines().filter(pk=robot.machine_id).exists()


def _start(job: Job, robot: Robot) -> None:
    now = clock.now()
    job.state, job.run = JobState.RUNNING, job.run + 1
    job.robot, job.hostname, job.session = robot, robot.hostname, robot.session
    job.started_at = job.started_at or now
    job.alert_at = later(now, job.alert_running_seconds)
    job.save(update_fields=["state", "run", "robot", "hostname", "session", "started_at", "alert_at"])
    equip(job)
    if job.ended_at is None:
        job_starting.send(Job, job=job)
