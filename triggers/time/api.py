"""The API of time triggers."""

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.status import HTTP_201_CREATED

from tenants.api.idempotency import idempotent
from tenants.api.schema import example
from triggers import cron
from triggers.api.backfills import BackfillPreviewSerializer, BackfillSerializer, StartBackfillSerializer
from triggers.api.serializers import TriggerSerializer
from triggers.api.triggers import FILTERS, SHOWN_WITH, TriggerViewSet, cloned_as
from triggers.models import TimeTrigger
from triggers.time import backfill, backfill_plan
from triggers.time.kind import kind


@example(name="Weekdays at 09:30", process=1, cron="0 30 9 ? * MON-FRI")
class TimeTriggerSerializer(TriggerSerializer):
    cron = serializers.CharField(max_length=cron.MAX_LENGTH, help_text="A Quartz cron expression.")

    class Meta:
        model = TimeTrigger
        fields = (*TriggerSerializer.Meta.fields, *kind.fields, "next_run_at")


@cloned_as(TimeTriggerSerializer)
class TimeTriggerViewSet(TriggerViewSet):
    """Triggers that start jobs on a schedule."""

    queryset = TimeTrigger.objects.select_related(*SHOWN_WITH).prefetch_related(
        "robots__account", "robots__machine"
    )
    serializer_class = TimeTriggerSerializer
    filterset_fields = (*FILTERS, "target")
    ordering_fields = ("name", "next_run_at")

    @extend_schema(
        request=StartBackfillSerializer, responses={200: BackfillPreviewSerializer, 201: BackfillSerializer}
    )
    @action(["POST"], detail=True)
    @idempotent
    def backfill(self, request: Request, pk: str) -> Response:
        """Run it for a range of past dates, oldest first. With `dry_run`, say what would run."""
        trigger, asked = self.get_object(), self.read(StartBackfillSerializer)
        actor = self.actor.because(asked.pop("reason"))
        if not asked.pop("dry_run"):
            return self.show(backfill.start(actor, trigger, **asked), BackfillSerializer, HTTP_201_CREATED)
        plan = backfill_plan.plan(trigger, asked["date_from"], asked["date_to"], rerun=asked["rerun"])
        preview = {
            "occurrences": [each.scheduled_for for each in plan.to_run],
            "left_out": [each.scheduled_for for each in plan.occurrences if each.left_out],
            "warnings": plan.warnings,
        }
        return self.show(preview, BackfillPreviewSerializer)


viewset = TimeTriggerViewSet
