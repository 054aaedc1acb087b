"""Which New items can be claimed now, at a cost that does not grow with the number of deferred ones.

A deferred item is set aside, in an index by its time. From that time on it is claimed and counted from
there, in its proper place. Only when many have fallen due does a sweep move them among the ready ones,
so a late sweep costs speed and never an item.
"""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils.translation import gettext as _

from core.db import sql
from queues.models import READY, SET_ASIDE, Queue, QueueItem
from tenants import clock, sweeps

CLAIM_ORDER = ("rank", "deadline", "id")
# How many ready items, and how many newly due ones, a claim considers. Claimers and a sweep lock fewer.
FRONT = 200
# How many due items the sweep leaves alone. If it locked the last ones, a claimer would find the queue empty.
FEW = 500

# `ready` and `newly_due` as plain SQL. The conditions are spelt as those of the indexes.
IN_CLAIM_ORDER = ", ".join(f'"{column}"' for column in CLAIM_ORDER)
IS_DUE = "(defer_until IS NULL OR defer_until <= :now)"
_NEW = "queue_id = :queue_id AND status = 'new'"
_SET_ASIDE = f"{_NEW} AND defer_until IS NOT NULL AND NOT fell_due"
READY_ITEMS = f"queues_queueitem WHERE {_NEW} AND (defer_until IS NULL OR fell_due) AND {IS_DUE}"
NEWLY_DUE_ITEMS = f"queues_queueitem WHERE {_SET_ASIDE} AND defer_until <= :now"


def is_due(now: datetime) -> Q:
    return Q(defer_until=None) | Q(defer_until__lte=now)


def ready(queue_id: int, now: datetime) -> QuerySet[QueueItem]:
    """The claimable items that were never deferred, or that the sweep has moved among the ready ones."""
    return QueueItem.objects.filter(READY, is_due(now), queue=queue_id).order_by(*CLAIM_ORDER)


def newly_due(queue_id: Any, now: datetime) -> QuerySet[QueueItem]:
    """The deferred items whose time has come, and that are still set aside. `queue_id` may be an OuterRef."""
    return QueueItem.objects.filter(SET_ASIDE, queue=queue_id, defer_until__lte=now).order_by("defer_until")


def count_claimable(queue_id: int, now: datetime, *, at_most: int) -> int:
    return survey(queue_id, now, at_most=at_most)[0]


def survey(queue_id: int, now: datetime, *, at_most: int) -> tuple[int, datetime | None]:
    """How many items can be claimed, and when the next falls due. Every add asks, so it is one statement."""
    *counts, next_due = _survey(most=at_most, queue_id=queue_id, now=now)[0]
    return min(at_most, sum(counts)), sql.instant(next_due)


def note_fallen_due() -> None:
    now, name = clock.now(), _("move an item that has fallen due")
    crowded = Queue.objects.filter(_many_are_due(OuterRef("pk"), now)).values_list("pk", flat=True)
    due = [newly_due(queue, now).filter(_many_are_due(queue, now)).only("pk") for queue in crowded]
    sweeps.run(*(sweeps.Sweep(name, rows, _make_ready, FRONT // 2, by_tenant=False) for rows in due))


def _many_are_due(queue_id: int | OuterRef, now: datetime) -> Exists:
    return Exists(newly_due(queue_id, now)[FEW:])


def _make_ready(items: Sequence[QueueItem]) -> None:
    QueueItem.objects.filter(pk__in=[item.pk for item in items]).update(fell_due=True)


_NEXT_DUE = f"""
    SELECT defer_until FROM queues_queueitem WHERE {_SET_ASIDE} AND defer_until > :now
    ORDER BY defer_until LIMIT 1
"""
next_to_fall_due = sql.Query("next_to_fall_due", _NEXT_DUE, lambda row: sql.instant(row[0]))
_survey: sql.Query[Any] = sql.Query(
    "survey",
    f"""SELECT
        (SELECT COUNT(*) FROM (SELECT 1 FROM {READY_ITEMS} ORDER BY {IN_CLAIM_ORDER} LIMIT :most) ready),
        (SELECT COUNT(*) FROM (SELECT 1 FROM {NEWLY_DUE_ITEMS} ORDER BY defer_until LIMIT :most) due),
        ({_NEXT_DUE})""",
)
