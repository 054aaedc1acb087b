from itertools import islice
from typing import Any

from django.core.exceptions import ValidationError
from django.db.models import QuerySet
from django.utils.translation import gettext as _
from drf_spectacular.utils import extend_schema
from rest_framework import mixins, status
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from core.errors import Conflict
from jobs.job_tokens import USERS_AND_JOBS, USERS_AND_LATE_JOBS
from queues import adding, claiming, endings, erasing
from queues.api import serializers
from queues.api.exporting import ExportRoutes
from queues.api.finding import find_item, find_queue
from queues.models import Queue, QueueItem
from queues.search.finding import ItemSearch
from tenants.access.scopes import Use
from tenants.api.base import HistoryViewSet, ScopedViewSet
from tenants.api.filters import Filters, InstantFilter
from tenants.api.idempotency import idempotent

FAILURES_SHOWN = 100


class ItemFilters(Filters):
    created_after = InstantFilter("created_at", "gte")
    created_before = InstantFilter("created_at", "lt")

    class Meta:
        model = QueueItem
        fields = ("queue", "status", "priority", "reference", "key", "job", "error_type")


class ItemRoutes(ScopedViewSet):
    authentication_classes = USERS_AND_JOBS
    queryset = QueueItem.objects.select_related("queue__folder")
    serializer_class = serializers.QueueItemSerializer
    filterset_class = ItemFilters
    search_fields = ("reference",)
    search_description = (
        "Words of the content or the reason, or parts of the reference, in any letter case. "
        "`#12` finds id 12."
    )

    def search(self, items: QuerySet[QueueItem], text: str) -> QuerySet[QueueItem]:
        # A list is searched once its page is known.
        return items if self.action == "list" else ItemSearch(self.actor, text).every(items)

    def narrow_to_page(self, items: QuerySet[QueueItem], ordering: str, count: int) -> QuerySet[QueueItem]:
        if self.action != "list":
            return items
        search = ItemSearch(self.actor, self.request.query_params.get("search", ""))
        return search.newest(items, count) if ordering == "-id" else search.every(items)

    def paginate_queryset(self, queryset: Any) -> Any:
        # Whether the caller may read an item's content can depend on who shares its queue.
        return super().paginate_queryset(queryset.prefetch_related("queue__shared_with"))


class ItemsOfQueueViewSet(mixins.ListModelMixin, ItemRoutes):
    """The items of one queue."""

    bulk_action = "bulk"
    uses, id_of_use = dict.fromkeys(("create", "bulk"), Use.ADD), "queue_id"

    def get_queue(self) -> Queue:
        return self.permitted(find_queue(self.actor, self.kwargs["queue_id"]))

    def filter_queryset(self, queryset: QuerySet[Any, Any]) -> QuerySet[Any, Any]:
        return super().filter_queryset(queryset.filter(queue=self.get_queue()))

    @extend_schema(request=serializers.NewItemSerializer, responses={201: serializers.QueueItemSerializer})
    @idempotent
    def create(self, request: Request, **kwargs: Any) -> Response:
        """Add an item."""
        item = adding.add_item(self.actor, self.get_queue(), request.data)
        return self.show(item, status=status.HTTP_201_CREATED)

    @extend_schema(request=serializers.BulkAddSerializer, responses={201: serializers.BulkOutcomeSerializer})
    @action(detail=False, methods=["post"])
    @idempotent
    def bulk(self, request: Request, **kwargs: Any) -> Response:
        """Add up to 15,000 items. Unless `commit` is all_or_nothing, look at `failed` in the answer."""
        queue, body = self.get_queue(), self.read(serializers.BulkAddSerializer)
        result = adding.store_items(self.actor, queue, body["items"], body["commit"])
        if result.failed and body["commit"] == adding.Commit.ALL_OR_NOTHING:
            raise _refusal(result.failed)
        failed = [{"index": at, "detail": adding.describe(error)} for at, error in result.failed.items()]
        outcome = {"added": len(result.ids), "ids": result.ids, "failed": failed}
        return Response(outcome, status.HTTP_201_CREATED)


def _refusal(failed: dict[int, ValidationError]) -> ValidationError:
    causes = [
        _("Item %(index)d: %(cause)s") % {"index": at, "cause": adding.describe(error)}
        for at, error in islice(failed.items(), FAILURES_SHOWN)
    ]
    if all(isinstance(error, Conflict) for error in failed.values()):
        return Conflict(" ".join(causes), code="duplicate_reference")
    return ValidationError({"items": causes})


class QueueItemViewSet(ExportRoutes, mixins.DestroyModelMixin, HistoryViewSet, ItemRoutes):
    """Items of all queues. The attempts at one item share its `key`. A deleted item stays, as `deleted`."""

    uses = dict.fromkeys(("result", "postpone", "progress"), Use.WORK)

    def get_claimed(self) -> QueueItem:
        return self.permitted(find_item(self.actor, self.kwargs["pk"]))

    def perform_destroy(self, instance: QueueItem) -> None:
        endings.delete_item(self.actor, instance)

    @extend_schema(request=serializers.ItemResultSerializer)
    @action(detail=True, methods=["post"], authentication_classes=USERS_AND_LATE_JOBS)
    def result(self, request: Request, **kwargs: Any) -> Response:
        """End the attempt. Giving the same result again changes nothing."""
        item = self.get_claimed()
        claiming.set_result(self.actor, item, **self.read(serializers.ItemResultSerializer))
        return self.show(item)

    @extend_schema(request=serializers.PostponementSerializer)
    @action(detail=True, methods=["post"], authentication_classes=USERS_AND_LATE_JOBS)
    def postpone(self, request: Request, **kwargs: Any) -> Response:
        """Put a claimed item back until later. This uses up no retry."""
        item = self.get_claimed()
        claiming.postpone(self.actor, item, **self.read(serializers.PostponementSerializer))
        return self.show(item)

    @extend_schema(request=serializers.ItemProgressSerializer)
    @action(detail=True, methods=["post"], authentication_classes=USERS_AND_LATE_JOBS)
    def progress(self, request: Request, **kwargs: Any) -> Response:
        """Say how far the work on a claimed item has come."""
        item = self.get_claimed()
        claiming.set_progress(self.actor, item, **self.read(serializers.ItemProgressSerializer))
        return self.show(item)

    @extend_schema(request=serializers.ItemRetrySerializer, responses={201: serializers.QueueItemSerializer})
    @action(detail=True, methods=["post"])
    def retry(self, request: Request, **kwargs: Any) -> Response:
        """Try a failed or abandoned item again, whatever the queue's limit. The answer is the new attempt."""
        attempt = endings.retry_item(
            self.actor, self.get_object(), **self.read(serializers.ItemRetrySerializer)
        )
        return self.show(attempt, status=status.HTTP_201_CREATED)

    @extend_schema(request=None)
    @action(detail=True, methods=["post"])
    def erase(self, request: Request, **kwargs: Any) -> Response:
        """Remove the content, output, progress and reasons of every attempt. A new item is deleted."""
        item = self.get_object()
        self.read()
        erasing.erase_item(self.actor, item)
        return self.show(item)
