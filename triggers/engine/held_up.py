"""Triggers that need a row which another transaction has locked. They are put off, and the others go on.

A trigger that is put off stays due, so it fires in the first pass after the lock is released.
"""

import logging
import time
from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta

from django.db import OperationalError, connection, transaction
from django.db.models import Min, Q, QuerySet
from django.utils.translation import gettext as _

from core.db import locking
from core.db.subqueries import Among
from core.zones import spell
from jobs.models import Process
from tenants import alerts, clock
from triggers.models import Kind, Reminder, Trigger

SECONDS_AROUND_LOCKS = 2  # in each pass
REPORT_AFTER = timedelta(seconds=20)

Waiting = set[tuple[int, datetime]]  # triggers' ids, each with the time from which it has been due
Subject = tuple[type[Process | Trigger], int]  # of an alert: a process, or a trigger that has none

logger = logging.getLogger(__name__)


@contextmanager
def unless_locked() -> Iterator[None]:
    """Leave the block if a wait for a row's lock times out. Put it around a whole transaction."""
    try:
        yield
    except OperationalError as error:
        # SQLite has one lock for everything, so there is nothing else to go on with.
        if connection.vendor == "sqlite" or not locking.gave_up_waiting(error):
            raise


def of_free_processes(triggers: QuerySet[Trigger]) -> QuerySet[Trigger]:
    """Leave out the triggers whose process is locked at this moment."""
    processes = Process.objects.filter(pk__in=triggers.values("process")).order_by()
    with transaction.atomic():
        free = list(locking.locked(processes, skip=True).values_list("pk", flat=True))
    return triggers.filter(Q(Among("process", free)) | Q(process=None))


def fire_around_locks(due: QuerySet[Trigger], fire_batch: Callable[[QuerySet[Trigger]], int]) -> int:
    """Fire one batch, or else, if that needs a locked row, those of `due` that can do without it."""
    with locking.impatient():
        with unless_locked():
            return fire_batch(due)
        # The usual obstacle is a process. Any other is found by halving, which takes a wait for each step.
        parts, fired = deque([of_free_processes(due)]), 0
        stop = time.monotonic() + SECONDS_AROUND_LOCKS
        while parts and time.monotonic() < stop:
            part, count = parts.popleft(), None
            with unless_locked():
                count = fire_batch(part)
            if count is None:
                parts += _halves(part)
            elif count:
                fired += count
                parts.append(part)
        return fired


def _halves(triggers: QuerySet[Trigger]) -> list[QuerySet[Trigger]]:
    """Tenants are parted first, so that one with many triggers in the way does not hide the others."""
    for column in ("folder__tenant_id", "process_id", "pk"):
        values = list(triggers.order_by(column).values_list(column, flat=True).distinct())
        if len(values) > 1:
            middle = values[len(values) // 2]
            return [triggers.filter(**{f"{column}__{side}": middle}) for side in ("lt", "gte")]
    return []


class Watch:
    """Reports triggers that stay due although the scheduler has done all that it can."""

    def __init__(self) -> None:
        self._by_subject: dict[Subject, tuple[datetime, Waiting]] = {}

    def look(self) -> None:
        """Call it every few seconds, after a pass that left nothing more to do."""
        now, earlier, self._by_subject = clock.now(), self._by_subject, {}
        for subject, waiting in _waiting_by_subject(now).items():
            since, before = earlier.get(subject, (now, waiting))
            if not before <= waiting:  # Another scheduler is working through them.
                since = now
            self._by_subject[subject] = since, waiting
            if now - since >= REPORT_AFTER:
                with locking.impatient():
                    _report(subject, waiting, now)


def _subject(process_id: int | None, trigger_id: int) -> Subject:
    return (Process, process_id) if process_id else (Trigger, trigger_id)


def _waiting_by_subject(now: datetime) -> dict[Subject, Waiting]:
    waiting: dict[Subject, Waiting] = defaultdict(set)
    due = Trigger.objects.filter(kind__in=Kind.values, next_fire_at__lte=now).order_by()
    for process_id, trigger_id, due_at in due.values_list("process", "pk", "next_fire_at"):
        assert due_at
        waiting[_subject(process_id, trigger_id)].add((trigger_id, due_at))
    overdue = Reminder.objects.filter(overdue_at__lte=now).values_list("trigger_id")
    if reminded := dict(overdue.annotate(Min("overdue_at"))):
        triggers = Trigger.objects.filter(Among("pk", list(reminded)), enabled=True)
        for process_id, trigger_id in triggers.values_list("process", "pk"):
            waiting[_subject(process_id, trigger_id)].add((trigger_id, reminded[trigger_id]))
    return waiting


def _report(subject: Subject, waiting: Waiting, now: datetime) -> None:
    model, pk = subject
    logger.warning("%s triggers wait for a lock in the database (%s %s).", len(waiting), model.__name__, pk)
    # The error shows on the trigger's page, and is given as the cause if a run is missed. Firing clears it.
    reason = _("Another transaction holds a lock that it needs in the database.")
    ids = [trigger_id for trigger_id, _due_at in waiting]
    unflagged = Trigger.objects.filter(Among("pk", ids), next_fire_at__lte=now, error="")
    with unless_locked(), transaction.atomic():
        free = list(locking.locked(unflagged, skip=True).values_list("pk", flat=True))
        Trigger.objects.filter(Among("pk", free)).update(error=reason)

    since = min(due_at for _trigger_id, due_at in waiting)
    if found := model.objects.select_related("folder__tenant").filter(pk=pk).first():
        _alert(found, since)


def _alert(about: Process | Trigger, since: datetime) -> None:
    if isinstance(about, Process):
        key, message = "", _("Triggers of process %(name)s have not been able to fire since %(time)s.")
    else:
        key, message = "trigger:", _("Trigger %(name)s has not been able to fire since %(time)s.")
    message %= {"name": about, "time": spell(since, about.folder.tenant.zone)}
    message += " " + _("Another transaction holds a lock in the database. Other triggers are not affected.")
    key += f"{about.pk}:{since.timestamp():.0f}"
    with unless_locked():
        alerts.report(alerts.Kind.TRIGGER_HELD_UP, key, about, message, once=True)
