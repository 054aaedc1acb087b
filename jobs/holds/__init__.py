"""What keeps a waiting job from starting, although a robot may be free for it.

`Holds.on` answers "may it start now?" for dispatch and for every explanation. A held job stays Pending and
in its line. The jobs of one line are held alike, so only the heads of the lines are ever asked about.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping
from datetime import datetime
from functools import cached_property

from django.utils.translation import gettext as _

from core.db import sql
from jobs import lines
from jobs.eligibility import FreeRobots
from jobs.holds import closures, delays, earlier_runs, locks
from jobs.holds.base import NEEDS_LOCKS, Hold, HoldKind, Waiting, waiting_jobs
from jobs.holds.locks import LockState
from jobs.models import WANTING_A_ROBOT
from jobs.models.fleet import OFFLINE_AFTER
from tenants.models import Tenant

__all__ = ["Hold", "HoldKind", "Holds", "Waiting", "waiting_among"]

HOLDERS_NAMED = 5


class Holds:
    """The holds on some jobs at one instant. It costs a fixed number of statements, however many they are."""

    def __init__(self, jobs: Collection[Waiting], now: datetime) -> None:
        self._jobs, self._now = jobs, now
        self._tenant_ids = {job.wish.tenant_id for job in jobs if job.wish.tenant_id}

    def on(self, job: Waiting, machine_id: int | None = None) -> Hold | None:
        """None if the job may start. Without `machine_id`, the windows of machines are left out."""
        return self._before_locks(job, machine_id) or self._by_locks(job)

    def allowed_robots(self, job: Waiting, robot_ids: set[int], machine_of: Mapping[int, int]) -> set[int]:
        """Those of these robots on which the job may start."""
        if not robot_ids or self.on(job):
            return set()
        return (
            {each for each in robot_ids if not self._window(job, machine_of[each])}
            if self._closures
            else robot_ids
        )

    def locks_of(self, job: Waiting) -> list[LockState]:
        return self._locks.get(job.process_id, [])

    def _before_locks(self, job: Waiting, machine_id: int | None) -> Hold | None:
        if job.not_before and job.not_before > self._now:
            return delays.hold_on(job, self._tenants[job.wish.tenant_id])
        if window := self._window(job, machine_id):
            return window
        return self._earlier_runs.get(job.run_id or 0) if job.waits_for_earlier_runs else None

    def _window(self, job: Waiting, machine_id: int | None) -> Hold | None:
        return next((each.hold for each in self._closures if each.covers(job, machine_id)), None)

    def _by_locks(self, job: Waiting) -> Hold | None:
        needed = self.locks_of(job)
        if full := next((lock for lock in needed if lock.free_places < 1), None):
            return _held_by_others(full)
        for lock in needed:
            ahead = [other.pk for other in self._claims[lock.pk] if other.turn < job.turn]
            if len(ahead) >= lock.free_places:
                reason = _("Lock %(lock)s is kept for job #%(job)d, whose turn comes first.")
                names = {"lock": lock.name, "job": ahead[0]}
                return Hold(HoldKind.LOCK, reason % names, object_id=lock.pk, job_ids=(ahead[0],))
        return None

    @cached_property
    def _claims(self) -> dict[int, list[Waiting]]:
        """For each lock, the jobs for which a place is kept, in their turn.

        A place is kept for a job that only a lock holds back, if a robot is free for it. For a job that
        needs several locks a busy robot is enough, or they might never all be free when that robot is.
        """
        online = _online_robots(tenants=self._tenant_ids, since=self._now - OFFLINE_AFTER)
        free = FreeRobots([robot_id for robot_id, busy in online if not busy])
        serving = FreeRobots([robot_id for robot_id, _busy in online], on_full_machines=True)
        assignees = [lines.ANY_ROBOT, *serving.machine_of]
        rivals = Holds(_heads_with_locks(assignees=assignees, tenants=self._tenant_ids), self._now)
        rivals._closures = self._closures
        claims = defaultdict(list)
        for rival in rivals._jobs:
            needed = rivals.locks_of(rival)
            robots = serving if len(needed) > 1 else free
            machines = {robots.machine_of[robot_id] for robot_id in robots.able(rival.wish)}
            could_start = any(not rivals._before_locks(rival, machine_id) for machine_id in machines)
            if could_start and not any(lock.waits_for_a_person for lock in needed):
                for lock in needed:
                    claims[lock.pk].append(rival)
        return claims

    @cached_property
    def _closures(self) -> list[closures.Closure]:
        return closures.in_force(self._tenant_ids, self._now)

    @cached_property
    def _earlier_runs(self) -> dict[int, Hold]:
        return earlier_runs.holds_on(self._jobs)

    @cached_property
    def _locks(self) -> dict[int, list[LockState]]:
        return locks.needed_by({job.process_id for job in self._jobs if job.needs_locks})

    @cached_property
    def _tenants(self) -> dict[int, Tenant]:
        return Tenant.objects.in_bulk(self._tenant_ids)


def waiting_among(job_ids: Collection[int]) -> list[Waiting]:
    """Those of these jobs that want a robot, as `Holds` takes them."""
    rows = _waiting_among(ids=job_ids) if job_ids else []
    return [job for job in rows if job.wish.tenant_id]


def _held_by_others(lock: LockState) -> Hold:
    holders = (lock.lost_holders if lock.waits_for_a_person else lock.holders)[:HOLDERS_NAMED]
    reason = _("It waits for lock %(lock)s, which is held by %(jobs)s.")
    if lock.waits_for_a_person:
        reason = _(
            "It waits for lock %(lock)s, which is kept by %(jobs)s with an unknown outcome, until a late "
            "result or an operator releases it."
        )
    named = [_("job #%d") % job_id for job_id in holders]
    if others := len(lock.holders) - len(holders):
        named.append(_("%d more") % others)
    names = {"lock": lock.name, "jobs": ", ".join(named)}
    return Hold(HoldKind.LOCK, reason % names, object_id=lock.pk, job_ids=tuple(holders))


_waiting_among = waiting_jobs(
    "waiting_among", f"job.id {sql.among(':ids')} AND job.state IN {sql.listed(WANTING_A_ROBOT)}"
)
_heads_with_locks = waiting_jobs(
    "heads_with_locks",
    f"{lines.at_a_head(':assignees')} AND {NEEDS_LOCKS} AND folder.tenant_id IN ({sql.each_of(':tenants')})",
)
_online_robots: sql.Query[tuple[int, bool]] = sql.Query(
    "online_robots",
    f"""SELECT robot.id, EXISTS (SELECT 1 FROM jobs_job WHERE robot_id = robot.id AND ended_at IS NULL)
    FROM jobs_robot robot JOIN jobs_machine machine ON machine.id = robot.machine_id
    WHERE machine.tenant_id {sql.among(":tenants")}
        AND robot.connected AND robot.last_seen_at > :since AND robot.lost_job_id IS NULL""",
)
