"""A machine's key: issuing, rotating and revoking it, and finding the machine of one."""

from datetime import datetime, timedelta

from django.db import transaction
from django.utils.translation import gettext as _

from core.db import locking, sql
from core.errors import Conflict
from jobs import job_tokens
from jobs.models import Job, Machine, Robot, RobotState
from tenants import audit, clock
from tenants.access import credentials
from tenants.access.actor import Actor
from tenants.access.rights import Right

PREFIX = "mach_"
LONGEST_OVERLAP = timedelta(days=30)


@transaction.atomic
def issue_key(actor: Actor, machine: Machine, overlap: timedelta = timedelta(0)) -> str:
    """A new key. The present one works for `overlap` more. Show it now: it is not stored."""
    _lock(actor, machine)
    if overlap and not machine.key_digest:
        raise Conflict(_("This machine has no key that could go on working. Issue one without an overlap."))
    if overlap and machine.is_rotating:
        raise Conflict(_("The key before the present one still works. End that one first."))
    old_key = (machine.key_digest, clock.now() + overlap) if overlap else (None, None)
    key, machine.key_digest = credentials.issue(PREFIX)
    _store(actor, machine, "issue_key", *old_key)
    return key


@transaction.atomic
def revoke_key(actor: Actor, machine: Machine) -> None:
    _lock(actor, machine)
    machine.key_digest = None
    _store(actor, machine, "revoke_key")


@transaction.atomic
def end_old_key(actor: Actor, machine: Machine) -> None:
    _lock(actor, machine)
    if not machine.is_rotating:
        raise Conflict(_("No earlier key of this machine still works."))
    _store(actor, machine, "end_old_key")


def robots_on_old_key(machine: Machine) -> list[Robot]:
    robots = machine.robots.all() if machine.is_rotating else []
    return [
        each
        for each in robots
        if each.state == RobotState.CONNECTED and each.key_digest != machine.key_digest
    ]


def machine_with(key: str) -> Machine | None:
    machine = _machine.first(digest=(digest := credentials.digest(key)))
    return machine if machine and machine.accepts(digest) else None


def _lock(actor: Actor, machine: Machine) -> None:
    actor.require(Right.ADMINISTER, machine)
    locking.lock(machine)


def _store(
    actor: Actor, machine: Machine, action: str, old_digest: str | None = None, until: datetime | None = None
) -> None:
    machine.old_key_digest, machine.old_key_until = old_digest, until
    machine.save(update_fields=["key_digest", "old_key_digest", "old_key_until"])
    if not old_digest:  # Whoever had a key that has ended may have taken jobs with it.
        jobs = Job.objects.filter(robot__machine=machine)
        job_tokens.revoke(jobs.exclude(robot__key_digest=machine.key_digest) if machine.key_digest else jobs)
    audit.record(actor, action, machine, after={"old_key_until": until.isoformat()} if until else None)


_MACHINE = sql.Columns(Machine, "machine")
_machine = sql.Query(
    "machine_of_key",
    f"SELECT {_MACHINE} FROM jobs_machine machine WHERE key_digest = :digest OR old_key_digest = :digest",
    _MACHINE,
)
