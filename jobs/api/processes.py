from rest_framework import serializers

from jobs.editors import ProcessEditor
from jobs.models import Process
from tenants.api.base import ConfigurationViewSet, ScopedSerializer
from tenants.api.fields import JsonObject
from tenants.api.schema import example


class EffectSerializer(serializers.Serializer):
    kind = serializers.CharField(help_text="Such as version_changed, command_replaced or trigger_deleted.")
    message = serializers.CharField()
    destructive = serializers.BooleanField(help_text="Whether the console would have asked first.")


@example(name="Payroll", command=["python", "payroll.py"])
class ProcessSerializer(ScopedSerializer):
    command = serializers.ListField(
        child=serializers.CharField(allow_blank=True, trim_whitespace=False),
        required=False,
        help_text="The program and its arguments. No shell reads them. Required without a package.",
    )
    input_arguments = JsonObject(required=False)
    retry_exit_codes = serializers.ListField(
        child=serializers.IntegerField(), required=False, help_text="Leave empty to retry every fault."
    )
    effects = EffectSerializer(
        many=True, read_only=True, help_text="What this request's change of package did. Otherwise empty."
    )
    data_fields = ("input_arguments",)

    class Meta:
        model = Process
        fields = ("id", "key", *ProcessEditor.fields, "effects")


class ProcessViewSet(ConfigurationViewSet):
    """What robots run."""

    queryset = Process.objects.select_related("folder").prefetch_related("secrets", "variables", "locks")
    serializer_class = ProcessSerializer
    filterset_fields = ("name", "key", "folder", "environment", "package")
    search_fields = ("name", "description")
