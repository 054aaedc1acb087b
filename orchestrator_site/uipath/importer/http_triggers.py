"""A saved HttpTrigger as a disabled API trigger, which answers at Orchestrator's address for it."""

from collections.abc import Mapping
from typing import Any

from django.utils.translation import gettext as _
from rest_framework import serializers
from rest_framework.exceptions import ValidationError

from jobs.models import StopStrategy
from orchestrator_site.uipath.api import dto
from orchestrator_site.uipath.api.dto import Enum, JsonText, Prioritised, Text
from orchestrator_site.uipath.api.narrowing import MachineRobotDto
from orchestrator_site.uipath.importer import resources, schedules
from orchestrator_site.uipath.importer.answers import Row
from orchestrator_site.uipath.importer.draft import Draft
from triggers.http.models import Auth, CallMode


def _number(source: str) -> Any:
    return serializers.IntegerField(source=source, default=None)


class HttpTrigger(Prioritised):
    Name = serializers.CharField(source="name")
    Description = Text(source="description")
    Slug = Text(source="slug")
    CallingMode = Enum.of(" ".join(CallMode.values), source="call_mode", default=CallMode.LONG_POLLING)
    ReleaseKey = Text()
    InputArguments = JsonText(source="input_arguments", default=dict)
    MachineRobots = MachineRobotDto(many=True, default=list)
    StopStrategy = dto.stop_strategy(source="stop_strategy", default=StopStrategy.SOFT_STOP)
    StopJobAfterSeconds = _number("stop_after_seconds")
    KillJobAfterSeconds = _number("kill_after_seconds")
    AlertPendingJobAfterSeconds = _number("alert_pending_seconds")
    AlertRunningJobAfterSeconds = _number("alert_running_seconds")
    ConsecutiveJobFailuresThreshold = _number("disable_after_faults")
    no_effect = (
        "Id",
        "Key",
        "Enabled",
        "Release",
        "RuntimeType",
        "OrganizationUnitId",
        "ExternalReference",
        "Method",
    )

    def respelled(self, data: Mapping[str, Any]) -> dict[str, Any]:
        values = super().respelled(data)
        if isinstance(values.get("JobPriority"), int):  # Only a schedule has a band under this name.
            values["SpecificPriorityValue"] = values.pop("JobPriority")
        if values.get("CallbackMode") == "Disabled":
            del values["CallbackMode"]
        return values


def add_trigger(draft: Draft, row: Row) -> None:
    given = draft.read(HttpTrigger, row)
    values: dict[str, Any] = {name: None if value == 0 else value for name, value in given.items()}
    schedules.require_new_name(draft, values["name"])
    releases = [*draft.answers.rows["Releases"].values(), row.get("Release") or {}]
    name = next(
        (each["Name"] for each in releases if each.get("Key") == values["ReleaseKey"] and "Name" in each), ""
    )
    if not name:
        raise ValidationError(_("Its Release is not among the saved Releases."))
    draft.ensure("processes", name=name.strip(), command=resources.GAP)
    schedules.drop_kill_without_soft_stop(values)
    values |= schedules.narrowing(draft, [pair for pair in values["MachineRobots"] if any(pair.values())])
    draft.add(
        "api_triggers", **values | {"process": name.strip(), "auth": Auth.TOKEN.value, "enabled": False}
    )
