"""Who holds each lock. A job takes all the locks of its process as it starts, or none of them."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from django.db import transaction
from django.utils.translation import gettext as _

from core.db import bulk, locking, sql
from core.errors import Conflict
from jobs.models import Job, Lock, LockHolder
from jobs.robots import notify
from tenants import alerts, audit
from tenants.access.actor import Actor
from tenants.access.rights import Right


class JustTaken(Exception):
    """Another job took the last place in a lock after dispatch had looked at it."""


@dataclass
class LockState:
    pk: int
    name: str
    capacity: int
    holders: list[int] = field(default_factory=list)
    lost_holders: list[int] = field(default_factory=list)  # those of the holders whose outcome is unknown

    @property
    def free_places(self) -> int:
        return self.capacity - len(self.holders)

    @property
    def waits_for_a_person(self) -> bool:
        return len(self.lost_holders) >= self.capacity


def needed_by(process_ids: Collection[int]) -> dict[int, list[LockState]]:
    """The locks of each of these processes that has any, as they are held at this moment."""
    needs = _needs(ids=process_ids) if process_ids else []
    states = {lock_id: LockState(lock_id, name, capacity) for _process, lock_id, name, capacity in needs}
    for lock_id, job_id, lost in _holders(ids=states) if states else ():
        states[lock_id].holders.append(job_id)
        if lost:
            states[lock_id].lost_holders.append(job_id)
    by_process = defaultdict(list)
    for process_id, lock_id, _name, _capacity in needs:
        by_process[process_id].append(states[lock_id])
    return dict(by_process)


def take(job: Job, wanted: Collection[LockState], now: datetime) -> None:
    """Give the job these locks. The caller has locked its row, and rolls back if this raises JustTaken."""
    if wanted:
        lock_ids = [lock.pk for lock in wanted]
        require_free_places(lock_ids)
        bulk.insert([LockHolder(lock_id=lock_id, job_id=job.pk, since=now) for lock_id in lock_ids])


def require_free_places(lock_ids: Collection[int]) -> None:
    """Raise JustTaken if any is full. Their rows are locked for the count, so that none is overfilled."""
    free = dict(_locked_capacities(ids=lock_ids))
    if len(free) < len(lock_ids):  # One has just been taken off the process, and deleted.
        raise JustTaken
    for lock_id, _job, _lost in _holders(ids=lock_ids):
        free[lock_id] -= 1
    if min(free.values()) < 1:
        raise JustTaken


def give_back(job: Job) -> None:
    _give_back.run(job_id=job.pk)


def alert_if_kept(job: Job) -> None:
    """Alert if a job whose outcome is unknown has locks. It keeps them, as its script may still run."""
    if names := _names_held_by(job):
        message = _(
            "%(job)s keeps its locks (%(locks)s), because its outcome is unknown. Jobs that need them wait "
            "until its result arrives, or until you release them."
        )
        alerts.report(alerts.Kind.LOCKS_KEPT, job.pk, job, message % {"job": job, "locks": names})


@transaction.atomic
def release(actor: Actor, job: Job) -> None:
    """Take the locks from a job whose outcome is unknown, on a person's word that it has ended."""
    actor.require(Right.OPERATE, job)
    locking.lock(job)
    if refusal := why_not_released(job):
        raise Conflict(refusal)
    names = _names_held_by(job)
    give_back(job)
    audit.record(actor, "release_locks", job, {"locks": names}, {"locks": ""})
    notify.announce()


def why_not_released(job: Job) -> str:
    if not _names_held_by(job):
        return _("%s holds no lock.") % job
    return "" if job.outcome_unknown else _("%s is still running. Stop it to free its locks.") % job


def _names_held_by(job: Job) -> str:
    return ", ".join(Lock.objects.filter(holders__job=job).values_list("name", flat=True))


_needs: sql.Query[Any] = sql.Query(
    "needed_locks",
    f"""SELECT need.process_id, jobs_lock.id, name, capacity
    FROM jobs_process_locks need JOIN jobs_lock ON jobs_lock.id = need.lock_id
    WHERE need.process_id {sql.among(":ids")} ORDER BY jobs_lock.id""",
)
_holders: sql.Query[Any] = sql.Query(
    "lock_holders",
    f"""SELECT holder.lock_id, job.id, job.outcome_unknown
    FROM jobs_lockholder holder JOIN jobs_job job ON job.id = holder.job_id
    WHERE holder.lock_id {sql.among(":ids")} ORDER BY job.id""",
)
_locked_capacities: sql.Query[Any] = sql.Query(
    "locked_capacities",
    f"SELECT id, capacity FROM jobs_lock WHERE id {sql.among(':ids')} ORDER BY id {sql.locking('jobs_lock')}",
)
_give_back: sql.Query[Any] = sql.Query(
    "delete_jobs_lockholder", "DELETE FROM jobs_lockholder WHERE job_id = :job_id"
)
