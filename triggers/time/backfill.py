"""Running a time trigger for past dates: oldest first, a few at a time, and at a lower priority."""

import logging
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from functools import partial
from typing import Any

from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import Count
from django.dispatch import receiver
from django.utils.translation import gettext as _

from core.db import locking
from core.errors import Conflict
from jobs import actions
from jobs.create import CountBy, make_jobs
from jobs.eligibility import open_jobs
from jobs.models import JobState, StopStrategy
from tenants import audit, clock, sweeps
from tenants.access.actor import Actor
from tenants.access.rights import Right
from triggers.engine import held_up, history, loading
from triggers.engine.orders import order_for, runs_at_once
from triggers.engine.starting import firing_of
from triggers.models import Backfill, BackfillState, Cause, Overlap, Run, RunState, Trigger
from triggers.runs.settling import runs_ended
from triggers.schedule.wall_clock import instant
from triggers.time.backfill_plan import is_left_out, plan, run_states

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class BackfillProgress:
    backfill: Backfill
    running: int
    succeeded: int
    failed: int

    @property
    def done(self) -> int:
        return self.succeeded + self.failed


@transaction.atomic
def start(
    actor: Actor, trigger: Trigger, date_from: date, date_to: date, *, at_once: int = 1, rerun: bool = False
) -> Backfill:
    actor.require(Right.OPERATE, trigger)
    locking.lock(trigger)
    planned = plan(trigger, date_from, date_to, rerun=rerun)
    if not planned.occurrences:
        raise ValidationError({"date_to": _("The schedule has no run on these dates, up to now.")})
    if trigger.backfills.filter(ended_at=None).exists():
        raise Conflict(_("This trigger has a backfill that is running. Wait for it, or cancel it."))
    to_do = [(each.scheduled_for.timestamp(), each.key, each.due_at.timestamp()) for each in planned.to_run]
    asked = {"date_from": date_from, "date_to": date_to, "at_once": at_once, "rerun": rerun}
    backfill = Backfill(trigger=trigger, started_by=actor.name, created_at=clock.now(), **asked)
    backfill.to_do, backfill.total = to_do, len(to_do)
    backfill.left_out = len(planned.occurrences) - len(to_do)
    backfill.clean_fields(exclude=["to_do", "ended_at"])
    backfill.save()
    facts = asked | {"date_from": str(date_from), "date_to": str(date_to), "occurrences": backfill.total}
    audit.record(actor, "backfill", trigger, after=facts)
    _advance(trigger, backfill)
    return backfill


@transaction.atomic
def cancel(actor: Actor, backfill: Backfill) -> None:
    """End the backfill. Its pending jobs are stopped, and those that are on a robot go on."""
    actor.require(Right.OPERATE, backfill)
    locking.lock(backfill.trigger)
    locking.lock(backfill)
    if backfill.ended_at:
        raise Conflict(_("This backfill has already ended."))
    backfill.cancelled_by = actor.name
    _end(backfill, BackfillState.CANCELLED)
    audit.record(actor, "cancel_backfill", backfill.trigger, after={"not_started": len(backfill.to_do)})
    pending = open_jobs().filter(trigger_run_id__in=backfill.runs.values("pk"), state=JobState.PENDING)
    jobs = list(locking.locked(pending).select_related("folder").order_by("pk"))
    reason = actor.reason or _("Its backfill was cancelled.")
    actions.stop_locked_jobs(actor.because(reason), jobs, StopStrategy.SOFT_STOP)


def progress_of(backfills: Sequence[Backfill]) -> dict[int, BackfillProgress]:
    counts: dict[int | None, Counter[str]] = defaultdict(Counter)
    runs = Run.objects.filter(backfill_id__in=[each.pk for each in backfills])
    for backfill_id, state, count in runs.values_list("backfill_id", "state").annotate(Count("pk")):
        counts[backfill_id][state] = count
    states = (RunState.RUNNING, RunState.SUCCEEDED, RunState.FAILED)
    return {each.pk: BackfillProgress(each, *(counts[each.pk][s] for s in states)) for each in backfills}


def advance_all() -> None:
    """Housekeeping, for a backfill that was left waiting by a crash, a lock or a pause."""
    triggers = Trigger.objects.filter(pk__in=Backfill.objects.filter(ended_at=None).values("trigger"))
    advance = sweeps.each(lambda trigger: _advance_if_free(trigger.pk))
    sweeps.run(sweeps.Sweep(_("go on with a backfill"), triggers.order_by("pk"), advance, batch=1))


@receiver(runs_ended)
def go_on_after(runs: Sequence[Run], **kwargs: Any) -> None:
    for trigger_id in {run.trigger_id for run in runs if run.backfill_id}:
        transaction.on_commit(partial(_advance_or_leave, trigger_id))


def _advance_or_leave(trigger_id: int) -> None:
    try:
        with held_up.unless_locked():
            _advance_if_free(trigger_id)
    except Exception:
        logger.exception("The backfill of trigger %s could not go on. It will be tried again.", trigger_id)


@transaction.atomic
def _advance_if_free(trigger_id: int) -> None:
    trigger = loading.lock_one(trigger_id, skip=True)
    if trigger and (backfill := trigger.backfills.filter(ended_at=None).first()):
        _advance(trigger, backfill)


def _advance(trigger: Trigger, backfill: Backfill) -> None:
    while backfill.to_do and (room := _room(trigger, backfill)) > 0:
        if not _start_next(trigger, backfill, room):
            break
    if not backfill.to_do and not backfill.runs.filter(ended_at=None).exists():
        _end(backfill, BackfillState.FINISHED)


def _room(trigger: Trigger, backfill: Backfill) -> int:
    """How many more runs it may start now."""
    if trigger.paused:
        return 0
    if trigger.overlap != Overlap.ALLOW:  # A live run then waits for one of these at most.
        return int(not Run.objects.filter(trigger_id=trigger.pk, ended_at=None).exists())
    return min(backfill.at_once, runs_at_once(trigger)) - backfill.runs.filter(ended_at=None).count()


def _start_next(trigger: Trigger, backfill: Backfill, count: int) -> bool:
    """Returns False if no robot is targeted, so that no job could be made. The occurrences then stay."""
    keys = {instant(nominal): key for nominal, key, _due in backfill.to_do[:count]}
    due = {instant(nominal): instant(at) for nominal, _key, at in backfill.to_do[:count]}
    states = run_states(trigger, list(keys))
    terms = {
        "started_by": backfill.started_by,
        "count_by": CountBy.NONE,
        "catching_up": True,  # so that its jobs leave the pending limit to the live schedule
        "priority": max(1, (trigger.priority or trigger.process.priority) - 1),
    }
    wanted = {at: key for at, key in keys.items() if not is_left_out(states[at], backfill.rerun)}
    orders = [
        order_for(
            trigger, scheduled_for=at, run_columns={"backfill_id": backfill.pk, "due_at": due[at]}, **terms
        )
        for at in wanted
    ]
    if orders and not orders[0].aims:
        return False
    make_jobs(orders)
    # An occurrence's key names its first run only.
    used = set(trigger.firings.filter(occurrence__in=wanted.values()).values_list("occurrence", flat=True))
    now = clock.now()
    history.record(
        [
            firing_of(trigger, order, now, Cause.BACKFILL, None if key in used else key)
            for order, key in zip(orders, wanted.values(), strict=True)
        ]
    )
    backfill.to_do = backfill.to_do[count:]
    backfill.left_out += len(keys) - len(wanted)
    backfill.total -= len(keys) - len(wanted)
    backfill.save(update_fields=["to_do", "left_out", "total"])
    return True


def _end(backfill: Backfill, state: str) -> None:
    backfill.state, backfill.ended_at = state, clock.now()
    backfill.save(update_fields=["state", "ended_at", "cancelled_by"])
