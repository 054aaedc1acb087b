"""ProcessSchedules, which are our time triggers and queue triggers."""

from typing import Any
from zoneinfo import ZoneInfo

from django.db import transaction
from django.utils.translation import gettext as _
from rest_framework import serializers, status
from rest_framework.request import Request
from rest_framework.response import Response

from calendars.models import Calendar
from jobs.models import Robot
from orchestrator_site.uipath.api import lookups, zones
from orchestrator_site.uipath.api.base import EditedSet, ids
from orchestrator_site.uipath.api.dto import Dto
from orchestrator_site.uipath.api.entities import echo
from orchestrator_site.uipath.api.entities.schedule_dto import ScheduleDto, ScheduleRequest
from orchestrator_site.uipath.api.narrowing import narrowing
from tenants import editing
from tenants.access.scopes import Use
from tenants.access.uipath_scopes import Area
from triggers import control
from triggers.models import Kind, Trigger


class SetEnabledRequest(Dto):
    enabled = serializers.BooleanField()
    scheduleIds = ids()


class ProcessSchedules(EditedSet):
    entity, shape, request_shape = "ProcessSchedules", ScheduleDto, ScheduleRequest
    area = Area.JOBS
    uses, id_of_use = {"activate": Use.START}, "key"
    # Orchestrator knows only these two kinds as schedules, and its clients would misread any other.
    queryset = (
        Trigger.objects.filter(kind__in=(Kind.TIME, Kind.QUEUE))
        .select_related("process__environment", "calendar", "queue", "account", "machine", "crontab")
        .prefetch_related("robots__machine", "robots__account")
    )

    def update(self, request: Request, key: str) -> Response:
        super().update(request, key)
        return Response(status=status.HTTP_204_NO_CONTENT)

    @transaction.atomic
    def set_enabled(self, request: Request) -> Response:
        asked = SetEnabledRequest.read(request.data)
        for trigger in self.find_all(asked["scheduleIds"]):
            control.set_enabled(self.actor, trigger, asked["enabled"])
        return Response({"value": True})

    def activate(self, request: Request, key: str) -> Response:
        control.evaluate_now(self.actor, self.find(pk=key))
        return Response({})

    def robot_ids(self, request: Request, key: str) -> Response:
        return Response(self.envelope([robot.pk for robot in self.find(pk=key).robots.all()]))

    def present(self, row: Trigger) -> dict[str, Any]:
        shown = echo.as_sent(row.uipath_echo, self.whole_shape.to_representation(row))
        return {name: value for name, value in shown.items() if name in self.presenter.fields}

    def save(self, row: Trigger | None, values: dict[str, Any]) -> Trigger:
        trigger = row or Trigger(kind=values["kind"])
        if values["kind"] != trigger.kind:
            message = _("A time trigger cannot become a queue trigger, nor the reverse. Make a new one.")
            raise serializers.ValidationError({"QueueDefinitionId": message})
        values |= self._references(values)
        values["timezone"] = self._zone(values, trigger)
        editor = editing.editor_for(Trigger)
        editor.save(self.actor, trigger, {n: values[n] for n in editor.fields_of(trigger) if n in values})
        self._keep_echo(trigger)
        return trigger

    def _references(self, values: dict[str, Any]) -> dict[str, Any]:
        found = {
            "folder": self.folder,
            "process": lookups.process(self, values),
            "calendar": self._calendar(values),
            "robots": self.find_all((each["Id"] for each in values["ExecutorRobots"]), Robot.objects.all()),
        }
        if values["kind"] == Kind.QUEUE:
            found["queue"] = lookups.queue(self, values["QueueDefinitionName"], values["QueueDefinitionId"])
        return found | narrowing(self, values["MachineRobots"])

    def _calendar(self, values: dict[str, Any]) -> Calendar | None:
        if values["CalendarId"]:
            return self.find(Calendar.objects.all(), pk=values["CalendarId"])
        return (
            self.find(Calendar.objects.all(), name=values["CalendarName"]) if values["CalendarName"] else None
        )

    def _zone(self, values: dict[str, Any], trigger: Trigger) -> ZoneInfo:
        name, calendar = values["timezone"], values["calendar"]
        iana = zones.zone_named(values["TimeZoneIana"]) if values["TimeZoneIana"] else None
        # A client that changes TimeZoneId sends the old TimeZoneIana back with it.
        if iana and iana != trigger.timezone and not zones.stands_for(name, iana):
            raise serializers.ValidationError({"TimeZoneIana": _("This disagrees with TimeZoneId.")})
        likely = (calendar and calendar.zone, iana, trigger.timezone, self.actor.tenant.zone)
        return zones.zone_named(name, *likely)

    def _keep_echo(self, trigger: Trigger) -> None:
        shown = self.whole_shape.to_representation(self.find(pk=trigger.pk))
        kept = echo.to_keep(ScheduleRequest().respelled(self.request.data), shown)
        Trigger.objects.filter(pk=trigger.pk).update(uipath_echo=kept)
