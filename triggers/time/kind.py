"""Time triggers, as the rest of the app sees them."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import datetime
from typing import Any

from django.core.exceptions import ValidationError
from django.db.models import CharField, QuerySet
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from jobs.create import CountBy
from tenants.editing import Edit
from triggers import validation
from triggers.engine import beat_rows, loading
from triggers.engine.starting import start_target
from triggers.findings import CalendarEdit, Finding, Shift
from triggers.kinds import TARGET_FIELDS, TriggerKind
from triggers.models import Firing, Kind, OnNonWorkingDay, Reminder, TimeTrigger, Trigger
from triggers.reports.upcoming import upcoming
from triggers.schedule.describe import describe
from triggers.time import backfill, diagnosis, due, fire, fire_on_edit, saving, shifts

RUNS_SHOWN = 5


class TimeKind(TriggerKind):
    model = TimeTrigger
    label, add_label, icon = Kind.TIME.label, gettext_lazy("Add time trigger"), "schedule"

    fields = ("cron", *TARGET_FIELDS, "missed_runs", "overlap", "on_non_working_day", "working_day_of_month")
    stored_elsewhere = {"cron": CharField(name="cron")}
    related = ("crontab", "robots__machine", "robots__account")
    counts_jobs_by = (CountBy.PROCESS, CountBy.TRIGGER, CountBy.NONE)
    checks = (saving.check_cron, validation.check_target)
    has_schedule = True

    def settle(self, ids: Sequence[int], now: datetime) -> None:
        fire_on_edit.fire_now(ids, now)

    def prepare(self, edit: Edit[Trigger]) -> None:
        if edit.obj.enabled:
            saving.reschedule(edit)

    def beat_schedule(self, trigger: Trigger) -> dict[str, Any]:
        return {"crontab": beat_rows.store_crontab(trigger)}

    def after_change(self, edit: Edit[Trigger]) -> None:
        if saving.only_working_days_change(edit):
            fire.fire([edit.obj], edit.at, moved=True, catch_up=False)

    def start(self, trigger: Trigger, started_by: str, now: datetime) -> Firing:
        return start_target(trigger, started_by, now)

    def fire_due(self, among: QuerySet[Trigger]) -> int:
        return due.fire_batch(among)

    def follow_up(self, trigger: Trigger, reminders: list[Reminder], now: datetime) -> None:
        """Its reminders serve only to count faulted jobs, which the engine has done."""

    def before_disabling(self, trigger: Trigger, now: datetime) -> None:
        fire.fire([trigger], now)  # so that a run which was already due is not lost

    def calendar_changed(self, ids: Sequence[int], now: datetime) -> None:
        fire_on_edit.fire_now(ids, now, moved=True)

    def pause_ending(self, triggers: QuerySet[Trigger], now: datetime) -> None:
        # Overdue runs are recorded while the pause still stands, or a scheduler that was down would
        # catch them up afterwards.
        fire_on_edit.fire_now(loading.lock_ids(triggers.filter(next_fire_at__lte=now)), now)

    def describe(self, trigger: Trigger) -> str:
        try:
            words = describe(trigger.cron, trigger.working_day_of_month)
        except ValidationError:
            return trigger.cron
        if not trigger.calendar_id or trigger.working_day_of_month:
            return words
        with_days_off: dict[str, str] = {
            OnNonWorkingDay.SKIP: _("%s, except days off"),
            OnNonWorkingDay.NEXT: _("%s, or the next working day"),
            OnNonWorkingDay.PREVIOUS: _("%s, or the working day before"),
        }
        return with_days_off[trigger.on_non_working_day] % words

    def diagnose(self, trigger: Trigger, now: datetime) -> Iterable[Finding]:
        return diagnosis.findings(trigger, now)

    def calendar_shifts(self, triggers: Sequence[Trigger], edit: CalendarEdit) -> Iterable[list[Shift]]:
        return shifts.shifts_of(triggers, edit)

    def page_context(self, trigger: Trigger, now: datetime) -> dict[str, Any]:
        latest = list(trigger.backfills.order_by("-pk")[:1])
        context: dict[str, Any] = {"backfills": backfill.progress_of(latest).values()}
        if not trigger.error:
            with suppress(ValidationError):  # a damaged schedule must not keep anyone from the page
                context["entries"] = upcoming(trigger, now, RUNS_SHOWN)
        return context


kind = TimeKind()
