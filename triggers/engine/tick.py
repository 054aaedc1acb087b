"""One pass over due triggers. Any number of schedulers may do it at once."""

import logging
import time
from collections.abc import Callable, Sequence
from datetime import datetime, timedelta

from django.db import InterfaceError, OperationalError, transaction
from django.db.models import QuerySet
from django.utils.translation import gettext as _

from core.db import locking
from tenants import alerts, clock
from triggers import kinds
from triggers.engine import events, held_up, history, loading, pauses
from triggers.models import Cause, Firing, Outcome, Reminder, Trigger

BATCH = 500
FOLLOW_UP_SECONDS = 0.5  # for each pass, so that following up never holds time triggers up
RETRY_AFTER = timedelta(seconds=20)  # short enough that a run is not yet late after a brief fault

logger = logging.getLogger(__name__)


def fire_due() -> bool:
    """Do one pass. Returns whether more may be due, so that the scheduler should not sleep."""
    fired = fire_time_triggers(Trigger.objects.all())
    pauses.end_those_over()
    return follow_up_overdue() or fired > 0


def fire_time_triggers(among: QuerySet[Trigger]) -> int:
    """Fire one batch of those whose schedule is due, and return how many there were."""
    return sum(kind.fire_due(among.filter(kind=kind.name)) for kind in kinds.every() if kind.has_schedule)


def fire_each(ids: Sequence[int], fire: Callable[[list[Trigger]], None]) -> None:
    """Fire locked triggers in batches. One that raises is halved until its bad triggers stand alone."""
    if len(ids) > BATCH:
        for start in range(0, len(ids), BATCH):
            fire_each(ids[start : start + BATCH], fire)
    elif ids:
        _fire_batch(ids, fire)


def _fire_batch(ids: Sequence[int], fire: Callable[[list[Trigger]], None]) -> None:
    try:
        with transaction.atomic():
            fire(loading.load(ids, for_firing=True))
    except (OperationalError, InterfaceError):
        raise
    except Exception as error:
        if len(ids) == 1:
            _put_back(ids[0], error)
        else:
            _fire_batch(ids[: len(ids) // 2], fire)
            _fire_batch(ids[len(ids) // 2 :], fire)


def follow_up_overdue() -> bool:
    """Follow up reminders that were left behind, and triggers without a schedule that asked to be woken.

    Returns whether more may be waiting.
    """
    now, stop = clock.now(), time.monotonic() + FOLLOW_UP_SECONDS
    left = Reminder.objects.filter(overdue_at__lte=now).values_list("trigger_id", flat=True).distinct()
    unscheduled = [kind.name for kind in kinds.every() if not kind.has_schedule]
    due = Trigger.objects.filter(kind__in=unscheduled, next_fire_at__lte=now).order_by("next_fire_at")
    ids = list(dict.fromkeys([*left[:BATCH], *due.values_list("pk", flat=True)[:BATCH]]))
    if not ids:
        return False
    with locking.impatient():
        for trigger_id in ids:
            if not _follow_up(trigger_id):
                return _follow_up_around_locks(due | Trigger.objects.filter(pk__in=left))
            if time.monotonic() > stop:
                return True
    return len(ids) >= BATCH


def _follow_up_around_locks(triggers: QuerySet[Trigger]) -> bool:
    """Go on with those that are free. Returns whether another pass at once could do more of them."""
    stop, done = time.monotonic() + FOLLOW_UP_SECONDS, 0
    # In random order, so that a few which need some other locked row cannot use up every pass.
    free = held_up.of_free_processes(triggers).order_by("?")
    with transaction.atomic():
        ids = list(locking.locked(free, skip=True).values_list("pk", flat=True)[:BATCH])
    for trigger_id in ids:
        done += _follow_up(trigger_id)
        if time.monotonic() > stop:
            return done > 0
    return done >= BATCH


def _follow_up(trigger_id: int) -> bool:
    """Returns False if a lock was in the way."""
    with held_up.unless_locked():
        try:
            return events.follow_up(trigger_id, skip_locked=True) or events.forget_if_deleted(trigger_id)
        except (OperationalError, InterfaceError):
            raise
        except Exception as error:
            _put_back(trigger_id, error)
            return True
    return False


@transaction.atomic
def _put_back(trigger_id: int, error: Exception) -> None:
    """Flag a trigger that raised, alert on it, and have the tick try it again later."""
    logger.error("Trigger %s could not fire.", trigger_id, exc_info=error)
    now = clock.now()
    reason = _("It could not fire, and is tried again every 20 seconds: %s") % _describe(error)
    # Read only these columns, because an unreadable value in another may be what raised.
    trigger = locking.locked(Trigger.objects.only("name", "folder")).get(pk=trigger_id)
    Trigger.objects.filter(pk=trigger_id, enabled=True).update(next_fire_at=now + RETRY_AFTER, error=reason)
    Reminder.objects.filter(trigger_id=trigger_id).update(overdue_at=now + RETRY_AFTER)
    history.record([_error_firing(trigger, reason, now)])
    message = _("Trigger %(trigger)s is broken. %(why)s") % {"trigger": trigger, "why": reason}
    alerts.report(alerts.Kind.TRIGGER_BROKEN, trigger_id, trigger, message)


def _error_firing(trigger: Trigger, reason: str, now: datetime) -> Firing:
    times = {"date": now.date(), "first_at": now, "last_at": now}
    return Firing(trigger=trigger, outcome=Outcome.ERROR, cause=Cause.SCHEDULE, reason=reason, **times)


def _describe(error: Exception) -> str:
    return " ".join(getattr(error, "messages", [f"{type(error).__name__}: {error}"])).splitlines()[0][:500]
