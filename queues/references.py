"""Unique references. An item holds its reference unless its last attempt is Deleted, even past retention."""

from collections.abc import Collection, Sequence

from django.db.models import QuerySet, Value
from django.utils.translation import gettext as _

from core.db import sql
from core.errors import Conflict
from queues.models import ItemStatus, KeptReference, Queue, QueueItem, has_later_attempt


def in_use(queue: Queue, offered: Collection[str]) -> dict[str, bool]:
    """Those of these references that are held, each with whether retention has removed its item."""
    if len(offered) == 1:  # as in every single add
        [reference] = offered
        [(is_held, is_kept)] = _look_up(queue_id=queue.pk, reference=reference)
        return {reference: not is_held} if is_held or is_kept else {}
    held = _holders(queue.items.filter(reference__in=offered))
    kept = queue.kept_references.filter(reference__in=offered)
    # Retention moves a reference from the first to the second, so reading them in this order misses none.
    return dict(held.values_list("reference", Value(False))) | dict(
        kept.values_list("reference", Value(True))
    )


def refusal(reference: str, *, removed: bool) -> Conflict:
    message = _("The queue already has an item with the reference %(reference)s.")
    if removed:
        message = _(
            "The queue has already had an item with the reference %(reference)s. "
            "Retention has removed that item, and kept its reference."
        )
    return Conflict(message % {"reference": reference}, code="duplicate_reference")


def remove_items(items: Sequence[QueueItem]) -> None:
    """Remove these items for good, and keep the references that they hold.

    All the attempts at an item go together: one that was left without its successor could be retried again.
    """
    attempts = QueueItem.objects.filter(key__in={item.key for item in items})
    held = _holders(attempts.filter(queue__unique_reference=True).exclude(reference=""))
    kept = [KeptReference(**values) for values in held.values("queue_id", "reference")]
    KeptReference.objects.bulk_create(kept, ignore_conflicts=True)
    attempts.only("pk").delete()


def _holders(attempts: QuerySet[QueueItem]) -> QuerySet[QueueItem]:
    return attempts.exclude(status=ItemStatus.DELETED).exclude(has_later_attempt())


# The first part is `_holders`.
_look_up: sql.Query[tuple[bool, bool]] = sql.Query(
    "reference_in_use",
    """SELECT EXISTS (
        SELECT 1 FROM queues_queueitem item
        WHERE queue_id = :queue_id AND reference = :reference AND status <> 'deleted' AND NOT EXISTS (
            SELECT 1 FROM queues_queueitem WHERE "key" = item."key" AND retry_number > item.retry_number
        )
    ), EXISTS (SELECT 1 FROM queues_keptreference WHERE queue_id = :queue_id AND reference = :reference)""",
)
