"""How an attempt at an item ends, and when another is made."""

from datetime import timedelta
from functools import partial
from typing import Any

from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import QuerySet
from django.dispatch import receiver
from django.utils.translation import gettext as _

from core.db import bulk, locking, sql
from core.errors import Conflict
from core.limits import MAX_REASON, validate_json_object
from jobs.models import Job
from jobs.signals import job_ended
from queues import alerting, content_schema, differences
from queues.models import ItemStatus, QueueItem
from tenants import audit, clock, sweeps
from tenants.access.actor import Actor
from tenants.access.rights import Right

ABANDONED_AFTER = timedelta(hours=24)
RETRYABLE = (ItemStatus.FAILED, ItemStatus.ABANDONED)


def attempts_at(item: QueueItem) -> QuerySet[QueueItem]:
    return QueueItem.objects.filter(key=item.key).order_by("retry_number")


def end(item: QueueItem, status: str, *, retry: bool) -> None:
    """End this attempt, and make another if `retry` is set and the queue's limit allows it.

    The caller holds the item's lock.
    """
    retry = retry and item.retry_number < item.queue.max_retries
    item.status = ItemStatus.RETRIED if retry and status == ItemStatus.FAILED else status
    item.ended_at = clock.now()
    bulk.update([item], ("status", "ended_at", "output", "error_type", "reason", "note"))
    if retry:
        _next_attempt(item, item.queue.retry_delay_seconds)
    elif status in RETRYABLE:
        alerting.tell_of_failure(item)


@transaction.atomic
def retry_item(actor: Actor, item: QueueItem, content: Any = None, reason: str = "") -> QueueItem:
    """Try a failed or abandoned item again, whatever the queue's limit. `content` replaces its content.

    The reason stays with the new attempt. It may quote the content, and the audit log cannot be erased.
    """
    actor.require(Right.OPERATE, item)
    _lock(item)
    if refusal := why_not_retried(item):
        raise Conflict(refusal)
    own: dict[str, Any] = {"retried_by": actor.name, "retry_reason": reason.strip() or None}
    if content is not None:
        _check_content(item, content)
    if corrected := content is not None and any(differences.between(item.content, content)):
        own |= {"content": content, "retry_reason": reason.strip()}  # Not null, so that pages show it.
    if len(reason) > MAX_REASON:
        raise ValidationError({"reason": _("A reason has at most 2,000 characters.")})
    _set_by_hand(actor, "retry", item, ItemStatus.RETRIED, **({"corrected": True} if corrected else {}))
    return _next_attempt(item, delay_seconds=0, **own)


def why_not_retried(item: QueueItem) -> str:
    if item.erased_at:
        return _("An erased item cannot be retried. Add a new one.")
    if item.status in RETRYABLE and not item.tried_again:
        return ""
    return _("Only the last attempt of a failed or abandoned item can be retried.")


def why_not_discarded(item: QueueItem) -> str:
    if item.shown_status in (ItemStatus.NEW, *RETRYABLE):
        return ""
    if item.status == ItemStatus.DELETED:
        return _("Already deleted.")
    return _("%s, and only a new, failed or abandoned item can be deleted here.") % item.shown_status.label


@transaction.atomic
def discard_item(actor: Actor, item: QueueItem) -> None:
    """Delete an item whose work is not done. Deleting a successful one would free its unique reference."""
    actor.require(Right.OPERATE, item)
    _lock(item)
    if reason := why_not_discarded(item):
        raise Conflict(reason)
    delete_item(actor, item)


@transaction.atomic
def delete_item(actor: Actor, item: QueueItem) -> None:
    """Mark the item as Deleted. It stays in the history."""
    actor.require(Right.OPERATE, item)
    locking.lock(item)
    if item.status == ItemStatus.IN_PROGRESS:
        raise Conflict(_("An item that is in progress cannot be deleted."))
    if item.status != ItemStatus.DELETED:
        _set_by_hand(actor, "delete", item, ItemStatus.DELETED)


def abandon_stale_items() -> None:
    stale = QueueItem.objects.filter(
        status=ItemStatus.IN_PROGRESS, started_at__lte=clock.now() - ABANDONED_AFTER
    )
    abandon = sweeps.each(partial(_abandon, why=_("It had no result after 24 hours.")))
    sweeps.run(sweeps.Sweep(_("abandon a stale item"), stale.order_by("started_at"), abandon, batch=20))


@receiver(job_ended)
def abandon_items_of(job: Job, **kwargs: Any) -> None:
    if job.started_at and not job.outcome_unknown:
        for item in _locked_items_in_hand(job_id=job.pk):
            _abandon(item, _("Its job ended without a result for it."))


def _lock(item: QueueItem) -> None:
    locking.lock(item)
    vars(item).pop("tried_again", None)  # It may have been read before the lock.


def _check_content(item: QueueItem, content: Any) -> None:
    try:
        validate_json_object(content)
    except ValidationError as error:
        raise ValidationError({"content": error}) from None
    content_schema.check(item.queue, content)


def _abandon(item: QueueItem, why: str) -> None:
    item.note = why
    end(item, ItemStatus.ABANDONED, retry=item.queue.retry_abandoned)


def _set_by_hand(actor: Actor, action: str, item: QueueItem, status: str, **noted: Any) -> None:
    audit.record(actor, action, item, {"status": item.status}, {"status": status, **noted})
    item.status, item.ended_at = status, item.ended_at or clock.now()
    item.save(update_fields=["status", "ended_at"])


def _next_attempt(item: QueueItem, delay_seconds: int, **own: Any) -> QueueItem:
    now, inherited = clock.now(), ("key", "queue", "content", "reference", "priority", "deadline")
    return QueueItem.objects.create(
        **{name: getattr(item, name) for name in inherited} | own,
        retry_number=item.retry_number + 1,
        created_at=now,
        defer_until=clock.later(now, delay_seconds),
    )


_ITEM = sql.Columns(QueueItem, "item")
_locked_items_in_hand = sql.Query(
    "items_in_hand",
    f"""SELECT {_ITEM} FROM queues_queueitem item WHERE job_id = :job_id AND status = 'in_progress'
    ORDER BY id {sql.locking("item")}""",
    _ITEM,
)
