from typing import Any

from django.utils.translation import gettext_lazy as _
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from tenants import clock
from tenants.access.rights import Right
from tenants.api.base import ScopedSerializer, ScopedViewSet
from tenants.api.fields import Instant, ScopedRelation
from tenants.api.schema import example
from triggers import cron
from triggers.models import TimeTrigger
from triggers.schedule import progress
from triggers.time import past_runs, saving


@example(cron="0 30 9 ? * MON-FRI", timezone="Europe/Berlin", count=5)
class PreviewSerializer(ScopedSerializer):
    cron = serializers.CharField(max_length=cron.MAX_LENGTH, help_text="A Quartz cron expression.")
    after = Instant(required=False, allow_null=True, help_text="By default, now.")
    count = serializers.IntegerField(
        min_value=1,
        max_value=progress.MAX_PREVIEW,
        default=10,
        error_messages={"max_value": _("A preview holds at most 1,000 runs.")},
    )

    trigger = ScopedRelation(
        queryset=TimeTrigger.objects.all(),
        required=False,
        allow_null=True,
        help_text="A stored trigger that is to get these settings, to learn what the change would miss.",
    )

    class Meta:
        model = TimeTrigger
        fields = (
            "trigger",
            "cron",
            "timezone",
            "after",
            "count",
            "calendar",
            "on_non_working_day",
            "working_day_of_month",
        )

    def validate_cron(self, text: str) -> str:
        return str(cron.parse(text))

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        saving.check_working_day(attrs.get("working_day_of_month"))
        return attrs


class RunsSerializer(serializers.Serializer):
    runs = serializers.ListField(child=Instant())
    warnings = serializers.ListField(
        child=serializers.CharField(), required=False, help_text="With `trigger`."
    )


class PreviewViewSet(ScopedViewSet):
    queryset = TimeTrigger.objects.all()
    right = Right.READ
    previews = ("preview",)

    @extend_schema(request=PreviewSerializer, responses=RunsSerializer)
    def preview(self, request: Request) -> Response:
        """When a time trigger with these settings would run. Nothing is stored."""
        asked = self.read(PreviewSerializer)
        after, count = asked.pop("after", None) or clock.now(), asked.pop("count")
        expression, stored = asked.pop("cron"), asked.pop("trigger", None)
        trigger = TimeTrigger(**asked)
        trigger.cron = expression
        trigger.fill_in_zone(self.actor.tenant)
        answer: dict[str, Any] = {"runs": progress.preview(trigger.schedule, after, count)}
        if stored:
            trigger.disable_at, trigger.folder = stored.disable_at, stored.folder
            lost = past_runs.find(stored, trigger.schedule, clock.now())
            answer["warnings"] = [past_runs.warning(lost, trigger)] if lost else []
        return self.show(answer, RunsSerializer)
