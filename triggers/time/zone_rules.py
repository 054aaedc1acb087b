"""Keeping stored next runs true when an upgrade of `tzdata` brings new rules for a time zone.

A trigger's stored progress names the version of the rules that its instants were worked out with.
"""

from typing import Any

from django.db import transaction
from django.db.models import Q

from core import zones
from core.db import locking
from core.db.subqueries import Among
from tenants import clock
from triggers.models import TimeTrigger, Trigger
from triggers.schedule import Schedule
from triggers.schedule.progress import Progress


def to_store(progress: Progress) -> dict[str, Any]:
    return progress.to_json() | {"tzdata": zones.RULES_VERSION}


def have_changed(trigger: Trigger) -> bool:
    return trigger.progress.get("tzdata") != zones.RULES_VERSION


def progress_of(trigger: Trigger, schedule: Schedule) -> Progress:
    """The trigger's stored progress, under the rules that are installed."""
    progress = Progress.from_json(trigger.progress)
    return progress.realigned(schedule, trigger.next_run_at) if have_changed(trigger) else progress


def wake_outdated() -> None:
    """Make the triggers of other rules due. The tick then works out their next runs, as for any due one."""
    now = clock.now()
    outdated = TimeTrigger.objects.filter(
        ~Q(progress__has_key="tzdata") | ~Q(progress__tzdata=zones.RULES_VERSION), enabled=True
    ).exclude(next_fire_at__lte=now)
    if outdated.exists():  # Finding none takes no write lock on SQLite.
        with transaction.atomic():
            ids = list(locking.locked(outdated.order_by(), skip=True).values_list("pk", flat=True))
            Trigger.objects.filter(Among("pk", ids)).update(next_fire_at=now)
