"""Storing decisions: firings, and the record by date that is kept for good."""

from collections.abc import Sequence
from datetime import datetime
from functools import lru_cache
from operator import attrgetter
from typing import Any
from zoneinfo import ZoneInfo

from django.db.models import QuerySet

from core.db import bulk, sql
from jobs.models import Job
from triggers import cron
from triggers.engine import calendar_causes
from triggers.models import DayRecord, Firing, Outcome, Trigger
from triggers.schedule import Schedule, progress

DAY_KEY = ("trigger_id", "date", "outcome", "moved_to", "by_hand", "calendar_id", "changes")
MERGED = ("count", "last_at", "last_scheduled_for", "reason", "numbers", "cause")
# The numbers that tell the terms on which a trigger decided. A change in any of them begins a new row.
TERMS = ("min_items", "max_jobs", "items_per_job", "rule", "pending_only", "count_jobs_by", "resumes_at")


def new_firing(trigger: Trigger, now: datetime, jobs: Sequence[Job] = (), **values: Any) -> Firing:
    usual = {
        "date": trigger.local_date(now),
        "last_scheduled_for": values.get("scheduled_for"),
        "calendar_id": trigger.calendar_id,
        "jobs_created": len(jobs),
        "job_ids": [job.pk for job in jobs],
    }
    firing = bulk.new(Firing, trigger_id=trigger.pk, first_at=now, last_at=now, **usual | values)
    firing.trigger = trigger
    return firing


def record(firings: Sequence[Firing], also_by_date: Sequence[Firing] = ()) -> list[Firing]:
    """Store firings, and return the row that each went into. The caller holds their triggers' locks."""
    _record_days([*firings, *also_by_date])
    jobless = {firing.trigger_id for firing in firings if not firing.jobs_created}
    latest = {firing.trigger_id: firing for firing in _latest(ids=jobless)} if jobless else {}
    rows, fresh, grown = [], [], {}
    for firing in firings:
        row = latest.get(firing.trigger_id)
        if row and _alike(row, firing):
            firing.count += row.count
            for name in MERGED:
                setattr(row, name, getattr(firing, name))
            if row.pk:
                grown[row.pk] = row
        else:
            row = latest[firing.trigger_id] = firing
            fresh.append(firing)
        rows.append(row)
    bulk.insert(fresh)
    bulk.update(list(grown.values()), MERGED)
    return rows


def latest_of_trigger(rows: QuerySet[Any, Any], trigger_id: Any) -> QuerySet[Any, Any]:
    # Given a plain "=", PostgreSQL may read the whole table backwards for a trigger that has no rows.
    own = rows.filter(trigger_id__gte=trigger_id, trigger_id__lte=trigger_id)
    return own.order_by("trigger_id", "-id")[:1]


def _alike(one: Firing, other: Firing) -> bool:
    if one.jobs_created or other.jobs_created or one.started_by or other.started_by:
        return False
    if one.scheduled_for and (one.reason, one.numbers) != (other.reason, other.numbers):
        return False
    if _terms(one) != _terms(other):
        return False
    # A row of occurrences stands for every instant of its expression between the first and the last. So it
    # cannot span a time in which the trigger was disabled, or had another schedule.
    return not one.runnable_by_hand or other.scheduled_for == _occurrence_after(
        one.last_scheduled_for, one.numbers["cron"], one.numbers["timezone"]
    )


@lru_cache(maxsize=1000)  # Triggers that are paused together often share their schedule.
def _occurrence_after(instant: datetime, expression: str, zone: str) -> datetime | None:
    return next(iter(progress.preview(Schedule(cron.parse(expression), ZoneInfo(zone)), instant, 1)), None)


def _terms(firing: Firing) -> tuple[Any, ...]:
    return firing.outcome, firing.date, firing.moved_to, firing.calendar_id, *map(firing.numbers.get, TERMS)


def _record_days(firings: Sequence[Firing]) -> None:
    firings = [
        each for each in firings if each.outcome != Outcome.NOT_NEEDED and calendar_causes.calendar_of(each)
    ]
    decided = zip(firings, calendar_causes.changes_behind(firings), strict=True)
    keyed = [
        (firing, _day_key(firing, changes)) for firing, changes in decided if firing.calendar_id or changes
    ]
    if not keyed:
        return
    dates = sorted({each.date for each in firings})
    stored = _day_records(ids={each.trigger_id for each in firings}, first=str(dates[0]), last=str(dates[-1]))
    records, touched = {attrgetter(*DAY_KEY)(each): each for each in stored}, {}
    for firing, key in keyed:
        day = touched[key] = records[key] = records.get(key) or _day_record(firing, key)
        day.count += firing.count
        day.jobs_created += firing.jobs_created
        day.job_ids = (day.job_ids + firing.job_ids)[: DayRecord.JOBS_NAMED]
        day.last_at = max(day.last_at, firing.last_at)
    bulk.update([day for day in touched.values() if day.pk], ("count", "jobs_created", "job_ids", "last_at"))
    bulk.insert([day for day in touched.values() if not day.pk])


def _day_key(firing: Firing, changes: set[int]) -> tuple[Any, ...]:
    """The values of DAY_KEY in the record that this firing adds to."""
    own = firing.trigger_id, firing.date, firing.outcome, firing.moved_to, bool(firing.started_by)
    return *own, calendar_causes.calendar_of(firing), DayRecord.spell_changes(changes)


def _day_record(firing: Firing, key: tuple[Any, ...]) -> DayRecord:
    trigger = firing.trigger
    return bulk.new(
        DayRecord,
        tenant_id=trigger.folder.tenant_id,
        folder_id=trigger.folder_id,
        trigger_name=trigger.name,
        job_ids=[],
        first_at=firing.first_at,
        last_at=firing.last_at,
        **dict(zip(DAY_KEY, key, strict=True)),
    )


_FIRING = sql.Columns(Firing, "firing")
_DAY = sql.Columns(DayRecord, "record", defer=("tenant", "folder", "trigger_name", "first_at"))
# The search is that of `latest_of_trigger`.
_LATEST_IDS = f"""
    SELECT (
        SELECT id FROM triggers_firing WHERE trigger_id >= value AND trigger_id <= value
        ORDER BY trigger_id, id DESC LIMIT 1
    ) FROM ({sql.each_of(":ids")}) triggers
"""
_latest = sql.Query(
    "latest_firings",
    f"SELECT {_FIRING} FROM triggers_firing firing WHERE id {sql.among(_LATEST_IDS)}",
    _FIRING,
)
_day_records = sql.Query(
    "day_records",
    f"""SELECT {_DAY} FROM triggers_dayrecord record
    WHERE trigger_id {sql.among(":ids")} AND date BETWEEN :first AND :last""",
    _DAY,
)
