"""The jobs that a trigger asks for."""

from dataclasses import dataclass, field
from typing import Any

from jobs import targets
from jobs.create import CountBy, Deadlines, Order
from jobs.eligibility import Aim
from triggers.models import Overlap, Target, Trigger


@dataclass(kw_only=True)
class TriggerOrder(Order):
    trigger: Trigger
    run_columns: dict[str, Any] = field(default_factory=dict)  # further values for the run that it begins


def order_for(trigger: Trigger, **differences: Any) -> TriggerOrder:
    dynamic = trigger.target == Target.DYNAMIC
    usual = {
        "process": trigger.process,
        "aims": [trigger.aim] if dynamic else _assigned(trigger),
        "count": trigger.job_count if dynamic else 1,
        "count_by": _count_by(trigger),
        "input_arguments": trigger.input_arguments,
        "priority": trigger.priority,
        "trigger_id": trigger.pk,
        "trigger_name": trigger.name,
        "trigger_kind": trigger.kind,
        "deadlines": deadlines_of(trigger),
        "waits_for_earlier_runs": trigger.overlap != Overlap.ALLOW,
    }
    return TriggerOrder(trigger=trigger, **usual | differences)


def deadlines_of(trigger: Trigger) -> Deadlines:
    return Deadlines(
        trigger.stop_strategy,
        trigger.stop_after_seconds,
        trigger.kill_after_seconds,
        trigger.alert_pending_seconds,
        trigger.alert_running_seconds,
    )


def runs_at_once(trigger: Trigger) -> int:
    """How many of its runs fit in one transaction, when no pending limit holds them back."""
    order = order_for(trigger)
    most = targets.jobs_at_once(order.process.input_arguments | order.input_arguments)
    return max(1, most // max(1, order.count * len(order.aims)))


def _count_by(trigger: Trigger) -> str:
    """A trigger that replaces runs counts only its own jobs, or it could stop a run and make no new one."""
    counts_others = trigger.count_jobs_by == CountBy.PROCESS
    return CountBy.TRIGGER if counts_others and trigger.overlap == Overlap.REPLACE else trigger.count_jobs_by


def _assigned(trigger: Trigger) -> list[Aim]:
    robots = trigger.matching_robots()
    return [Aim(robot_id) for robot_id in robots.order_by("pk").values_list("pk", flat=True)]
