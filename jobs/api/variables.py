from rest_framework import serializers

from jobs.editors import VariableEditor
from jobs.models import Variable
from tenants.api.base import ConfigurationViewSet, ScopedSerializer
from tenants.api.schema import example


@example(name="ERP_URL", value="https://erp.example.com")
class VariableSerializer(ScopedSerializer):
    value = serializers.CharField(
        allow_blank=True, trim_whitespace=False, help_text="Text of at most 32,000 bytes, kept as it is sent."
    )

    class Meta:
        model = Variable
        fields = ("id", "key", *VariableEditor.fields)


class VariableViewSet(ConfigurationViewSet):
    """Settings that are not secret. The jobs of a process that lists one get it in their environment."""

    queryset = Variable.objects.select_related("folder")
    serializer_class = VariableSerializer
    filterset_fields = ("folder", "name")
    search_fields = ("name", "description", "value")
