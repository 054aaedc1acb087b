from datetime import datetime

from django.http import StreamingHttpResponse
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.exceptions import NotFound
from rest_framework.request import Request
from rest_framework.response import Response

from calendars import history, trail, trail_export, trail_search
from calendars.api.calendars import DayPages
from calendars.api.serializers import StoredDaySerializer, weekdays
from calendars.history import PastCalendar
from calendars.models import CalendarChange, ChangedDate
from tenants import clock
from tenants.api.base import HistoryViewSet, ScopedViewSet
from tenants.api.fields import Instant
from tenants.models import Channel


class CalendarChangeSerializer(serializers.ModelSerializer):
    calendar = serializers.IntegerField(source="calendar_id")
    audit_entry = serializers.IntegerField(source="entry_id")
    at = Instant(source="entry.at")
    actor = serializers.CharField(source="entry.actor")
    channel = serializers.ChoiceField(Channel.choices, source="entry.channel")
    reason = serializers.CharField(source="entry.reason", allow_blank=True)
    approved_by = serializers.CharField(source="entry.approved_by", allow_null=True)
    origin = serializers.IntegerField(
        source="origin_id", allow_null=True, help_text="For inherited dates: the change that they come from."
    )
    runs_recorded = serializers.SerializerMethodField(
        help_text="False for a change made under release 0.1.0: `day-records/?change=` may then miss runs."
    )

    class Meta:
        model = CalendarChange
        fields = (
            "id",
            "at",
            "actor",
            "channel",
            "calendar",
            "calendar_name",
            "kind",
            "summary",
            "reason",
            "audit_entry",
            "runs_recorded",
            "approved_by",
            "origin",
        )

    def get_runs_recorded(self, change: CalendarChange) -> bool:
        return bool(change.runs_recorded)


class ChangedDateSerializer(serializers.ModelSerializer):
    previous_name = serializers.CharField(allow_blank=True, read_only=True, help_text="Of a renamed date.")

    class Meta:
        model = ChangedDate
        fields = ("date", "action", "name", "previous_name")


class MomentSerializer(serializers.Serializer):
    at = Instant(default=clock.now, help_text="Now, if left out.")


class TwoMomentsSerializer(serializers.Serializer):
    since = Instant()
    until = Instant(default=clock.now, help_text="Now, if left out.")


class PastCalendarSerializer(serializers.Serializer):
    at = Instant()
    exists = serializers.BooleanField()
    name = serializers.CharField(allow_blank=True)
    weekly_days_off = weekdays()
    timezone = serializers.CharField(allow_null=True)
    tenant_timezone = serializers.CharField(allow_null=True)
    includes = serializers.ListField(child=serializers.CharField(), help_text="By name.")
    source = serializers.CharField(allow_null=True)  # type: ignore[assignment]
    needs_approval = serializers.BooleanField()
    days = StoredDaySerializer(many=True)


class SettingChangeSerializer(serializers.Serializer):
    field = serializers.CharField()
    before = serializers.JSONField(allow_null=True)
    after = serializers.JSONField(allow_null=True)


class DifferenceSerializer(serializers.Serializer):
    settings = SettingChangeSerializer(many=True)
    dates = ChangedDateSerializer(many=True)


class CalendarChangeViewSet(HistoryViewSet):
    """Every change to which days are worked, newest first."""

    queryset = trail_search.with_entries(CalendarChange.objects.all())
    serializer_class = CalendarChangeSerializer
    filterset_class = trail_search.ChangeFilter

    @extend_schema(responses=ChangedDateSerializer(many=True), filters=False)
    @action(detail=True, pagination_class=DayPages)
    def dates(self, request: Request, pk: str) -> Response:
        change = self.get_object()
        page = trail.with_previous_names(change, self.paginate_queryset(change.dates.all()) or ())
        return self.get_paginated_response(ChangedDateSerializer(page, many=True).data)

    @extend_schema(responses={(200, "text/csv"): str}, filters=True)
    @action(detail=False, pagination_class=None)
    def export(self, request: Request) -> StreamingHttpResponse:
        """The filtered changes as CSV, with a row for each date."""
        changes = self.filter_queryset(self.get_queryset())
        return trail_export.export(changes, trail_search.ChangeFilter(request.query_params, changes).dates)


class PastCalendarViewSet(ScopedViewSet):
    """Calendars rebuilt from the audit log. A deleted calendar's id still works here."""

    queryset = CalendarChange.objects.all()

    @extend_schema(parameters=[MomentSerializer], responses=PastCalendarSerializer)
    @action(detail=True)
    def history(self, request: Request, pk: str) -> Response:
        """The calendar as it stood at a moment."""
        moment = self.query(MomentSerializer)
        return Response(PastCalendarSerializer(self._as_of(moment["at"])).data)

    @extend_schema(parameters=[TwoMomentsSerializer], responses=DifferenceSerializer)
    @action(detail=True)
    def difference(self, request: Request, pk: str) -> Response:
        """What differs in the calendar between two moments."""
        moments = self.query(TwoMomentsSerializer)
        found = history.difference(self._as_of(moments["since"]), self._as_of(moments["until"]))
        return Response(DifferenceSerializer(found).data)

    def _as_of(self, at: datetime) -> PastCalendar:
        calendar_id = int(self.kwargs["pk"])
        if calendar_id not in history.known_calendars(self.actor):
            raise NotFound
        return history.as_of(self.actor, calendar_id, at)
