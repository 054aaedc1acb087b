"""Reviewing items: listing them with their robots, and retrying or deleting them by hand."""

from collections.abc import Callable
from typing import Any

from django.db import transaction
from django.db.models import Prefetch
from django.utils.translation import gettext as _
from rest_framework import serializers, status
from rest_framework.exceptions import NotFound
from rest_framework.request import Request
from rest_framework.response import Response

from core.db import locking
from core.errors import Conflict
from jobs.models import Job
from orchestrator_site.uipath.api import errors
from orchestrator_site.uipath.api.base import MAX_ROWS
from orchestrator_site.uipath.api.dto import Dto, Enum, Long, Text
from orchestrator_site.uipath.api.entities.item_dto import row_version
from orchestrator_site.uipath.api.entities.items import QueueItems
from queues import endings
from queues.models import QueueItem
from tenants.access.actor import Actor

Change = Callable[[Actor, QueueItem], Any]


class VersionedItem(Dto):
    Id = Long()
    RowVersion = Text()


class ItemsRequest(Dto):
    queueItems = serializers.ListField(child=VersionedItem(), max_length=MAX_ROWS)


class ReviewRequest(ItemsRequest):
    status = Enum.of("retried", first=3)  # items are not reviewed here in any other way


class ItemReview(QueueItems):
    queryset = QueueItems.queryset.prefetch_related(
        Prefetch("job", Job.objects.select_related("robot__machine", "robot__account").only("robot"))
    )

    def destroy(self, request: Request, key: str) -> Response:
        endings.delete_item(self.actor, self.attempt(key))
        return Response(status=status.HTTP_204_NO_CONTENT)

    def delete_many(self, request: Request) -> Response:
        return self._each(ItemsRequest.read(request.data)["queueItems"], endings.delete_item)

    def retry_many(self, request: Request) -> Response:
        return self._each(ReviewRequest.read(request.data)["queueItems"], endings.retry_item)

    def reviewers(self, request: Request) -> Response:
        return Response(self.envelope([]))

    def _each(self, items: list[dict[str, Any]], change: Change) -> Response:
        """As in Orchestrator, an item that is refused does not hold up the others."""
        failed: dict[int, str] = {}
        for pk, version in {each["Id"]: each["RowVersion"] for each in items}.items():
            try:
                self._change(pk, version, change)
            except NotFound as error:
                failed[pk] = errors.describe(error, {})
            except Conflict as error:
                failed[pk] = " ".join(error.messages)
        message = " ".join(dict.fromkeys(failed.values())) or None
        return Response({"Success": not failed, "Message": message, "FailedItems": [*failed]})

    @transaction.atomic
    def _change(self, pk: int, version: str, change: Change) -> None:
        item = self.find(pk=pk)
        locking.lock(item)
        if version and version != row_version(item):
            raise Conflict(_("An item has changed since it was read. Read it again."))
        change(self.actor, item)
