"""Jobs that count as running although their robot has fallen silent."""

from collections.abc import Iterable

from django.utils.translation import gettext as _

from jobs.models import ON_A_ROBOT, Job, Robot, RobotState
from jobs.robots.presence import LOST_AFTER
from tenants import clock


def silence_notices(jobs: Iterable[Job]) -> dict[int, str]:
    """A sentence for each of these jobs whose robot is disconnected, by id."""
    held = {job.robot_id: job.pk for job in jobs if job.state in ON_A_ROBOT and job.robot_id}
    robots = Robot.objects.filter(pk__in=held).only("connected", "last_seen_at")
    return {held[robot.pk]: _notice(robot) for robot in robots if robot.state == RobotState.DISCONNECTED}


def _notice(robot: Robot) -> str:
    assert robot.last_seen_at
    message = _(
        "Its robot has been silent for %(seconds)d s, so the job may or may not be running. "
        "After %(limit)d s of silence it is given up as outcome unknown."
    )
    silence = clock.now() - robot.last_seen_at
    return message % {"seconds": silence.total_seconds(), "limit": LOST_AFTER.total_seconds()}
