from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import mixins, serializers, status
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from jobs.models import Package
from jobs.packages import publishing
from tenants.api.base import HistoryViewSet, ScopedSerializer
from tenants.api.fields import ScopedRelation
from tenants.api.strict import StrictSerializer
from tenants.models import Folder


class PackageSerializer(ScopedSerializer):
    data_fields = ("arguments",)

    class Meta:
        model = Package
        fields = read_only_fields = (
            "id",
            "folder",
            "name",
            "version",
            "description",
            "requires_python",
            "dependencies",
            "command",
            "arguments",
            "declared_trigger",
            "sha256",
            "size",
            "published_at",
            "published_by",
        )


class PackageUploadSerializer(StrictSerializer):
    file = serializers.FileField(help_text="A zip with pyproject.toml at its top.")
    folder = ScopedRelation(queryset=Folder.objects.all(), required=False)


class PackageViewSet(mixins.DestroyModelMixin, HistoryViewSet):
    """Each row is one version of a package."""

    queryset = Package.objects.select_related("folder")
    serializer_class = PackageSerializer
    parser_classes = [MultiPartParser]
    filterset_fields = ("folder", "name", "version")
    search_fields = ("name",)

    @extend_schema(request=PackageUploadSerializer, responses=dict.fromkeys([200, 201], PackageSerializer))
    def create(self, request: Request) -> Response:
        """Publish a version. Sending the same file again answers 200, and changes nothing."""
        package, new = publishing.publish(self.actor, **self.read(PackageUploadSerializer))
        return self.show(package, status=status.HTTP_201_CREATED if new else status.HTTP_200_OK)

    def perform_destroy(self, instance: Any) -> None:
        publishing.delete_package(self.actor, instance)
