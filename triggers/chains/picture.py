"""One pass through a chain, step by step, as one reader may see it."""

from dataclasses import dataclass, field
from datetime import date, datetime

from django.db import models
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from core.db.subqueries import Among
from core.listing import spell_first
from tenants import clock
from tenants.access.actor import Actor
from tenants.access.rights import Right
from triggers import kinds
from triggers.chains import passes
from triggers.deadlines.prediction import Outlook
from triggers.deadlines.rules import DAY
from triggers.deadlines.situation import Situation
from triggers.engine import loading
from triggers.models import Deadline, Event, Run, RunState, Trigger
from triggers.runs.waiting import why_runs_wait
from triggers.schedule import runs_in
from triggers.schedule.wall_clock import at_local

FURTHEST_MOVE = 31 * DAY  # of a run, to the next working day


class StepState(models.TextChoices):
    RUNNING = "running", _("Running")
    SUCCEEDED = "succeeded", _("Succeeded")
    FAILED = "failed", _("Failed")
    WAITING = "waiting", _("Waiting")
    BLOCKED = "blocked", _("Blocked")
    NOT_RUN = "not_run", _("Not run")
    HIDDEN = "hidden", _("In another folder")


@dataclass
class Step:
    place: int  # in the picture, so that a hidden step gives no id away
    after: list[int]  # the places of its upstreams
    state: str = StepState.HIDDEN
    trigger: Trigger | None = None
    run: Run | None = None
    note: str = ""  # what it waits for, or why it failed
    expected_end: datetime | None = None
    deadline: datetime | None = None
    at_risk: bool = False
    late: bool = False


@dataclass
class Picture:
    date: date
    steps: list[Step] = field(default_factory=list)


def of(actor: Actor, trigger: Trigger, run: Run | None = None, day: date | None = None) -> Picture:
    """The pass that has this run, or else the latest on this date, or else the latest of all."""
    [trigger] = loading.load([trigger.pk])
    situation = Situation([trigger], clock.now())
    run = run or passes.latest_run(situation.graph, trigger.pk, _bounds(trigger, day) if day else None)
    day = trigger.local_date(run.due_at) if run else day or trigger.local_date(situation.now)
    start, end = _bounds(trigger, day)
    runs = passes.Pass(situation.graph, run, (start, end)).runs
    due_at = min((each.due_at for each in runs.values()), default=start)
    return Picture(day, _Drawing(actor, situation, runs, due_at, (start, end)).steps())


def _bounds(trigger: Trigger, day: date) -> tuple[datetime, datetime]:
    return at_local(trigger.timezone, day), at_local(trigger.timezone, day + DAY)


class _Drawing:
    def __init__(
        self,
        actor: Actor,
        situation: Situation,
        runs: dict[int, Run],
        due_at: datetime,
        day: tuple[datetime, datetime],
    ) -> None:
        self.actor, self.situation, self.runs = actor, situation, runs
        self.order = situation.in_order(situation.triggers.keys())
        self.outlooks = situation.pass_of(self.order, runs, due_at, {}).outlooks
        self.day, self.is_over = day, day[1] <= situation.now
        unanswered = Deadline.objects.filter(
            Among("trigger", self.order), run_id=None, due_at__gte=day[0], due_at__lt=day[1]
        )
        self.deadlines = dict(unanswered.order_by("due_at").values_list("trigger", "at"))
        self.reasons = why_runs_wait(runs.values())
        self.kept = set(
            Event.objects.filter(Among("trigger", self.order), handled_at=None)
            .values_list("trigger", flat=True)
            .distinct()
        )
        self.unrun: dict[int, tuple[str, str]] = {}  # the state and note of each step that has no run
        for pk in self.order:
            if pk not in runs:
                self.unrun[pk] = self._without_run(situation.triggers[pk])

    def steps(self) -> list[Step]:
        places, upstreams = {pk: place for place, pk in enumerate(self.order)}, self.situation.graph.upstreams
        steps = [Step(places[pk], sorted(places[each] for each in upstreams[pk])) for pk in self.order]
        for step, trigger in zip(steps, map(self.situation.triggers.__getitem__, self.order), strict=True):
            if self.actor.can(Right.READ, trigger):
                self._describe(step, trigger, self.outlooks[trigger.pk])
        return steps

    def _describe(self, step: Step, trigger: Trigger, outlook: Outlook) -> None:
        step.trigger, step.run = trigger, self.runs.get(trigger.pk)
        if run := step.run:
            step.state, step.note = run.state, self.reasons.get(run.pk, run.info)
            if run.marked_done_at:
                step.note = gettext("Marked done by %s.") % run.marked_done_by
        else:
            step.state, step.note = self.unrun[trigger.pk]
        is_coming = step.state == StepState.RUNNING or (step.state == StepState.WAITING and not self.is_over)
        step.expected_end = outlook.end if is_coming else None
        step.deadline = run.deadline if run else self.deadlines.get(trigger.pk)
        if step.deadline:
            met_at = (run.marked_done_at or run.ended_at) if run and run.state == RunState.SUCCEEDED else None
            step.late = (met_at or self.situation.now) > step.deadline
            step.at_risk = not (met_at or step.late) and outlook.misses(step.deadline)

    def _without_run(self, trigger: Trigger) -> tuple[str, str]:
        upstreams = sorted(self.situation.graph.upstreams[trigger.pk])
        if not trigger.enabled:
            return StepState.NOT_RUN, gettext("It is disabled.")
        if stopped := self._stopped(trigger, upstreams):
            return stopped
        if missing := [pk for pk in upstreams if pk not in self.runs or self.runs[pk].ended_at is None]:
            names = spell_first([self._name(pk) for pk in missing], 3)
            return StepState.WAITING, gettext("It waits for %s.") % names
        if trigger.pk in self.kept:
            return StepState.WAITING, gettext("Its turn has come, but it may not run yet. Its page says why.")
        if upstreams:
            return StepState.NOT_RUN, gettext("It has no run that follows these runs of its upstreams.")
        kind = kinds.of(trigger)
        if self.is_over or (kind.has_schedule and not self._is_scheduled(trigger)):
            return StepState.NOT_RUN, gettext("It has no run for this pass.")
        return StepState.WAITING, f"{kind.describe(trigger)}."

    def _stopped(self, trigger: Trigger, upstreams: list[int]) -> tuple[str, str] | None:
        """Why its upstreams will not let it run, unless somebody acts."""
        only_on_failure = self.situation.follow_failures.get(trigger.pk)
        states = {pk: self.runs[pk].state if pk in self.runs else self.unrun[pk][0] for pk in upstreams}
        if only_on_failure and StepState.SUCCEEDED in states.values():
            return StepState.NOT_RUN, gettext("It runs only after a failure.")
        for pk, state in states.items():
            if state == StepState.FAILED and only_on_failure is None:
                return StepState.BLOCKED, gettext("It is blocked by the failure of %s.") % self._name(pk)
            if state == StepState.BLOCKED:
                return self.unrun[pk]
        for pk, state in states.items():
            if state == StepState.NOT_RUN:
                return StepState.NOT_RUN, gettext("It follows %s, which has not run.") % self._name(pk)
        return None

    def _is_scheduled(self, trigger: Trigger) -> bool:
        """Whether its schedule has a run still to come on this day."""
        coming, (start, end) = trigger.next_run_at, self.day
        if coming is None or coming >= start:
            return coming is not None and coming < end
        spans = trigger.schedule.spans(trigger.local_date(start) - FURTHEST_MOVE, with_skipped=False)
        runs = runs_in(span for span in spans if span.runs_on >= trigger.local_date(start))
        return next((run.at < end for run in runs if run.at >= start), False)

    def _name(self, trigger_id: int) -> str:
        trigger = self.situation.triggers[trigger_id]
        return trigger.name if self.actor.can(Right.READ, trigger) else gettext("a trigger in another folder")
