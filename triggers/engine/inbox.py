"""What after, API and file triggers share: each event is stored, and makes one run when the trigger may."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from functools import partial
from typing import Any, ClassVar

from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from core.db import bulk, locking, sql
from core.db.subqueries import Among
from core.limits import encoded_size
from core.zones import spell
from jobs import targets
from jobs.create import MAX_JOBS_AT_ONCE, CountBy, make_jobs
from tenants import alerts, clock
from tenants.editing import Edit
from triggers.deadlines import expecting
from triggers.engine import events, held_up, history, loading, reasons
from triggers.engine.event_kind import EventKind
from triggers.engine.orders import TriggerOrder, order_for
from triggers.engine.starting import firing_of
from triggers.findings import Finding, Level
from triggers.models import Cause, Event, Firing, Outcome, Reminder, Trigger
from triggers.models.own_settings import OwnSettings
from triggers.schedule.wall_clock import at_local

EVENTS_IN_A_ROUND = 100
LOOK_FOR_ROBOTS_AFTER = timedelta(seconds=30)

logger = logging.getLogger(__name__)


class InboxKind(EventKind):
    """Its model must have `OwnSettings`. Whoever stores an `Event` calls `announce` in that transaction."""

    counts_jobs_by = (CountBy.NONE,)  # No limit on pending jobs may drop an event.
    cause: ClassVar[Cause]

    def prepare(self, edit: Edit[Trigger]) -> None:
        trigger: Any = edit.obj
        if trigger.count_jobs_by != CountBy.NONE:
            raise ValidationError(
                {"count_jobs_by": _("Each event of this trigger makes a run, so give none.")}
            )
        others = {field.name for field in trigger.settings._meta.fields} - self.stored_elsewhere.keys()
        trigger.settings.clean_fields(others)

    def write(self, edit: Edit[Trigger]) -> None:
        assert isinstance(edit.obj, OwnSettings)
        edit.obj.save_settings(*self.stored_elsewhere)

    def react(self, trigger: Trigger, reminders: list[Reminder], now: datetime, *, due: bool) -> None:
        causes = {reminder.cause for reminder in reminders}
        if due or causes & {Cause.SAVED, Cause.CALENDAR}:
            _wake(trigger, expecting.expect_daily_run(trigger, now, even_if_past=due))
        self.start_waiting([trigger], now)

    def start_waiting(self, triggers: Sequence[Trigger], now: datetime) -> None:
        """Start the waiting events of these triggers. The caller holds their locks, and saves their state."""
        oldest = _oldest_waiting(ids=[each.pk for each in triggers])
        by_trigger = defaultdict(list)
        for event in oldest[:EVENTS_IN_A_ROUND]:
            by_trigger[event.trigger_id].append(event)
        firings, free = [], []
        for trigger in triggers:
            if (held := self._held(trigger, now)) and by_trigger[trigger.pk]:
                firings.append(held)
            elif not held:
                free.append((trigger, by_trigger[trigger.pk]))
                _wake(trigger, now if len(oldest) > EVENTS_IN_A_ROUND else None)
        history.record([*firings, *self.act_on([each for each in free if each[1]], now)])

    def act_on(self, work: Sequence[tuple[Trigger, list[Event]]], now: datetime) -> list[Firing]:
        """Make a run for each event, and return the firings, which are not stored yet."""
        chosen, firings = self._orders(work, now), []
        make_jobs([order for _event, order in chosen])
        for event, order in chosen:
            firings.append(firing_of(order.trigger, order, now, self.cause, f"event {event.pk}"))
            if order.jobs:
                event.handled_at, event.run_id, event.arguments = now, order.run_id, {}
            else:
                _wake(order.trigger, now + LOOK_FOR_ROBOTS_AFTER)
                message = _("Trigger %(trigger)s keeps its events waiting: %(why)s")
                words = {"trigger": order.trigger, "why": firings[-1].reason}
                alerts.report(alerts.Kind.RUN_DROPPED, order.trigger_id, order.trigger, message % words)
        bulk.update([event for event, order in chosen if order.jobs], ("handled_at", "run_id", "arguments"))
        return firings

    def terms_of(self, waiting: Sequence[Event]) -> dict[int, dict[str, Any]]:
        """How the order for each of these events, by id, differs from its trigger's usual one."""
        return {}

    def kept_events(self, trigger: Trigger, now: datetime) -> Iterator[Finding]:
        if count := trigger.events.filter(handled_at=None).count():
            message = ngettext(
                "%d event is kept, and has not run.", "%d events are kept, and have not run.", count
            )
            yield Finding("events_kept", Level.WAITING, message % count)
        if not trigger.working_days.is_working(trigger.local_date(now)):
            yield Finding("non_working_day", Level.WAITING, _why_day_off(trigger, now))

    def _orders(
        self, work: Sequence[tuple[Trigger, list[Event]]], now: datetime
    ) -> list[tuple[Event, TriggerOrder]]:
        terms = self.terms_of([event for _trigger, waiting in work for event in waiting])
        chosen, jobs, size = [], 0, 0
        for trigger, waiting in work:
            for event in waiting:
                if jobs >= MAX_JOBS_AT_ONCE or size >= targets.MAX_ARGUMENT_BYTES_AT_ONCE:
                    _wake(trigger, now)
                    break
                arguments = event.arguments | trigger.input_arguments
                order = order_for(trigger, input_arguments=arguments, **terms.get(event.pk, {}))
                chosen.append((event, order))
                jobs += order.count * len(order.aims)
                size += order.count * len(order.aims) * encoded_size(arguments)
                if not order.aims:
                    break
        return chosen

    def _held(self, trigger: Trigger, now: datetime) -> Firing | None:
        if trigger.paused:
            outcome, reason = (
                Outcome.PAUSED,
                _("%s The event is kept until that ends.") % reasons.why_paused(),
            )
        elif not trigger.working_days.is_working(trigger.local_date(now)):
            outcome, reason = Outcome.SKIPPED, _why_day_off(trigger, now)
            _wake(trigger, _next_working_day(trigger, now))
        else:
            return None
        return history.new_firing(trigger, now, cause=self.cause, outcome=outcome, reason=reason)


def announce(kind: InboxKind, trigger_ids: Sequence[int]) -> None:
    """Note that these triggers have new events, and start those in one batch right after the commit."""
    if len(trigger_ids) == 1:
        events.remind(trigger_ids[0], kind.cause)
    elif trigger_ids:
        overdue_at = clock.now() + events.OVERDUE_AFTER
        bulk.insert(
            [Reminder(trigger_id=each, cause=kind.cause, overdue_at=overdue_at) for each in trigger_ids]
        )
        transaction.on_commit(partial(_start_together, kind, trigger_ids))


def _start_together(kind: InboxKind, trigger_ids: Sequence[int]) -> None:
    """If this fails or skips a trigger, the reminder stays, and the scheduler follows it up."""
    try:
        with locking.impatient(), held_up.unless_locked(), transaction.atomic():
            now = clock.now()
            live = Trigger.objects.filter(Among("pk", trigger_ids), enabled=True).exclude(disable_at__lte=now)
            ids = list(locking.locked(live, skip=True).order_by("pk").values_list("pk", flat=True))
            Reminder.objects.filter(Among("trigger_id", ids), cause=kind.cause).delete()
            triggers = loading.load(ids)
            kind.start_waiting(triggers, now)
            bulk.update(triggers, kind.state)
    except Exception:
        logger.exception(
            "Triggers %s could not start their events. The scheduler will try again.", trigger_ids
        )


def _wake(trigger: Trigger, at: datetime | None) -> None:
    """Have the scheduler look at the trigger no later than `at`."""
    trigger.next_fire_at = min(filter(None, (trigger.next_fire_at, at)), default=None)


def _next_working_day(trigger: Trigger, now: datetime) -> datetime:
    return at_local(trigger.timezone, trigger.working_days.nearest(trigger.local_date(now), 1))


def _why_day_off(trigger: Trigger, now: datetime) -> str:
    until = spell(_next_working_day(trigger, now), trigger.timezone)
    return (
        f"{reasons.why_skipped(trigger, trigger.local_date(now))} " + _("Events are kept until %s.") % until
    )


_EVENT = sql.Columns(Event, "event")
# It reads one more than a round takes, to tell whether another round is needed.
_oldest_waiting = sql.Query(
    "waiting_events",
    f"""SELECT {_EVENT} FROM triggers_event event WHERE trigger_id {sql.among(":ids")} AND handled_at IS NULL
    ORDER BY id LIMIT {EVENTS_IN_A_ROUND + 1}""",
    _EVENT,
)
