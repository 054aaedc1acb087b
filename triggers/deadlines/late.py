"""Meeting a deadline, and the Error alert for one that passes unmet."""

from collections.abc import Sequence
from typing import Any

from django.dispatch import receiver
from django.utils.translation import gettext as _

from core.db.subqueries import Among
from core.zones import spell
from tenants import alerts, clock, sweeps
from tenants.models import Alert
from triggers.deadlines.prediction import Why
from triggers.deadlines.situation import Situation
from triggers.engine import loading
from triggers.models import Deadline, Run, RunState, Trigger
from triggers.runs.settling import runs_ended

BATCH = 100


@receiver(runs_ended)
def note_those_met(runs: Sequence[Run], **kwargs: Any) -> None:
    if ids := [run.pk for run in runs if run.deadline and run.state == RunState.SUCCEEDED]:
        Deadline.objects.filter(Among("run_id", ids), met_at=None).update(met_at=clock.now())


def alert_on_late() -> None:
    """Check the deadlines that have passed. A run that succeeded too late raises the alert too."""
    passed = Deadline.objects.filter(checked=False, at__lte=clock.now()).order_by("at")
    sweeps.run(sweeps.Sweep(_("check a deadline"), passed, _check, BATCH))


def _check(deadlines: Sequence[Deadline]) -> None:
    Deadline.objects.filter(Among("pk", [each.pk for each in deadlines])).update(checked=True)
    if not (missed := [each for each in deadlines if each.met_at is None or each.met_at > each.at]):
        return
    situation = Situation(loading.load({each.trigger_id for each in missed}), clock.now())
    missed.sort(key=lambda each: (each.trigger_id, each.at))
    for deadline, chain in zip(missed, situation.passes_for(missed), strict=True):
        trigger, outlook = situation.triggers[deadline.trigger_id], chain.outlooks[deadline.trigger_id]
        said = [
            _("%(name)s had not succeeded by %(time)s.")
            % {"name": trigger, "time": spell(deadline.at, trigger.timezone)}
        ]
        if deadline.met_at:
            said.append(_("It has succeeded since."))
        elif deadline.run_id is None:
            said.append(_("Its run has not begun."))
        if not deadline.met_at and outlook.cause and (outlook.end or outlook.cause.why is Why.FAILED):
            said.append(situation.explain(trigger, outlook))
        alerts.report(alerts.Kind.LATE, trigger.pk, trigger, " ".join(said))


@alerts.is_over(alerts.Kind.LATE)
def _has_caught_up(alert: Alert) -> bool:
    """The last deadline that has passed, or a later one, has been met."""
    deadlines = Deadline.objects.filter(trigger=alert.object_id).order_by("-due_at")
    last = deadlines.filter(checked=True).first()
    if last is None or not any(each.has_deadline for each in Trigger.objects.filter(pk=alert.object_id)):
        return True
    return deadlines.filter(due_at__gte=last.due_at).exclude(met_at=None).exists()
