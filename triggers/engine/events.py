"""Events that a trigger must look at. A reminder commits with its event and is followed up right after.

If that fails or the process dies, the scheduler finds the reminder overdue and follows it up instead.
"""

import logging
import time
from datetime import timedelta
from functools import partial
from operator import attrgetter
from typing import Any

from django.db import transaction

from core.db import bulk, sql
from tenants import clock
from triggers import kinds
from triggers.engine import disabling, held_up, loading
from triggers.models import Reminder, Trigger

OVERDUE_AFTER = timedelta(seconds=2)
ROUNDS_FOR_OTHERS = 20
GATHER_SECONDS = 0.02

logger = logging.getLogger(__name__)

# Ids of the triggers that a thread of this process is following up, and of those that one is about to.
_being_followed_up: set[int] = set()
_gathering: set[int] = set()


def remind(trigger_id: int, cause: str, **facts: Any) -> None:
    overdue_at = clock.now() + OVERDUE_AFTER
    bulk.insert([bulk.new(Reminder, trigger_id=trigger_id, cause=cause, overdue_at=overdue_at, **facts)])
    follow_up_after_commit(trigger_id)


def follow_up_after_commit(trigger_id: int) -> None:
    transaction.on_commit(partial(_follow_up_or_leave, trigger_id))


@transaction.atomic
def follow_up(trigger_id: int, *, skip_locked: bool = False) -> bool:
    """Have the trigger's kind act on its reminders. Returns False if the trigger is gone, or was skipped."""
    if not loading.lock_row(trigger_id, skip=skip_locked):
        return False
    # Reminders are read first, so that all else that is read includes the events behind them.
    reminders = sorted(_take_reminders(trigger_id=trigger_id), key=attrgetter("pk"))
    trigger = loading.load_one(trigger_id)
    if trigger.enabled:
        _act(trigger, reminders)
    return True


def forget_if_deleted(trigger_id: int) -> bool:
    """Drop the reminders of a trigger that is gone, and return whether it is."""
    if gone := not Trigger.objects.filter(pk=trigger_id).exists():
        Reminder.objects.filter(trigger_id=trigger_id).delete()
    return gone


def _act(trigger: Trigger, reminders: list[Reminder]) -> None:
    now, kind = clock.now(), kinds.of(trigger)
    if any(reminder.faulted for reminder in reminders) and disabling.keeps_faulting(trigger):
        kind.before_disabling(trigger, now)
        if trigger.enabled:  # it may just have reached the date at which it is disabled
            disabling.disable_for_faults(trigger)
    else:
        kind.follow_up(trigger, reminders, now)


def _follow_up_or_leave(trigger_id: int) -> None:
    """When events come faster than evaluations, one thread waits a moment and then serves them all."""
    if trigger_id in _gathering:
        return
    if trigger_id in _being_followed_up:
        _gathering.add(trigger_id)
        time.sleep(GATHER_SECONDS)
        _gathering.discard(trigger_id)
    _being_followed_up.add(trigger_id)
    try:
        with held_up.unless_locked():
            _follow_up_while_reminded(trigger_id)
    except Exception:
        logger.exception("Trigger %s could not be evaluated. The scheduler will try again.", trigger_id)
    finally:
        _being_followed_up.discard(trigger_id)


def _follow_up_while_reminded(trigger_id: int) -> None:
    """Nobody queues for the trigger's lock. So whoever has held it looks again, or leaves that to another."""
    for _round in range(ROUNDS_FOR_OTHERS):
        if not follow_up(trigger_id, skip_locked=True):
            return
        if trigger_id in _gathering or not _any_reminder(trigger_id=trigger_id):
            return


_REMINDER = sql.Columns(Reminder, "triggers_reminder", defer=["overdue_at"])
_take_reminders = sql.Query(
    "delete_triggers_reminder",
    f"DELETE FROM triggers_reminder WHERE trigger_id = :trigger_id RETURNING {_REMINDER}",
    _REMINDER,
)
_any_reminder = sql.Query(
    "any_reminder", "SELECT id FROM triggers_reminder WHERE trigger_id = :trigger_id LIMIT 1", sql.only_value
)
