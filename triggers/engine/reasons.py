"""A time trigger's decisions, as firings with their reason and numbers."""

from datetime import date, datetime
from typing import Any

from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from jobs.create import Order
from triggers.engine.history import new_firing
from triggers.engine.outages import Outage
from triggers.models import Cause, Firing, Outcome, Trigger
from triggers.schedule import Occurrence, Run, Span
from triggers.schedule.wall_clock import instant

# Orchestrator's words, which programs may match: not translated.
PENDING_LIMIT = "The Robots already have pending jobs for this process"


def of_order(order: Order) -> dict[str, Any]:
    """The outcome, reason and numbers of a filled order."""
    made, pending = len(order.jobs), order.already_pending
    numbers = {"wanted": order.count * len(order.aims), "pending": pending}
    if not order.aims:
        reason = _("None of the robots that it targets may run this process.")
        return {"outcome": Outcome.NO_ROBOTS, "reason": reason, "numbers": numbers}
    if not made:
        return {"outcome": Outcome.PENDING_LIMIT, "reason": PENDING_LIMIT, "numbers": numbers}
    reason = ngettext("Started %d job.", "Started %d jobs.", made) % made
    if pending:
        reason += " " + ngettext("%d was already pending.", "%d were already pending.", pending) % pending
    return {"outcome": Outcome.STARTED, "reason": reason, "numbers": numbers, "jobs": order.jobs}


def of_run(trigger: Trigger, run: Run, order: Order, now: datetime, *, late: bool) -> Firing:
    first, *others = run.occurrences
    values = of_order(order)
    if others:
        values["numbers"]["merged"] = [other.nominal.isoformat() for other in others]
    if order.jobs:
        values["occurrence"] = first.key
        values["reason"] = " ".join(filter(None, [values["reason"], *_remarks(trigger, run, late)]))
        values["outcome"] = Outcome.CAUGHT_UP if late else Outcome.STARTED
    return new_firing(
        trigger, now, cause=Cause.SCHEDULE, scheduled_for=first.nominal, **_dates(first.span), **values
    )


def of_run_not_caught_up(trigger: Trigger, run: Run, why_late: str, now: datetime) -> Firing:
    """The firing of a late run that the pending limit refused. It stays missed, to be run by hand."""
    reason = _("%s It was not caught up, because enough jobs were pending.") % why_late
    return of_run_not_made(trigger, run, Outcome.MISSED, reason, now)


def of_run_not_made(trigger: Trigger, run: Run, outcome: str, reason: str, now: datetime) -> Firing:
    first = run.occurrences[0]
    span = first.span.split(first.slot.at - 1)[1].split(first.slot.at)[0]
    return of_span(trigger, span, outcome, reason, now)


def of_merged(firing: Firing, occurrence: Occurrence) -> Firing:
    """For the record by date: an occurrence that shared this firing's run."""
    shared = {"outcome": firing.outcome, "job_ids": firing.job_ids}
    return new_firing(firing.trigger, firing.first_at, **shared, **_dates(occurrence.span))


def of_span(trigger: Trigger, span: Span, outcome: str, reason: str, now: datetime) -> Firing:
    return new_firing(
        trigger,
        now,
        outcome=outcome,
        cause=Cause.SCHEDULE,
        reason=reason,
        numbers={"cron": trigger.cron, "timezone": trigger.timezone.key},
        count=len(span),
        scheduled_for=instant(span[0].nominal),
        last_scheduled_for=instant(span[-1].nominal),
        **_dates(span),
    )


def why_skipped(trigger: Trigger, day: date) -> str:
    if trigger.working_day_of_month:
        return _("This month has fewer than %d working days.") % abs(trigger.working_day_of_month)
    return _("%(date)s is a non-working day in %(calendar)s.") % {"date": day, "calendar": trigger.calendar}


def why_paused() -> str:
    return _("All triggers were paused.")


def why_late(outage: Outage) -> str:
    return _("It was more than 60 seconds late: %s.") % outage.cause


def why_crowded_out() -> str:
    return _("With the later runs, it passed the limit on jobs made at once: 10,000, or 50 MB of arguments.")


def why_moved_into_past() -> str:
    return _("A change of working days moved it to a time that had already passed.")


def _dates(span: Span) -> dict[str, Any]:
    return {"date": span.day, "moved_to": span.runs_on if span.moved else None}


def _remarks(trigger: Trigger, run: Run, late: bool) -> list[str]:
    first, *others = run.occurrences
    remarks = [_("It had been missed, and the missed-run policy ran it.")] if late else []
    if first.span.moved:
        remarks.append(_("It was moved here: %s") % why_skipped(trigger, first.span.day))
    if count := len(others):
        shared = ngettext("It also stands for %d moved run.", "It also stands for %d moved runs.", count)
        remarks.append(shared % count)
    return remarks
