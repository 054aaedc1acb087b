"""What a consumer does: claim an item, then postpone it or give it a result."""

from datetime import datetime
from typing import Any

from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import Q, QuerySet
from django.db.models.functions import Lower
from django.utils.translation import gettext as _

from core.db import bulk, locking, sql
from core.db.subqueries import IdFrom
from core.errors import Conflict
from core.limits import validate_json_object
from jobs.models import ON_A_ROBOT, Job
from jobs.secrets import masking
from queues import deferring, endings
from queues.models import ErrorType, ItemStatus, Queue, QueueItem
from queues.signals import item_got_result, item_postponed
from tenants import clock
from tenants.access.actor import Actor
from tenants.access.rights import Right

LONGEST_REMARK = 10_000


def claimable(queue_id: int, now: datetime) -> QuerySet[QueueItem]:
    return (deferring.ready(queue_id, now) | deferring.newly_due(queue_id, now)).order_by()


@transaction.atomic
def claim(
    actor: Actor, queue: Queue, *, item_id: int | None = None, matching: Q | None = None
) -> QueueItem | None:
    """The next item, or the next that is `matching`, or given an id only that one."""
    actor.require(Right.OPERATE, queue)
    job, now = _locked_job(actor), clock.now()
    if job and job.state not in ON_A_ROBOT:
        raise Conflict(_("This job has ended, and can claim nothing more."))
    if wanted := Q(pk=item_id) if item_id else matching:
        if item := _first_in_claim_order(queue.pk, now, wanted).first():
            item.status, item.job, item.started_at = ItemStatus.IN_PROGRESS, job, now
            bulk.update([item], ("status", "job_id", "started_at"))
    else:
        item = _take_next.first(queue_id=queue.pk, job_id=actor.job_id, now=now)
    if item:
        item.queue = queue
        _mark(job, "claimed_item")
    return item


@transaction.atomic
def set_result(
    actor: Actor, item: QueueItem, status: str, *, output: Any = None, error_type: str = "", reason: str = ""
) -> None:
    """Giving the same result again changes nothing."""
    job = _open(actor, item)
    error_type = (error_type or ErrorType.APPLICATION) if status == ItemStatus.FAILED else ""
    if _has_result(item, status, error_type) and (job is None or item.job_id == job.pk):
        return
    _require_held(item, job)
    item.output, item.error_type, item.reason = _checked_output(output), error_type, _remark(job, reason)
    if job and job.outcome_unknown:
        item.note = _("The result arrived late, after its job was given up for lost.")
    endings.end(item, status, retry=error_type == ErrorType.APPLICATION)
    _mark(job, "gave_result")
    item_got_result.send(QueueItem, item=item)


@transaction.atomic
def postpone(actor: Actor, item: QueueItem, defer_until: datetime, deadline: datetime | None = None) -> None:
    job = _open(actor, item)
    if item.status == ItemStatus.NEW and item.defer_until == defer_until:
        return
    _require_held(item, job)
    item.status, item.job, item.started_at = ItemStatus.NEW, None, None
    if deadline and deadline != item.deadline:
        item.deadline_checked_at = None  # The new one can be missed too.
    item.defer_until, item.fell_due, item.deadline = defer_until, False, deadline or item.deadline
    item.save()
    item_postponed.send(QueueItem, item=item)


@transaction.atomic
def set_progress(actor: Actor, item: QueueItem, progress: str) -> None:
    job = _open(actor, item)
    _require_held(item, job)
    item.progress = _remark(job, progress)
    item.save(update_fields=["progress"])


def _locked_job(actor: Actor) -> Job | None:
    """Locked, so that the job cannot end between our look and our commit."""
    return None if actor.job_id is None else _job(job_id=actor.job_id)[0]


def _first_in_claim_order(queue_id: int, now: datetime, wanted: Q) -> QuerySet[QueueItem]:
    """Each part of the queue gives its first items by its own index, and the best free one is locked."""
    parts = (deferring.ready(queue_id, now), deferring.newly_due(queue_id, now))
    fronts = [part.filter(wanted).order_by(*deferring.CLAIM_ORDER)[: deferring.FRONT] for part in parts]
    # Whoever locks an item must look at it again. No index has this expression, so the ids lead the search.
    still_new = QueueItem.objects.alias(state=Lower("status")).filter(state=ItemStatus.NEW)
    candidates = still_new.filter(IdFrom(*fronts), deferring.is_due(now))
    return locking.locked(candidates, skip=True).order_by(*deferring.CLAIM_ORDER)[:1]


def _open(actor: Actor, item: QueueItem) -> Job | None:
    actor.require(Right.OPERATE, item)
    job = _locked_job(actor)
    _lock_item(item)
    if actor.reach and item.job_id:  # Or a repeated result would show a narrow token the work of jobs.
        raise Conflict(_("This item was claimed by someone else."))
    return job


def _require_held(item: QueueItem, job: Job | None) -> None:
    if item.status != ItemStatus.IN_PROGRESS:
        raise Conflict(_("This item is not in progress: it is %(status)s.") % {"status": item.status})
    if job and item.job_id != job.pk:
        raise Conflict(_("This item was claimed by someone else."))


def _has_result(item: QueueItem, status: str, error_type: str) -> bool:
    if status == ItemStatus.FAILED:
        return item.status in {ItemStatus.FAILED, ItemStatus.RETRIED} and item.error_type == error_type
    return item.status == status


def _checked_output(output: Any) -> dict[str, Any]:
    try:
        validate_json_object({} if output is None else output)
    except ValidationError as error:
        raise ValidationError({"output": error}) from None
    return output or {}


def _remark(job: Job | None, text: str) -> str:
    # The first cut bounds the work of masking, and the second removes any secret that the first cut in two.
    return _shortened(masking.masked(job, _shortened(text, 20 * LONGEST_REMARK)), LONGEST_REMARK)


def _shortened(remark: str, longest: int) -> str:
    """A long stack trace must not cost an item its result. Its start and its end say the most."""
    half = longest // 2
    return remark if len(remark) <= longest else f"{remark[:half]}\n…\n{remark[-half:]}"


def _mark(job: Job | None, flag: str) -> None:
    if job and not getattr(job, flag):
        Job.objects.filter(pk=job.pk).update(**{flag: True})


_JOB = sql.Columns(Job, "job", only=("state", "outcome_unknown", "claimed_item", "gave_result"))
_ITEM = sql.Columns(QueueItem, "queues_queueitem")
_FIRST_FEW = f"ORDER BY {deferring.IN_CLAIM_ORDER} LIMIT {deferring.FRONT}"
_FRONTS = " UNION ALL ".join(
    f"SELECT id FROM (SELECT id FROM {part} {_FIRST_FEW}) front"
    for part in (deferring.READY_ITEMS, deferring.NEWLY_DUE_ITEMS)
)

_job = sql.Query("claimer", f"SELECT {_JOB} FROM jobs_job job WHERE id = :job_id {sql.locking('job')}", _JOB)
_lock_item = sql.locker(QueueItem)
# This chooses as `_first_in_claim_order` does, and takes the item in the same statement.
_take_next = sql.Query(
    "update_queues_queueitem",
    f"""UPDATE queues_queueitem SET status = 'in_progress', job_id = :job_id, started_at = :now
    WHERE id = (
        SELECT id FROM queues_queueitem item
        WHERE id {sql.among(_FRONTS)} AND LOWER(status) = 'new' AND {deferring.IS_DUE}
        ORDER BY {deferring.IN_CLAIM_ORDER} LIMIT 1 {sql.locking("item", skip=True)}
    )
    RETURNING {_ITEM}""",
    _ITEM,
)
