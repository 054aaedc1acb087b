"""Evaluating a queue trigger: how many jobs its queue calls for now. The caller holds the trigger's lock."""

from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any

from django.utils.translation import gettext as _

from core.db import sql
from core.zones import spell
from jobs.create import CountBy, lock_processes, make_jobs
from jobs.models import RUNNING, JobState
from queues import deferring
from tenants import alerts
from tenants.clock import later
from triggers.engine import beat_rows, history, reasons
from triggers.engine.orders import order_for
from triggers.models import Cause, Firing, Outcome, Trigger
from triggers.queue import scaling, working_hours

# Orchestrator's words, which programs may match: not translated.
AT_MAXIMUM = "The trigger could not create a job as the maximum number of jobs has been reached"


@dataclass(frozen=True)
class Hold:
    outcome: str
    reason: str
    until: datetime | None = None  # when nothing holds it any more, if that is known


def evaluate(trigger: Trigger, cause: str, now: datetime) -> Firing:
    """Decide, act and record. The caller saves the trigger's state."""
    hold = hold_on(trigger, now)
    if hold:
        values, wake = _held(hold), hold.until
    else:
        if trigger.count_jobs_by == CountBy.PROCESS:
            lock_processes([trigger.process_id])  # the trigger's lock guards only its own jobs
        load, wake = _load_and_next_due(trigger, now)
        values = _scale(trigger, load)
    if trigger.recheck_at is None or trigger.recheck_at <= now:
        trigger.recheck_at = now + beat_rows.recheck_interval(trigger)
    trigger.next_fire_at = min(filter(None, (trigger.recheck_at, wake)))
    return history.record([history.new_firing(trigger, now, cause=cause, **values)])[0]


def start_one(trigger: Trigger, started_by: str, now: datetime) -> Firing:
    """One job, whatever the item count, within the maximum. The caller saves the trigger's state."""
    lock_processes([trigger.process_id])
    settings, load = settings_of(trigger), job_load(trigger)
    counted = scaling.decide(settings, load).counted
    if counted >= settings.max_jobs:
        values: dict[str, Any] = {"outcome": Outcome.AT_MAXIMUM, "reason": AT_MAXIMUM}
    else:
        values = {
            "outcome": Outcome.STARTED,
            "reason": _("Started 1 job."),
            "jobs": _start(trigger, 1, started_by),
        }
    values |= {"cause": Cause.BY_HAND, "numbers": {"counted": counted, "max_jobs": settings.max_jobs}}
    return history.record([history.new_firing(trigger, now, started_by=started_by, **values)])[0]


def hold_on(trigger: Trigger, now: datetime) -> Hold | None:
    """What keeps the trigger from starting anything at this moment."""
    if trigger.paused:
        return Hold(Outcome.PAUSED, reasons.why_paused())
    zone, days, today = trigger.timezone, trigger.working_days, trigger.local_date(now)
    working_time = (zone, days, trigger.working_from, trigger.working_until)
    until = working_hours.first_working_moment(max(now, trigger.back_off_until or now), *working_time)
    if until == now:
        return None
    when = spell(until, zone)
    if not days.is_working(today):
        outcome = Outcome.SKIPPED
        reason = f"{reasons.why_skipped(trigger, today)} " + _("It starts no job until %s.") % when
    elif working_hours.first_working_moment(now, *working_time) > now:
        outcome, reason = Outcome.OUTSIDE_HOURS, _("It is outside working hours until %s.") % when
    else:
        outcome = Outcome.BACKING_OFF
        reason = _("A job ended without giving any item a result, so it waits until %s.") % when
    if trigger.disable_at and trigger.disable_at <= until:
        end = _("Work will not resume then, because it is disabled at %s.") % spell(trigger.disable_at, zone)
        return Hold(outcome, f"{reason} {end}")
    return Hold(outcome, reason, until)


def settings_of(trigger: Trigger) -> scaling.Settings:
    pending_only = trigger.folder.tenant.pending_jobs_strategy
    return scaling.Settings(
        trigger.min_items, trigger.max_jobs, trigger.items_per_job or 1, trigger.scaling, pending_only
    )


def job_load(trigger: Trigger) -> scaling.Load:
    """The trigger's pending and running jobs, as a load whose items are not counted yet."""
    own = trigger.count_jobs_by == CountBy.TRIGGER
    groups = _jobs_of_trigger(owner_id=trigger.pk) if own else _jobs_of_process(owner_id=trigger.process_id)
    return scaling.Load(
        new=0,
        arrived=trigger.arrived,
        pending=sum(jobs for state, _claimed, jobs in groups if state == JobState.PENDING),
        running=sum(jobs for state, _claimed, jobs in groups if state in RUNNING),
        unclaimed=sum(jobs for state, claimed, jobs in groups if state in RUNNING and not claimed),
    )


def load_of(trigger: Trigger, now: datetime, *, at_most: int | None = None) -> scaling.Load:
    return _load_and_next_due(trigger, now, at_most)[0]


def _load_and_next_due(
    trigger: Trigger, now: datetime, at_most: int | None = None
) -> tuple[scaling.Load, datetime | None]:
    """By default, items are counted only as far as the decision and its reason need."""
    assert trigger.queue_id
    load = job_load(trigger)
    at_most = at_most or scaling.items_to_count(settings_of(trigger), load)
    new, next_due = deferring.survey(trigger.queue_id, now, at_most=at_most)
    return replace(load, new=new), next_due


def back_off(trigger: Trigger, now: datetime) -> None:
    """Make the trigger wait, because a job gave no item a result. Jobs that fail together count once."""
    assert trigger.queue_id
    if (trigger.back_off_until or now) <= now and deferring.count_claimable(trigger.queue_id, now, at_most=1):
        longest = int(beat_rows.recheck_interval(trigger).total_seconds())
        trigger.back_off_seconds = scaling.next_back_off(trigger.back_off_seconds, longest)
        trigger.back_off_until = later(now, trigger.back_off_seconds)


def end_back_off(trigger: Trigger) -> None:
    trigger.back_off_seconds, trigger.back_off_until = 0, None


def _held(hold: Hold) -> dict[str, Any]:
    numbers = {"resumes_at": hold.until and hold.until.astimezone(UTC).isoformat()}
    return {"outcome": hold.outcome, "reason": hold.reason, "numbers": numbers}


def _scale(trigger: Trigger, load: scaling.Load) -> dict[str, Any]:
    settings = settings_of(trigger)
    decision = scaling.decide(settings, load)
    counting = {
        "counted_up_to": scaling.items_to_count(settings, load),
        "count_jobs_by": trigger.count_jobs_by,
    }
    values = {
        "reason": scaling.explain(settings, load, decision),
        "numbers": vars(settings) | vars(load) | vars(decision) | counting,
    }
    if decision.start:
        return {"outcome": Outcome.STARTED, "jobs": _start(trigger, decision.start), **values}
    if decision.at_maximum and not trigger.alerted_at_maximum:
        trigger.alerted_at_maximum = True
        alerts.report(alerts.Kind.AT_MAXIMUM, trigger.pk, trigger, AT_MAXIMUM)
    return {"outcome": Outcome.AT_MAXIMUM if decision.at_maximum else Outcome.NOT_NEEDED, **values}


def _start(trigger: Trigger, count: int, started_by: str = "") -> list[Any]:
    order = order_for(trigger, count=count, count_by=CountBy.NONE, started_by=started_by)
    make_jobs([order])
    trigger.arrived, trigger.alerted_at_maximum = 0, False
    return order.jobs


def _open_jobs_by(column: str) -> sql.Query[Any]:
    """Retries that wait are not counted."""
    text = f"""
        SELECT state, claimed_item, COUNT(*) FROM jobs_job
        WHERE {column} = :owner_id AND ended_at IS NULL AND (state <> 'pending' OR not_before IS NULL)
        GROUP BY state, claimed_item
    """
    return sql.Query(f"open_jobs_by_{column}", text)


_jobs_of_trigger, _jobs_of_process = _open_jobs_by("trigger_id"), _open_jobs_by("process_id")
