"""The JSON shapes of jobs, and of the requests that start and stop them."""

from django.db.models import Case, Exists, OuterRef, Q, Value, When
from rest_framework import serializers

from orchestrator_site.uipath.api import dto
from orchestrator_site.uipath.api.base import ids
from orchestrator_site.uipath.api.derived import BatchKey, Fixed, Shown, unrecorded
from orchestrator_site.uipath.api.dto import Dto, Enum, JsonText, Long, Prioritised, Text
from orchestrator_site.uipath.api.entities.catalog import SimpleReleaseDto
from orchestrator_site.uipath.api.entities.fleet import MachineDto, SimpleRobotDto
from orchestrator_site.uipath.api.narrowing import MachineRobotDto
from triggers.models import Kind, Run

STATES = "pending running stopping terminating faulted successful stopped suspended resumed"
# Jobs come from five of these. Clients filter by the others too, and by their numbers.
SOURCE_TYPES = (
    "manual schedule agent queue studio_web integration_trigger studio_desktop automation_ops_pipelines "
    "apps sap http_trigger"
)
_RUN = Run.objects.filter(pk=OuterRef("trigger_run_id"))
# Worked out in the database, so that filters reach them.
COMPUTED = {
    "origin": Case(When(trigger_name="", then=Value("Manual")), default="trigger_name"),
    "source_type": Case(
        When(Q(trigger_id=None) | ~Q(started_by=""), then=Value("manual")),
        When(Exists(_RUN.filter(trigger_kind=Kind.HTTP)), then=Value("http_trigger")),
        # Orchestrator has neither kind. This is its name for a trigger that an event fires.
        When(
            Exists(_RUN.filter(trigger_kind__in=(Kind.AFTER, Kind.FILE))), then=Value("integration_trigger")
        ),
        When(scheduled_for=None, then=Value("queue")),
        default=Value("schedule"),
    ),
}


class StartInfo(Prioritised):
    ReleaseKey = Text()
    ReleaseName = Text()
    Strategy = Enum.of("all specific robot_count jobs_count modern_jobs_count", default=None)
    RobotIds = ids(default=list)
    MachineSessionIds = ids(default=list)
    MachineRobots = MachineRobotDto(many=True, default=list)
    JobsCount = serializers.IntegerField(default=None)
    NoOfRobots = serializers.IntegerField(default=None)
    InputArguments = JsonText(source="input_arguments", default=dict)

    no_effect = (
        *("Source", "RuntimeType", "ParentOperationId", "TraceId", "ParentSpanId", "RootSpanId"),
        "StopStrategy",  # it says nothing without StopProcessExpression, which is refused
    )


class StartRequest(Dto):
    startInfo = StartInfo()


class StopRequest(Dto):
    strategy = dto.stop_strategy()


class StopManyRequest(StopRequest):
    jobIds = ids()


class RestartRequest(Dto):
    jobId = Long()


class ResumeRequest(Dto):
    jobKey = serializers.UUIDField()


class JobDto(Shown, Prioritised):
    Id = Long(source="pk")
    Key = serializers.UUIDField(source="key")
    State = Enum.of(STATES, source="state")
    Info = Text(source="info")
    ReleaseName = serializers.CharField(source="process_name")
    Source = serializers.CharField(source="origin")
    SourceType = Enum.of(SOURCE_TYPES, source="source_type")
    StartingScheduleId = Long(source="trigger_id")
    Type = Fixed("Unattended", 0)
    RuntimeType = Fixed("Unattended", 2)
    ProcessType = Fixed("Process", 1)
    BatchExecutionKey = BatchKey()
    StopStrategy = dto.stop_strategy(source="stop_strategy")
    ReleaseVersionId = Long(source="package_id")
    InputArguments = JsonText(source="input_arguments")
    OutputArguments = JsonText(source="output_arguments")
    HostMachineName = Text(source="hostname")
    CreationTime = serializers.DateTimeField(source="created_at")
    StartTime = serializers.DateTimeField(source="started_at")
    EndTime = serializers.DateTimeField(source="ended_at")
    FolderKey = serializers.UUIDField(source="folder.key")
    OrganizationUnitId = Long(source="folder_id")
    OrganizationUnitFullyQualifiedName = serializers.CharField(source="folder.name")
    Release = SimpleReleaseDto(source="process")
    Robot = SimpleRobotDto(source="robot")
    Machine = MachineDto(source="robot.machine", default=None)

    fixed = {
        **unrecorded("Reference EntryPointPath ResumeTime ParentJobKey JobError ErrorCode"),
        **dict.fromkeys(("HasMediaRecorded", "HasVideoRecorded", "RequiresUserInteraction"), False),
    }
    filterable = (
        *("Id", "Key", "State", "ReleaseName", "Release", "Robot", "HostMachineName", "SourceType"),
        *("StartingScheduleId", "SpecificPriorityValue", "CreationTime", "StartTime", "EndTime"),
        *("Source", "ProcessType", "OrganizationUnitId", "BatchExecutionKey", "Type", "RuntimeType"),
    )
    expandable = ("Release", "Robot", "Machine")
    data_fields = ("InputArguments", "OutputArguments")
    also_named = {"job_count": "JobsCount", "robots": "RobotIds", "hostname": "MachineRobots"}
