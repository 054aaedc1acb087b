"""Adding items, singly or in bulk. Values may be typed, or text as JSON gives it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from itertools import islice, tee
from typing import Any
from uuid import uuid4

from django.core.exceptions import ValidationError
from django.db import DEFAULT_DB_ALIAS, models, transaction
from django.db.models.signals import post_save
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from core.db import bulk, locking
from core.limits import MAX_BULK, YEARS, validate_json_object
from queues import content_schema, references
from queues.models import MAX_REFERENCE, ItemPriority, Queue, QueueItem
from queues.signals import items_added
from tenants import clock
from tenants.access.actor import Actor
from tenants.access.rights import Right

UNKNOWN_NAMES_SHOWN = 5


class Commit(models.TextChoices):
    ALL_OR_NOTHING = "all_or_nothing", gettext_lazy("All or nothing")
    STOP_ON_FIRST_FAILURE = "stop_on_first_failure", gettext_lazy("Stop at the first failure")
    INDEPENDENT = "independent", gettext_lazy("Each on its own")


@dataclass
class BulkResult:
    added: list[QueueItem] = field(default_factory=list)
    failed: dict[int, ValidationError] = field(default_factory=dict)  # by position, from 0


@dataclass
class Stored:
    """What a bulk add did. A dry run has no ids."""

    accepted: list[dict[str, Any]] = field(default_factory=list)  # the columns of each item
    ids: list[int] = field(default_factory=list)
    failed: dict[int, ValidationError] = field(default_factory=dict)  # by position, from 0


@transaction.atomic
def add_item(actor: Actor, queue: Queue, values: Mapping[str, Any]) -> QueueItem:
    actor.require(Right.OPERATE, queue)
    columns = _parse(values)
    content_schema.check(queue, columns["content"])
    _reserve(columns, _references_in_use(queue, [values]))
    item = bulk.new(QueueItem, queue_id=queue.pk, created_at=clock.now(), **columns)
    item.queue = queue
    # This is `item.save()` without compiling its statement anew, which was an eighth of an add's time.
    bulk.insert([item])
    post_save.send(
        QueueItem, instance=item, created=True, raw=False, using=DEFAULT_DB_ALIAS, update_fields=None
    )
    return item


def add_items(
    actor: Actor,
    queue: Queue,
    rows: Sequence[Any],
    commit: str = Commit.ALL_OR_NOTHING,
    *,
    dry_run: bool = False,
) -> BulkResult:
    """As `store_items`, for a caller that wants the items themselves."""
    now = clock.now()
    stored = store_items(actor, queue, rows, commit, dry_run=dry_run, now=now)
    items = [bulk.new(QueueItem, queue_id=queue.pk, created_at=now, **each) for each in stored.accepted]
    for item in items:
        item.queue = queue
    bulk.mark_stored(items, stored.ids)
    return BulkResult(items, stored.failed)


@transaction.atomic
def store_items(
    actor: Actor,
    queue: Queue,
    rows: Sequence[Any],
    commit: str = Commit.ALL_OR_NOTHING,
    *,
    dry_run: bool = False,
    now: datetime | None = None,
) -> Stored:
    actor.require(Right.OPERATE, queue)
    if len(rows) > MAX_BULK:
        raise ValidationError({"items": _("A bulk add takes at most 15,000 items.")})
    result = Stored()
    acceptable = _acceptable(queue, rows, commit, _references_in_use(queue, rows), result.failed)
    if dry_run:
        result.accepted = list(acceptable)
    else:
        # The first items are stored while the later ones are checked.
        to_store, to_keep = tee(acceptable)
        shared = {"queue_id": queue.pk, "created_at": now or clock.now()}
        result.ids, result.accepted = bulk.insert_values(QueueItem, shared, to_store), list(to_keep)
    if result.failed and commit == Commit.ALL_OR_NOTHING:
        transaction.set_rollback(True)
        return Stored(failed=result.failed)
    if result.ids:
        items_added.send(Queue, queue_id=queue.pk, count=len(result.ids))
    return result


def describe(failure: ValidationError) -> str:
    """Why an item was refused, on one line."""
    if not hasattr(failure, "error_dict"):
        return " ".join(failure.messages)
    return " ".join(f"{name}: {' '.join(causes)}" for name, causes in failure.message_dict.items())


def _acceptable(
    queue: Queue,
    rows: Sequence[Any],
    commit: str,
    taken: dict[str, bool] | None,
    failed: dict[int, ValidationError],
) -> Iterator[dict[str, Any]]:
    """The columns of each item that may be stored. Why the others may not is put into `failed`."""
    check = content_schema.checker(queue)
    for position, values in enumerate(rows):
        try:
            columns = _parse(values)
            check(columns["content"])
            _reserve(columns, taken)
        except content_schema.TooSlow:
            raise
        except ValidationError as error:
            failed[position] = error
            if commit == Commit.STOP_ON_FIRST_FAILURE:
                return
        else:
            if not failed or commit == Commit.INDEPENDENT:
                yield columns


def _references_in_use(queue: Queue, rows: Sequence[Any]) -> dict[str, bool] | None:
    """As `references.in_use`, or None if the queue allows repeats. Its lock keeps that true until commit."""
    if not queue.unique_reference:
        return None
    locking.lock(queue)
    offered = (row.get("reference") for row in rows if isinstance(row, Mapping))
    return references.in_use(queue, {each for each in offered if _is_text(each) and each})


def _reserve(columns: dict[str, Any], taken: dict[str, bool] | None) -> None:
    if taken is not None and (reference := columns.get("reference")):
        if reference in taken:
            raise references.refusal(reference, removed=taken[reference])
        taken[reference] = False


def _parse(values: Any) -> dict[str, Any]:
    """The columns of a new item."""
    if not isinstance(values, Mapping):
        raise ValidationError(_("An item is a JSON object with its content under “content”."))
    errors: dict[str, Any] = {}
    if not values.keys() <= PARSERS.keys():
        unknown = islice((_printable(name) for name in values if name not in PARSERS), UNKNOWN_NAMES_SHOWN)
        errors = {name: _("An item has no such field.") for name in unknown}
    parsed: dict[str, Any] = {"key": uuid4()}
    for name, parse in PARSERS.items():
        if values.get(name) is not None or name == "content":
            try:
                parsed[name] = parse(values.get(name))
            except ValidationError as error:
                errors[name] = error
    if errors:
        raise ValidationError(errors)
    return parsed


def _printable(name: str) -> str:
    return name[:100].encode(errors="replace").decode()


def _is_text(value: Any) -> bool:
    return isinstance(value, str) and "\0" not in value and value == value.encode(errors="replace").decode()


def _content(value: Any) -> Any:
    validate_json_object(value)
    return value


def _reference(value: Any) -> str:
    if not _is_text(value) or len(value) > MAX_REFERENCE:
        raise ValidationError(_("A reference is text of at most 200 characters."))
    return value


def _priority(value: Any) -> str:
    if value not in PRIORITIES:
        raise ValidationError(_("A priority is high, normal or low."))
    return value


def _instant(value: Any) -> datetime:
    try:
        instant = value if isinstance(value, datetime) else datetime.fromisoformat(value)
    except (TypeError, ValueError):
        raise ValidationError(_("Give an ISO 8601 instant, such as 2027-01-31T09:00:00Z.")) from None
    if instant.year not in YEARS:
        raise ValidationError(_("Give a time in the years 1900 to 2999."))
    return instant.replace(tzinfo=instant.tzinfo or UTC).astimezone(UTC)


PRIORITIES = tuple(ItemPriority.values)
PARSERS: dict[str, Callable[[Any], Any]] = {
    "content": _content,
    "reference": _reference,
    "priority": _priority,
    "defer_until": _instant,
    "deadline": _instant,
}
