"""Which deadlines a run brings with it: its own, and those of the later steps of its chain."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta

from core.db.subqueries import Among
from triggers import kinds
from triggers.chains.graph import Graph
from triggers.engine import loading
from triggers.models import Deadline, Trigger
from triggers.schedule.progress import Progress
from triggers.schedule.wall_clock import at_local

DAY = timedelta(days=1)
SECOND = timedelta(seconds=1)


def deadline_for(trigger: Trigger, due_at: datetime) -> datetime | None:
    """When a run that is due at `due_at` must have succeeded. None if the trigger has no deadline."""
    day = trigger.local_date(due_at)
    if not (kinds.of(trigger).has_schedule or trigger.working_days.is_working(day)):
        day = trigger.working_days.nearest(day, 1)  # Its event is kept until then.
        due_at = at_local(trigger.timezone, day)
    if trigger.finish_by is None:
        seconds = trigger.finish_within_seconds
        return due_at + timedelta(seconds=seconds) if seconds else None
    today = at_local(trigger.timezone, day, trigger.finish_by)
    return today if today > due_at else at_local(trigger.timezone, day + DAY, trigger.finish_by)


class Chains:
    """Some triggers with their whole chains, loaded in order to work out the deadlines that a run brings."""

    def __init__(self, triggers: Sequence[Trigger]) -> None:
        known = {trigger.pk: trigger for trigger in triggers}
        self.graph = Graph.around(known.keys())
        others = self.graph.upstreams.keys() - known.keys()
        self.triggers = {trigger.pk: trigger for trigger in (loading.load(others) if others else ())} | known
        followers = Trigger.objects.filter(
            Among("pk", self.triggers.keys()), after_settings__when__in=("failed", "ended")
        )
        # The steps that run after a failure, each with whether it runs only then.
        self.follow_failures = {
            pk: when == "failed" for pk, when in followers.values_list("pk", "after_settings__when")
        }

    def deadlines(self, start: Trigger, due_at: datetime, *, daily: bool = False) -> Iterator[Deadline]:
        """The unsaved deadlines that a run of `start` brings: its own, and those of the later steps."""
        for step in map(self.triggers.__getitem__, sorted({start.pk, *self.graph.behind(start.pk)})):
            if not step.enabled or (daily and step.finish_by is None):
                continue
            at = deadline_for(step, due_at)
            if at and (step is start or self._makes_due(start, step, due_at)):
                yield Deadline(trigger=step, lead_id=start.pk, due_at=due_at, at=at)

    def leads_of(self, step: Trigger) -> list[Trigger]:
        """The starts whose runs make this step due: all that have a schedule, or else a single other one."""
        starts = [self.triggers[each] for each in self.graph.starts_of(step.pk)]
        return [each for each in starts if kinds.of(each).has_schedule] or [
            max(starts, key=has_daily_deadline)
        ]

    def _makes_due(self, start: Trigger, step: Trigger, due_at: datetime) -> bool:
        if any(map(self.follow_failures.get, {step.pk, *self.graph.before(step.pk)})):
            return False
        leads = self.leads_of(step)
        if len(leads) == 1 or start not in leads:
            return leads == [start]
        # Several schedules are joined by date, so it is due with the first run of a date on which all run.
        day = step.local_date(due_at)
        firsts = [
            first_run(lead, at_local(step.timezone, day), at_local(step.timezone, day + DAY))
            for lead in leads
        ]
        if not all(firsts):
            return False
        earliest = min(zip(filter(None, firsts), (lead.pk for lead in leads), strict=True))
        return earliest == (due_at, start.pk)


def is_due_by_the_clock(trigger: Trigger) -> bool:
    """Whether the trigger gets its deadline even if no call or file ever comes."""
    lead = Chains([trigger]).leads_of(trigger)[0]
    return kinds.of(lead).has_schedule or has_daily_deadline(lead)


def has_daily_deadline(trigger: Trigger) -> bool:
    """Whether a trigger that waits for events must have a successful run on every working day."""
    return kinds.of(trigger).expects_daily_run and trigger.finish_by is not None


def first_run(trigger: Trigger, start: datetime, end: datetime) -> datetime | None:
    schedule = trigger.schedule
    first = Progress.starting(schedule, start - SECOND).next_run(schedule) if trigger.enabled else None
    return first if first and first < end else None
