from datetime import date, datetime
from functools import cached_property
from typing import Any, ClassVar

from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.utils.translation import gettext_lazy as _
from django_celery_beat.models import PeriodicTask
from timezone_field import TimeZoneField

from calendars.models import Calendar
from calendars.workdays import WorkingDays
from jobs.create import MAX_JOBS_AT_ONCE, CountBy
from jobs.eligibility import Aim, robots_for
from jobs.models import PRIORITY_RANGE, Account, Machine, Process, Robot, StopStrategy
from queues.models import Queue
from tenants import clock
from tenants.access.rights import Right
from tenants.models import InFolder, Tenant
from triggers import cron, schedule
from triggers.models.choices import Kind, MissedRuns, OnNonWorkingDay, Overlap, Scaling, Target
from triggers.models.constraints import BY_KIND
from triggers.models.crontab import QuartzSchedule

YEAR_IN_SECONDS = 366 * 24 * 3600
# The fields that decide what non-working days do to a run, and all those that make up `Trigger.schedule`.
WORKING_DAY_FIELDS = ("calendar", "on_non_working_day", "working_day_of_month")
SCHEDULE_FIELDS = ("cron", "timezone", *WORKING_DAY_FIELDS, "disable_at")


def _between(low: int, high: int) -> list[Any]:
    return [MinValueValidator(low), MaxValueValidator(high)]


def _optional_seconds(label: Any) -> "models.PositiveIntegerField[Any, int | None]":
    return models.PositiveIntegerField(label, null=True, blank=True, validators=_between(1, YEAR_IN_SECONDS))


def _process_link() -> "models.ForeignKey[Any, Process]":
    """Only an API trigger that adds items has none. Code that all kinds share asks `starts_jobs` first."""
    return models.ForeignKey(
        Process, models.PROTECT, null=True, blank=True, related_name="triggers", verbose_name=_("process")
    )


class Trigger(InFolder):
    """One table holds the triggers of every kind. Each kind has a proxy model, which sets `KIND`."""

    write_right = Right.OPERATE
    KIND: ClassVar[str] = ""

    kind = models.CharField(_("type"), max_length=5, choices=Kind, editable=False)
    enabled = models.BooleanField(_("enabled"), default=True)
    process = _process_link()
    process_id: Any
    input_arguments = models.JSONField(_("input arguments"), default=dict, blank=True)
    priority = models.PositiveSmallIntegerField(
        _("job priority"),
        null=True,
        blank=True,
        validators=PRIORITY_RANGE,
        help_text=_("From 1 to 100. Leave empty to use the process's."),
    )
    timezone = TimeZoneField(_("time zone"), blank=True)
    calendar = models.ForeignKey(
        Calendar,
        models.PROTECT,
        null=True,
        blank=True,
        related_name="triggers",
        verbose_name=_("Non-working day restrictions"),
    )
    account = models.ForeignKey(Account, models.PROTECT, null=True, blank=True, verbose_name=_("account"))
    machine = models.ForeignKey(Machine, models.PROTECT, null=True, blank=True, verbose_name=_("machine"))
    hostname = models.CharField(_("hostname"), max_length=255, blank=True)
    count_jobs_by = models.CharField(_("jobs to count"), max_length=10, choices=CountBy, blank=True)

    disable_at = models.DateTimeField(_("disable at"), null=True, blank=True)
    disable_after_faults = models.PositiveSmallIntegerField(
        _("disable after faulted jobs in a row"), null=True, blank=True, validators=_between(1, 1000)
    )
    stop_strategy = models.CharField(
        _("how to stop"), max_length=10, choices=StopStrategy, default=StopStrategy.SOFT_STOP
    )
    stop_after_seconds = _optional_seconds(_("stop a job after"))
    kill_after_seconds = _optional_seconds(_("then kill it after"))
    alert_pending_seconds = _optional_seconds(_("alert when pending for"))
    alert_running_seconds = _optional_seconds(_("alert when running for"))
    finish_by = models.TimeField(
        _("must have succeeded by"),
        null=True,
        blank=True,
        help_text=_("The first such time of day, in the trigger's zone, after a run was due."),
    )
    finish_within_seconds = _optional_seconds(_("must have succeeded within"))

    # The triggers whose runs it follows. Only an after trigger has any.
    after = models.ManyToManyField(
        "self", symmetrical=False, blank=True, related_name="followers", verbose_name=_("after")
    )

    # Every kind may have a target but queue triggers, whose scaling rule decides on their jobs.
    target = models.CharField(_("execution target"), max_length=20, choices=Target, default=Target.DYNAMIC)
    job_count = models.PositiveIntegerField(_("jobs"), default=1, validators=_between(1, MAX_JOBS_AT_ONCE))
    robots = models.ManyToManyField(Robot, blank=True, related_name="triggers", verbose_name=_("robots"))

    # Time triggers. Their expression is `cron`.
    missed_runs = models.CharField(
        _("missed runs"), max_length=10, choices=MissedRuns, default=MissedRuns.SKIP
    )
    overlap = models.CharField(
        _("while an earlier run is still running"), max_length=10, choices=Overlap, default=Overlap.ALLOW
    )
    on_non_working_day = models.CharField(
        _("on a non-working day"), max_length=10, choices=OnNonWorkingDay, default=OnNonWorkingDay.SKIP
    )
    working_day_of_month = models.SmallIntegerField(
        _("working day of the month"),
        null=True,
        blank=True,
        validators=_between(-31, 31),
        help_text=_("Keep only the runs on this working day. A negative number counts from the end."),
    )

    # Queue triggers. A queue has one trigger in all the folders that share it.
    queue = models.OneToOneField(
        Queue,
        models.PROTECT,
        null=True,
        blank=True,
        related_name="trigger",
        verbose_name=_("queue"),
        error_messages={"unique": _("This queue already has a trigger, here or in a folder that shares it.")},
    )
    min_items = models.PositiveIntegerField(
        _("items to start the first job"), default=1, validators=_between(1, 1_000_000)
    )
    max_jobs = models.PositiveIntegerField(
        _("most jobs pending and running"), default=1, validators=_between(1, MAX_JOBS_AT_ONCE)
    )
    items_per_job = models.PositiveIntegerField(
        _("items for each further job"), null=True, blank=True, validators=_between(1, 1_000_000)
    )
    reassess_on_completion = models.BooleanField(_("reassess when a job ends"), default=True)
    scaling = models.CharField(_("scaling rule"), max_length=10, choices=Scaling, default=Scaling.BACKLOG)
    working_from = models.TimeField(_("working hours from"), null=True, blank=True)
    working_until = models.TimeField(_("working hours until"), null=True, blank=True)
    stop_at_closing = models.BooleanField(_("soft-stop its jobs at closing"), default=False)
    declared = models.BooleanField(_("declared by its package"), default=False, editable=False)

    # How a client of the UiPath-compatible API spelled its fields. Only read back; nothing acts on it.
    uipath_echo = models.JSONField(default=dict, editable=False, blank=True)

    # The calendar changes that gave it its working-day settings. See `triggers.engine.calendar_causes`.
    setting_changes = models.JSONField(null=True, editable=False, blank=True)

    # The stored schedule. Only `triggers.engine.beat_rows` writes these rows.
    task = models.OneToOneField(PeriodicTask, models.PROTECT, related_name="+", editable=False)
    crontab = models.OneToOneField(
        QuartzSchedule, models.PROTECT, null=True, related_name="+", editable=False
    )

    # State, which changes only under the trigger's lock.
    next_fire_at = models.DateTimeField(null=True, editable=False)  # when the tick next takes it up
    next_run_at = models.DateTimeField(_("next run"), null=True, editable=False)
    settled_through = models.DateTimeField(null=True, editable=False)  # only moves forward
    progress = models.JSONField(default=dict, editable=False, blank=True)
    enabled_at = models.DateTimeField(default=clock.now, editable=False)
    disabled_reason = models.TextField(_("disabled because"), blank=True, editable=False)
    error = models.TextField(_("error"), blank=True, editable=False)
    recheck_at = models.DateTimeField(_("next re-check"), null=True, editable=False)
    back_off_seconds = models.PositiveIntegerField(default=0, editable=False)
    back_off_until = models.DateTimeField(null=True, editable=False)
    arrived = models.PositiveBigIntegerField(default=0, editable=False)
    alerted_at_maximum = models.BooleanField(default=False, editable=False)

    class Meta(InFolder.Meta):
        verbose_name = _("trigger")
        indexes = [
            # The scheduler's tick reads due triggers only.
            models.Index(fields=["kind", "next_fire_at"], name="trigger_due")
        ]
        constraints = [*InFolder.Meta.constraints, *BY_KIND]

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **(kwargs if args else {"kind": self.KIND} | kwargs))

    def refresh_from_db(self, using: Any = None, fields: Any = None, from_queryset: Any = None) -> None:
        if fields is None:
            vars(self).pop("cron", None)
        super().refresh_from_db(using, fields, from_queryset)

    def clean_fields(self, exclude: Any = None) -> None:
        state = {field.name for field in self._meta.fields if not field.editable}
        super().clean_fields(state | set(exclude or ()))

    @cached_property
    def cron(self) -> str:
        return str(self.crontab or "")

    @property
    def starts_jobs(self) -> bool:
        return self.process_id is not None

    @property
    def has_deadline(self) -> bool:
        return self.finish_by is not None or self.finish_within_seconds is not None

    @property
    def working_days(self) -> WorkingDays:
        return self.calendar.working_days if self.calendar else WorkingDays()

    @property
    def schedule(self) -> "schedule.Schedule":
        rules = (self.working_days, self.on_non_working_day, self.working_day_of_month)
        return schedule.Schedule(cron.parse(self.cron), self.timezone, *rules, end=self.disable_at)

    @property
    def aim(self) -> Aim:
        """Where its jobs may run, if its target is any free robot."""
        return Aim(None, self.account_id, self.machine_id, self.hostname)

    @property
    def paused(self) -> bool:
        return self.folder.paused or self.folder.tenant.paused

    @property
    def paused_before(self) -> float:
        """The Unix time before which Pause all holds its runs: -inf with no pause, inf if it has no end.

        It lies in the past when a pause has reached its end time and is not cleared away yet.
        """
        return max(self.folder.pause_holds_before, self.folder.tenant.pause_holds_before)

    def fill_in_zone(self, tenant: Tenant) -> None:
        """Default its zone to the calendar's or the tenant's, and read a naive `disable_at` in its zone."""
        self.timezone = self.timezone or (self.calendar or tenant).zone
        if self.disable_at and self.disable_at.tzinfo is None:
            self.disable_at = self.disable_at.replace(tzinfo=self.timezone)

    def matching_robots(self) -> models.QuerySet[Robot]:
        """The robots that may run its jobs, whether or not they are connected or free."""
        robots = robots_for(self.folder_id, self.process.environment_id, self.aim)
        return robots.filter(triggers=self) if self.target == Target.SPECIFIC_ROBOTS else robots

    def local_date(self, instant: datetime) -> date:
        return instant.astimezone(self.timezone).date()


class OfKind(models.Manager[Any]):
    def get_queryset(self) -> models.QuerySet[Any]:
        return super().get_queryset().filter(kind=self.model.KIND)


class TimeTrigger(Trigger):
    KIND = Kind.TIME
    objects: ClassVar[OfKind] = OfKind()

    class Meta:
        proxy = True
        verbose_name = _("time trigger")


class QueueTrigger(Trigger):
    KIND = Kind.QUEUE
    objects: ClassVar[OfKind] = OfKind()

    class Meta:
        proxy = True
        verbose_name = _("queue trigger")
