"""Choosing and locking the time triggers that one pass of the scheduler fires."""

from datetime import datetime, timedelta
from itertools import accumulate

from django.db import transaction
from django.db.models import Case, F, IntegerField, Q, QuerySet, When

from core.db import locking
from tenants import clock
from triggers.engine import held_up
from triggers.engine.tick import BATCH, fire_each
from triggers.models import MissedRuns, Trigger
from triggers.schedule.settlement import CATCH_UP, LATE_AFTER
from triggers.time import bursts, fire

JOBS_IN_A_BATCH = 10_000


def fire_batch(among: QuerySet[Trigger]) -> int:
    now = clock.now()
    due = among.filter(next_fire_at__lte=now).order_by("next_fire_at")
    oldest = due.values_list("next_fire_at", flat=True)
    if not (due_since := oldest.first()):  # an idle pass takes no write lock on SQLite
        return 0
    fired = held_up.fire_around_locks(due, lambda part: _lock_and_fire(part, now))
    if fired and clock.now() - due_since >= bursts.NOTED_AFTER and oldest.first():
        bursts.note()
    return fired


def _lock_and_fire(due: QuerySet[Trigger], now: datetime) -> int:
    with transaction.atomic():
        rows = list(locking.locked(due, skip=True).values_list("pk", _most_jobs(now))[:BATCH])
        jobs_before = accumulate((count for _pk, count in rows), initial=0)
        ids = [pk for (pk, _count), jobs in zip(rows, jobs_before, strict=False) if jobs < JOBS_IN_A_BATCH]
        if len(ids) == BATCH:
            bursts.batch_was_full.set()
        fire_each(sorted(ids), lambda triggers: fire.fire(triggers, clock.now()))
    return len(ids)


def _most_jobs(now: datetime) -> Case:
    catching_up = Q(missed_runs=MissedRuns.RUN_ALL, next_fire_at__lt=now - timedelta(seconds=LATE_AFTER))
    runs = CATCH_UP[MissedRuns.RUN_ALL]
    return Case(
        When(catching_up, then=F("job_count") * runs), default="job_count", output_field=IntegerField()
    )
