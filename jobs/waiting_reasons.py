"""Why a job has not started yet: what holds it, or else why it has no robot."""

from collections.abc import Collection, Iterable, Sequence
from datetime import datetime
from functools import cache
from typing import Any, NamedTuple

from django.db.models import Exists, OuterRef
from django.utils.translation import gettext as _

from jobs.eligibility import Aim, full_machines, open_jobs, robots_for
from jobs.holds import Hold, Holds, Waiting, waiting_among
from jobs.models import WANTING_A_ROBOT, Job, RobotState
from jobs.models.fleet import OFFLINE_AFTER
from tenants import clock


class Wait(NamedTuple):
    reason: str
    hold: Hold | None = None


def why_waiting(jobs: Iterable[Job]) -> dict[int, str]:
    """A sentence for each of these jobs that waits, by id."""
    return {job_id: wait.reason for job_id, wait in waits_among(jobs).items()}


def waits_among(jobs: Iterable[Job]) -> dict[int, Wait]:
    return waits_of([job.pk for job in jobs if job.state in WANTING_A_ROBOT])


def waits_of(job_ids: Collection[int]) -> dict[int, Wait]:
    """Why each of these jobs waits, by id. It asks the same `Holds` that dispatch does."""
    jobs = waiting_among(job_ids)
    holds, matching = Holds(jobs, clock.now()), cache(_matching_robots)

    def robots_of(job: Waiting) -> list[Any]:
        wish = job.wish
        aim = Aim(wish.robot_id, wish.account_id, wish.machine_id, wish.hostname)
        return matching(wish.folder_id, wish.environment_id, aim)

    return {job.pk: _wait(job, holds, robots_of(job)) for job in jobs}


def _wait(job: Waiting, holds: Holds, robots: Sequence[Any]) -> Wait:
    if hold := holds.on(job):
        return Wait(hold.reason if robots else f"{hold.reason} {_why_no_robot(robots)}", hold)
    by_machine = {machine: holds.on(job, machine) for machine in {robot.machine_id for robot in robots}}
    if (window := next(filter(None, by_machine.values()), None)) is None:
        return Wait(_why_no_robot(robots))
    if not (others := [robot for robot in robots if not by_machine[robot.machine_id]]):
        return Wait(window.reason, window)
    message = _("On some machines: %(window)s On the others: %(robots)s")
    return Wait(message % {"window": window.reason, "robots": _why_no_robot(others)})


def _matching_robots(folder_id: int, environment_id: int | None, aim: Aim) -> list[Any]:
    robots = robots_for(folder_id, environment_id, aim).annotate(
        busy=Exists(open_jobs().filter(robot=OuterRef("pk"))),
        no_runtime=Exists(full_machines().filter(pk=OuterRef("machine"))),
    )
    return list(robots)


def _why_no_robot(robots: Sequence[Any]) -> str:
    if not robots:
        return _("No robot matches its folder, environment and target.")
    if not (online := [robot for robot in robots if robot.state == RobotState.CONNECTED]):
        return _("Every matching robot is offline.")
    if not (serving := [robot for robot in online if not robot.drained]):
        return _("Every matching robot that is online is drained.")
    if not (sound := [robot for robot in serving if not robot.problem]):
        return _("Every matching robot that is online has a problem that keeps it from taking jobs.")
    if not (idle := [robot for robot in sound if not (robot.busy or robot.lost_job_id)]):
        return _("Every matching robot is busy.")
    if not (free := [robot for robot in idle if not robot.no_runtime]):
        return _("A matching robot is idle, but its machine has no runtime free.")
    return _free_when_last_heard(max(robot.last_seen_at for robot in free if robot.last_seen_at))


def _free_when_last_heard(heard_at: datetime) -> str:
    """An agent that is killed says no goodbye, so the server knows only when it last heard from it."""
    seconds = max(0, round((clock.now() - heard_at).total_seconds()))
    message = _(
        "A matching robot was free when last heard from, %(seconds)d s ago. It takes the next job if its "
        "agent is still running, and counts as offline after %(limit)d s of silence."
    )
    return message % {"seconds": seconds, "limit": OFFLINE_AFTER.total_seconds()}
