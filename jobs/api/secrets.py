from rest_framework import serializers

from jobs.models import Secret
from tenants.api.base import ConfigurationViewSet, ScopedSerializer


class SecretSerializer(ScopedSerializer):
    value = serializers.CharField(write_only=True, trim_whitespace=False)

    class Meta:
        model = Secret
        fields = ("id", "folder", "name", "description", "value")


class SecretViewSet(ConfigurationViewSet):
    """A secret's value can be set, and never read. Its name is the variable in which jobs get it."""

    queryset = Secret.objects.select_related("folder")
    serializer_class = SecretSerializer
    filterset_fields = ("folder", "name")
