"""The warning that a run will miss its deadline."""

import logging
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from django.db.models import Q, Window
from django.db.models.functions import RowNumber
from django.utils.translation import gettext as _

from core.db import locking
from core.db.subqueries import Among
from core.zones import spell
from tenants import alerts, clock
from tenants.models import Alert
from triggers.deadlines.prediction import Outlook
from triggers.deadlines.situation import Situation
from triggers.engine import held_up, loading
from triggers.models import Deadline, Trigger

LOOK_AHEAD = timedelta(hours=24)  # for a run that is not due yet
SECONDS_IN_A_PASS = 1.5
BATCH = 100
DEADLINES_OF_A_TRIGGER = 20  # the nearest

logger = logging.getLogger(__name__)


class Risk(NamedTuple):
    deadline: Deadline  # It is not stored if its run is not due yet.
    outlook: Outlook
    words: str


def risks_of(situation: Situation, triggers: Sequence[Trigger]) -> list[Risk]:
    ahead = Deadline.objects.filter(
        Among("trigger", [each.pk for each in triggers]), checked=False, met_at=None
    )
    place = Window(RowNumber(), partition_by="trigger", order_by="at")
    deadlines: list[Deadline] = list(
        ahead.filter(at__gt=situation.now).alias(place=place).filter(place__lte=DEADLINES_OF_A_TRIGGER)
    )
    deadlines += [each for trigger in triggers for each in coming(situation, trigger)]
    risks = []
    for deadline, chain in zip(deadlines, situation.passes_for(deadlines), strict=True):
        trigger, outlook = situation.triggers[deadline.trigger_id], chain.outlooks[deadline.trigger_id]
        if outlook.misses(deadline.at):
            words = _("Its deadline is %s.") % spell(deadline.at, trigger.timezone)
            risks.append(Risk(deadline, outlook, f"{situation.explain(trigger, outlook)} {words}"))
    return sorted(risks, key=lambda risk: risk.deadline.at)


def coming(situation: Situation, trigger: Trigger) -> Iterator[Deadline]:
    """The deadline that the next scheduled run will bring. One in a pause with no end is not foretold."""
    for lead in situation.leads_of(trigger):
        # Also one that is due and not fired yet, or its warning would resolve for that moment.
        if lead.next_run_at and lead.next_run_at < situation.now + LOOK_AHEAD and not lead.paused:
            brought = situation.deadlines(lead, lead.next_run_at)
            yield from (each for each in brought if each.trigger == trigger and each.at > situation.now)


class Watch:
    """Checks the deadlines in batches. When its time is up, the next call goes on where this one stopped."""

    def __init__(self) -> None:
        self._last_id = 0

    def warn_of_risks(self) -> None:
        stop = time.monotonic() + SECONDS_IN_A_PASS
        warned = alerts.unresolved(alerts.Kind.AT_RISK).values("object_id")
        watched = Trigger.objects.filter(
            ~Q(finish_by=None) | ~Q(finish_within_seconds=None) | Q(pk__in=warned)
        )
        while ids := list(
            watched.filter(pk__gt=self._last_id).order_by("pk").values_list("pk", flat=True)[:BATCH]
        ):
            if time.monotonic() > stop:
                return
            self._last_id = ids[-1]
            with locking.impatient():
                _look_at(ids, clock.now())
        self._last_id = 0


warn_of_risks = Watch().warn_of_risks


def _look_at(ids: list[int], now: datetime) -> None:
    """A batch that raises is halved, so that one damaged trigger hides no other's risk."""
    try:
        triggers = loading.load(ids)
        _tell(triggers, risks_of(Situation(triggers, now), triggers), now)
    except Exception as error:
        if locking.connection_is_lost():
            raise
        if len(ids) == 1:
            logger.exception("The deadline of trigger %s could not be looked at.", ids[0])
            if not locking.gave_up_waiting(error):  # A lock is gone by the next pass.
                _alert_on_failure(ids[0], error)
            return
        _look_at(ids[: len(ids) // 2], now)
        _look_at(ids[len(ids) // 2 :], now)


def _alert_on_failure(trigger_id: int, error: Exception) -> None:
    """Without this alert, the lack of a warning would be taken to mean that the deadline is safe."""
    message = _(
        "Housekeeping could not predict whether %(trigger)s will meet its deadline, and keeps trying. "
        "The server's log has the %(error)s."
    )
    # Read only these columns, because an unreadable value in another may be what raised.
    if trigger := Trigger.objects.only("name", "folder").filter(pk=trigger_id).first():
        message %= {"trigger": trigger, "error": type(error).__name__}
        with held_up.unless_locked():
            alerts.report(alerts.Kind.HOUSEKEEPING, f"predict {trigger_id}", trigger, message)


def _tell(triggers: Sequence[Trigger], risks: list[Risk], now: datetime) -> None:
    """A trigger has one warning, about the nearest deadline that is at risk. Its key ends with that time."""
    nearest = {risk.deadline.trigger_id: risk for risk in reversed(risks)}
    warned = alerts.unresolved(alerts.Kind.AT_RISK).filter(Among("object_id", [each.pk for each in triggers]))
    for alert in warned:
        risk, at = nearest.get(alert.object_id), _deadline_in(alert)
        if risk and alert.key == _key(risk):
            if nearest.pop(alert.object_id).words != alert.message:
                Alert.objects.filter(pk=alert.pk).update(message=risk.words)
        else:
            # "Resolved" would be false of a run that is late now. The Late alert takes over.
            alerts.resolve(alert, quietly=at <= now.timestamp() or risk is not None)
    for trigger in triggers:
        if risk := nearest.get(trigger.pk):
            alerts.report(alerts.Kind.AT_RISK, _key(risk), trigger, risk.words)


def warned_deadlines(trigger_ids: Sequence[int]) -> dict[int, set[int]]:
    """By trigger, the timestamps of the deadlines that stand at risk, acknowledged or not."""
    found = defaultdict(set)
    for alert in alerts.unresolved(alerts.Kind.AT_RISK).filter(Among("object_id", trigger_ids)):
        found[alert.object_id].add(_deadline_in(alert))
    return found


def _deadline_in(alert: Alert) -> int:
    return int(alert.key.rpartition(":")[2])


def _key(risk: Risk) -> str:
    return f"{risk.deadline.trigger_id}:{risk.deadline.at.timestamp():.0f}"


@alerts.is_over(alerts.Kind.AT_RISK)
def _is_about_nothing(alert: Alert) -> bool:
    """While its trigger exists, the watch above resolves it."""
    return not Trigger.objects.filter(pk=alert.object_id).exists()
