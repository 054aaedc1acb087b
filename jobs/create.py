"""The one place where jobs are made."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple, Self

from django.db import models
from django.utils.translation import gettext_lazy as _

from core.db import bulk, sql
from jobs.eligibility import ANYWHERE, Aim
from jobs.models import Job, Process, StopStrategy
from jobs.robots import notify
from jobs.signals import jobs_ordered
from tenants import clock
from tenants.clock import later

MAX_JOBS_AT_ONCE = 10_000


class CountBy(models.TextChoices):
    PROCESS = "process", _("All jobs of the process")
    TRIGGER = "trigger", _("Only this trigger's jobs")
    NONE = "none", _("None")


@dataclass(frozen=True)
class Deadlines:
    """In seconds. `kill_after` counts from the soft stop."""

    strategy: str = StopStrategy.SOFT_STOP
    stop_after: int | None = None
    kill_after: int | None = None
    alert_pending_after: int | None = None
    alert_running_after: int | None = None

    @classmethod
    def of(cls, job: Job) -> Self:
        """The limits that a job was made with, as far as it still shows them."""

        def seconds(start: datetime | None, end: datetime | None) -> int | None:
            return round((end - start).total_seconds()) if start and end else None

        strategy = StopStrategy.SOFT_STOP if job.stop_at else StopStrategy.KILL
        stop_after = seconds(job.not_before or job.created_at, job.stop_at or job.kill_at)
        return cls(strategy, stop_after, seconds(job.stop_at, job.kill_at), None, job.alert_running_seconds)

    def for_job_made(self, now: datetime) -> dict[str, Any]:
        end = later(now, self.stop_after)
        soft = self.strategy == StopStrategy.SOFT_STOP
        return {
            "stop_at": end if soft else None,
            "kill_at": later(end, self.kill_after) if soft else end,
            "alert_at": later(now, self.alert_pending_after),
            "alert_running_seconds": self.alert_running_after,
        }


class Succession(NamedTuple):
    """Where a job stands among the attempts at one piece of work. These are columns of the job."""

    attempt: int = 1
    previous_attempt_id: int | None = None
    first_attempt_id: int | None = None


FIRST_ATTEMPT = Succession()


@dataclass
class Order:
    """Have `count` jobs pending for each aim, as `count_by` counts."""

    process: Process
    aims: Sequence[Aim] = (ANYWHERE,)
    count: int = 1
    count_by: str = CountBy.NONE
    input_arguments: dict[str, Any] = field(default_factory=dict)
    priority: int | None = None
    deadlines: Deadlines = field(default_factory=Deadlines)
    trigger_id: int | None = None
    trigger_name: str = ""
    scheduled_for: datetime | None = None
    started_by: str = ""

    # The answer.
    already_pending: int = 0
    jobs: list[Job] = field(default_factory=list)

    trigger_kind: str = ""
    run_id: int | None = None  # Without one, a trigger's jobs get theirs from a receiver of `jobs_ordered`.
    waits_for_earlier_runs: bool = False
    succession: Succession = FIRST_ATTEMPT
    not_before: datetime | None = None  # for a retry, whose time limits count from then
    may_be_retried: bool = True
    catching_up: bool = False  # Its jobs count only against other orders that catch up.


def lock_processes(ids: Collection[int | None]) -> None:
    """Whoever counts a process's jobs in order to make more holds this lock. None stands for no process."""
    _locked_processes(ids=[each for each in ids if each is not None])


def make_jobs(orders: Sequence[Order]) -> None:
    """Fill the orders in turn. Call it inside a transaction."""
    # A further attempt counts nothing. Its maker holds a job's lock, so it must not wait for the process.
    if process_ids := {order.process.pk for order in orders if order.succession == FIRST_ATTEMPT}:
        lock_processes(process_ids)
    pending = _Pending({order.process.pk for order in orders if order.count_by != CountBy.NONE})
    now = clock.now()
    for order in orders:
        for aim in order.aims:
            waiting = pending.counted_by(order, aim)
            missing = max(0, order.count - waiting)
            pending.add(order.process.pk, order.trigger_id, order.catching_up, aim, missing)
            order.already_pending += waiting
            order.jobs += _new_jobs(order, aim, missing, now)
    if filled := [order for order in orders if order.jobs]:
        jobs_ordered.send(Job, orders=filled, now=now)
        for order in filled:
            for job in order.jobs:
                job.trigger_run_id = order.run_id
        bulk.insert([job for order in filled for job in order.jobs])
        notify.announce()


class _Pending:
    def __init__(self, process_ids: Collection[int]) -> None:
        self._counts: Counter[tuple[Any, ...]] = Counter()
        if not process_ids:
            return
        for process_id, trigger_id, caught_up, *aim, count in _pending_jobs(ids=process_ids):
            self.add(process_id, trigger_id, caught_up, Aim(*aim), count)

    def add(self, process_id: int, trigger_id: int | None, caught_up: bool, aim: Aim, count: int) -> None:
        self._counts[caught_up, process_id, aim] += count
        self._counts[caught_up, process_id, aim, trigger_id] += count

    def counted_by(self, order: Order, aim: Aim) -> int:
        if order.count_by == CountBy.NONE:
            return 0
        key: tuple[Any, ...] = (order.process.pk, aim)
        if order.count_by == CountBy.TRIGGER:
            key += (order.trigger_id,)
        return self._counts[False, *key] + (self._counts[True, *key] if order.catching_up else 0)


def _new_jobs(order: Order, aim: Aim, count: int, now: datetime) -> list[Job]:
    process = order.process
    values = {
        "folder_id": process.folder_id,
        "process_id": process.pk,
        "process_name": process.name,
        "priority": order.priority or process.priority,
        "input_arguments": process.input_arguments | order.input_arguments,
        "trigger_id": order.trigger_id,
        "trigger_name": order.trigger_name,
        "scheduled_for": order.scheduled_for,
        "caught_up": order.catching_up,
        "started_by": order.started_by,
        "for_robot_id": aim.robot_id,
        "for_account_id": aim.account_id,
        "for_machine_id": aim.machine_id,
        "for_hostname": aim.hostname,
        "created_at": now,
        "waits_for_earlier_runs": order.waits_for_earlier_runs,
        "not_before": order.not_before,
        "delayed": bool(order.not_before and order.not_before > now),
        **order.succession._asdict(),
        **order.deadlines.for_job_made(order.not_before or now),
    }
    return [bulk.new(Job, **values) for _job in range(count)]


_locked_processes = sql.Query(
    "locked_processes",
    f"SELECT id FROM jobs_process process WHERE id {sql.among(':ids')} ORDER BY id {sql.locking('process')}",
    sql.only_value,
)
# Retries that wait are not counted: they are the jobs with `not_before`.
_pending_jobs: sql.Query[Any] = sql.Query(
    "pending_jobs",
    f"""SELECT process_id, trigger_id, caught_up, {", ".join(Aim.COLUMNS)}, COUNT(*) FROM jobs_job
    WHERE process_id {sql.among(":ids")} AND state = 'pending' AND ended_at IS NULL AND not_before IS NULL
    GROUP BY process_id, trigger_id, caught_up, {", ".join(Aim.COLUMNS)}""",
)
