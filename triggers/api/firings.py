from typing import Any

from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import mixins, serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from tenants.api.base import HistoryViewSet, ScopedSerializer, ScopedViewSet
from tenants.api.fields import Instant, JsonObject
from tenants.api.filters import Filters, IdFilter, InstantFilter
from tenants.api.idempotency import idempotent
from triggers import control
from triggers.api.shapes import ReasonSerializer
from triggers.models import Firing, Trigger


class FiringSerializer(ScopedSerializer):
    numbers = JsonObject(read_only=True, help_text="The figures that the decision used.")
    jobs = serializers.ListField(source="job_ids", child=serializers.IntegerField(), read_only=True)

    class Meta:
        model = Firing
        fields = read_only_fields = (
            "id",
            "trigger",
            "outcome",
            "cause",
            "reason",
            "numbers",
            "jobs_created",
            "jobs",
            "started_by",
            "scheduled_for",
            "last_scheduled_for",
            "date",
            "moved_to",
            "count",
            "first_at",
            "last_at",
        )


class RunOccurrenceSerializer(ReasonSerializer):
    scheduled_for = Instant(
        allow_null=True, default=None, help_text="Which of the firing's occurrences; by default its last."
    )


class OwnFiringFilters(Filters):
    since = InstantFilter("last_at", "gte")
    before = InstantFilter("first_at", "lt")

    class Meta:
        model = Firing
        fields = ("outcome", "cause", "date")


class FiringFilters(OwnFiringFilters):
    trigger = IdFilter("trigger")
    folder = IdFilter("trigger__folder")


class FiringViewSet(HistoryViewSet):
    """The decisions of all triggers, whether or not they made jobs."""

    queryset = Firing.objects.all()
    serializer_class = FiringSerializer
    filterset_class = FiringFilters
    ordering_fields = ("last_at",)

    @extend_schema(request=RunOccurrenceSerializer)
    @action(["POST"], detail=True)
    @idempotent
    def run(self, request: Request, pk: str) -> Response:
        """Run a missed, paused or skipped occurrence, once. The answer is the new firing."""
        firing, asked = self.get_object(), self.read(RunOccurrenceSerializer)
        actor = self.actor.because(asked["reason"])
        return self.show(control.run_occurrence(actor, firing, asked["scheduled_for"]))


@extend_schema(parameters=[OpenApiParameter("id", int, OpenApiParameter.PATH, description="The trigger.")])
class OwnFiringViewSet(mixins.ListModelMixin, ScopedViewSet):
    """The decisions of this trigger."""

    queryset = Firing.objects.all()
    serializer_class = FiringSerializer
    filterset_class = OwnFiringFilters
    ordering_fields = ("last_at",)
    triggers: type[Trigger] = Trigger

    def filter_queryset(self, queryset: QuerySet[Any]) -> QuerySet[Any]:
        trigger = get_object_or_404(self.actor.visible(self.triggers.objects.all()), pk=self.kwargs["pk"])
        return super().filter_queryset(queryset.filter(trigger=trigger))
