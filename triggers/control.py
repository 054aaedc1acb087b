"""What people and programs do to triggers, beside editing them."""

from datetime import UTC, datetime
from itertools import count

from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils.translation import gettext as _

from core.db import locking
from core.errors import Conflict
from core.zones import spell
from tenants import audit, clock, editing
from tenants.access.actor import Actor
from tenants.access.rights import Right
from tenants.models import Folder, Tenant
from triggers import kinds
from triggers.engine import events, pauses
from triggers.engine.starting import start_target
from triggers.models import Cause, Firing, Kind, Trigger
from triggers.time import occurrences


def set_enabled(actor: Actor, trigger: Trigger, enabled: bool) -> None:
    editing.update(actor, trigger, enabled=enabled)


def clone(actor: Actor, trigger: Trigger, **differences: object) -> Trigger:
    """A disabled copy, so that nothing runs twice by accident. A queue trigger needs another `queue`."""
    editor = editing.editor_for(Trigger)
    values = editor.snapshot(trigger) | {"name": copy_name(trigger), "enabled": False} | differences
    actor.require(Right.OPERATE, trigger)
    return editor.save(actor, type(trigger)(kind=trigger.kind), values)


def copy_name(trigger: Trigger) -> str:
    names = (_("%(name)s (copy %(n)s)") % {"name": trigger.name[:180], "n": n} for n in count(1))
    return next(name for name in names if not trigger.folder.trigger_set.filter(name=name).exists())


@transaction.atomic
def start_now(actor: Actor, trigger: Trigger) -> Firing:
    """Start the trigger's jobs within their limits, even if it is disabled or the day is non-working."""
    actor.require(Right.OPERATE, trigger)
    locking.lock(trigger)
    firing = kinds.of(trigger).start(trigger, actor.name, clock.now())
    _audit_start(actor, "start", firing)
    return firing


@transaction.atomic
def evaluate_now(actor: Actor, trigger: Trigger) -> None:
    """Have a queue trigger look at its queue. Unlike Start now, it starts only what its rules ask for."""
    actor.require(Right.OPERATE, trigger)
    if trigger.kind != Kind.QUEUE or not trigger.enabled:
        raise Conflict(_("Only an enabled queue trigger can be asked to check its queue."))
    audit.record(actor, "evaluate", trigger)
    events.remind(trigger.pk, Cause.BY_HAND)


@transaction.atomic
def run_occurrence(actor: Actor, firing: Firing, scheduled_for: datetime | None = None) -> Firing:
    """Run, once, an occurrence that this firing records as missed, paused or skipped: by default its last."""
    trigger = firing.trigger
    actor.require(Right.OPERATE, trigger)
    locking.lock(trigger)
    nominal = occurrences.chosen(firing, scheduled_for)
    # Look by time and not by key: a backfill gives a run on the Nth working day another key than this one.
    if occurrences.already_run(trigger, [nominal]):
        raise Conflict(_("This occurrence has already been run."), code="already_run")
    started = start_target(trigger, actor.name, clock.now(), nominal, key=f"{nominal.timestamp():.0f}")
    _audit_start(actor, "run_occurrence", started)
    return started


@transaction.atomic
def set_paused(actor: Actor, scope: Tenant | Folder, paused: bool, until: datetime | None = None) -> None:
    """Pause all, or end the pause. The triggers' own enabled flags are left alone.

    Pausing what is paused already gives the pause this end time, or none.
    """
    actor.require(Right.OPERATE, scope)
    locking.lock(actor.tenant)
    locking.lock(scope)
    if paused:
        _pause(actor, scope, until and until.astimezone(UTC))
    elif scope.paused_at:
        pauses.end(actor, scope)


def _pause(actor: Actor, scope: Tenant | Folder, until: datetime | None) -> None:
    now = clock.now()
    if until and until <= now:
        message = _("The end of the pause, %s, has passed. Choose a later time, or none.")
        raise ValidationError({"until": message % spell(until, actor.tenant.zone)})
    ends = {"paused_until": until and until.isoformat()}
    if not scope.paused:
        if scope.paused_at:
            pauses.audit_end(actor, scope)
        audit.record(actor, "pause", scope, {"paused": False}, {"paused": True} | (ends if until else {}))
        scope.paused_at = now
    elif scope.paused_until != until:
        earlier = scope.paused_until and scope.paused_until.isoformat()
        audit.record(actor, "pause", scope, {"paused_until": earlier}, ends)
    scope.paused_until = until
    scope.save(update_fields=["paused_at", "paused_until"])


def _audit_start(actor: Actor, action: str, firing: Firing) -> None:
    trigger = firing.trigger
    facts: dict[str, object] = {"outcome": firing.outcome, "jobs_created": firing.jobs_created}
    if firing.scheduled_for:
        facts["scheduled_for"] = firing.scheduled_for.isoformat()
    if not trigger.working_days.is_working(firing.date):
        facts |= {"non_working_day": firing.date.isoformat(), "calendar": str(trigger.calendar)}
    audit.record(actor, action, trigger, after=facts)
