"""Locking and loading triggers, with all that a decision reads."""

from collections.abc import Collection

from django.db.models import QuerySet, prefetch_related_objects

from tenants import locking
from triggers.models import Trigger


def lock_ids(triggers: QuerySet[Trigger]) -> list[int]:
    return list(locking.locked(triggers).order_by("pk").values_list("pk", flat=True))


def load(ids: Collection[int]) -> list[Trigger]:
    """Read after locking, not while: a query that waited for a lock has stale joins."""
    triggers = list(Trigger.objects.filter(pk__in=ids).select_related("crontab").order_by("pk"))
    # Prefetched rather than joined, so that a batch shares one instance of each calendar and process.
    prefetch_related_objects(triggers, "folder__tenant", "process", "calendar")
    return triggers


def lock_one(trigger_id: int, *, skip: bool = False) -> Trigger | None:
    if not locking.locked(Trigger.objects.filter(pk=trigger_id), skip=skip).values_list("pk"):
        return None
    return Trigger.objects.select_related("folder__tenant", "process", "calendar").get(pk=trigger_id)
