"""What imported triggers refer to: machines, robots, processes, queues and calendars."""

from typing import Any
from zoneinfo import ZoneInfo

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _
from rest_framework import serializers

from orchestrator_site.configuration.yaml_writing import Inline
from orchestrator_site.uipath.api import zones
from orchestrator_site.uipath.api.dto import Dto, JsonText, Prioritised, Text
from orchestrator_site.uipath.api.entities.calendars import CalendarRequest, excluded_date
from orchestrator_site.uipath.api.entities.queue_definitions import QueueRequest
from orchestrator_site.uipath.importer.answers import Row
from orchestrator_site.uipath.importer.draft import Draft
from queues import content_schema

GAP = "TODO"
BOOKKEEPING = (
    *("Id", "Key", "CreationTime", "CreatorUserId", "LastModificationTime", "LastModifierUserId"),
    *("FolderKey", "OrganizationUnitId", "OrganizationUnitFullyQualifiedName"),
)


class SavedMachine(Dto):
    Name = serializers.CharField()
    UnattendedSlots = serializers.IntegerField(min_value=0, required=False)
    NonProductionSlots = serializers.IntegerField(min_value=0, required=False)
    HeadlessSlots = serializers.IntegerField(min_value=0, required=False)

    no_effect = (
        *BOOKKEEPING,
        *("Type", "Scope", "LicenseKey", "ClientSecret", "AutomationType", "TargetFramework"),
        *("RobotVersions", "UpdateInfo", "UpdatePolicy", "EndpointDetectionStatus"),
    )


class SavedRobot(Dto):
    Name = serializers.CharField()
    Username = Text()
    MachineName = Text()
    RobotEnvironments = Text()
    Enabled = serializers.BooleanField(default=True)

    no_effect = (
        *BOOKKEEPING,
        *("MachineId", "UserId", "Type", "HostingType", "ProvisionType", "Environments", "LicenseKey"),
        *("CredentialStoreId", "CredentialType"),
    )


class SavedRelease(Prioritised):
    Name = serializers.CharField(source="name")
    Description = Text(source="description")
    InputArguments = JsonText(source="input_arguments", default=dict)
    EnvironmentName = Text(source="environment")

    # These describe the workflow, whose place the command takes.
    no_effect = (
        *BOOKKEEPING,
        *("ProcessKey", "ProcessVersion", "IsLatestVersion", "CurrentVersion", "ReleaseVersions", "FeedId"),
        *("EntryPointId", "EntryPointPath", "EntryPoint", "SupportsMultipleEntryPoints", "Arguments"),
        *("ProcessType", "TargetFramework", "IsCompiled", "MinRequiredRobotVersion", "AutoUpdate"),
        *("EnvironmentId", "RequiresUserInteraction", "IsAttended", "RobotSize"),
    )


def add_machine(draft: Draft, row: Row) -> None:
    slots = draft.read(SavedMachine, row)
    name = slots.pop("Name")
    draft.add("machines", name=name, **({"runtimes": sum(slots.values())} if slots else {}))


def add_robot(draft: Draft, row: Row) -> None:
    values = draft.read(SavedRobot, row)
    draft.ensure("accounts", name=account_of(row))
    if not values["MachineName"]:
        draft.note(_("It has no machine, so it is carried over as account %s.") % account_of(row))
        return
    robot = ensure_robot(
        draft, values["MachineName"], values["MachineName"], account_of(row), values["Enabled"]
    )
    for name in filter(None, map(str.strip, values["RobotEnvironments"].split(","))):
        draft.ensure("environments", name=name, robots=[])["robots"].append(robot)


def account_of(robot: Row) -> str:
    return str(robot.get("Username") or robot["Name"])


def ensure_robot(draft: Draft, machine: str, hostname: str, account: str, enabled: bool = True) -> Inline:
    key = Inline(machine=machine, hostname=hostname, account=account)
    draft.ensure("machines", name=machine)
    draft.ensure("accounts", name=account)
    draft.ensure("robots", **key, drained=not enabled)
    return key


def add_process(draft: Draft, row: Row) -> None:
    values = draft.read(SavedRelease, row)
    draft.add("processes", **{name: value for name, value in values.items() if value}, command=GAP)
    if environment := values["environment"]:
        if not draft.get("environments", environment):
            draft.note(_("No saved robot is in its environment, %s. Add some.") % environment)
        draft.ensure("environments", name=environment, robots=[])


def add_queue(draft: Draft, row: Row) -> None:
    values = draft.read(QueueRequest, row)
    schema = values.pop("content_schema", None) or None
    try:
        content_schema.validate_schema(schema)
    except ValidationError as error:
        schema = None
        draft.note(_("Not carried over: SpecificDataJsonSchema. %s") % " ".join(error.messages))
    draft.add("queues", **values, content_schema=schema)
    if row.get("FoldersCount") not in (None, 0, 1):
        draft.note(_("It is shared with other folders. List it under one, and the rest in shared_with."))


def add_calendar(draft: Draft, row: Row) -> None:
    values = draft.read(CalendarRequest, row)
    zone = _zone_of_calendar(draft, row, values["TimeZoneId"])
    dates = {excluded_date(text, zone or ZoneInfo("UTC")) for text in values["ExcludedDates"]}
    draft.add("calendars", name=values["name"], timezone=zone, days=dict.fromkeys(sorted(dates), ""))


def _zone_of_calendar(draft: Draft, row: Row, name: str) -> ZoneInfo | None:
    """It gets a zone of its own, so that the import does not depend on the tenant's, nor change it."""
    users = (each for each in draft.answers.rows["ProcessSchedules"].values() if _uses(each, row))
    user: Any = next(users, {})
    theirs = user.get("TimeZoneIana") or user.get("TimeZoneId")
    likely = zones.zone_named(str(theirs)) if theirs else None
    return zones.zone_named(name, likely) if name else likely


def _uses(schedule: Row, calendar: Row) -> bool:
    by_id = schedule.get("CalendarId") and schedule["CalendarId"] == calendar.get("Id")
    return bool(by_id) or schedule.get("CalendarName") == calendar["Name"]
