"""A search among items. Content and reason count only in the queues where the actor may read data."""

from collections.abc import Iterator
from typing import Any

from django.core.exceptions import ValidationError
from django.db.models import BooleanField, Exists, ExpressionWrapper, OuterRef, Q, QuerySet, Subquery
from django.utils.translation import gettext as _
from rest_framework.filters import search_smart_split

from core.db import text_search
from core.db.subqueries import Among
from queues.models import ItemStatus, Queue, QueueItem
from queues.search import sql, words
from queues.search.models import SearchBacklog, SearchEntry
from queues.search.words import Term
from tenants.access.actor import Actor
from tenants.access.rights import Right
from tenants.api.filters import MAX_SEARCH

Items = QuerySet[QueueItem]

NEWEST = 1000  # items that are checked without the index
FEW = 2000  # candidates that are fetched from the index at once
FIRST_STRETCH = 8000  # ids
BACKLOG_AT_ONCE = 5000
NO_BOUND = 2**63 - 1


class ItemSearch:
    """Every term must match. `#12` also finds item 12 and, with `bare_numbers`, so does `12`."""

    def __init__(self, actor: Actor, text: str, *, bare_numbers: bool = False) -> None:
        if len(text) > MAX_SEARCH or "\0" in text:
            raise ValidationError({"search": _("Search for plain text of at most 200 characters.")})
        # A lone quote or comma is looked for too, or it would list every item as found.
        typed = dict.fromkeys(filter(None, search_smart_split(text))) or [text.strip()]  # type: ignore[arg-type]
        terms = (
            Term.of(each, text_search.number_in(f"#{each.removeprefix('#')}" if bare_numbers else each))
            for each in typed
        )
        self.terms = [term for term in terms if term.folded.strip()]
        readable = actor.visible(Queue.objects.order_by(), Right.READ_DATA)
        self.readable = set(readable.values_list("pk", flat=True)) if self.terms else set()
        self.index = sql.IndexQuery(self.terms, in_data=bool(self.readable))

    def every(self, items: Items) -> Items:
        """All of these items that match."""
        if not self.terms:
            return items
        fresh, outdated = self._read_backlog(items)
        found = self._entry_matches() & ~Q(Among("pk", outdated)) | Q(Among("pk", fresh))
        if (few := self.index.all_below(NO_BOUND, at_most=FEW)) is not None:
            found &= Q(Among("pk", [*few, *fresh]))
        return items.filter(found)

    def newest(self, items: Items, count: int) -> Items:
        """The `count` newest matches. Unlike a slice of `every`, its cost does not grow with the table."""
        if not self.terms:
            return items
        # The backlog comes first, so that an item which is indexed meanwhile is found in one or the other.
        fresh, outdated = self._read_backlog(items, count)
        # Naming every status lets SQLite read the newest ids off the index of queues and statuses.
        ids = items.filter(status__in=ItemStatus.values).order_by("-pk").values_list("pk", flat=True)
        matching, found = ids.filter(self._entry_matches()), list[int]()
        if outdated:
            matching = matching.exclude(Among("pk", outdated))
        for stretch in self._stretches(ids):
            found += matching.filter(stretch)[: count - len(found)]
            if len(found) == count:
                break
        return items.filter(Among("pk", sorted({*fresh, *found})[-count:]))

    def _stretches(self, ids: QuerySet[Any, int]) -> Iterator[Q]:
        """Where to look, newest first.

        PostgreSQL's index gives all of a word's items or none, which is slow for a common word. Such a word
        fills a page from the newest items, so the index is asked only after those.
        """
        high = next(iter(ids[NEWEST - 1 : NEWEST]), 0)
        yield Q(pk__gte=high)
        if not high:
            return
        if (few := self.index.all_below(high, at_most=FEW)) is not None:
            yield Q(Among("pk", few))
            return
        length = FIRST_STRETCH
        while high > 0:
            yield self.index.between(high - length, high)
            high, length = high - length, length * 2

    def _entry_matches(self) -> Q:
        """As `_matches`, for an item that is indexed."""
        everywhere, in_reference = Q(), Q()
        for term in self.terms:
            in_reference &= Q(reference__contains=term.folded)
            everywhere &= Q(reference__contains=term.folded) | Q(text__contains=term.spaced)
        readable = Q(queue__in=self.readable)
        return readable & _entry_has(everywhere) | ~readable & _entry_has(in_reference)

    def _read_backlog(self, items: Items, enough: int | None = None) -> tuple[list[int], list[int]]:
        """Check the items that wait to be indexed.

        Returns the ids that match, and the ids that do not match and whose outdated entry might.
        """
        waiting = {term.number for term in self.terms if term.number}
        for first, last in SearchBacklog.objects.values_list("first_id", "last_id"):
            waiting.update(range(first, last + 1))
        ids, fresh, outdated = sorted(waiting, reverse=True), list[int](), list[int]()
        has_entry = Exists(SearchEntry.objects.filter(pk=OuterRef("pk")))
        rows: Any = items.prefetch_related(None).order_by("-pk")
        rows = rows.values_list("pk", "queue", "reference", "content", "reason", has_entry)
        for start in range(0, len(ids), BACKLOG_AT_ONCE):
            some = ids[start : start + BACKLOG_AT_ONCE]
            batch = rows.filter(Among("pk", some), pk__range=(some[-1], some[0]))
            for *item, is_indexed in batch.iterator(100):
                if self._matches(*item):
                    fresh.append(item[0])
                    if len(fresh) == enough:
                        return fresh, outdated
                elif is_indexed:
                    outdated.append(item[0])
        return fresh, outdated

    def _matches(self, pk: int, queue_id: int, reference: str, content: Any, reason: str) -> bool:
        reference = words.fold(reference)
        data = words.folded_data(content, reason) if queue_id in self.readable else ""
        return all(term.number == pk or term.folded in reference or term.is_in(data) for term in self.terms)


def _entry_has(condition: Q) -> Q:
    # Given EXISTS or a join, PostgreSQL may read every entry, and not only those of the items in question.
    verdict = ExpressionWrapper(condition, BooleanField())
    return Q(Subquery(SearchEntry.objects.filter(pk=OuterRef("pk")).values_list(verdict), BooleanField()))
