"""Which robot may run which job. The rule is asked from both sides, so its forms stand together."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

from django.db.models import Count, Exists, F, OuterRef, Q, QuerySet

from core.db import sql
from jobs.models import Job, Machine, Robot

Serves = Machine.folders.through


@dataclass(frozen=True)
class Aim:
    """Where a job may run: on one robot, or on any that matches the narrowing."""

    robot_id: int | None = None
    account_id: int | None = None
    machine_id: int | None = None
    hostname: str = ""

    COLUMNS = ("for_robot_id", "for_account_id", "for_machine_id", "for_hostname")

    @classmethod
    def of(cls, job: Job) -> Self:
        return cls(*(getattr(job, column) for column in cls.COLUMNS))


ANYWHERE = Aim()


def open_jobs() -> QuerySet[Job]:
    return Job.objects.filter(ended_at=None)


def robots_for(folder_id: int, environment_id: int | None = None, aim: Aim = ANYWHERE) -> QuerySet[Robot]:
    """The robots that may run such a job, whether or not they are connected or free."""
    served = Serves.objects.filter(machine=OuterRef("machine"))
    wanted = {
        "environments": environment_id,
        "pk": aim.robot_id,
        "account": aim.account_id,
        "machine": aim.machine_id,
        "hostname__iexact": aim.hostname,
    }
    return Robot.objects.filter(
        ~Exists(served) | Exists(served.filter(folder=folder_id)),
        machine__tenant__folder=folder_id,
        **{lookup: value for lookup, value in wanted.items() if value},
    )


# The rule of `robots_for` from the robot's side, for a `job` that is joined to its `process` and `folder`.
MAY_RUN = """
    folder.tenant_id = :tenant_id
    AND (
        NOT EXISTS (SELECT 1 FROM jobs_machine_folders WHERE machine_id = :machine_id)
        OR job.folder_id IN (SELECT folder_id FROM jobs_machine_folders WHERE machine_id = :machine_id)
    )
    AND (
        process.environment_id IS NULL
        OR process.environment_id IN (
            SELECT environment_id FROM jobs_environment_robots WHERE robot_id = :robot_id
        )
    )
    AND (job.for_robot_id IS NULL OR job.for_robot_id = :robot_id)
    AND (job.for_account_id IS NULL OR job.for_account_id = :account_id)
    AND (job.for_machine_id IS NULL OR job.for_machine_id = :machine_id)
    AND (job.for_hostname = '' OR UPPER(job.for_hostname) = UPPER(:hostname))
"""
# The rule of `full_machines`, for a `machine`.
IS_FULL = """machine.runtimes <= (
    SELECT COUNT(*) FROM jobs_job job JOIN jobs_robot worker ON worker.id = job.robot_id
    WHERE worker.machine_id = machine.id AND job.ended_at IS NULL
)"""


class Wish(NamedTuple):
    """What a job asks of a robot. None, or an empty hostname, asks nothing. The hostname is in capitals."""

    tenant_id: int
    folder_id: int
    environment_id: int | None
    robot_id: int | None
    account_id: int | None
    machine_id: int | None
    hostname: str


class FreeRobots:
    """The rule of `robots_for` in memory, to ask it about many jobs without a statement for each."""

    def __init__(self, ids: Collection[int], *, on_full_machines: bool = False) -> None:
        self._having: defaultdict[tuple[str, Any], set[int]] = defaultdict(set)
        narrow = set()
        self.machine_of: dict[int, int] = {}
        found = (_serving_robots if on_full_machines else _free_robots)(ids=ids)
        for robot_id, machine_id, serves_some_only, *traits in found:
            self.machine_of[robot_id] = machine_id
            names = ("robot_id", "machine_id", "tenant_id", "environment_id", "account_id", "hostname")
            for trait in zip(names, (robot_id, machine_id, *traits), strict=True):
                self._having[trait].add(robot_id)
            if serves_some_only:
                narrow.add(machine_id)
            else:
                self._having["folder_id", None].add(robot_id)
        for machine_id, folder_id in _folders_served(ids=narrow) if narrow else ():
            self._having["folder_id", folder_id] |= self._having["machine_id", machine_id]

    def able(self, wish: Wish) -> set[int]:
        if not wish.tenant_id:  # Its process has just been deleted.
            return set()
        traits = [trait for trait in wish._asdict().items() if trait[1] and trait[0] != "folder_id"]
        matching = set.intersection(*sorted((self._having[trait] for trait in traits), key=len))
        return (matching & self._having["folder_id", None]) | (
            matching & self._having["folder_id", wish.folder_id]
        )


def full_machines() -> QuerySet[Machine]:
    """Those with no runtime free."""
    busy = open_jobs().filter(robot__machine=OuterRef("pk")).order_by().values("robot__machine")
    in_use = busy.annotate(jobs=Count("pk")).values("jobs")
    return Machine.objects.alias(in_use=in_use).filter(Q(runtimes=0) | Q(runtimes__lte=F("in_use")))


# A robot has a row for each of its environments.
_ROBOTS = f"""
    SELECT robot.id, machine.id, EXISTS (SELECT 1 FROM jobs_machine_folders WHERE machine_id = machine.id),
        machine.tenant_id, member.environment_id, robot.account_id, UPPER(robot.hostname)
    FROM jobs_robot robot
    JOIN jobs_machine machine ON machine.id = robot.machine_id
    LEFT JOIN jobs_environment_robots member ON member.robot_id = robot.id
    WHERE robot.id {sql.among(":ids")} AND NOT robot.drained AND robot.problem = ''
"""
_serving_robots: sql.Query[Any] = sql.Query("serving_robots", _ROBOTS)
_free_robots: sql.Query[Any] = sql.Query(
    "free_robots",
    f"""{_ROBOTS} AND machine.id NOT IN (
        SELECT machine.id FROM jobs_machine machine
        WHERE machine.id IN (SELECT machine_id FROM jobs_robot WHERE id {sql.among(":ids")}) AND {IS_FULL}
    )""",
)
_folders_served: sql.Query[Any] = sql.Query(
    "folders_served",
    f"SELECT machine_id, folder_id FROM jobs_machine_folders WHERE machine_id {sql.among(':ids')}",
)
