"""How long each trigger's runs usually take, and at what time of day they usually begin."""

from collections.abc import Collection
from datetime import time, timedelta
from statistics import median, median_low
from typing import Any, NamedTuple

from django.db.models import F
from django.db.models.functions import Coalesce

from triggers.models import Run, RunState, Trigger
from triggers.runs.latest import latest_runs

SUCCESSES = 20
DURATION = F("ended_at") - Coalesce("worked_from", "created_at")  # as `Run.duration`


class Habit(NamedTuple):
    duration: timedelta
    begins: time  # on the clocks of its zone, so that it holds across a clock change


def habits_of(triggers: Collection[Trigger]) -> dict[int, Habit]:
    """The medians of the last successes. A trigger without any is left out."""
    successes = Run.objects.filter(state=RunState.SUCCEEDED, marked_done_at=None)
    rows = successes.annotate(took=DURATION).values_list("trigger_id", "created_at", "took", named=True)
    latest = latest_runs([each.pk for each in triggers], SUCCESSES, rows)
    return {each.pk: _habit(each, latest[each.pk]) for each in triggers if latest[each.pk]}


def _habit(trigger: Trigger, runs: list[Any]) -> Habit:
    begins = (run.created_at.astimezone(trigger.timezone).time() for run in runs)
    durations = (run.took.total_seconds() for run in runs if run.took is not None)
    return Habit(timedelta(seconds=median(durations)), median_low(begins))
