"""The base class for kinds of trigger that have no schedule, and start jobs when something happens."""

from abc import abstractmethod
from collections.abc import Iterable, Sequence
from datetime import date, datetime
from typing import Any, ClassVar

from django.db.models import QuerySet

from core.db import bulk
from tenants.editing import Edit
from triggers.engine import beat_rows, disabling, events
from triggers.engine.starting import start_target
from triggers.findings import CalendarEdit, Effect, Shift
from triggers.kinds import TriggerKind
from triggers.models import Cause, Firing, Reminder, Trigger


class EventKind(TriggerKind):
    """A trigger of such a kind is reminded when it is saved, its calendar changes or its pause ends.

    A reminder only wakes the trigger, and is deleted once read. An event that must outlast a pause or a
    non-working day needs a row of its own, as a queue's items have.
    """

    has_schedule = False
    state: ClassVar[tuple[str, ...]] = ("next_fire_at", "error")  # the columns that are saved after `react`

    @abstractmethod
    def react(self, trigger: Trigger, reminders: list[Reminder], now: datetime, *, due: bool) -> None:
        """Start what the events call for. Set `next_fire_at` to be called again then, with `due` true."""

    def follow_up(self, trigger: Trigger, reminders: list[Reminder], now: datetime) -> None:
        if trigger.disable_at and trigger.disable_at <= now:
            disabling.disable_at_its_date(trigger)
            return
        if due := trigger.next_fire_at is not None and trigger.next_fire_at <= now:
            trigger.next_fire_at, trigger.error = None, ""
        if due or reminders:
            self.react(trigger, reminders, now, due=due)
            trigger.next_fire_at = min(filter(None, (trigger.next_fire_at, trigger.disable_at)), default=None)
            bulk.update([trigger], self.state)

    def start(self, trigger: Trigger, started_by: str, now: datetime) -> Firing:
        return start_target(trigger, started_by, now)

    def beat_schedule(self, trigger: Trigger) -> dict[str, Any]:
        return {"interval": beat_rows.interval_of(trigger.folder.tenant)}

    def after_change(self, edit: Edit[Trigger]) -> None:
        events.remind(edit.obj.pk, Cause.SAVED)

    def calendar_changed(self, ids: Sequence[int], now: datetime) -> None:
        for trigger_id in ids:
            events.remind(trigger_id, Cause.CALENDAR)

    def pause_ending(self, triggers: QuerySet[Trigger], now: datetime) -> None:
        for trigger_id in triggers.filter(enabled=True).values_list("pk", flat=True):
            events.remind(trigger_id, Cause.RESUMED)

    def calendar_shifts(self, triggers: Sequence[Trigger], edit: CalendarEdit) -> Iterable[list[Shift]]:
        days = map(date.fromordinal, range(edit.today.toordinal(), edit.until.toordinal() + 1))
        shifts = [
            Shift(day, Effect.RELEASED if edit.new.is_working(day) else Effect.HELD)
            for day in days
            if edit.old.is_working(day) != edit.new.is_working(day)
        ]
        return [shifts] * len(triggers)
