"""Where triggers and calendars meet: the preview of an edit, and the record by date."""

from typing import Any

from django.http import StreamingHttpResponse
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from calendars.api.serializers import ProposalSerializer, proposal_of
from calendars.models import Calendar
from tenants.api.base import HistoryViewSet, ScopedViewSet
from tenants.api.fields import Zone
from triggers.models import DayRecord
from triggers.reports import calendar_effects, calendar_links, day_records, zone_effects


class ShiftSerializer(serializers.Serializer):
    date = serializers.DateField()
    effect = serializers.ChoiceField(calendar_effects.Effect.choices)
    before = serializers.DateTimeField(allow_null=True)
    after = serializers.DateTimeField(allow_null=True)
    runs = serializers.IntegerField()


class TriggerEffectsSerializer(serializers.Serializer):
    trigger = serializers.IntegerField(source="trigger.pk")
    name = serializers.CharField(source="trigger.name")
    shifts = ShiftSerializer(many=True, help_text="The first 20 days that change.")
    total = serializers.IntegerField()


class EffectsSerializer(serializers.Serializer):
    until = serializers.DateField()
    affected = TriggerEffectsSerializer(many=True)
    unaffected = serializers.IntegerField()


class NewZoneSerializer(serializers.Serializer):
    timezone = Zone(required=False, help_text="The tenant's, if left out.")


class MoveSerializer(serializers.Serializer):
    trigger = serializers.IntegerField(source="trigger.pk")
    name = serializers.CharField(source="trigger.name")
    before = serializers.DateTimeField(allow_null=True, help_text="Its next run as things stand.")
    after = serializers.DateTimeField(allow_null=True, help_text="Its next run in the new zone.")
    passed = serializers.DateTimeField(
        allow_null=True, help_text="The new time of a run moved into the past."
    )


class ZoneEffectsSerializer(serializers.Serializer):
    timezone = serializers.CharField(source="zone.key")
    moves = MoveSerializer(many=True)


class CalendarPreviewViewSet(ScopedViewSet):
    queryset = Calendar.objects.all()

    @extend_schema(request=ProposalSerializer, responses=EffectsSerializer)
    @action(["post"], detail=True)
    def preview(self, request: Request, pk: str) -> Response:
        """Which coming runs an edit would skip, move or restore. Nothing is stored."""
        calendar, proposal = self.get_object(), proposal_of(self.read(ProposalSerializer))
        return Response(EffectsSerializer(calendar_effects.preview(self.actor, calendar, proposal)).data)

    @extend_schema(parameters=[NewZoneSerializer], responses=ZoneEffectsSerializer)
    @action(detail=True, url_path="zone-preview")
    def zone_preview(self, request: Request, pk: str) -> Response:
        """Which triggers a new time zone would move, and their next runs. Nothing is stored."""
        calendar, zone = self.get_object(), self.query(NewZoneSerializer).get("timezone")
        return Response(ZoneEffectsSerializer(zone_effects.preview(self.actor, calendar, zone)).data)


class DayRecordSerializer(serializers.ModelSerializer):
    calendar = serializers.IntegerField(source="calendar_id")
    trigger = serializers.IntegerField(source="trigger_id")
    calendar_change = serializers.IntegerField(
        source="cause.pk",
        allow_null=True,
        read_only=True,
        help_text="The change that made the day non-working.",
    )
    changes = serializers.ListField(
        child=serializers.IntegerField(),
        source="change_ids",
        allow_null=True,
        read_only=True,
        help_text="The calendar changes behind it. Null in a record of release 0.1.0.",
    )
    job_ids = serializers.ListField(
        child=serializers.IntegerField(),
        allow_null=True,
        read_only=True,
        help_text="Its first 100 jobs. Null in a record of release 0.1.0.",
    )

    class Meta:
        model = DayRecord
        fields = (
            "id",
            "calendar",
            "trigger",
            *day_records.COLUMNS,
            "calendar_change",
            "changes",
            "folder",
            "job_ids",
        )


class DayRecordViewSet(HistoryViewSet):
    """What each trigger with a calendar did about each date. It outlives jobs, firings and the trigger."""

    queryset = DayRecord.objects.all()
    serializer_class = DayRecordSerializer
    filterset_class = day_records.DayRecordFilter

    def get_serializer(self, *args: Any, **kwargs: Any) -> Any:
        if args:
            calendar_links.attach_causes(args[0] if kwargs.get("many") else args[:1])
        return super().get_serializer(*args, **kwargs)

    @extend_schema(responses={(200, "text/csv"): str}, filters=True)
    @action(detail=False, pagination_class=None)
    def export(self, request: Request) -> StreamingHttpResponse:
        return day_records.export(self.filter_queryset(self.get_queryset()))
