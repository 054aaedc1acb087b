"""What can only be read here: folders, and releases, which are our processes."""

from typing import Any, ClassVar

from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from jobs.job_tokens import USERS_AND_JOBS
from jobs.models import Process
from orchestrator_site.uipath.api.base import MAX_ROWS, EntitySet
from orchestrator_site.uipath.api.derived import Fixed, Shown, unrecorded
from orchestrator_site.uipath.api.dto import Dto, JsonText, Long, Prioritised, Text
from tenants.access.uipath_scopes import ANY_AREA, Area
from tenants.models import Folder

NO_VERSION = "0.0.0"  # of a process without a package: clients insist on one


class FolderDto(Shown):
    Id = Long(source="pk")
    Key = serializers.UUIDField(source="key")
    DisplayName = serializers.CharField(source="name")
    FullyQualifiedName = serializers.CharField(source="name")
    FullyQualifiedNameOrderable = serializers.CharField(source="name")
    FolderType = Fixed("Standard", 0)

    fixed = {
        **unrecorded("Description ParentId ParentKey"),  # folders are flat
        **{"IsPersonal": False, "IsActive": True, "FeedType": "Processes"},
        **{"ProvisionType": "Automatic", "PermissionModel": "FineGrained"},
    }
    filterable = (
        *("Id", "Key", "DisplayName", "FullyQualifiedName", "FullyQualifiedNameOrderable"),
        *("FolderType", "ParentId", "ParentKey", "IsPersonal", "IsActive"),
    )


class FolderSearch(Dto):
    searchText = Text()
    skip = serializers.IntegerField(min_value=0, max_value=2**31, default=0)
    take = serializers.IntegerField(min_value=0, max_value=MAX_ROWS, default=MAX_ROWS)


class SimpleReleaseDto(Shown):
    Id = Long(source="pk")
    Key = serializers.UUIDField(source="key")
    Name = serializers.CharField(source="name")
    ProcessKey = serializers.CharField(source="name")
    ProcessVersion = serializers.CharField(source="package.version", default=NO_VERSION)
    ProcessType = Fixed("Process", 1)

    filterable: ClassVar[tuple[str, ...]] = ("Id", "Key", "Name", "ProcessKey", "ProcessType")


class EnvironmentDto(Shown):
    Id = Long(source="pk")
    Name = serializers.CharField(source="name")


class ReleaseVersionDto(Shown):
    """The version that a process runs."""

    Id = Long(source="package.pk", default=0)
    ReleaseId = Long(source="pk")
    ReleaseName = serializers.CharField(source="name")
    VersionNumber = serializers.CharField(source="package.version", default=NO_VERSION)
    CreationTime = serializers.DateTimeField(source="package.published_at", default=None)


class ReleaseDto(SimpleReleaseDto, Prioritised):
    Description = Text(source="description")
    InputArguments = JsonText(source="input_arguments")
    EnvironmentName = Text(source="environment.name")
    FolderKey = serializers.UUIDField(source="folder.key")
    OrganizationUnitId = Long(source="folder_id")
    OrganizationUnitFullyQualifiedName = serializers.CharField(source="folder.name")
    AutoUpdate = serializers.SerializerMethodField("follows_new_versions")
    Environment = EnvironmentDto(source="environment")
    CurrentVersion = ReleaseVersionDto(source="*")
    ReleaseVersions = serializers.SerializerMethodField("versions")

    fixed = {
        **unrecorded("EntryPoint EntryPointId EntryPointPath Arguments CreationTime IsLatestVersion"),
        **{"IsProcessDeleted": False, "IsAttended": False, "RequiresUserInteraction": False, "Tags": []},
    }
    filterable = (*SimpleReleaseDto.filterable, "Description", "OrganizationUnitId")
    expandable = ("Environment", "CurrentVersion", "ReleaseVersions", "EntryPoint")
    data_fields = ("InputArguments",)

    def follows_new_versions(self, process: Process) -> bool:
        return process.package_id is not None and not process.pinned

    def versions(self, process: Process) -> list[dict[str, Any]]:
        """Which versions a process ran before is in the audit log only."""
        return [ReleaseVersionDto().to_representation(process)]


class Folders(EntitySet):
    entity, shape, in_folder = "Folders", FolderDto, False
    area: ClassVar[str] = Area.FOLDERS
    queryset = Folder.objects.all()


class FoldersNavigation(Folders):
    authentication_classes = USERS_AND_JOBS  # a job sees its own folder, and no other
    area = ANY_AREA
    parameters = ("searchText", "take", "folderTypes")

    def search(self, request: Request) -> Response:
        asked = FolderSearch.read(request.query_params.dict())
        rows = self.get_queryset().filter(name__icontains=asked["searchText"])
        page = rows[asked["skip"] : asked["skip"] + asked["take"]]
        return Response({"PageItems": self.shown(page), "Count": rows.count()})


class Releases(EntitySet):
    entity, shape = "Releases", ReleaseDto
    area = Area.EXECUTION
    queryset = Process.objects.select_related("folder", "environment", "package")
