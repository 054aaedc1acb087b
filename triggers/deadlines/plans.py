"""When, within some span of time, triggers are expected to start and to end."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from functools import cache
from itertools import islice, takewhile
from typing import NamedTuple

from django.core.exceptions import ValidationError

from triggers.deadlines.rules import DAY, SECOND, deadline_for
from triggers.deadlines.situation import Pass, Situation
from triggers.models import Deadline, Run, Trigger
from triggers.schedule import Schedule
from triggers.schedule.progress import Progress


class Coming(NamedTuple):
    start: datetime
    end: datetime  # the same as `start` if its duration is not known
    deadline: datetime | None


class Plans:
    """The expected runs between `start` and `end`, up to `most` for each schedule."""

    def __init__(self, situation: Situation, start: datetime, end: datetime, most: int) -> None:
        self.situation, self._start, self._end, self._most = situation, start, end, most
        self._instants = cache(self._instants_of)  # Many triggers share a schedule.
        self._pass_with = cache(self._pass_of_run)
        chained = [pk for pk, followers in situation.graph.followers.items() if followers]
        self._under_way = (
            {
                run.trigger_id: run
                for run in Run.objects.filter(trigger_id__in=chained, ended_at=None).order_by("pk")
            }
            if chained
            else {}
        )

    def coming(self, trigger: Trigger, deadlines: Sequence[Deadline]) -> list[Coming]:
        """Its part in a pass that is under way, and in those that its chain's schedule will begin.

        Either the start or the deadline of each is within the span.
        """
        situation, found = self.situation, []
        if not trigger.enabled or self._end <= situation.now:
            return []
        before = situation.graph.before(trigger.pk)
        if any(map(situation.follow_failures.get, {trigger.pk, *before})):
            return []
        if begun := next((run for pk, run in self._under_way.items() if pk in before), None):
            chain = self._pass_with(begun)
            if trigger.pk not in chain.runs and not chain.outlooks[trigger.pk].stopped:
                found.append(self._coming(trigger, chain, begun.due_at))
        else:  # Nothing before it is running, but it may be owed a run, and wait for a file or a call.
            owed = [each for each in deadlines if each.run_id is None and each.at > situation.now]
            for deadline, chain in zip(owed, situation.passes_for(owed) if owed else (), strict=True):
                if chain.outlooks[trigger.pk].end:
                    found.append(self._coming(trigger, chain, deadline.due_at))
        lead = situation.leads_of(trigger)[0]
        with suppress(ValidationError):  # A damaged schedule has its alert.
            scheduled = lead.next_run_at and not lead.paused
            instants = self._instants(lead.schedule, self._start, self._end) if scheduled else []
            if scheduled and (before or trigger.has_deadline):  # It may reach over midnight.
                instants = [*self._instants(lead.schedule, self._start - DAY, self._start), *instants]
            for at in instants:
                chain = situation.pass_of({trigger.pk, *before}, {}, at, {lead.pk: at})
                found.append(self._coming(trigger, chain, at))
        return [each for each in found if self._holds(each.start) or self._holds(each.deadline)]

    def _holds(self, instant: datetime | None) -> bool:
        return instant is not None and self._start <= instant < self._end

    def _coming(self, trigger: Trigger, chain: Pass, due_at: datetime) -> Coming:
        habit, end = self.situation.habits.get(trigger.pk), chain.outlooks[trigger.pk].end
        start = end - (habit.duration if habit else timedelta(0)) if end else max(due_at, self.situation.now)
        return Coming(start, end or start, deadline_for(trigger, due_at))

    def _instants_of(self, schedule: Schedule, start: datetime, end: datetime) -> list[datetime]:
        if end <= self.situation.now:
            return []
        runs = Progress.starting(schedule, max(self.situation.now, start - SECOND)).runs(schedule)
        return list(islice(takewhile(lambda at: at < end, (run.at for run in runs)), self._most))

    def _pass_of_run(self, run: Run) -> Pass:
        situation = self.situation
        behind = {run.trigger_id, *situation.graph.behind(run.trigger_id)}
        steps = behind.union(*map(situation.graph.before, behind))
        runs = situation.lineage_of(run)
        situation.fill_in(steps, runs, run.due_at - DAY, run.due_at + DAY)
        return situation.pass_of(steps, runs, run.due_at, {})
