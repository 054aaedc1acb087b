"""What a change that waits for approval would do to runs, as plain data for its request."""

from collections.abc import Iterator
from copy import copy
from datetime import UTC, datetime, time
from itertools import takewhile
from typing import Any

from django.dispatch import receiver

from calendars.approval.effects import effects_wanted
from calendars.models import Calendar
from calendars.proposals import Proposal
from tenants import clock
from tenants.models import Tenant
from triggers import kinds, zone_changes
from triggers.engine import loading
from triggers.findings import CalendarEdit, Shift
from triggers.models import Trigger
from triggers.models.trigger import SCHEDULE_FIELDS
from triggers.reports import calendar_effects
from triggers.reports.calendar_effects import SHIFTS_LISTED, TriggerEffects
from triggers.schedule import Schedule, Span
from triggers.schedule.progress import Progress


@receiver(effects_wanted)
def effects_of(
    target: Calendar | Tenant | Trigger,
    proposal: Proposal | None = None,
    values: dict[str, Any] | None = None,
    **kwargs: Any,
) -> list[dict[str, Any]]:
    values = dict(proposal.settings) if proposal else values or {}
    found: list[TriggerEffects] = []
    if isinstance(target, Trigger):
        found += _of_new_settings([target.pk], values)
    elif "timezone" in values:
        zone = values["timezone"] or (target.tenant if isinstance(target, Calendar) else Tenant()).zone
        ids = list(zone_changes.following(target).values_list("pk", flat=True))
        found += _of_new_settings(ids, {"timezone": zone})
    if isinstance(target, Calendar) and proposal:
        found += calendar_effects.of_proposal(target, proposal).affected
    return [_as_data(each) for each in found]


def _of_new_settings(ids: list[int], values: dict[str, Any]) -> Iterator[TriggerEffects]:
    known: dict[object, list[Shift]] = {}  # Many triggers share a schedule.
    for old in loading.load(ids):
        new, kind = copy(old), kinds.of(old)
        for name in values.keys() & SCHEDULE_FIELDS:
            setattr(new, name, values[name])
        if old.error or not values.get("enabled", old.enabled):
            continue
        today = clock.now().astimezone(old.timezone).date()
        edit = calendar_effects.edit_between(old.working_days, new.working_days, today)
        if kind.has_schedule:
            key = old.schedule, new.schedule, Progress.from_json(old.progress)
            shifts = known[key] = known[key] if key in known else _compare(*key, edit)
        else:
            [shifts] = kind.calendar_shifts([old], edit)
        if shifts:
            yield TriggerEffects(old, shifts[:SHIFTS_LISTED], len(shifts))


def _compare(old: Schedule, new: Schedule, stored: Progress, edit: CalendarEdit) -> list[Shift]:
    progress = stored.settle(old, edit.now)[1]
    before, after = (_coming(progress, each, edit) for each in (old, new))
    shifts = [Shift.between(before.get(period), after.get(period), edit.now) for period in before | after]
    # A run that is over, and that the old schedule did not have, is lost to nobody.
    coming = [each for each in shifts if each and (each.before or (each.after and each.after > edit.now))]
    return sorted(coming, key=lambda shift: shift.date)


def _coming(progress: Progress, schedule: Schedule, edit: CalendarEdit) -> dict[str, Span]:
    spans = takewhile(lambda span: span.day <= edit.until, progress.open_spans(schedule))
    return {span.period: span for span in spans}


def _as_data(effects: TriggerEffects) -> dict[str, Any]:
    trigger, now = effects.trigger, clock.now()
    # A trigger that waits for events has no time, and is affected from the start of the day.
    moments = [
        moment
        for shift in effects.shifts
        for moment in [each for each in (shift.before, shift.after) if each]
        or [datetime.combine(shift.date, time(), trigger.timezone)]
    ]
    return {
        "trigger": trigger.pk,
        "name": trigger.name,
        "timezone": trigger.timezone.key,
        "first_at": _spell(max(min(moments), now)),
        "total": effects.total,
        "shifts": [
            {
                "date": shift.date.isoformat(),
                "effect": shift.effect.value,
                "label": str(shift.effect.label),
                "before": _spell(shift.before),
                "after": _spell(shift.after),
                "runs": shift.runs,
            }
            for shift in effects.shifts
        ],
    }


def _spell(moment: datetime | None) -> str | None:
    return f"{moment.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}" if moment else None
