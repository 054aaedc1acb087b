"""The question that each kind of hold is asked, and its answer."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple, Self

from django.db import models
from django.utils.translation import gettext_lazy as _

from core.db import sql
from jobs import lines
from jobs.eligibility import Wish


class HoldKind(models.TextChoices):
    RETRY_DELAY = "retry_delay", _("Retry delay")
    WINDOW = "window", _("Maintenance window")
    EARLIER_RUN = "earlier_run", _("Earlier run")
    LOCK = "lock", _("Lock")


@dataclass(frozen=True)
class Hold:
    """The reason names other jobs by number only, because the reader may have no role in their folder."""

    kind: HoldKind
    reason: str
    until: datetime | None = None  # None if it ends with an event, and not at a known time
    object_id: int | None = None  # the window, the earlier run or the lock
    job_ids: tuple[int, ...] = ()  # the jobs that it waits for


class Waiting(NamedTuple):
    """All that decides whether a waiting job may start, and on which robots."""

    pk: int
    priority: int
    line: str | None
    process_id: int
    run_id: int | None
    waits_for_earlier_runs: bool
    not_before: datetime | None
    needs_locks: bool
    wish: Wish

    @property
    def turn(self) -> tuple[int, int]:
        return -self.priority, self.pk

    @classmethod
    def from_row(cls, row: Sequence[Any]) -> Self:
        """From the columns in WAITING."""
        *own, not_before, needs_locks = row[: len(cls._fields) - 1]
        wish = Wish(*row[len(cls._fields) - 1 :])
        return cls._make((*own, sql.instant(not_before), needs_locks, wish))


NEEDS_LOCKS = "EXISTS (SELECT 1 FROM jobs_process_locks WHERE process_id = job.process_id)"
WAITING = f"""
    job.id, job.priority, job.line, job.process_id, job.trigger_run_id, job.waits_for_earlier_runs,
    job.not_before, {NEEDS_LOCKS}, folder.tenant_id, job.folder_id, process.environment_id,
    job.for_robot_id, job.for_account_id, job.for_machine_id, UPPER(job.for_hostname)
"""
WAITING_WIDTH = len(Waiting._fields) - 1 + len(Wish._fields)
# The joins are outer, because a job's process may just have been deleted.
JOBS = """
    jobs_job job
    LEFT JOIN jobs_process process ON process.id = job.process_id
    LEFT JOIN tenants_folder folder ON folder.id = process.folder_id
"""


def waiting_jobs(name: str, condition: str, limit: str = "") -> sql.Query[Waiting]:
    """The jobs that meet a condition, in their turn."""
    text = f"SELECT {WAITING} FROM {JOBS} WHERE {condition} ORDER BY {lines.TURN} {limit}"
    return sql.Query(name, text, Waiting.from_row)
