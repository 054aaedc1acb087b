"""Keeping triggers in their calendar's zone when the tenant's or the calendar's zone changes."""

from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

from django.core.exceptions import ValidationError
from django.db.models import QuerySet
from django.utils.translation import gettext as _

from calendars.models import Calendar
from core.listing import spell_first
from core.zones import same_zone
from tenants import editing
from tenants.editing import Edit
from tenants.models import Tenant
from triggers import kinds
from triggers.engine import loading
from triggers.models import Trigger
from triggers.schedule import comparing
from triggers.schedule.progress import Progress
from triggers.schedule.wall_clock import instant

NAMES_SHOWN = 50


def following(owner: Calendar | Tenant) -> QuerySet[Trigger]:
    """The triggers that must be in the zone of this calendar, or of this tenant."""
    if isinstance(owner, Calendar):
        return owner.triggers.all()
    return Trigger.objects.filter(folder__tenant=owner, calendar__isnull=False, calendar__timezone=None)


def outside(zone: ZoneInfo, triggers: Iterable[Trigger]) -> list[Trigger]:
    """Those of the triggers that are in another zone than this."""
    return [each for each in triggers if not same_zone(each.timezone, zone)]


def settled_progress(trigger: Trigger, now: datetime) -> Progress | None:
    """The trigger's progress once what is due in its present zone has fired. None if it has no runs."""
    if not (trigger.enabled and kinds.of(trigger).has_schedule) or trigger.error:
        return None
    return Progress.from_json(trigger.progress).settle(trigger.schedule, now)[1]


def first_lost_run(trigger: Trigger, zone: ZoneInfo, now: datetime) -> datetime | None:
    """The new time of a coming run, if the zone puts that in the past."""
    if (progress := settled_progress(trigger, now)) is None:
        return None
    spans = comparing.put_in_the_past(trigger.schedule, progress, replace(trigger.schedule, zone=zone), now)
    return min((instant(span[0].at) for span in spans), default=None)


def receipt(zone: ZoneInfo, losing: Iterable[Trigger]) -> str:
    """What a page sends as `warned`, once it has shown that these triggers lose a run in this zone."""
    return " ".join([zone.key, *(str(each.pk) for each in losing)])


def follow_zone(edit: Edit[Any], triggers: QuerySet[Trigger], zone: ZoneInfo) -> None:
    """Move the triggers if the edit asks for that, or else refuse it with their names."""
    stranded = outside(zone, loading.load(loading.lock_ids(triggers)))
    if stranded and not edit.values.get("move_triggers"):
        message = _("These triggers use a calendar in the old time zone: %s. Choose to move them too.")
        raise ValidationError({"timezone": message % _names(stranded)})
    if "warned" in edit.values:  # Only a page can ask first.
        _refuse_unless_warned(edit, stranded, zone)
    for trigger in stranded:
        editing.update(edit.actor, trigger, timezone=zone)


def _refuse_unless_warned(edit: Edit[Any], stranded: list[Trigger], zone: ZoneInfo) -> None:
    losing = [each for each in stranded if first_lost_run(each, zone, edit.at)]
    if losing and not set(receipt(zone, losing).split()) <= set(edit.values["warned"].split()):
        message = _(
            "This zone puts a run of these triggers in the past, so that it does not start: %s. "
            "Nothing was saved. Save again to go ahead."
        )
        raise ValidationError({"timezone": message % _names(losing)})


def _names(triggers: list[Trigger]) -> str:
    return spell_first([each.name for each in triggers], NAMES_SHOWN)
