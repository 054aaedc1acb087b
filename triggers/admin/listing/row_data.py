"""What the rows of the Triggers page read from the database.

It is plain SQL, because building and planning these joins for each request took longer than running them.
"""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple

from django.db.models import Prefetch, prefetch_related_objects

from calendars.models import Calendar
from core.db import sql
from jobs.models import Account, Machine, Process, Robot
from queues.models import Queue
from tenants.models import Folder
from triggers import kinds
from triggers.engine import loading
from triggers.models import Target, Trigger

RUNS_IN_A_ROW = 5
# The other columns are deferred: each costs a query for every row that reads it.
SHOWN = (
    *("folder", "name", "kind", "enabled", "disabled_reason", "error", "timezone", "next_run_at"),
    *("target", "job_count", "hostname", "on_non_working_day", "working_day_of_month"),
    *("min_items", "max_jobs", "working_from", "working_until"),
)
# The page shows only the name of these.
NAMED: dict[str, Any] = {
    "process": Process,
    "calendar": Calendar,
    "queue": Queue,
    "account": Account,
    "machine": Machine,
}


class PastFiring(NamedTuple):
    outcome: str
    reason: str
    last_at: datetime


class PastRun(NamedTuple):
    pk: int
    state: str
    due_at: datetime


@dataclass(frozen=True)
class History:
    """The last firing, job and runs of some triggers, by the trigger's id."""

    firings: dict[int, PastFiring]
    job_states: dict[int, str]
    runs: dict[int, list[PastRun]]  # oldest first


def load(ids: Sequence[int], folders: Collection[Folder]) -> list[Trigger]:
    """These triggers, in this order, each with `is_followed`. Their folders are taken from `folders`."""
    found = {trigger.pk: trigger for trigger in _triggers(ids=ids)}
    triggers = [found[pk] for pk in ids if pk in found]  # One may have been deleted meanwhile.
    known = {folder.pk: folder for folder in folders}
    for trigger in triggers:
        trigger.folder = known.get(trigger.folder_id) or trigger.folder
    _fetch_related(triggers)
    return triggers


def history_of(ids: Collection[int]) -> History:
    runs = defaultdict(list)
    for trigger_id, pk, state, due_at in sorted(_runs(ids=ids)):
        runs[trigger_id].append(PastRun(pk, state, sql.instant(due_at)))  # type: ignore[arg-type]
    firings = {
        trigger_id: PastFiring(outcome, reason, sql.instant(last_at))  # type: ignore[arg-type]
        for trigger_id, outcome, reason, last_at in _firings(ids=ids)
    }
    return History(firings, dict(_job_states(ids=ids)), runs)


def _fetch_related(triggers: list[Trigger]) -> None:
    for kind in kinds.every():
        # The list names things without their folders, and names robots only where they are the target.
        paths = [path.removesuffix("__folder") for path in kind.related if not path.startswith("robots")]
        name, unread = kind.name, [path for path in paths if path not in (*NAMED, "crontab")]
        prefetch_related_objects([trigger for trigger in triggers if trigger.kind == name], *unread)
    if aimed := [trigger for trigger in triggers if trigger.target == Target.SPECIFIC_ROBOTS]:
        robots = Robot.objects.select_related("account").only("hostname", "account__name")
        prefetch_related_objects(aimed, Prefetch("robots", robots))


def _trigger(row: Sequence[Any]) -> Trigger:
    trigger: Any = _TRIGGER(row)
    trigger.cron, trigger.is_followed = loading.cron_in(row[:-1]), bool(row[-1])
    return trigger


def _latest(table: str, columns: str, count: int = 1) -> sql.Query[Any]:
    """The last rows of each trigger, with its id first. The search is that of `latest_of_trigger`."""
    last = f"""SELECT id FROM {table} WHERE trigger_id BETWEEN wanted.value AND wanted.value
        ORDER BY trigger_id, id DESC LIMIT {count}"""
    # CROSS JOIN makes SQLite begin with the triggers, and not with the long table.
    text = f"""SELECT trigger_id, {columns} FROM ({sql.each_of(":ids")}) wanted
        CROSS JOIN {table} own WHERE own.id {sql.among(last)}"""
    return sql.Query(f"listed_{table}", text)


_NAMES: dict[str, Any] = {link: sql.Columns(model, link, only=["name"]) for link, model in NAMED.items()}
_TRIGGER = sql.Columns(Trigger, "own", only=SHOWN, **_NAMES)
_JOINS = " ".join(
    f"LEFT JOIN {model._meta.db_table} {link} ON {link}.id = own.{link}_id" for link, model in NAMED.items()
)

_triggers = sql.Query(
    "listed_triggers",
    f"""SELECT {_TRIGGER}, {loading.CRON},
        EXISTS (SELECT 1 FROM triggers_trigger_after WHERE to_trigger_id = own.id)
    FROM triggers_trigger own {_JOINS}
    {loading.CRON_JOINS}
    WHERE own.id {sql.among(":ids")}""",
    _trigger,
)
_firings = _latest("triggers_firing", "outcome, reason, last_at")
_job_states = _latest("jobs_job", "state")
_runs = _latest("triggers_run", "id, state, due_at", RUNS_IN_A_ROW)
