"""A simulation as the page and the API ask for it."""

from collections.abc import Mapping, Sequence
from datetime import date, timedelta
from typing import Any

from django.core.exceptions import ValidationError
from django.db import models
from django.utils.translation import gettext_lazy as _

from queues.models import QueueItem
from triggers.engine import beat_rows
from triggers.models import Trigger
from triggers.queue import evaluation
from triggers.queue.scaling import RULES, Settings
from triggers.queue.simulator import workload
from triggers.queue.simulator.comparison import Comparison, compare
from triggers.schedule.wall_clock import DAY, at_local

BOUNDS: dict[str, Any] = {
    name: {"min_value": low, "max_value": high}
    for name, (low, high) in {
        "items": (1, workload.MAX_ITEMS),
        "every_seconds": (0.01, DAY),
        "for_seconds": (0.01, 31 * DAY),
        "handling_seconds": (0.01, DAY),
        "startup_seconds": (0, DAY),
        "robots": (1, 10_000),
        "min_items": (1, 1_000_000),
        "max_jobs": (1, 10_000),
        "items_per_job": (1, 1_000_000),
    }.items()
}


class Arrivals(models.TextChoices):
    RATE = "rate", _("At a steady rate")
    BURST = "burst", _("All at once")
    PAST_DAY = "past_day", _("As on a past day of this queue")


NEEDED: dict[str, tuple[str, ...]] = {
    Arrivals.RATE: ("items", "every_seconds", "for_seconds"),
    Arrivals.BURST: ("items",),
    Arrivals.PAST_DAY: ("date",),
}


def simulate(
    trigger: Trigger, asked: Mapping[str, Any], variants: Sequence[Mapping[str, Any]] = ()
) -> Comparison:
    """Each variant is the trigger's settings with some of them changed. By default, one for each rule."""
    work = workload.Workload(
        _adds(trigger, asked), asked["handling_seconds"], asked["startup_seconds"], asked["robots"]
    )
    own = values_of(evaluation.settings_of(trigger))
    candidates = [_settings(own | dict(each)) for each in variants or [{"scaling": rule} for rule in RULES]]
    return compare(work, candidates, int(beat_rows.recheck_interval(trigger).total_seconds()))


def values_of(settings: Settings) -> dict[str, Any]:
    """The settings under the field names that triggers and the tenant give them."""
    return {
        "scaling": settings.rule,
        "min_items": settings.min_items,
        "items_per_job": settings.items_per_job,
        "max_jobs": settings.max_jobs,
        "pending_jobs_strategy": settings.pending_only,
    }


def _settings(values: Mapping[str, Any]) -> Settings:
    return Settings(
        values["min_items"],
        values["max_jobs"],
        values["items_per_job"],
        values["scaling"],
        values["pending_jobs_strategy"],
    )


def _adds(trigger: Trigger, asked: Mapping[str, Any]) -> list[workload.Add]:
    kind = asked["arrivals"]
    if missing := [name for name in NEEDED[kind] if asked.get(name) is None]:
        raise ValidationError(dict.fromkeys(missing, _("This is required for these arrivals.")))
    if kind == Arrivals.PAST_DAY:
        return _past_day(trigger, asked["date"])
    if kind == Arrivals.BURST:
        return workload.burst(asked["items"])
    return workload.steady(asked["items"], asked["every_seconds"], asked["for_seconds"])


def _past_day(trigger: Trigger, day: date) -> list[workload.Add]:
    """First attempts only. A deferred item arrives when it falls due."""
    if not 1970 < day.year < 3000:
        return workload.replay([])
    added = QueueItem.objects.filter(
        queue=trigger.queue_id,
        retry_number=0,
        created_at__gte=at_local(trigger.timezone, day),
        created_at__lt=at_local(trigger.timezone, day + timedelta(1)),
    )
    times = added.values_list("created_at", "defer_until")[: workload.MAX_ITEMS + 1]
    return workload.replay(max(created, due or created).timestamp() for created, due in times)
