from typing import Any

import django_filters
from drf_spectacular.utils import extend_schema
from rest_framework import status
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from jobs.job_tokens import USERS_AND_JOBS
from queues import claiming, counting
from queues.api.finding import find_queue
from queues.api.serializers import ItemCountsSerializer, QueueItemSerializer, QueueSerializer
from queues.models import Queue
from tenants.access.rights import Right
from tenants.access.scopes import Use
from tenants.api.base import ConfigurationViewSet
from tenants.api.filters import Filters
from tenants.api.idempotency import idempotent


class QueueFilters(Filters):
    name = django_filters.CharFilter(lookup_expr="iexact")

    class Meta:
        model = Queue
        fields = ("name", "folder")


class QueueViewSet(ConfigurationViewSet):
    """A job's token sees the queues of its folder, and cannot change them."""

    authentication_classes = USERS_AND_JOBS
    queryset = Queue.objects.select_related("folder").prefetch_related("shared_with")
    serializer_class = QueueSerializer
    filterset_class = QueueFilters
    uses, id_of_use = {"claim": Use.WORK}, "pk"

    @extend_schema(request=None, responses={200: QueueItemSerializer, 204: None})
    @action(detail=True, methods=["post"], right=Right.OPERATE)
    @idempotent
    def claim(self, request: Request, **kwargs: Any) -> Response:
        """Take the next item, which is then in progress. 204 when none is waiting."""
        queue = self.permitted(find_queue(self.actor, kwargs["pk"]))
        self.read()
        item = claiming.claim(self.actor, queue)
        return self.show(item, QueueItemSerializer) if item else Response(status=status.HTTP_204_NO_CONTENT)

    @extend_schema(responses=ItemCountsSerializer)
    @action(detail=True)
    def counts(self, request: Request, **kwargs: Any) -> Response:
        """How many of the queue's items are in each state."""
        return Response(counting.by_status(self.get_object()))
