"""Every job of a trigger gets its run here, just before it is stored."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

from django.dispatch import receiver

from core.db import bulk, sql
from jobs.create import Order
from jobs.signals import attempt_planned, jobs_ordered
from triggers import kinds
from triggers.deadlines import expecting
from triggers.engine.orders import deadlines_of
from triggers.models import Run, RunState, Trigger


@receiver(jobs_ordered)
def give_runs(orders: Sequence[Order], now: datetime, **kwargs: Any) -> None:
    beginning = []
    for order in orders:
        if order.run_id:
            _reopen(order.run_id)
        elif order.trigger_kind:
            if kinds.named(order.trigger_kind).jobs_join_open_run:
                order.run_id = _locked_open_run.first(trigger_id=order.trigger_id)
            if not order.run_id:
                beginning.append(order)
    # A run that waits for earlier ones goes by its id, so a late run comes before the one that is on time.
    beginning.sort(key=lambda order: order.scheduled_for or now)
    runs = [_run_of(order, now) for order in beginning]
    expected = expecting.match(beginning, runs, now)
    bulk.insert(runs)
    expecting.link(expected)
    for order, run in zip(beginning, runs, strict=True):
        order.run_id = run.pk


@receiver(attempt_planned)
def follow_trigger(order: Order, **kwargs: Any) -> None:
    """An attempt gets the time limits that its trigger has now: they may have been raised for it."""
    if run := Run.objects.filter(pk=order.run_id or 0).first():
        # A restart by the first release is in its run, and yet names no trigger.
        order.trigger_id, order.trigger_name = run.trigger_id, order.trigger_name or run.trigger_name
        order.trigger_kind = run.trigger_kind
    else:
        order.run_id = None  # Its run has expired, so it begins another.
    if trigger := Trigger.objects.filter(pk=order.trigger_id or 0).first():
        order.deadlines, order.trigger_kind = deadlines_of(trigger), trigger.kind
    if order.trigger_kind:
        order.may_be_retried = kinds.named(order.trigger_kind).jobs_may_be_retried


def _reopen(run_id: int) -> None:
    unmarked = {"marked_done_at": None, "marked_done_by": "", "marked_done_reason": ""}
    Run.objects.filter(pk=run_id).update(state=RunState.RUNNING, info="", ended_at=None, **unmarked)


def _run_of(order: Order, now: datetime) -> Run:
    copied = ("trigger_id", "trigger_name", "trigger_kind", "scheduled_for", "started_by")
    values = {name: getattr(order, name) for name in copied}
    values |= {"due_at": order.scheduled_for or now, **getattr(order, "run_columns", {})}
    return bulk.new(Run, folder_id=order.process.folder_id, created_at=now, **values)


# While it is locked, it cannot end without seeing the new jobs.
_locked_open_run = sql.Query(
    "locked_open_run",
    f"""SELECT id FROM triggers_run run WHERE trigger_id = :trigger_id AND ended_at IS NULL
    ORDER BY id DESC LIMIT 1 {sql.locking("run")}""",
    sql.only_value,
)
