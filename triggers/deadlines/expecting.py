"""Storing a `Deadline` when a run falls due, and giving each new run the one that it answers."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta

from django.db.models import Exists, OuterRef, Q

from core.db import bulk, sql
from core.db.subqueries import Among
from jobs.create import Order
from tenants.editing import Edit
from triggers import kinds
from triggers.chains.graph import Graph
from triggers.engine import loading
from triggers.models import Deadline, Run, RunState, Trigger
from triggers.schedule.progress import Progress
from triggers.schedule.wall_clock import at_local

DAY = timedelta(days=1)
SECOND = timedelta(seconds=1)


def deadline_for(trigger: Trigger, due_at: datetime) -> datetime | None:
    day = trigger.local_date(due_at)
    if not (kinds.of(trigger).has_schedule or trigger.working_days.is_working(day)):
        day = trigger.working_days.nearest(day, 1)  # Its event is kept until then.
        due_at = at_local(trigger.timezone, day)
    if trigger.finish_by is None:
        return (
            due_at + timedelta(seconds=trigger.finish_within_seconds)
            if trigger.finish_within_seconds
            else None
        )
    today = at_local(trigger.timezone, day, trigger.finish_by)
    return today if today > due_at else at_local(trigger.timezone, day + DAY, trigger.finish_by)


class Chains:
    """Some triggers and all that is chained to them, to tell whose runs each of them makes due."""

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
        """Those that a run of `start` brings: its own, and those of the steps behind it."""
        for step in map(self.triggers.__getitem__, sorted({start.pk, *self.graph.behind(start.pk)})):
            at = (
                deadline_for(step, due_at)
                if step.enabled and not (daily and step.finish_by is None)
                else None
            )
            if at and (step is start or self._makes_due(start, step, due_at)):
                yield Deadline(trigger=step, lead_id=start.pk, due_at=due_at, at=at)

    def leads_of(self, step: Trigger) -> list[Trigger]:
        """The starts of its chain that make it due: those with a schedule, or else the first of the rest."""
        starts = [self.triggers[each] for each in self.graph.starts_of(step.pk)]
        return [each for each in starts if kinds.of(each).has_schedule] or [min(starts, key=_expects_none)]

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
        return all(firsts) and min(zip(filter(None, firsts), (lead.pk for lead in leads), strict=True)) == (
            due_at,
            start.pk,
        )


def expect(due: Sequence[tuple[Trigger, datetime]]) -> None:
    """These runs of scheduled triggers are due, whether or not they are made."""
    if concerned := _concerned([trigger for trigger, _at in due]):
        chains = Chains(list(concerned.values()))
        _store(
            [each for trigger, at in due if trigger.pk in concerned for each in chains.deadlines(trigger, at)]
        )


def expect_daily_run(trigger: Trigger, now: datetime, *, even_if_past: bool) -> datetime | None:
    """Store today's deadlines, if the trigger expects a run each working day. Returns when to look again."""
    if _expects_none(trigger):
        return None
    today = trigger.local_date(now)
    midnight, tomorrow = (at_local(trigger.timezone, day) for day in (today, today + DAY))
    if not trigger.working_days.is_working(today):
        Deadline.objects.filter(lead_id=trigger.pk, due_at=midnight, run_id=None, checked=False).delete()
    elif not Run.objects.filter(trigger_id=trigger.pk, due_at__gte=midnight).exists():
        wanted = Chains([trigger]).deadlines(trigger, midnight, daily=True)
        _store([each for each in wanted if even_if_past or each.at > now])
    return tomorrow


def is_due_by_the_clock(trigger: Trigger) -> bool:
    lead = Chains([trigger]).leads_of(trigger)[0]
    return kinds.of(lead).has_schedule or not _expects_none(lead)


def match(orders: Sequence[Order], runs: Sequence[Run], now: datetime) -> list[tuple[Deadline, Run]]:
    """Give these new runs their deadlines. Once the runs are stored, hand the answer to `link`."""
    own = [
        (trigger, run)
        for order, run in zip(orders, runs, strict=True)
        if (trigger := getattr(order, "trigger", None))
    ]
    unannounced = [
        (trigger, run) for trigger, run in own if not (run.scheduled_for or run.upstream_ids or run.again)
    ]
    if concerned := _concerned([trigger for trigger, _run in unannounced]):
        _expect_behind([(trigger, run) for trigger, run in unannounced if trigger.pk in concerned])
    if not (own := [(trigger, run) for trigger, run in own if trigger.has_deadline]):
        return []
    waiting, matched = _unanswered(own), []
    for trigger, run in own:
        deadline = _answered_by(trigger, run, waiting[trigger.pk])
        if deadline:
            waiting[trigger.pk].remove(deadline)
        elif (at := deadline_for(trigger, run.due_at)) and at > now:  # A run for a past date is not late.
            lead_id = min(map(int, run.ancestors), default=trigger.pk)
            deadline = Deadline(trigger=trigger, lead_id=lead_id, due_at=run.due_at, at=at)
        if deadline:
            run.deadline = deadline.at
            matched.append((deadline, run))
    return matched


def link(matched: Sequence[tuple[Deadline, Run]]) -> None:
    for deadline, run in matched:
        deadline.run_id = run.pk
    bulk.update([deadline for deadline, _run in matched if deadline.pk], ("run_id",))
    bulk.insert([deadline for deadline, _run in matched if not deadline.pk])


def follow_edit(edit: Edit[Trigger]) -> None:
    """Deadlines still ahead take the trigger's new settings, and a chain that is under way gets one."""
    trigger = edit.obj
    if not edit.changes("finish_by", "finish_within_seconds", "timezone", "calendar", "enabled"):
        return
    for deadline in [] if edit.adding else trigger.deadlines.filter(met_at=None, checked=False):
        at = deadline_for(trigger, deadline.due_at) if trigger.enabled or deadline.run_id else None
        Run.objects.filter(pk=deadline.run_id or 0).update(deadline=at)
        row = Deadline.objects.filter(pk=deadline.pk)
        row.update(at=at) if at else row.delete()
    if trigger.enabled and trigger.has_deadline and not edit.adding:
        _expect_what_is_under_way(trigger, edit.at)


def _expect_what_is_under_way(trigger: Trigger, now: datetime) -> None:
    chains = Chains([trigger])
    for lead in chains.leads_of(trigger):
        begun = Run.objects.filter(trigger_id=lead.pk, due_at__gt=now - DAY).order_by("-due_at").first()
        for deadline in chains.deadlines(lead, begun.due_at) if begun else ():
            own = Run.objects.filter(trigger_id=trigger.pk, due_at=deadline.due_at).order_by("pk").last()
            if (
                deadline.trigger == trigger
                and deadline.at > now
                and not (own and own.state == RunState.SUCCEEDED)
            ):
                deadline.run_id = own.pk if own else None
                if not (own and own.deadline):
                    _store([deadline])
                    Run.objects.filter(pk=deadline.run_id or 0).update(deadline=deadline.at)


def _expect_behind(begun: Sequence[tuple[Trigger, Run]]) -> None:
    """For runs that no schedule announced. A step that already waits for such a run is not expected twice."""
    chains = Chains([trigger for trigger, _run in begun])
    for trigger, run in begun:
        behind = [each for each in chains.deadlines(trigger, run.due_at) if each.trigger != trigger]
        waiting = _unanswered([(each.trigger, run) for each in behind]) if behind else {}
        _store([each for each in behind if not _answered_by(each.trigger, run, waiting[each.trigger.pk])])


def _unanswered(runs: Sequence[tuple[Trigger, Run]]) -> dict[int, list[Deadline]]:
    """The deadlines that these runs might answer, by trigger, latest first. A failed run answers none."""
    alive = Run.objects.filter(pk=OuterRef("run_id")).exclude(state=RunState.FAILED)
    dues = [run.due_at for _trigger, run in runs]
    nearby = Q(due_at__range=(min(dues) - 2 * DAY, max(dues)))
    rows = Deadline.objects.filter(
        Among("trigger", {trigger.pk for trigger, _run in runs}), nearby, met_at=None
    )
    found = defaultdict(list)
    for deadline in rows.exclude(Exists(alive)).order_by("-due_at"):
        found[deadline.trigger_id].append(deadline)
    return found


def _answered_by(trigger: Trigger, run: Run, waiting: list[Deadline]) -> Deadline | None:
    """A run by hand or by an event answers the day's `finish_by`, though it was not due at the same time."""
    if exact := next((each for each in waiting if each.due_at == run.due_at), None):
        return exact
    if run.scheduled_for or trigger.finish_by is None:
        return None
    day = trigger.local_date(run.due_at)
    earlier = (each for each in waiting if each.due_at < run.due_at)
    return next(
        (each for each in earlier if trigger.local_date(each.due_at) == day or each.at > run.due_at), None
    )


def _store(deadlines: list[Deadline]) -> None:
    if deadlines:
        alike = Deadline.objects.filter(Among("trigger", {each.trigger_id for each in deadlines}))
        stored = set(
            alike.filter(due_at__in={each.due_at for each in deadlines}).values_list("trigger", "due_at")
        )
        bulk.insert([each for each in deadlines if (each.trigger_id, each.due_at) not in stored])


def _concerned(triggers: Sequence[Trigger]) -> dict[int, Trigger]:
    """Those with a deadline or a follower. Where there are none, this is all that a firing pays."""
    ids = [trigger.pk for trigger in triggers]
    followed = set(_followed(ids=ids)) if triggers else set()
    return {trigger.pk: trigger for trigger in triggers if trigger.has_deadline or trigger.pk in followed}


def _expects_none(trigger: Trigger) -> bool:
    return not (kinds.of(trigger).expects_daily_run and trigger.finish_by is not None)


def first_run(trigger: Trigger, start: datetime, end: datetime) -> datetime | None:
    schedule = trigger.schedule
    first = Progress.starting(schedule, start - SECOND).next_run(schedule) if trigger.enabled else None
    return first if first and first < end else None


_followed = sql.Query(
    "followed",
    f"SELECT DISTINCT to_trigger_id FROM triggers_trigger_after WHERE to_trigger_id {sql.among(':ids')}",
    sql.only_value,
)
