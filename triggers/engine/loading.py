"""Locking and loading triggers, with all that a decision reads."""

from collections.abc import Collection, Sequence
from typing import Any

from django.db.models import QuerySet

from calendars.models import Calendar
from core.db import locking, sql
from jobs.models import Process
from tenants.models import Folder, Tenant
from triggers.models import QuartzSchedule, Trigger

# What firing a schedule never reads. These would be fetched on first use, as the ORM's deferred fields are.
NOT_FOR_FIRING = (
    *("description", "key", "uipath_echo", "task", "crontab", "enabled_at", "disabled_reason"),
    *("disable_after_faults", "queue", "min_items", "max_jobs", "items_per_job", "reassess_on_completion"),
    *("scaling", "working_from", "working_until", "stop_at_closing", "declared", "recheck_at"),
    *("back_off_seconds", "back_off_until", "arrived", "alerted_at_maximum", "next_fire_at"),
)
# SQL for the parts of the cron expression of a trigger that is called `own`.
CRON = ", ".join(f'"{part}"' for part in QuartzSchedule.PARTS)
CRON_JOINS = """
    LEFT JOIN triggers_quartzschedule quartz ON quartz.crontabschedule_ptr_id = own.crontab_id
    LEFT JOIN django_celery_beat_crontabschedule crontab ON crontab.id = own.crontab_id
"""


def lock_ids(triggers: QuerySet[Trigger]) -> list[int]:
    return list(locking.locked(triggers).order_by("pk").values_list("pk", flat=True))


def load(ids: Collection[int], *, for_firing: bool = False) -> list[Trigger]:
    """Read after locking, not while: a query that waited for a lock has stale joins."""
    triggers = (_for_firing if for_firing else _whole)(ids=ids)
    _attach(triggers, "folder", _folders)
    _attach(triggers, "calendar", _calendars)
    return triggers


def lock_one(trigger_id: int, *, skip: bool = False) -> Trigger | None:
    return load_one(trigger_id) if lock_row(trigger_id, skip=skip) else None


def lock_row(trigger_id: int, *, skip: bool = False) -> bool:
    """With `skip`, it does not wait for the trigger, and its transaction waits only briefly for any row."""
    return bool((_lock_if_free if skip else _lock)(trigger_id=trigger_id))


def load_one(trigger_id: int) -> Trigger:
    triggers = _one(trigger_id=trigger_id)
    _attach(triggers, "calendar", _calendars)
    return triggers[0]


def cron_in(row: Sequence[Any]) -> str:
    """The expression in a row that ends with the columns of CRON."""
    return " ".join(filter(None, row[-len(QuartzSchedule.PARTS) :]))


def _attach(triggers: list[Trigger], name: str, query: sql.Query[Any]) -> None:
    """Give a batch one shared instance of each related row."""
    ids = [getattr(trigger, f"{name}_id") for trigger in triggers]
    if wanted := set(ids) - {None}:
        found = {each.pk: each for each in query(ids=wanted)}
        for trigger, related_id in zip(triggers, ids, strict=True):
            if related_id in found:
                setattr(trigger, name, found[related_id])


def _batch(name: str, columns: sql.Columns[Trigger]) -> sql.Query[Trigger]:
    def with_cron(row: Sequence[Any]) -> Trigger:
        trigger = columns(row)
        trigger.cron = cron_in(row)
        return trigger

    text = f"""
        SELECT {columns}, {CRON} FROM {_WITH_PROCESS}
        {CRON_JOINS}
        WHERE own.id {sql.among(":ids")} ORDER BY own.id
    """
    return sql.Query(name, text, with_cron)


_WITH_PROCESS = "triggers_trigger own LEFT JOIN jobs_process process ON process.id = own.process_id"
_PROCESS = sql.Columns(Process, "process")
_ORDERED = sql.Columns(
    Process, "process", only=("folder", "name", "environment", "priority", "input_arguments")
)
_FOLDER = sql.Columns(Folder, "folder", tenant=sql.Columns(Tenant, "tenant"))
_CALENDAR = sql.Columns(Calendar, "calendar")
_ONE = sql.Columns(Trigger, "own", process=_ORDERED, folder=_FOLDER)
_WITH_TENANT = "JOIN tenants_tenant tenant ON tenant.id = folder.tenant_id"
_OWN_ROW = "FROM triggers_trigger own WHERE id = :trigger_id"
# This is SET LOCAL without a statement of its own, which every added item would pay for.
_IMPATIENT = f"set_config('lock_timeout', '{locking.PATIENCE}', true)" if sql.POSTGRESQL else "id"

_whole = _batch("triggers", sql.Columns(Trigger, "own", process=_PROCESS))
_for_firing = _batch("triggers_to_fire", sql.Columns(Trigger, "own", defer=NOT_FOR_FIRING, process=_ORDERED))
_folders = sql.Query(
    "folders",
    f"SELECT {_FOLDER} FROM tenants_folder folder {_WITH_TENANT} WHERE folder.id {sql.among(':ids')}",
    _FOLDER,
)
_calendars = sql.Query(
    "calendars",
    f"SELECT {_CALENDAR} FROM calendars_calendar calendar WHERE id {sql.among(':ids')}",
    _CALENDAR,
)
_lock = sql.Query("lock_trigger", f"SELECT id {_OWN_ROW} {sql.locking('own')}", sql.only_value)
_lock_if_free = sql.Query(
    "lock_free_trigger", f"SELECT {_IMPATIENT} {_OWN_ROW} {sql.locking('own', skip=True)}", sql.only_value
)
_one = sql.Query(
    "trigger",
    f"""SELECT {_ONE} FROM {_WITH_PROCESS}
    JOIN tenants_folder folder ON folder.id = own.folder_id {_WITH_TENANT} WHERE own.id = :trigger_id""",
    _ONE,
)
