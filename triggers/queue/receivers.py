"""What queue triggers do when items, queues or the tenant's re-check interval change."""

from datetime import timedelta
from typing import Any

from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import F
from django.db.models.functions import Least
from django.db.models.signals import m2m_changed, post_save
from django.dispatch import receiver
from django.utils.translation import gettext as _

from core.db import sql
from queues.models import Queue, QueueItem
from queues.signals import item_got_result, item_postponed, items_added
from tenants import clock
from tenants.editing import Edit
from tenants.models import Tenant
from tenants.tenancy import tenant_changed
from triggers.engine import beat_rows, loading
from triggers.engine.events import OVERDUE_AFTER, follow_up_after_commit, remind
from triggers.models import Cause, QueueTrigger, Trigger


@receiver(post_save, sender=QueueItem)
def on_item_saved(instance: QueueItem, created: bool, **kwargs: Any) -> None:
    if created:
        _remind_queue(
            instance.queue_id, Cause.ITEM_RETURNED if instance.retry_number else Cause.ITEMS_ADDED, 1
        )


@receiver(items_added)
def on_items_added(queue_id: int, count: int, **kwargs: Any) -> None:
    _remind_queue(queue_id, Cause.ITEMS_ADDED, count)


@receiver(item_postponed)
def on_item_postponed(item: QueueItem, **kwargs: Any) -> None:
    _remind_queue(item.queue_id, Cause.ITEM_RETURNED, 0)


@receiver(item_got_result)
def on_item_result(item: QueueItem, **kwargs: Any) -> None:
    for trigger_id in _backing_off(queue_id=item.queue_id):
        remind(trigger_id, Cause.ITEM_RESULT)


@receiver(tenant_changed)
def follow_recheck_interval(edit: Edit[Tenant], **kwargs: Any) -> None:
    tenant = edit.obj
    if edit.changes("queue_recheck_minutes"):
        rechecked = loading.lock_ids(
            QueueTrigger.objects.filter(folder__tenant=tenant, recheck_at__isnull=False)
        )
        beat_rows.point_at_recheck_interval(tenant)
        soon = edit.at + timedelta(minutes=tenant.queue_recheck_minutes)
        Trigger.objects.filter(pk__in=rechecked).update(
            recheck_at=soon, next_fire_at=Least(F("next_fire_at"), soon)
        )


@receiver(m2m_changed, sender=Queue.shared_with.through)
def keep_queue_within_reach(instance: Any, action: str, pk_set: set[int], **kwargs: Any) -> None:
    if action != "pre_remove" or not isinstance(instance, Queue):
        return
    if Trigger.objects.filter(queue=instance, folder__in=pk_set - {instance.folder_id}).exists():
        raise ValidationError(
            {"shared_with": _("The queue's trigger is in a folder that you are taking off.")}
        )


def _remind_queue(queue_id: int, cause: str, added: int, *, look_again: bool = True) -> None:
    overdue_at = clock.now() + OVERDUE_AFTER
    if trigger_id := _remind_trigger_of.first(
        queue_id=queue_id, cause=cause, added=added, overdue_at=overdue_at
    ):
        follow_up_after_commit(trigger_id)
    elif look_again:
        # A trigger that is being enabled at this moment cannot see our items yet, nor we it.
        transaction.on_commit(lambda: _remind_queue(queue_id, cause, added, look_again=False), robust=True)


# One statement finds the queue's trigger and reminds it, because every add does both.
_remind_trigger_of = sql.Query(
    "insert_triggers_reminder",
    """INSERT INTO triggers_reminder (trigger_id, cause, added, faulted, fruitless, overdue_at)
    SELECT id, :cause, :added, FALSE, FALSE, :overdue_at FROM triggers_trigger
    WHERE queue_id = :queue_id AND enabled
    RETURNING trigger_id""",
    sql.only_value,
)
_backing_off = sql.Query(
    "backing_off",
    "SELECT id FROM triggers_trigger WHERE queue_id = :queue_id AND enabled AND back_off_seconds > 0",
    sql.only_value,
)
