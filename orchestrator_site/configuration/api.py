"""Export, apply and check over the API, with the caller's rights."""

from typing import Any

from django.core.exceptions import ValidationError
from django.core.files.uploadedfile import UploadedFile
from django.http import HttpResponse
from django.utils.translation import gettext as _
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiResponse, extend_schema
from rest_framework import serializers, status
from rest_framework.decorators import action
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.routers import SimpleRouter

from core.errors import NeedsApproval
from orchestrator_site.configuration import deploying, exporting
from orchestrator_site.configuration.document import NotAllowed
from orchestrator_site.management.remote import MAX_UPLOAD_BYTES
from tenants.access.rights import Right
from tenants.api.base import ScopedViewSet
from tenants.api.errors import TooLarge, printable
from tenants.api.reasons import ReasonSerializer
from tenants.api.strict import Nothing, StrictSerializer
from tenants.models import Folder

FORM_BYTES = 64 * 1024  # allowed beside the two files


def _flag(help_text: str) -> serializers.BooleanField:
    return serializers.BooleanField(default=False, help_text=help_text)


class ConfigurationExportSerializer(StrictSerializer):
    folder = serializers.CharField(required=False, max_length=200, help_text="A name. Default: the tenant.")
    packages = _flag("Give each process's package and version.")


class ConfigurationCheckSerializer(StrictSerializer):
    file = serializers.FileField(allow_empty_file=True, help_text="YAML, of at most 2 MB.")
    values = serializers.FileField(
        required=False, allow_empty_file=True, help_text="YAML with the values of the file's placeholders."
    )
    folder = serializers.CharField(required=False, max_length=200, help_text="Only this folder, by name.")
    prune = _flag("Delete what the file's sections do not list.")
    keep_enabled = _flag("Leave `enabled` as it is on the triggers that exist.")
    move_triggers = _flag("Let a new time zone move triggers that the file does not list.")


class ConfigurationApplySerializer(ConfigurationCheckSerializer, ReasonSerializer):
    dry_run = _flag("Show the changes, and make none.")


class ConfigurationChangeSerializer(serializers.Serializer):
    action = serializers.ChoiceField(["create", "update", "delete"])
    section = serializers.CharField(source="section.name")
    label = serializers.CharField(help_text="Such as `queue Finance/Invoices`.")  # type: ignore[assignment]
    changed_fields = serializers.ListField(source="fields", child=serializers.CharField())


class ConfigurationReportSerializer(serializers.Serializer):
    saved = serializers.BooleanField(
        help_text="False for a dry run, a check, or a file that changes nothing."
    )
    changes = ConfigurationChangeSerializer(many=True)
    report = serializers.ListField(child=serializers.CharField(), help_text="The lines that `apply` prints.")


class ConfigurationFileViewSet(ScopedViewSet):
    """The configuration of the tenant, or of one folder, as a YAML file."""

    queryset = Folder.objects.all()
    right = Right.READ_DATA  # Each change then takes the right that it takes on its own route.
    parser_classes = (MultiPartParser,)
    previews = ("check",)

    @extend_schema(
        parameters=[ConfigurationExportSerializer],
        responses={(200, "application/yaml"): OpenApiResponse(OpenApiTypes.ANY, "The file.")},
    )
    @action(detail=False)
    def export(self, request: Request) -> HttpResponse:
        """Comments at the top name what is not in the file."""
        _refuse_unclear(request.query_params)
        export = exporting.export_with_notes(self.actor, **self.query(ConfigurationExportSerializer))
        comments = "".join(f"# {note}\n" for note in export.notes)
        return HttpResponse(comments + export.text, content_type="application/yaml; charset=utf-8")

    @extend_schema(request=ConfigurationApplySerializer, responses=ConfigurationReportSerializer)
    @action(detail=False, methods=["post"])
    def apply(self, request: Request) -> Response:
        """All of the file, or nothing. If a change needs approval, it becomes a request and this is 409."""
        return Response(self._deploy(ConfigurationApplySerializer))

    @extend_schema(request=ConfigurationCheckSerializer, responses=ConfigurationReportSerializer)
    @action(detail=False, methods=["post"])
    def check(self, request: Request) -> Response:
        """Saves nothing. If an apply would change anything, this is 409 with the code `drift`."""
        answer = self._deploy(ConfigurationCheckSerializer, check=True)
        if answer["changes"]:
            return _refusal(answer["report"], "drift", status.HTTP_409_CONFLICT)
        return Response(answer)

    def handle_exception(self, exc: Exception) -> Response:
        """With every line. A 202 for an approval would pass a pipeline that has applied nothing."""
        if isinstance(exc, NeedsApproval):
            return _refusal(exc.messages, "needs_approval", status.HTTP_409_CONFLICT)
        if isinstance(exc, NotAllowed):
            return _refusal(exc.messages, "permission_denied", status.HTTP_403_FORBIDDEN)
        if isinstance(exc, ValidationError):
            return _refusal(exc.messages, "invalid", status.HTTP_400_BAD_REQUEST)
        return super().handle_exception(exc)

    def _deploy(self, shape: type[serializers.Serializer], **fixed: Any) -> dict[str, Any]:
        self.query(Nothing)  # Otherwise `?dry_run=true` would be passed over, and the file applied.
        if int(self.request.META.get("CONTENT_LENGTH") or 0) > 2 * MAX_UPLOAD_BYTES + FORM_BYTES:
            raise _too_large()
        given = self.read(shape)
        _refuse_unclear(self.request.data)
        file, values = given.pop("file"), given.pop("values", None)
        options, report = deploying.Options(**given, **fixed), list[str]()
        texts = _text(file), None if values is None else _text(values)
        changes = deploying.deploy(self.actor, file.name, *texts, options, report.append)
        saved = bool(changes) and not (options.dry_run or options.check)
        return ConfigurationReportSerializer({"saved": saved, "changes": changes, "report": report}).data


def _refuse_unclear(given: Any) -> None:
    """A pipeline's unset variable must not turn one folder into the whole tenant, or a dry run into none."""
    errors = {}
    for name, values in given.lists():
        if len(values) > 1:
            errors[name[:100]] = [_("This is given twice.")]
        elif values == [""] and name != "reason":
            errors[name[:100]] = [_("This is empty. Give it a value, or leave it out.")]
    if errors:
        raise serializers.ValidationError(errors)


def _text(upload: UploadedFile) -> str:
    if (upload.size or 0) > MAX_UPLOAD_BYTES:
        raise _too_large()
    return deploying.text_of(upload.read(), str(upload.name))


def _too_large() -> TooLarge:
    return TooLarge(_("A file is larger than the limit of 2 MB. Apply one folder at a time."))


def _refusal(messages: list[str], code: str, status_code: int) -> Response:
    lines = [printable(each) for each in messages]
    return Response({"detail": "\n".join(lines), "code": code, "report": lines}, status_code)


router = SimpleRouter()
router.register("configuration", ConfigurationFileViewSet, basename="configuration")
urlpatterns = router.urls
