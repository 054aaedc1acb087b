"""A ProcessSchedule is a trigger: a queue trigger if it names a queue, and else a time trigger."""

from typing import Any
from uuid import UUID

from django.utils.translation import gettext as _
from rest_framework import serializers

from jobs.models import StopStrategy
from orchestrator_site.uipath.api import dto
from orchestrator_site.uipath.api.derived import Fixed, Shown, unrecorded
from orchestrator_site.uipath.api.dto import Dto, JsonText, Long, Prioritised, Seconds, Text
from orchestrator_site.uipath.api.entities.fleet import SimpleRobotDto
from orchestrator_site.uipath.api.narrowing import MachineRobotDto
from orchestrator_site.uipath.api.zones import ZoneName
from tenants.api.fields import Instant
from triggers.models import Kind, Target, Trigger
from triggers.schedule import describe

TARGETS = {-1: Target.ALL_ROBOTS, 0: Target.SPECIFIC_ROBOTS}
STRATEGIES = {str(target): number for number, target in TARGETS.items()}
QUEUE_ONLY = ("min_items", "items_per_job", "max_jobs", "reassess_on_completion")
NO_KEY = str(UUID(int=0))
OPAQUE = ("StartProcessCronDetails", "RuntimeType", "Tags")


class ExecutorDto(Dto):
    Id = Long()

    no_effect = ("Name", "MachineName", "MachineId", "Username", "Description", "Type", "HostingType")


class ScheduleFields(Prioritised):
    """What is read and shown alike."""

    Name = serializers.CharField(source="name")
    Description = Text(source="description")
    Enabled = serializers.BooleanField(source="enabled", required=False)
    InputArguments = JsonText(source="input_arguments", default=dict)
    TimeZoneId = ZoneName(source="timezone")
    StartProcessCron = Text(source="cron")
    StopProcessExpression = Seconds(source="stop_after_seconds")
    StopStrategy = dto.stop_strategy(source="stop_strategy", default=StopStrategy.SOFT_STOP)
    KillProcessExpression = Seconds(source="kill_after_seconds")
    AlertPendingExpression = Seconds(source="alert_pending_seconds")
    AlertRunningExpression = Seconds(source="alert_running_seconds")
    StopProcessDate = Instant(source="disable_at", default=None)
    ConsecutiveJobFailuresThreshold = serializers.IntegerField(source="disable_after_faults", default=None)
    ItemsActivationThreshold = serializers.IntegerField(source="min_items", default=1)
    ItemsPerJobActivationTarget = serializers.IntegerField(source="items_per_job", default=None)
    MaxJobsForActivation = serializers.IntegerField(source="max_jobs", default=1)
    ActivateOnJobComplete = serializers.BooleanField(source="reassess_on_completion", default=False)


class ScheduleRequest(ScheduleFields):
    """Gives our fields under our names, and references under Orchestrator's for the caller to look up."""

    ReleaseId = Long(default=None)
    ReleaseKey = Text()
    ReleaseName = Text()
    CalendarId = Long(default=None)
    CalendarName = Text()
    CalendarKey = Text()
    UseCalendar = serializers.BooleanField(default=False)
    QueueDefinitionId = Long(default=None)
    QueueDefinitionName = Text()
    TimeZoneIana = ZoneName(default="", allow_blank=True)
    StartStrategy = serializers.IntegerField(min_value=-1, default=None)
    ExecutorRobots = ExecutorDto(many=True, default=list)
    MachineRobots = MachineRobotDto(many=True, default=list)

    no_effect = (
        *OPAQUE,
        *("Id", "Key", "PackageName", "EnvironmentId", "EnvironmentName", "IsConnected"),
        *("StartProcessCronSummary", "StartProcessNextOccurrence"),
        *("ExternalJobKey", "ExternalJobKeyScheduler"),
    )
    also_named = {
        "process": "ReleaseId",
        "calendar": "CalendarId",
        "queue": "QueueDefinitionId",
        "job_count": "StartStrategy",
        "robots": "ExecutorRobots",
        **dict.fromkeys(("account", "machine", "hostname"), "MachineRobots"),
    }

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        attrs = super().validate(attrs)
        attrs["disable_after_faults"] = attrs["disable_after_faults"] or None
        wanting = [
            name for name in ("UseCalendar", "CalendarKey") if attrs.pop(name) not in {False, "", NO_KEY}
        ]
        if wanting and not (attrs["CalendarId"] or attrs["CalendarName"]):
            raise serializers.ValidationError(dict.fromkeys(wanting, _("Name the calendar in CalendarId.")))
        if attrs["QueueDefinitionId"] or attrs["QueueDefinitionName"]:
            return self._of_queue(attrs) | {"kind": Kind.QUEUE}
        return self._of_time(attrs) | {"kind": Kind.TIME}

    def _of_time(self, attrs: dict[str, Any]) -> dict[str, Any]:
        strategy = attrs.pop("StartStrategy")
        if strategy is None:
            strategy = 0 if attrs["ExecutorRobots"] else 1
        if strategy > 0:
            self._executors_as_account(attrs)
        values = {name: value for name, value in attrs.items() if name not in QUEUE_ONLY}
        return values | {"target": TARGETS.get(strategy, Target.DYNAMIC), "job_count": max(strategy, 1)}

    def _of_queue(self, attrs: dict[str, Any]) -> dict[str, Any]:
        del attrs["cron"]  # Orchestrator keeps its re-check there; ours is a setting of the tenant
        if attrs.pop("StartStrategy") not in {None, 0, 1}:
            self.refuse("StartStrategy")
        self._executors_as_account(attrs)
        if attrs["ExecutorRobots"]:
            self.refuse("ExecutorRobots")
        return attrs

    def _executors_as_account(self, attrs: dict[str, Any]) -> None:
        """Where any robot may take the jobs, ExecutorRobots name the account that runs them."""
        if not attrs["ExecutorRobots"] or "left_out" in self.context:  # an import has no robots to look up
            return
        pairs = attrs["MachineRobots"] or [MachineRobotDto.read({})]
        with_account = [pair for pair in pairs if pair["RobotId"] or pair["RobotUserName"] or len(pairs) > 1]
        executors = [pairs[0] | {"RobotId": each["Id"]} for each in attrs["ExecutorRobots"]]
        attrs.update(ExecutorRobots=[], MachineRobots=with_account + executors)


class ScheduleDto(Shown, ScheduleFields):
    Id = Long(source="pk")
    Key = serializers.UUIDField(source="key")
    ReleaseId = Long(source="process_id")
    ReleaseKey = serializers.UUIDField(source="process.key")
    ReleaseName = serializers.CharField(source="process.name")
    EnvironmentName = Text(source="process.environment.name")
    CalendarId = Long(source="calendar_id")
    CalendarName = Text(source="calendar.name")
    UseCalendar = serializers.SerializerMethodField("uses_calendar")
    QueueDefinitionId = Long(source="queue_id")
    QueueDefinitionName = Text(source="queue.name")
    TimeZoneIana = serializers.CharField(source="timezone.key")
    StartProcessCronSummary = serializers.SerializerMethodField("summary")
    StartProcessNextOccurrence = serializers.DateTimeField(source="next_run_at")
    StartStrategy = serializers.SerializerMethodField("strategy")
    ActivateOnJobComplete: Any = serializers.SerializerMethodField("reassesses")
    ExecutorRobots = SimpleRobotDto(source="robots", many=True)
    MachineRobots = serializers.SerializerMethodField("narrowing")
    StartProcessCronDetails = serializers.ReadOnlyField(default=None)
    RuntimeType = serializers.ReadOnlyField(default=None)
    Tags = Fixed([])
    PackageName = Text(source="process.package.name")

    fixed = {
        **unrecorded("EntryPointPath JobFailuresGracePeriodInHours ExternalJobKey"),
        **{"ResumeOnSameContext": False, "RunAsMe": False},
    }
    filterable = (
        *("Id", "Key", "Name", "Description", "Enabled", "StartProcessNextOccurrence", "StopProcessDate"),
        *("ReleaseId", "ReleaseKey", "ReleaseName", "CalendarId", "CalendarName"),
        *("QueueDefinitionId", "QueueDefinitionName", "SpecificPriorityValue"),
    )
    data_fields = ("InputArguments",)

    def uses_calendar(self, trigger: Trigger) -> bool:
        return trigger.calendar_id is not None

    def summary(self, trigger: Trigger) -> str | None:
        return describe.describe(trigger.cron, trigger.working_day_of_month) if trigger.cron else None

    def reassesses(self, trigger: Trigger) -> bool:
        return trigger.kind == Kind.QUEUE and trigger.reassess_on_completion

    def strategy(self, trigger: Trigger) -> int:
        return STRATEGIES.get(trigger.target, trigger.job_count)

    def narrowing(self, trigger: Trigger) -> list[dict[str, Any]]:
        pair = {
            "MachineId": trigger.machine_id,
            "MachineName": trigger.machine and trigger.machine.name,
            "RobotUserName": trigger.account and trigger.account.name,
            "SessionName": trigger.hostname or None,
        }
        return [pair] if any(pair.values()) else []
