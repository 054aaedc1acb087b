from drf_spectacular.utils import extend_schema, extend_schema_view
from rest_framework import status
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from tenants.api.base import ConfigurationViewSet
from tenants.api.idempotency import idempotent
from triggers import control
from triggers.api import shapes
from triggers.api.firings import FiringSerializer
from triggers.models import QueueTrigger, TimeTrigger

SHOWN_WITH = ("folder__tenant", "machine", "crontab")
FILTERS = ("name", "key", "folder", "process", "calendar", "enabled")


class TriggerViewSet(ConfigurationViewSet):
    @extend_schema(request=shapes.ReasonSerializer, responses=FiringSerializer)
    @action(["POST"], detail=True)
    @idempotent
    def start(self, request: Request, pk: str) -> Response:
        """Start now, even if it is disabled or the day is non-working. The firing says what came of it."""
        trigger, asked = self.get_object(), self.read(shapes.ReasonSerializer)
        return self.show(control.start_now(self.actor.because(asked["reason"]), trigger), FiringSerializer)

    @extend_schema(request=shapes.ReasonSerializer)
    @action(["POST"], detail=True)
    def enable(self, request: Request, pk: str) -> Response:
        """Enable it. What fell due while it was disabled does not run."""
        return self._set_enabled(True)

    @extend_schema(request=shapes.ReasonSerializer)
    @action(["POST"], detail=True)
    def disable(self, request: Request, pk: str) -> Response:
        """Disable it. Its jobs go on."""
        return self._set_enabled(False)

    @action(["POST"], detail=True)
    def clone(self, request: Request, pk: str) -> Response:
        """Make a disabled copy, which differs in the fields given. A queue trigger needs another `queue`."""
        trigger = self.get_object()
        differences = self.get_serializer(data=request.data, partial=True)
        differences.is_valid(raise_exception=True)
        copy = control.clone(self.actor, trigger, **differences.validated_data)
        return self.show(copy, status=status.HTTP_201_CREATED)

    def _set_enabled(self, enabled: bool) -> Response:
        trigger, asked = self.get_object(), self.read(shapes.ReasonSerializer)
        control.set_enabled(self.actor.because(asked["reason"]), trigger, enabled)
        return self.show(trigger)


@extend_schema_view(
    clone=extend_schema(
        request=shapes.TimeTriggerSerializer(partial=True), responses={201: shapes.TimeTriggerSerializer}
    )
)
class TimeTriggerViewSet(TriggerViewSet):
    """Triggers that start jobs on a schedule."""

    queryset = TimeTrigger.objects.select_related(*SHOWN_WITH).prefetch_related("robots")
    serializer_class = shapes.TimeTriggerSerializer
    filterset_fields = (*FILTERS, "target")
    ordering_fields = ("name", "next_run_at")


@extend_schema_view(
    clone=extend_schema(
        request=shapes.QueueTriggerSerializer(partial=True), responses={201: shapes.QueueTriggerSerializer}
    )
)
class QueueTriggerViewSet(TriggerViewSet):
    """Triggers that start jobs when a queue has items."""

    queryset = QueueTrigger.objects.select_related(*SHOWN_WITH)
    serializer_class = shapes.QueueTriggerSerializer
    filterset_fields = (*FILTERS, "queue")
