"""The single occurrences behind a firing that stands for many missed, paused or skipped runs."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import islice
from zoneinfo import ZoneInfo

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from core.errors import Conflict
from triggers import cron
from triggers.models import Firing, Trigger
from triggers.schedule import Schedule
from triggers.schedule.progress import runs_from


def occurrences(firing: Firing, positions: range) -> list[datetime]:
    """The nominal times of the occurrences at these positions among those that the firing stands for."""
    assert firing.scheduled_for
    return list(islice(_from(firing, firing.scheduled_for), positions.start, positions.stop))


def chosen(firing: Firing, wanted: datetime | None) -> datetime:
    """The occurrence to run by hand: `wanted` if the firing stands for it, and by default its last."""
    first, last = firing.scheduled_for, firing.last_scheduled_for
    if not (firing.runnable_by_hand and first and last):
        raise Conflict(_("Only a missed, paused or skipped occurrence of a time trigger can be run by hand."))
    if wanted is None or wanted in (first, last):
        return wanted or last
    if not first < wanted < last or next(_from(firing, wanted), None) != wanted:
        raise ValidationError({"scheduled_for": _("This firing records no occurrence at that time.")})
    return wanted


def already_run(trigger: Trigger, instants: Sequence[datetime]) -> set[datetime]:
    ran = trigger.firings.filter(occurrence__isnull=False, scheduled_for__in=instants)
    return {instant for instant in ran.values_list("scheduled_for", flat=True) if instant}


def _from(firing: Firing, start: datetime) -> Iterator[datetime]:
    """The occurrences from `start`, by the schedule in the firing. The trigger may have another by now."""
    schedule = Schedule(cron.parse(firing.numbers["cron"]), ZoneInfo(firing.numbers["timezone"]))
    return (run.at for run in runs_from(schedule, start))
