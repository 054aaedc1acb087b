"""Working off the backlog. It locks no item, since a claim would pass over a locked one."""

import math
import time
from collections.abc import Collection
from typing import Any

from django.db import connection, transaction

from core.db.subqueries import Among
from queues.models import QueueItem
from queues.search import sql, words
from queues.search.models import SearchBacklog, SearchEntry
from tenants import sweeps

BATCH = 1000
BATCH_CHARACTERS = 1_000_000  # Large items end a batch early, which bounds its memory and its time.
READ_AT_ONCE = 50


def after_migrate(**kwargs: Any) -> None:
    """Runs after every migrate, because SQLite drops a table's triggers when it rebuilds the table."""
    if sql.BACKLOG in connection.introspection.table_names() and sql.install_triggers():
        catch_up(math.inf, give_way=False)


def catch_up(seconds: float = sweeps.SECONDS_IN_A_PASS, *, give_way: bool = True) -> None:
    stop = time.monotonic() + seconds
    while (began := time.monotonic()) < stop and SearchBacklog.objects.exists():
        _index_a_batch()
        if give_way and connection.vendor == "sqlite":  # It has one write lock, and no queue for it.
            time.sleep(time.monotonic() - began)


def forget(ids: Collection[int]) -> None:
    """Take these items out of the index with this transaction. They return as they are after it."""
    sql.lock_index()
    SearchEntry.objects.filter(Among("pk", ids)).delete()
    _note(ids)


@transaction.atomic
def _index_a_batch() -> None:
    sql.lock_index()
    taken, ids = [], set[int]()
    for pk, first, last in SearchBacklog.objects.order_by("pk").values_list()[:BATCH]:
        taken.append(pk)
        ids.update(range(first, last + 1))
        if len(ids) >= BATCH:
            break
    entries, rest = _entries(sorted(ids))
    SearchEntry.objects.filter(Among("pk", ids.difference(rest))).delete()
    SearchEntry.objects.bulk_create(entries)
    SearchBacklog.objects.filter(Among("pk", taken)).delete()
    _note(rest)


def _entries(ids: list[int]) -> tuple[list[SearchEntry], list[int]]:
    """Those of the items that still exist, and the ids for which this batch has no room."""
    entries, size = list[SearchEntry](), 0
    items = QueueItem.objects.filter(Among("pk", ids)).order_by("pk")
    rows = items.values_list("pk", "reference", "content", "reason")
    for pk, reference, content, reason in rows.iterator(READ_AT_ONCE):
        if size > BATCH_CHARACTERS:
            return entries, [each for each in ids if each >= pk]
        folded, text = words.fold(reference), words.spaced(words.folded_data(content, reason))
        entries.append(SearchEntry(pk, folded, text, words.tokens(folded, text)))
        size += len(text)
    return entries, []


def _note(ids: Collection[int]) -> None:
    SearchBacklog.objects.bulk_create(SearchBacklog(first_id=pk, last_id=pk) for pk in ids)
