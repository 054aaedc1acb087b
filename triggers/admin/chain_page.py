"""What the picture of a chain shows."""

from collections import Counter
from datetime import timedelta
from typing import Any

from django.db.models import Max
from django.http import QueryDict

from core.db.subqueries import Among
from jobs.models import Job
from tenants.access.actor import Actor
from tenants.access.rights import Right
from tenants.admin.routes import by_id
from triggers.admin.fields import date_in
from triggers.admin.runs import buttons_of
from triggers.chains import picture
from triggers.chains.picture import Step, StepState
from triggers.models import Run, Trigger

MOST_SHOWN_IN_FULL = 12
TONES: dict[str, str] = {
    StepState.RUNNING: "busy",
    StepState.SUCCEEDED: "good",
    StepState.FAILED: "bad",
    StepState.BLOCKED: "warn",
}


def context(actor: Actor, trigger: Trigger, query: QueryDict) -> dict[str, Any]:
    runs = actor.visible(Run.objects.filter(trigger_id=trigger.pk))
    run = by_id(runs, query.get("run")) if "run" in query else None
    drawn = picture.of(actor, trigger, run, date_in(query, "date"))
    jobs = Job.objects.filter(Among("trigger_run_id", [step.run.pk for step in drawn.steps if step.run]))
    attempts = dict(jobs.order_by().values_list("trigger_run_id").annotate(Max("attempt")))
    cards = [_card(actor, step, drawn.steps) for step in drawn.steps]
    for card in cards:
        if shown := card["step"].run:
            began_on = trigger.local_date(shown.created_at)
            card |= {"attempt": attempts.get(shown.pk, 1), "began_on": began_on != drawn.date and began_on}
    counts = Counter(step.state for step in drawn.steps)
    return {
        "date": drawn.date,
        "earlier": drawn.date - timedelta(1),
        "later": drawn.date + timedelta(1),
        "run": run,
        "cards": cards,
        "compact": len(cards) > MOST_SHOWN_IN_FULL,
        "counts": [
            (state.label, TONES.get(state, "plain"), counts[state]) for state in StepState if counts[state]
        ],
        "troubled": [card["step"] for card in cards if card["troubled"]],
    }


def _card(actor: Actor, step: Step, steps: list[Step]) -> dict[str, Any]:
    may_operate = step.trigger is not None and actor.can(Right.OPERATE, step.trigger)
    return {
        "step": step,
        "upstreams": [steps[place].trigger for place in step.after],
        "label": StepState(step.state).label,
        "tone": TONES.get(step.state, "plain"),
        "troubled": step.state == StepState.FAILED,
        "may_operate": may_operate,
        "buttons": buttons_of(step.run, with_again=True, query="?from=chain")
        if may_operate and step.run
        else [],
    }
