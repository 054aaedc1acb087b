"""The API of maintenance windows."""

from datetime import datetime
from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from tenants import clock
from tenants.api.base import ConfigurationViewSet, ScopedSerializer
from tenants.api.fields import Instant
from tenants.api.schema import example
from triggers.api.fields import LocalOrInstant
from triggers.maintenance import standing
from triggers.maintenance.editor import WindowEditor
from triggers.models import MaintenanceWindow

IN_ITS_ZONE = "For a window that happens once. Without an offset, it is read in the window's zone."


class PeriodSerializer(serializers.Serializer):
    starts_at = Instant(source="start")
    ends_at = Instant(source="end", allow_null=True, help_text="Null if its repeats leave no gap.")


@example(name="Patch night", cron="0 0 22 ? * SAT", duration_seconds=14400)
class MaintenanceWindowSerializer(ScopedSerializer):
    starts_at = LocalOrInstant(required=False, allow_null=True, help_text=IN_ITS_ZONE)
    ends_at = LocalOrInstant(required=False, allow_null=True, help_text=IN_ITS_ZONE)
    cron = serializers.CharField(
        required=False, allow_blank=True, allow_null=True, help_text="When a window that repeats starts."
    )
    whole_tenant = serializers.BooleanField(
        read_only=True, help_text="It names no folder, process or machine, not even one that you cannot see."
    )
    in_force = serializers.SerializerMethodField()
    period = serializers.SerializerMethodField(help_text="The present one, or else the next.")
    warnings = serializers.SerializerMethodField()

    class Meta:
        model = MaintenanceWindow
        fields = ("id", *WindowEditor.fields, "whole_tenant", "in_force", "period", "warnings")

    def to_representation(self, instance: Any) -> dict[str, Any]:
        self._now: datetime = clock.now()
        seen = {scope: standing.seen_in(self.actor, instance, scope) for scope in instance.SCOPES}
        return super().to_representation(instance) | {
            scope: [each.pk for each in members] for scope, members in seen.items()
        }

    def get_in_force(self, window: MaintenanceWindow) -> bool:
        return standing.standing_of(window, self._now).in_force

    @extend_schema_field(PeriodSerializer(allow_null=True))
    def get_period(self, window: MaintenanceWindow) -> Any:
        period = standing.standing_of(window, self._now).period
        return period and PeriodSerializer(period).data

    def get_warnings(self, window: MaintenanceWindow) -> list[str]:
        warning = standing.standing_of(window, self._now).warning
        return [warning] if warning else []


class MaintenanceWindowViewSet(ConfigurationViewSet):
    """Times in which jobs stay pending: once, or by cron and duration. Running jobs go on."""

    queryset = standing.with_scopes(MaintenanceWindow.objects.all())
    serializer_class = MaintenanceWindowSerializer
    filterset_fields = ("name",)
