"""All that differs between the kinds of trigger stands behind `TriggerKind`.

The editor, the engine, the reports and the pages ask `kinds.of(trigger)`, and never test the kind themselves.
docs/architecture.md says how to add a kind.
"""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import datetime
from functools import cache
from importlib import import_module
from types import ModuleType
from typing import Any, ClassVar

from django.db.models import Field, Q, QuerySet

from jobs.create import CountBy
from jobs.models import Job
from tenants.access.rights import Right
from tenants.editing import Edit
from triggers.findings import CalendarEdit, Finding, Shift
from triggers.models import Firing, Kind, Reminder, Run, Trigger
from triggers.runs import verdicts

# A member of `Kind` registers the folder of its name, whose `kind.py` holds an instance called `kind`.
FOLDERS = {member.value: f"triggers.{member.name.lower()}" for member in Kind}

COMMON_FIELDS = (
    "folder",
    "name",
    "description",
    "enabled",
    "process",
    "input_arguments",
    "priority",
    "timezone",
    "calendar",
    "account",
    "machine",
    "hostname",
    "count_jobs_by",
    "disable_at",
    "disable_after_faults",
    "stop_strategy",
    "stop_after_seconds",
    "kill_after_seconds",
    "alert_pending_seconds",
    "alert_running_seconds",
    "finish_by",
    "finish_within_seconds",
)

# The fields of the kinds that choose robots for their jobs. `validation.check_target` checks them.
TARGET_FIELDS = ("target", "job_count", "robots")

Check = Callable[[Edit[Trigger]], None]


class UnknownKind(LookupError):
    """No folder is registered for a trigger's kind."""


class TriggerKind(ABC):
    """A kind that reacts to events extends `EventKind` in the engine, which fills in much of this."""

    model: ClassVar[type[Trigger]]  # a proxy, whose KIND is the value in the `kind` column
    label: ClassVar[Any]
    add_label: ClassVar[Any]
    add_right: ClassVar[Right] = Right.OPERATE  # the right that shows its Add and Clone buttons
    icon: ClassVar[str]  # the name of a Material Symbol

    fields: ClassVar[tuple[str, ...]]  # what can be set beside COMMON_FIELDS; the audit and YAML follow it
    stored_elsewhere: ClassVar[Mapping[str, Field]] = {}  # those of `fields` that are in another table
    related: ClassVar[tuple[str, ...]] = ()  # what a list fetches ahead in order to read `fields`
    exported: ClassVar[Q] = Q()  # which of its triggers belong in a YAML file
    counts_jobs_by: ClassVar[tuple[CountBy, ...]]  # the form's choices; the first is the default
    checks: ClassVar[tuple[Check, ...]] = ()  # each raises a ValidationError that names its field

    # With a schedule, its triggers are in the forecast, and the tick calls `fire_due` for them in batches.
    # Without one, the tick calls `follow_up` for each trigger whose `next_fire_at` has passed.
    has_schedule: ClassVar[bool]
    jobs_join_open_run: ClassVar[bool] = False  # Otherwise each firing that makes jobs begins a run.
    jobs_may_be_retried: ClassVar[bool] = True  # by their process's retries
    events_bring_arguments: ClassVar[bool] = False  # so "Run again" takes them from the earlier run
    expects_daily_run: ClassVar[bool] = False  # on each working day, if the trigger has `finish_by`
    needs_process: ClassVar[bool] = True

    @property
    def name(self) -> str:
        return self.model.KIND

    def module(self, name: str) -> ModuleType:
        """Its `admin` or its `api`. They import the shared pages, so `kind.py` cannot import them."""
        return import_module(f"{FOLDERS[self.name]}.{name}")

    # Saving. The editor calls these in this order, holding the locks of the tenant and of the trigger.

    def settle(self, ids: Sequence[int], now: datetime) -> None:  # noqa: B027 - optional
        """Fire what these enabled triggers owe, before their settings or their calendar change."""

    def complete(self, edit: Edit[Trigger]) -> None:  # noqa: B027 - optional
        """Fill in defaults, before anything is validated."""

    def prepare(self, edit: Edit[Trigger]) -> None:  # noqa: B027 - optional
        """The checks have passed. Set the state that is saved with the new settings, or refuse them."""

    @abstractmethod
    def beat_schedule(self, trigger: Trigger) -> dict[str, Any]:
        """Store the row that the trigger's PeriodicTask points to, and return it by the task's field."""

    def write(self, edit: Edit[Trigger]) -> None:  # noqa: B027 - optional
        """Save the settings that are in the kind's own table. The trigger's row is saved by now."""

    @abstractmethod
    def after_change(self, edit: Edit[Trigger]) -> None:
        """Act on the new settings of an enabled trigger. They are stored, and not yet committed."""

    # Running.

    @abstractmethod
    def start(self, trigger: Trigger, started_by: str, now: datetime) -> Firing:
        """Start now: make the jobs and record the firing. The caller holds the trigger's lock."""

    def fire_due(self, among: QuerySet[Trigger]) -> int:
        """Lock and fire one batch of the triggers whose schedule is due, and return how many there were."""
        return 0

    @abstractmethod
    def follow_up(self, trigger: Trigger, reminders: list[Reminder], now: datetime) -> None:
        """Act on the reminders of an enabled trigger, if it has any. The caller holds the trigger's lock."""

    def listening_to(self, jobs: Sequence[Job]) -> list[int]:
        """The ids of its triggers that get a reminder when these jobs end or are suspended."""
        return []

    def judge(self, runs: Sequence[Run]) -> dict[int, verdicts.Verdict]:
        """The state of each of these runs, by id. None of them has an open job."""
        return verdicts.by_attempts(runs)

    def before_disabling(self, trigger: Trigger, now: datetime) -> None:  # noqa: B027 - optional
        """The system is about to disable this locked trigger, because its jobs keep faulting."""

    @abstractmethod
    def calendar_changed(self, ids: Sequence[int], now: datetime) -> None:
        """The working days of these enabled triggers have changed. The caller holds their locks."""

    @abstractmethod
    def pause_ending(self, triggers: QuerySet[Trigger], now: datetime) -> None:
        """These triggers are still paused, and will not be once the transaction commits."""

    # Explaining. None of these changes anything.

    @abstractmethod
    def describe(self, trigger: Trigger) -> str:
        """When it starts jobs, in a few words."""

    def describe_jobs(self, trigger: Trigger) -> str | None:
        """How many jobs it starts, in a few words, unless its target says that."""
        return None

    @abstractmethod
    def diagnose(self, trigger: Trigger, now: datetime) -> Iterable[Finding]:
        """What an enabled trigger waits for. Pauses, robots and the scheduler are checked for every kind."""

    def warnings(self, trigger: Trigger) -> list[str]:
        """What does not keep a trigger from being saved, but should be said."""
        return []

    @abstractmethod
    def calendar_shifts(self, triggers: Sequence[Trigger], edit: CalendarEdit) -> Iterable[list[Shift]]:
        """For each of these enabled triggers, the days on which the edit would change what it does."""

    def page_context(self, trigger: Trigger, now: datetime) -> dict[str, Any]:
        """What its templates need on the trigger's own page."""
        return {}


def named(name: str) -> TriggerKind:
    if name not in FOLDERS:
        raise UnknownKind(f"{name!r} is not a kind of trigger. The kinds are: {', '.join(FOLDERS)}.")
    return _load(FOLDERS[name])


def of(trigger: Trigger) -> TriggerKind:
    return named(trigger.kind)


def every() -> list[TriggerKind]:
    return [named(name) for name in FOLDERS]


def names_with_schedule() -> list[str]:
    return [kind.name for kind in every() if kind.has_schedule]


def ids_by_kind(triggers: QuerySet[Trigger]) -> dict[TriggerKind, list[int]]:
    groups = defaultdict(list)
    for name, trigger_id in triggers.order_by("pk").values_list("kind", "pk"):
        groups[named(name)].append(trigger_id)
    return groups


@cache
def _load(folder: str) -> TriggerKind:
    return import_module(f"{folder}.kind").kind
