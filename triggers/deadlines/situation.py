"""The facts about chains at one moment, gathered for `predict`, and its answer in words."""

import math
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cached_property, partial

from django.db.models import Max, Min, Q
from django.utils.timesince import timesince
from django.utils.translation import gettext as _

from core.db.subqueries import Among
from jobs.models import ON_A_ROBOT, Job, JobState
from triggers import kinds
from triggers.chains.graph import name_for
from triggers.chains.matching import partner
from triggers.deadlines.habits import habits_of
from triggers.deadlines.prediction import Outlook, State, Step, Why, predict
from triggers.deadlines.rules import DAY, Chains, first_run
from triggers.models import Deadline, MaintenanceWindow, Run, RunState, Trigger
from triggers.reports.forecast_windows import Windows
from triggers.schedule.wall_clock import at_local


@dataclass(frozen=True)
class Pass:
    """One pass through a chain: the run of each step that has one, and the outlook of every step."""

    runs: Mapping[int, Run]
    outlooks: Mapping[int, Outlook]


class Situation(Chains):
    """Chains as they stand at `now`. What it loads is shared by all the passes that it is asked about."""

    def __init__(self, triggers: Sequence[Trigger], now: datetime) -> None:
        super().__init__(triggers)
        self.now, self.habits = now, habits_of(self.triggers.values())
        self._order = {step: place for place, step in enumerate(self.graph.in_order())}

    def passes_for(self, deadlines: Sequence[Deadline]) -> list[Pass]:
        """For each deadline, its pass from the chain's starts up to the deadline's own step."""
        exact: dict[tuple[int, datetime], list[Run]] = defaultdict(list)
        steps = {
            each.trigger_id: {each.trigger_id, *self.graph.before(each.trigger_id)} for each in deadlines
        }
        runs = Run.objects.filter(Among("trigger_id", set().union(*steps.values()))).order_by("-pk")
        for run in runs.filter(due_at__in={each.due_at for each in deadlines}) if deadlines else ():
            exact[run.trigger_id, run.due_at].append(run)
        answers = Run.objects.in_bulk([each.run_id for each in deadlines if each.run_id])
        passes = []
        for deadline in deadlines:
            own = answers.get(deadline.run_id or 0)
            chosen = self.lineage_of(own) if own else {}
            for step in self.in_order(steps[deadline.trigger_id] - chosen.keys()) if not own else ():
                candidates = exact[step, deadline.due_at] or self._stand_ins(step, deadline)
                if step != deadline.trigger_id and (fit := self._fitting(step, chosen, candidates)):
                    chosen[step] = fit
            lead = {deadline.lead_id: deadline.due_at}
            passes.append(self.pass_of(steps[deadline.trigger_id], chosen, deadline.due_at, lead))
        return passes

    def lineage_of(self, run: Run) -> dict[int, Run]:
        earlier = Run.objects.filter(pk__in=run.ancestors.values()) if run.ancestors else []
        return {each.trigger_id: each for each in (*earlier, run) if each.trigger_id in self.triggers}

    def fill_in(self, steps: Collection[int], chosen: dict[int, Run], start: datetime, end: datetime) -> None:
        """Give each of these steps its latest run, due in this time, that belongs with those chosen."""
        for step in self.in_order(set(steps) - chosen.keys()):
            runs = Run.objects.filter(trigger_id=step, due_at__gte=start, due_at__lt=end)
            dues = {run.due_at for run in chosen.values()}
            candidates = [
                *runs.filter(due_at__in=dues).order_by("-pk")[:50],
                *runs.order_by("-due_at", "-pk")[:50],
            ]
            if run := self._fitting(step, chosen, candidates):
                chosen[step] = run

    def pass_of(
        self,
        steps: Collection[int],
        runs: Mapping[int, Run],
        due_at: datetime,
        starts_at: Mapping[int, datetime],
    ) -> Pass:
        """`starts_at` says when scheduled starts are due, where that is known."""
        facts = [
            self._step(self.triggers[each], runs.get(each), due_at, starts_at)
            for each in self.in_order(steps)
        ]
        return Pass(runs, predict(facts, self.now))

    def end_of(self, run: Run) -> datetime | None:
        """Once a run exists, its end does not depend on the other steps, so their runs are not read."""
        step = self._step(self.triggers[run.trigger_id], run, run.due_at, {})
        return predict([replace(step, upstreams=frozenset())], self.now)[run.trigger_id].end

    def in_order(self, steps: Collection[int]) -> list[int]:
        return sorted(steps, key=self._order.__getitem__)

    def explain(self, trigger: Trigger, outlook: Outlook) -> str:
        """Such as "Reconcile will end at about 09:20, because Bank file is 40 minutes late"."""
        cause, because = outlook.cause, _("its steps usually take that long")
        if cause:
            step = self.triggers[cause.step]
            words = {
                "step": name_for(trigger, step),
                "time": timesince(self.now - cause.delay, self.now).replace("\xa0", " "),
            }
            because = _because(cause.why, step, outlook) % words
        if outlook.end is None:
            return _("%(name)s cannot succeed, because %(cause)s.") % {"name": trigger, "cause": because}
        end = outlook.end.astimezone(trigger.timezone)
        when = f"{end:%H:%M}" if end.date() == trigger.local_date(self.now) else f"{end:%Y-%m-%d %H:%M}"
        words = {"name": trigger.name, "end": when, "cause": because}
        return _("%(name)s will end at about %(end)s, because %(cause)s.") % words

    def _fitting(self, step: int, chosen: Mapping[int, Run], candidates: Sequence[Run]) -> Run | None:
        return partner(list(chosen.values()), candidates, self.triggers[step].timezone)

    def _stand_ins(self, step: int, deadline: Deadline) -> list[Run]:
        """The step's other runs on the deadline's date: begun by another start, a person or an event."""
        if self.graph.upstreams[deadline.trigger_id] == set():
            return []
        trigger = self.triggers[deadline.trigger_id]
        midnight = at_local(trigger.timezone, trigger.local_date(deadline.due_at))
        runs = Run.objects.filter(trigger_id=step, due_at__gte=midnight, due_at__lt=midnight + DAY)
        if deadline.lead_id in {step, *self.graph.before(step)}:
            runs = runs.filter(scheduled_for=None, due_at__gt=deadline.due_at)
        return list(runs.order_by("-due_at")[:20])

    def _step(
        self, trigger: Trigger, run: Run | None, due_at: datetime, starts_at: Mapping[int, datetime]
    ) -> Step:
        habit, upstreams = self.habits.get(trigger.pk), frozenset(self.graph.upstreams[trigger.pk])
        step = partial(
            Step,
            trigger.pk,
            upstreams=upstreams,
            usual_duration=habit and habit.duration,
            free_from=partial(self._free_from, trigger, has_run=run is not None),
        )
        usual_start = None
        # An event cannot be late for a deadline that counts from it.
        if habit and not upstreams and not (run and trigger.finish_within_seconds):
            usual_start = at_local(trigger.timezone, trigger.local_date(due_at), habit.begins)
        if kinds.of(trigger).has_schedule:
            coming = trigger.next_run_at
            usual_start = (
                run.due_at if run else starts_at.get(trigger.pk) or _next_on_its_day(trigger, due_at)
            )
            was_not_made = run is None and (usual_start is None or usual_start < (coming or self.now))
            if was_not_made:
                return step(State.FAILED)
        if run is None:
            return step(State.WAITING if trigger.enabled else State.FAILED, usual_start=usual_start)
        step = partial(step, usual_start=usual_start, made_at=run.created_at)
        if run.state == RunState.FAILED and not self._is_followed_anyway(trigger):
            return step(State.FAILED)
        if run.ended_at:
            return step(State.DONE, started_at=run.worked_from or run.created_at, ended_at=run.ended_at)
        started_at, retry_at, on_a_robot = self._work.get(run.pk, (run.created_at, None, True))
        # Between two of its jobs a run is under way, unless a window keeps the next from starting.
        if (
            started_at
            and not retry_at
            and (on_a_robot or self._windows.free_from(trigger, self.now) == self.now)
        ):
            return step(State.RUNNING, started_at=started_at)
        return step(State.PENDING, retry_at=retry_at)

    def _is_followed_anyway(self, trigger: Trigger) -> bool:
        followers = self.graph.followers[trigger.pk]
        return bool(followers) and not trigger.has_deadline and followers <= self.follow_failures.keys()

    def _free_from(self, trigger: Trigger, instant: datetime, *, has_run: bool) -> datetime | None:
        """A pause keeps a step from making its run. A window keeps the run's jobs from starting."""
        if not has_run and trigger.paused_before > instant.timestamp():
            if trigger.paused_before == math.inf or kinds.of(trigger).has_schedule:
                return None
            instant = datetime.fromtimestamp(trigger.paused_before, UTC)
        return self._windows.free_from(trigger, instant)

    @cached_property
    def _windows(self) -> Windows:
        tenants = {trigger.folder.tenant_id for trigger in self.triggers.values()}
        return Windows(MaintenanceWindow.objects.filter(tenant__in=tenants), self.now)

    @cached_property
    def _work(self) -> dict[int | None, tuple[datetime | None, datetime | None, bool]]:
        """For each open run: when its work began, when a retry is due, and whether a job is on a robot.

        A usual duration is that of all its jobs, so it counts from the first. A later attempt begins anew.
        """
        runs = Run.objects.filter(Among("trigger_id", self.triggers.keys()), ended_at=None)
        jobs = Job.objects.filter(Among("trigger_run_id", list(runs.values_list("pk", flat=True))))
        busy, waiting = Q(state__in=ON_A_ROBOT), Q(state=JobState.PENDING)
        rows = jobs.values_list("trigger_run_id").annotate(
            first=Min("started_at", filter=busy | Q(state=JobState.SUCCESSFUL)),
            again=Max("started_at", filter=busy & Q(attempt__gt=1)),
            retry=Max("not_before", filter=waiting & Q(delayed=True)),
            busy=Max("started_at", filter=busy),
        )
        return {
            run: (again or first, retry, bool(on_a_robot)) for run, first, again, retry, on_a_robot in rows
        }


def _next_on_its_day(trigger: Trigger, due_at: datetime) -> datetime | None:
    """The first run still to come on that date, of a schedule that is joined with the one that is due."""
    coming, day = trigger.next_run_at, trigger.local_date(due_at)
    if coming is None or trigger.local_date(coming) >= day:
        return coming if coming and trigger.local_date(coming) == day else None
    return first_run(trigger, at_local(trigger.timezone, day), at_local(trigger.timezone, day + DAY))


def _because(why: Why, step: Trigger, outlook: Outlook) -> str:
    if why is Why.FAILED:
        return _("%(step)s has failed, or has not run") if step.enabled else _("%(step)s is disabled")
    if why is Why.HELD and outlook.stopped:
        return _("%(step)s is paused, or held by a maintenance window with no end")
    return {
        Why.OVERDUE: _("%(step)s is %(time)s late"),
        Why.PENDING: _("%(step)s has waited %(time)s to start"),
        Why.WAITED: _("%(step)s started %(time)s late"),
        Why.RETRY: _("%(step)s waits for a retry"),
        Why.HELD: _("%(step)s waits for a maintenance window or a pause to end"),
        Why.SLOW: _("%(step)s takes %(time)s longer than usual"),
    }[why]
