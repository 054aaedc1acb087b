"""Storing a `Deadline` when a run falls due, and giving each new run the one that it answers."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime

from django.db.models import Exists, OuterRef, Q

from core.db import bulk, sql
from core.db.subqueries import Among
from jobs.create import Order
from tenants.editing import Edit
from triggers.deadlines.rules import DAY, Chains, deadline_for, has_daily_deadline
from triggers.models import Deadline, Run, RunState, Trigger
from triggers.schedule.wall_clock import at_local


def expect(due: Sequence[tuple[Trigger, datetime]]) -> None:
    """Store the deadlines of these scheduled runs, which are due whether or not they are made."""
    if concerned := _concerned([trigger for trigger, _at in due]):
        chains = Chains(list(concerned.values()))
        _store(
            [each for trigger, at in due if trigger.pk in concerned for each in chains.deadlines(trigger, at)]
        )


def expect_daily_run(trigger: Trigger, now: datetime, *, even_if_past: bool) -> datetime | None:
    """Store today's deadlines, if the trigger expects a run each working day. Returns when to look again."""
    if not has_daily_deadline(trigger):
        return None
    today = trigger.local_date(now)
    midnight, tomorrow = (at_local(trigger.timezone, day) for day in (today, today + DAY))
    if not trigger.working_days.is_working(today):
        Deadline.objects.filter(lead_id=trigger.pk, due_at=midnight, run_id=None, checked=False).delete()
    elif not Run.objects.filter(trigger_id=trigger.pk, due_at__gte=midnight).exists():
        wanted = Chains([trigger]).deadlines(trigger, midnight, daily=True)
        _store([each for each in wanted if even_if_past or each.at > now])
    return tomorrow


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
        if at:
            row.update(at=at)
        else:
            row.delete()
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
    """Store the later steps' deadlines for runs begun by hand or by an event, unless they have one."""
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
    """The triggers that have a deadline or a follower. For all others, firing costs only this query."""
    ids = [trigger.pk for trigger in triggers]
    followed = set(_followed(ids=ids)) if triggers else set()
    return {trigger.pk: trigger for trigger in triggers if trigger.has_deadline or trigger.pk in followed}


_followed = sql.Query(
    "followed",
    f"SELECT DISTINCT to_trigger_id FROM triggers_trigger_after WHERE to_trigger_id {sql.among(':ids')}",
    sql.only_value,
)
