"""Which occurrences a backfill would run, and what to warn of before it starts. It changes nothing."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from itertools import islice, takewhile
from typing import NamedTuple

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from tenants import clock
from triggers.cron.fields import YEAR
from triggers.engine.orders import order_for
from triggers.models import Overlap, Run, RunState, Trigger
from triggers.models.backfill import MAX_OCCURRENCES
from triggers.schedule.progress import runs_from
from triggers.schedule.wall_clock import at_local


class Occurrence(NamedTuple):
    scheduled_for: datetime
    key: str
    due_at: datetime
    state: str  # of its runs so far, or empty if it has had none
    left_out: bool


@dataclass(frozen=True)
class Plan:
    occurrences: list[Occurrence]
    warnings: list[str]

    @property
    def to_run(self) -> list[Occurrence]:
        return [each for each in self.occurrences if not each.left_out]


def plan(trigger: Trigger, date_from: date, date_to: date, *, rerun: bool = False) -> Plan:
    """The runs that its present schedule and calendar put on these dates, up to now. It changes nothing."""
    now, schedule = clock.now(), trigger.schedule
    _check_dates(date_from, date_to, trigger.local_date(now))
    start, end = (at_local(trigger.timezone, day) for day in (date_from, date_to + timedelta(1)))
    every = runs_from(schedule, start)
    runs = list(islice(takewhile(lambda run: run.at < min(end, now), every), MAX_OCCURRENCES + 1))
    if len(runs) > MAX_OCCURRENCES:
        message = _("These dates have more than 1,000 occurrences, which is the limit. Choose fewer dates.")
        raise ValidationError({"date_to": message})
    firsts = {run.at: run.occurrences[0] for run in runs}
    states = run_states(trigger, [each.nominal for each in firsts.values()])
    occurrences = [
        Occurrence(each.nominal, each.key, at, states[each.nominal], is_left_out(states[each.nominal], rerun))
        for at, each in firsts.items()
    ]
    return Plan(occurrences, _warnings(trigger, start, now))


def run_states(trigger: Trigger, instants: list[datetime]) -> dict[datetime | None, str]:
    """The state of each occurrence. Of several runs, a running one counts first, then a succeeded one."""
    runs = Run.objects.filter(trigger_id=trigger.pk, scheduled_for__in=instants)
    rank = [RunState.FAILED.value, RunState.SUCCEEDED.value, RunState.RUNNING.value].index
    return defaultdict(
        str, sorted(runs.values_list("scheduled_for", "state"), key=lambda each: rank(each[1]))
    )


def is_left_out(state: str, rerun: bool) -> bool:
    return state == RunState.RUNNING or (state == RunState.SUCCEEDED and not rerun)


def why_held(trigger: Trigger) -> str:
    if trigger.paused:
        return _("All triggers are paused, so the backfill starts no run until they are resumed.")
    if not order_for(trigger).aims:
        return _("None of the robots that the trigger targets may run its process, so the backfill waits.")
    return ""


def _check_dates(date_from: date, date_to: date, today: date) -> None:
    if date_from.year < YEAR.low:
        raise ValidationError({"date_from": _("Give a date in 1970 or later.")})
    if date_to < date_from:
        raise ValidationError({"date_to": _("The last date is before the first, %s.") % date_from})
    if date_to > today:
        message = _("A backfill cannot run the future. In the trigger's time zone, today is %s.")
        raise ValidationError({"date_to": message % today})


def _warnings(trigger: Trigger, start: datetime, now: datetime) -> list[str]:
    found, days = [], trigger.folder.tenant.retention_days
    if start < now - timedelta(days=days):
        message = _("Runs are kept for %d days. An older occurrence is run even if it once succeeded.")
        found.append(message % days)
    if trigger.overlap != Overlap.ALLOW:
        found.append(_("This trigger's runs may not overlap, so they run one at a time."))
    return [*found, reason] if (reason := why_held(trigger)) else found
