"""The alerts about items that end badly. A queue has one of each kind, however many items there are."""

from collections.abc import Sequence
from datetime import timedelta
from itertools import groupby
from operator import attrgetter

from django.db.models import QuerySet
from django.utils.translation import gettext as _

from core.db.subqueries import Among
from queues.models import ItemStatus, QueueItem, has_later_attempt
from tenants import alerts, clock, sweeps
from tenants.alerts import Kind
from tenants.models import Alert

UNFINISHED = (ItemStatus.NEW, ItemStatus.IN_PROGRESS)
ALERT_LAG = timedelta(seconds=10)  # An item ends a little before its alert is raised.
_queue = attrgetter("queue_id")


def tell_of_failure(item: QueueItem) -> None:
    """Raise the alert for an item that gets no retry. It omits the item's reason, which may hold its data."""
    message = _("Item #%(item)d of queue %(queue)s failed for good, at attempt %(attempt)d.")
    if item.status == ItemStatus.ABANDONED:
        message = _(
            "Item #%(item)d of queue %(queue)s was abandoned at attempt %(attempt)d, and is not retried."
        )
    words = {"item": item.pk, "queue": item.queue, "attempt": item.retry_number + 1}
    alerts.report(Kind.ITEM_FAILED, item.queue_id, item.queue, message % words)


def alert_on_overdue() -> None:
    passed = QueueItem.objects.filter(deadline__lte=clock.now(), deadline_checked_at=None).order_by(
        "deadline"
    )
    rows = passed.select_related("queue__folder").defer("content", "output")
    sweeps.run(sweeps.Sweep(_("check an item's deadline"), rows, _check_deadlines), seconds=4)


def _check_deadlines(items: Sequence[QueueItem]) -> None:
    QueueItem.objects.filter(Among("pk", [item.pk for item in items])).update(deadline_checked_at=clock.now())
    for queue_id, alike in groupby(sorted(filter(_is_overdue, items), key=_queue), _queue):
        *others, item = alike
        message = _("Item #%(item)d of queue %(queue)s was not done by its deadline.")
        words = {"item": item.pk, "queue": item.queue}
        alerts.report(Kind.ITEM_OVERDUE, queue_id, item.queue, message % words, times=1 + len(others))


def _is_overdue(item: QueueItem) -> bool:
    if item.status == ItemStatus.SUCCESSFUL and item.ended_at and item.deadline:
        return item.ended_at > item.deadline
    return item.status in UNFINISHED


@alerts.is_over(Kind.ITEM_FAILED)
def _all_are_dealt_with(alert: Alert) -> bool:
    failed = _items(alert).filter(status__in=(ItemStatus.FAILED, ItemStatus.ABANDONED), erased_at=None)
    return not failed.filter(~has_later_attempt(), ended_at__gte=alert.first_at - ALERT_LAG).exists()


@alerts.is_over(Kind.ITEM_OVERDUE)
def _none_is_overdue(alert: Alert) -> bool:
    return not _items(alert).filter(status__in=UNFINISHED, deadline__lte=clock.now()).exists()


def _items(alert: Alert) -> QuerySet[QueueItem]:
    return QueueItem.objects.filter(queue=alert.object_id)
