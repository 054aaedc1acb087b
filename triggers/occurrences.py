"""The single occurrences behind a firing that stands for many missed, paused or skipped runs."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from itertools import islice
from zoneinfo import ZoneInfo

from triggers import cron
from triggers.models import Firing, Trigger
from triggers.progress import Progress
from triggers.schedule import Schedule


def occurrences(firing: Firing, positions: range) -> list[datetime]:
    """Some of the instants that it stands for."""
    assert firing.scheduled_for
    schedule = Schedule(cron.parse(firing.numbers["cron"]), ZoneInfo(firing.numbers["timezone"]))
    runs = Progress.starting(schedule, firing.scheduled_for - timedelta(seconds=1)).runs(schedule)
    return [run.at for run in islice(runs, positions.start, positions.stop)]


def already_run(trigger: Trigger, instants: Sequence[datetime]) -> set[datetime]:
    ran = trigger.firings.filter(occurrence__isnull=False, scheduled_for__in=instants)
    return {instant for instant in ran.values_list("scheduled_for", flat=True) if instant}
