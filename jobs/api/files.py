from django.http import FileResponse
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiResponse, extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.exceptions import NotFound
from rest_framework.request import Request
from rest_framework.reverse import reverse

from core.errors import Conflict
from jobs.files import downloads, keeping
from jobs.job_tokens import USERS_AND_JOBS
from jobs.models import JobFile
from tenants.api.base import ScopedSerializer, ScopedViewSet

CONTENT = OpenApiResponse(OpenApiTypes.BINARY, "The file, as an attachment.")


class JobFileSerializer(ScopedSerializer):
    url = serializers.SerializerMethodField(help_text="Downloads the file, with the same token.")

    class Meta:
        model = JobFile
        fields = read_only_fields = (
            "id",
            "name",
            "url",
            "size",
            "sha256",
            "content_type",
            "start",
            "stored_at",
        )
        extra_kwargs = {
            "name": {"help_text": "Its path within files/."},
            "start": {"help_text": "Which start of the job left it: 1, and one more after each resume."},
        }

    def get_url(self, file: JobFile) -> str:
        return reverse("jobfile-download", [file.pk], request=self.context["request"])


class JobFileViewSet(ScopedViewSet):
    authentication_classes = USERS_AND_JOBS
    queryset = JobFile.objects.select_related("job__folder").defer(
        "job__input_arguments", "job__output_arguments"
    )
    serializer_class = JobFileSerializer

    @extend_schema(responses={(200, kind): CONTENT for kind in (keeping.ANY_FILE, *keeping.IMAGES)})
    @action(["GET"], detail=True)
    def download(self, request: Request, pk: str) -> FileResponse:
        """A file that `jobs/ID/files/` lists."""
        try:
            return downloads.response_for(self.actor, self.get_object())
        except Conflict as lost:
            raise NotFound(lost.message, lost.code) from None
