from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from tenants import clock
from tenants.api.base import ScopedViewSet
from tenants.api.fields import Instant, Zone
from triggers.api.fields import calendar_date
from triggers.models import MaintenanceWindow, TimeTrigger
from triggers.reports import forecast
from triggers.reports.forecast_windows import Windows

MAX_DAYS = 62


class ForecastQuerySerializer(serializers.Serializer):
    first_day = calendar_date("By default, today.")
    days = serializers.IntegerField(min_value=1, max_value=MAX_DAYS, default=7)
    timezone = Zone(help_text="The zone of the days; by default the tenant's.")


class HeldRunSerializer(serializers.Serializer):
    window = serializers.IntegerField(source="window.pk")
    run = Instant(source="at")
    until = Instant(allow_null=True)


class ForecastDaySerializer(serializers.Serializer):
    date = serializers.DateField(source="day")
    non_working = serializers.BooleanField()
    day_name = serializers.CharField(allow_blank=True)
    runs = serializers.IntegerField(source="count")
    first_runs = serializers.ListField(source="times", child=Instant())
    last_run = Instant(source="last", allow_null=True)
    skipped = serializers.IntegerField()
    moved_from = serializers.ListField(child=serializers.DateField())
    moved_to = serializers.DateField(allow_null=True)
    held = HeldRunSerializer(allow_null=True, help_text="The first run that a maintenance window will hold.")


class ForecastSerializer(serializers.Serializer):
    trigger = serializers.IntegerField(source="trigger.pk")
    name = serializers.CharField(source="trigger.name")
    days = ForecastDaySerializer(source="cells", many=True)


class ForecastViewSet(ScopedViewSet):
    queryset = TimeTrigger.objects.filter(enabled=True).only("pk")
    serializer_class = ForecastSerializer
    filterset_fields = ("folder", "process", "calendar")
    query_parameters = ("first_day", "days", "timezone")

    @extend_schema(parameters=[ForecastQuerySerializer])
    def list(self, request: Request) -> Response:
        """Coming runs by day. Triggers with nothing on these days are left out, so a page may be short."""
        query = ForecastQuerySerializer(data=request.query_params)
        query.is_valid(raise_exception=True)
        asked, now = query.validated_data, clock.now()
        zone = asked.get("timezone") or self.actor.tenant.zone
        page = self.paginate_queryset(self.filter_queryset(self.get_queryset())) or []
        places = {trigger.pk: place for place, trigger in enumerate(page)}
        first_day = asked.get("first_day") or now.astimezone(zone).date()
        windows = Windows(self.actor.visible(MaintenanceWindow.objects.all()), now)
        triggers = TimeTrigger.objects.filter(pk__in=places).select_related("folder", "process")
        rows = forecast.forecast(
            triggers.prefetch_related("robots"), first_day, zone, now, asked["days"], windows
        )
        rows.sort(key=lambda row: places[row.trigger.pk])
        return self.get_paginated_response(self.get_serializer(rows, many=True).data)
