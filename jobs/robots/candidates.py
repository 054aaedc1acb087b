"""What dispatch reads: how a robot stands, and the few waiting jobs that could be its next."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from core.db import sql
from jobs import lines
from jobs.eligibility import IS_FULL, MAY_RUN
from jobs.holds import delays
from jobs.holds.base import JOBS, WAITING, WAITING_WIDTH, Waiting, waiting_jobs
from jobs.models import Job, Machine, Package, Process, Robot
from tenants import clock
from tenants.models import Folder, Tenant


class Standing(NamedTuple):
    holds_a_job: bool = False
    machine_is_full: bool = False
    first_assigned_job: int | None = None
    first_other_job: int | None = None  # whether or not this robot may run it
    first_past_its_delay: int | None = None


class Locked(NamedTuple):
    waiting: Waiting
    job: Job  # with its process, and that one's folder, tenant and package


def standing_of(robot: Robot) -> Standing:
    now = clock.now()
    standing = _standing.first(robot_id=robot.pk, now=now)
    if standing and standing.first_past_its_delay:
        delays.end_those_over(now)
        standing = _standing.first(robot_id=robot.pk, now=now)
    return standing or Standing()  # It has no row if it has just been deleted.


def first_in_front(robot: Robot, assignee: int) -> list[Waiting]:
    return _first_in_front(assignee=assignee, **_traits(robot))


def lock_first_in_front(robot: Robot, assignee: int) -> Locked | None:
    return _locked_in_front.first(assignee=assignee, **_traits(robot))


def heads(robot: Robot, assignee: int) -> list[Waiting]:
    return _heads(assignees=[assignee], **_traits(robot))


def _traits(robot: Robot) -> dict[str, Any]:
    own = {name: getattr(robot, name) for name in ("account_id", "machine_id", "hostname")}
    return {"robot_id": robot.pk, "tenant_id": robot.machine.tenant_id, **own}


def _locked(row: Sequence[Any]) -> Locked:
    return Locked(Waiting.from_row(row[:WAITING_WIDTH]), _JOB(row[WAITING_WIDTH:]))


_ROBOT = sql.Columns(Robot, "robot", machine=sql.Columns(Machine, "machine"))
_ROBOTS = "jobs_robot robot JOIN jobs_machine machine ON machine.id = robot.machine_id"
_FOLDER = sql.Columns(Folder, "folder", tenant=sql.Columns(Tenant, "tenant"))
_PROCESS = sql.Columns(Process, "process", folder=_FOLDER, package=sql.Columns(Package, "package"))
_JOB = sql.Columns(Job, "job", process=_PROCESS)
_WHOLE_JOBS = f"""
    SELECT {WAITING}, {_JOB} FROM {JOBS}
    LEFT JOIN tenants_tenant tenant ON tenant.id = folder.tenant_id
    LEFT JOIN jobs_package package ON package.id = process.package_id
"""
_LOCK_ONE = f"LIMIT 1 {sql.locking('job', skip=True)}"
_IN_FRONT = f"{lines.in_front(':assignee')} AND {MAY_RUN}"

# The machine is locked too, so that its runtimes can be counted.
locked_robot = sql.Query(
    "locked_robot",
    f"SELECT {_ROBOT} FROM {_ROBOTS} WHERE robot.id = :robot_id {sql.locking('machine', 'robot')}",
    _ROBOT,
)
all_heads = waiting_jobs("all_heads", lines.at_a_head(":assignees"))
lock_first_in_line = sql.Query(
    "locked_in_line", f"{_WHOLE_JOBS} WHERE {lines.in_line(':assignee', ':line')} {_LOCK_ONE}", _locked
)
line_lengths: sql.Query[tuple[int, int]] = sql.Query(
    "line_lengths",
    f"""SELECT head.id, (
        SELECT COUNT(*) FROM (
            SELECT 1 FROM jobs_job job WHERE {lines.in_line("COALESCE(head.for_robot_id, 0)", "head.line")}
            LIMIT :most
        ) counted
    ) FROM jobs_job head WHERE head.id {sql.among(":ids")}""",
)
_standing = sql.Query(
    "standing",
    f"""SELECT EXISTS (SELECT 1 FROM jobs_job WHERE robot_id = robot.id AND ended_at IS NULL), {IS_FULL},
        ({lines.first_ids(":robot_id", 1)}), ({lines.first_ids(str(lines.ANY_ROBOT), 1)}),
        ({delays.FIRST_OVER})
    FROM {_ROBOTS} WHERE robot.id = :robot_id""",
    Standing._make,
)
_first_in_front = waiting_jobs("first_in_front", _IN_FRONT, "LIMIT 1")
_locked_in_front = sql.Query(
    "locked_in_front", f"{_WHOLE_JOBS} WHERE {_IN_FRONT} ORDER BY {lines.TURN} {_LOCK_ONE}", _locked
)
_heads = waiting_jobs("heads", f"{lines.at_a_head(':assignees')} AND {MAY_RUN}")
