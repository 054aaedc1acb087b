"""Settling time triggers: jobs, firings and cursors, written in bulk in the caller's transaction."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cache

from django.utils.translation import gettext as _

from core.db import bulk
from core.db.subqueries import Among
from jobs.create import CountBy, Order, make_jobs
from tenants import alerts
from tenants.models import Tenant
from triggers.deadlines import expecting
from triggers.engine import disabling, history, outages, overlap, reasons
from triggers.engine.orders import order_for, runs_at_once
from triggers.models import Firing, MissedRuns, Outcome, Overlap, Trigger
from triggers.schedule import Run
from triggers.schedule.progress import Cursor
from triggers.schedule.settlement import CATCH_UP, LATE_AFTER, Settlement, Terms, settle
from triggers.schedule.wall_clock import instant
from triggers.time import bursts, lateness, zone_rules

CURSOR = ("progress", "settled_through", "next_fire_at", "next_run_at", "error")


@dataclass
class _Due:
    trigger: Trigger
    settlement: Settlement
    orders: list[tuple[Run, bool, Order]]  # the flag says that it is late
    own_cause: lateness.OwnCause | None
    why_overlapping: str = ""  # If set, its orders are not filled.

    @property
    def instants(self) -> list[datetime]:
        """When its runs were due. Of those that are not made, only the last."""
        lost = (*self.settlement.paused, *self.settlement.missed, *self.settlement.crowded_out)
        last_lost = sorted(span[-1].at for span in lost)[-1:]
        return [*map(instant, last_lost), *(run.at for run, _late, _order in self.orders)]

    @property
    def late_since(self) -> datetime | None:
        late = [instant(span[0].at) for span in self.settlement.missed]
        return min(late + [run.at for run in self.settlement.caught_up[:1]], default=None)


def fire(triggers: Sequence[Trigger], now: datetime, *, moved: bool = False, catch_up: bool = True) -> None:
    """Settle all that is due of these enabled time triggers, whose locks the caller holds.

    With `moved`, their working days have just changed: what is due was moved into the past, and is missed.
    """
    settle_once = cache(settle)  # triggers that are due together often share their schedule
    batch, ended, burst_began_at = [], [], cache(bursts.began_at)
    for trigger in triggers:
        schedule = trigger.schedule
        only_waited = lateness.is_overdue(trigger, now) and not trigger.error
        terms = _terms(trigger, now, burst_began_at() if only_waited else None, moved, catch_up)
        progress = zone_rules.progress_of(trigger, schedule)
        settlement = settle_once(schedule, progress, terms)
        if len(settlement.caught_up) > 1 or len(settlement.on_time) > 1:
            settlement = settle_once(schedule, progress, _bounded(terms, trigger))
        own_cause = lateness.own_cause(trigger, now, moved=moved)
        move_cursor(trigger, settlement.cursor, terms.horizon)
        batch.append(_Due(trigger, settlement, _orders(trigger, settlement), own_cause))
        if schedule.has_ended(now) and not moved:
            ended.append(trigger)
    _drop_what_has_run(batch)
    expecting.expect([(due.trigger, at) for due in batch for at in due.instants])
    overlapping = overlap.make_room([due.trigger for due in batch if due.orders], now)
    for due in batch:
        due.why_overlapping = overlapping.get(due.trigger.pk, "")
    wanted = (each for due in batch if not due.why_overlapping for each in due.orders)
    # Runs that are on time go first, in every trigger, so that a late one is made only if there is room.
    if orders := sorted(wanted, key=lambda each: each[1]):
        make_jobs([order for _run, _late, order in orders])
    _record(batch, now)
    bulk.update(triggers, CURSOR)
    for trigger in ended:
        disabling.disable_at_its_date(trigger)


def move_cursor(trigger: Trigger, cursor: Cursor, now: datetime) -> None:
    trigger.progress, trigger.error = zone_rules.to_store(cursor.progress), ""
    trigger.settled_through = max(now, trigger.settled_through or now)
    trigger.next_fire_at, trigger.next_run_at = cursor.next_decision, cursor.next_run


def _terms(
    trigger: Trigger, now: datetime, burst_began_at: datetime | None, moved: bool, catch_up: bool
) -> Terms:
    horizon = now
    if moved:
        # Stop where the trigger was settled under the old days. A run that fell due since is not missed.
        horizon = min(horizon, trigger.settled_through or now)
    late_before = math.inf if moved else (burst_began_at or now).timestamp() - LATE_AFTER
    runs, paused_before = CATCH_UP[trigger.missed_runs] if catch_up else 0, trigger.paused_before
    return Terms(horizon, late_before, runs, paused_before > -math.inf, pause_ends=paused_before)


def _bounded(terms: Terms, trigger: Trigger) -> Terms:
    most = runs_at_once(trigger)
    return replace(terms, most_late=most, most_timely=most if trigger.count_jobs_by == CountBy.NONE else None)


def _orders(trigger: Trigger, settlement: Settlement) -> list[tuple[Run, bool, Order]]:
    runs = [(run, True) for run in settlement.caught_up] + [(run, False) for run in settlement.on_time]
    return [(run, late, _order(trigger, run, late)) for run, late in runs]


def _order(trigger: Trigger, run: Run, late: bool) -> Order:
    unlimited = late and trigger.missed_runs == MissedRuns.RUN_ALL
    counting = {"count_by": CountBy.NONE} if unlimited else {}
    times = {"scheduled_for": run.occurrences[0].nominal, "run_columns": {"due_at": run.at}}
    return order_for(trigger, catching_up=late, **counting, **times)


def _drop_what_has_run(batch: list[_Due]) -> None:
    """Leave out runs that have already made jobs.

    The cursor should never offer one. If it did, the unique index would fail the trigger at every tick.
    """
    keys = {run.occurrences[0].key for due in batch for run, _late, _order in due.orders}
    ran = Firing.objects.filter(Among("trigger", [due.trigger.pk for due in batch]), occurrence__in=keys)
    if done := set(ran.values_list("trigger", "occurrence")):
        for due in batch:
            due.orders = [
                each for each in due.orders if (due.trigger.pk, each[0].occurrences[0].key) not in done
            ]


def _record(batch: list[_Due], now: datetime) -> None:
    firings: list[Firing] = []
    merged: list[Firing] = []
    why_late = _explain_lateness(batch)
    for due in batch:
        why = why_late.get(due.trigger.pk, "")
        firings += _not_run(due, now, why)
        for run, late, order in due.orders:
            if due.why_overlapping:
                firings.append(
                    reasons.of_run_not_made(due.trigger, run, Outcome.OVERLAP, due.why_overlapping, now)
                )
            elif late and order.aims and not order.jobs:
                firings.append(reasons.of_run_not_caught_up(due.trigger, run, why, now))
            else:
                firings.append(reasons.of_run(due.trigger, run, order, now, late=late))
            merged += [reasons.of_merged(firings[-1], other) for other in run.occurrences[1:]]
        if due.settlement.crowded_out:
            lateness.alert_on_lost_run(due.trigger, alerts.Kind.RUNS_CROWDED, reasons.why_crowded_out())
    for firing in firings:
        if firing.outcome in {Outcome.PENDING_LIMIT, Outcome.NO_ROBOTS, Outcome.OVERLAP}:
            _alert_on_dropped(firing)
    history.record(firings, merged)


def _not_run(due: _Due, now: datetime, why_late: str) -> list[Firing]:
    trigger, settlement = due.trigger, due.settlement
    if not (settlement.skipped or settlement.paused or settlement.missed or settlement.crowded_out):
        return []
    spans = [
        *((span, Outcome.SKIPPED, reasons.why_skipped(trigger, span.day)) for span in settlement.skipped),
        *((span, Outcome.PAUSED, reasons.why_paused()) for span in settlement.paused),
        *((span, Outcome.MISSED, why_late) for span in settlement.missed),
        *((span, Outcome.MISSED, reasons.why_crowded_out()) for span in settlement.crowded_out),
    ]
    spans.sort(key=lambda each: each[0][0].at)
    return [reasons.of_span(trigger, span, outcome, reason, now) for span, outcome, reason in spans]


def _explain_lateness(batch: list[_Due]) -> dict[int, str]:
    """Raise the alerts for late runs, and return the reason for each late trigger, by its id."""
    why: dict[int, str] = {}
    late = [(since, due) for due in batch if (since := due.late_since)]
    known = cache(outages.Outages)
    to_tell: dict[tuple[int, str], tuple[outages.Outage, Tenant]] = {}
    for since, due in sorted(late, key=lambda each: each[0]):
        trigger = due.trigger
        if due.own_cause:
            why[trigger.pk] = due.own_cause.why
            lateness.alert_on_lost_run(trigger, *due.own_cause)
        else:
            outage, tenant = known().at(since), trigger.folder.tenant
            why[trigger.pk] = reasons.why_late(outage)
            to_tell.setdefault((tenant.pk, outage.topic), (outage, tenant))
    for _key, (outage, tenant) in sorted(to_tell.items()):  # in one order, or two schedulers could deadlock
        outage.alert(tenant)
    return why


def _alert_on_dropped(firing: Firing) -> None:
    trigger = firing.trigger
    message = _("Trigger %(trigger)s made no job: %(why)s") % {"trigger": trigger, "why": firing.reason}
    as_asked = firing.outcome == Outcome.OVERLAP and trigger.overlap == Overlap.SKIP
    alerts.report(
        alerts.Kind.RUN_OVERLAPPED if as_asked else alerts.Kind.RUN_DROPPED, trigger.pk, trigger, message
    )
