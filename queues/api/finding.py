"""Finding a queue or an item as `get_object` would, but sooner: every add, claim and result begins here."""

from typing import TypeVar

from django.http import Http404

from core.db import sql
from queues.models import Queue, QueueItem
from tenants.access.actor import Actor
from tenants.models import Folder, Scoped

Found = TypeVar("Found", bound=Scoped)


def find_queue(actor: Actor, queue_id: str) -> Queue:
    return _visible(actor, _queue.first(queue_id=int(queue_id)))


def find_item(actor: Actor, item_id: str) -> QueueItem:
    """The item with its columns deferred, since a service reads them once it has the item's lock."""
    return _visible(actor, _item.first(item_id=int(item_id)))


def _visible(actor: Actor, found: Found | None) -> Found:
    if found is None or not actor.can(found.read_right, found):
        raise Http404
    return found


_FOLDER = sql.Columns(Folder, "folder", only=["tenant"])
_QUEUE = sql.Columns(Queue, "queue", defer=["description", "key"], folder=_FOLDER)
_ITEM = sql.Columns(QueueItem, "item", only=["queue"], queue=_QUEUE)
_QUEUES = "queues_queue queue JOIN tenants_folder folder ON folder.id = queue.folder_id"

_queue = sql.Query("queue", f"SELECT {_QUEUE} FROM {_QUEUES} WHERE queue.id = :queue_id", _QUEUE)
_item = sql.Query(
    "item",
    f"""SELECT {_ITEM} FROM {_QUEUES} JOIN queues_queueitem item ON item.queue_id = queue.id
    WHERE item.id = :item_id""",
    _ITEM,
)
