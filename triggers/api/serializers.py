from typing import Any

from drf_spectacular.utils import extend_schema_serializer
from rest_framework import serializers

from jobs.models import Process
from tenants.api.base import ScopedSerializer
from tenants.api.fields import JsonObject, ScopedRelation
from tenants.api.reasons import ReasonSerializer
from triggers import kinds
from triggers.api.fields import LocalOrInstant
from triggers.findings import Level
from triggers.models import Trigger
from triggers.reports import warnings


class TriggerSerializer(ScopedSerializer):
    process = ScopedRelation(queryset=Process.objects.all())
    input_arguments = JsonObject(required=False, help_text="Laid over the process's defaults.")
    disable_at = LocalOrInstant(
        required=False, allow_null=True, help_text="Without an offset, it is read in the trigger's zone."
    )
    paused = serializers.BooleanField(read_only=True, help_text="Whether Pause all holds it.")
    warnings = serializers.SerializerMethodField()
    data_fields = ("input_arguments",)

    class Meta:
        model: type[Trigger] = Trigger
        fields: tuple[str, ...] = (
            "id",
            "key",
            "kind",
            *kinds.COMMON_FIELDS,
            "paused",
            "disabled_reason",
            "error",
            "warnings",
        )

    def build_field(self, field_name: str, info: Any, model_class: Any, nested_depth: int) -> Any:
        """A setting in the kind's own table is treated like a column of the trigger."""
        elsewhere = kinds.named(model_class.KIND).stored_elsewhere if model_class.KIND else {}
        if field_name in elsewhere:
            return self.build_standard_field(field_name, elsewhere[field_name])
        return super().build_field(field_name, info, model_class, nested_depth)

    def get_warnings(self, trigger: Trigger) -> list[str]:
        return warnings.warnings_for(trigger)


@extend_schema_serializer(component_name="Trigger")
class AnyTriggerSerializer(TriggerSerializer):
    process = ScopedRelation(
        queryset=Process.objects.all(), allow_null=True, help_text="Null for an API trigger that adds items."
    )


class BulkActionSerializer(ReasonSerializer):
    action = serializers.ChoiceField(["enable", "disable", "delete"])
    triggers = ScopedRelation(queryset=Trigger.objects.all(), many=True, allow_empty=False)


class FindingSerializer(serializers.Serializer):
    code = serializers.CharField()
    level = serializers.ChoiceField(Level.choices)
    message = serializers.CharField()


class DiagnosisSerializer(serializers.Serializer):
    findings = FindingSerializer(many=True)
