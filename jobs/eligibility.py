"""Which robot may run which job. The rule is asked from both sides, so its two forms stand together."""

from dataclasses import dataclass
from typing import Self

from django.db.models import Count, Exists, F, OuterRef, Q, QuerySet
from django.db.models.functions import Upper

from jobs.models import WANTING_A_ROBOT, Environment, Job, Machine, Robot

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


def jobs_wanting_a_robot() -> QuerySet[Job]:
    return open_jobs().filter(state__in=WANTING_A_ROBOT)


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


def jobs_for(robot_id: int, account_id: int, machine_id: int, hostname: str, tenant_id: int) -> QuerySet[Job]:
    """The waiting jobs that a robot may run."""
    served = Serves.objects.filter(machine=machine_id)
    environments = Environment.robots.through.objects.filter(robot=robot_id).values("environment")
    return (
        jobs_wanting_a_robot()
        .alias(wanted_hostname=Upper("for_hostname"))
        .filter(
            ~Exists(served) | Q(folder__in=served.values("folder")),
            Q(process__environment=None) | Q(process__environment__in=environments),
            Q(for_robot=None) | Q(for_robot=robot_id),
            Q(for_account=None) | Q(for_account=account_id),
            Q(for_machine=None) | Q(for_machine=machine_id),
            Q(for_hostname="") | Q(wanted_hostname=Upper(hostname)),
            folder__tenant=tenant_id,
        )
    )


def full_machines() -> QuerySet[Machine]:
    """Those with no runtime free."""
    busy = open_jobs().filter(robot__machine=OuterRef("pk")).order_by().values("robot__machine")
    in_use = busy.annotate(jobs=Count("pk")).values("jobs")
    return Machine.objects.alias(in_use=in_use).filter(Q(runtimes=0) | Q(runtimes__lte=F("in_use")))
