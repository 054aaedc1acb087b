"""Calendars. Orchestrator knows only a calendar's name, zone and days off."""

from datetime import date, datetime, time
from typing import Any
from zoneinfo import ZoneInfo

from django.utils.translation import gettext as _
from rest_framework import serializers

from calendars import changes
from calendars.formats.entries import MAX_DATES
from calendars.models import Calendar, CalendarDay
from calendars.proposals import Proposal
from orchestrator_site.uipath.api import zones
from orchestrator_site.uipath.api.base import EditedSet
from orchestrator_site.uipath.api.derived import KeyOfId
from orchestrator_site.uipath.api.dto import Dto, Long
from tenants import editing
from tenants.access.actor import Actor
from tenants.access.uipath_scopes import Area
from tenants.api.reasons import ReasonSerializer


class CalendarRequest(Dto):
    Name = serializers.CharField(source="name")
    TimeZoneId = zones.ZoneName(default="", allow_blank=True)
    ExcludedDates = serializers.ListField(child=serializers.CharField(), max_length=MAX_DATES, required=False)

    no_effect = ("Id", "Key")
    also_named = {"date": "ExcludedDates", "reason": "?reason="}


class CalendarDto(Dto):
    Id = Long(source="pk")
    Key = KeyOfId(kind=2)
    Name = serializers.CharField(source="name")
    TimeZoneId = zones.ZoneName(source="zone")
    ExcludedDates = serializers.SerializerMethodField("dates")

    filterable = ("Id", "Key", "Name")

    def dates(self, calendar: Calendar) -> list[str]:
        return [f"{day}T00:00:00Z" for day in sorted(calendar.working_days.days_off)]


class Calendars(EditedSet):
    area = Area.SETTINGS
    entity, shape, request_shape, in_folder = "Calendars", CalendarDto, CalendarRequest, False
    queryset = Calendar.objects.select_related("tenant")
    parameters = ("reason",)

    @property
    def actor(self) -> Actor:
        """Orchestrator has no field for the reason that a tenant may ask for, so it comes in the query."""
        given = {"reason": self.request.query_params.get("reason", "")}
        return super().actor.because(ReasonSerializer().run_validation(given)["reason"])

    def shown(self, rows: Any) -> Any:
        if self.action == "list":
            self.presenter.fields.pop("ExcludedDates", None)
        return super().shown(rows)

    def save(self, row: Calendar | None, values: dict[str, Any]) -> Calendar:
        calendar = row or editing.create(self.actor, Calendar, name=values["name"])
        changes.lock(self.actor, calendar)
        if values["TimeZoneId"] and not zones.stands_for(values["TimeZoneId"], calendar.zone):
            message = _("This calendar's days are in the time zone %s.") % zones.windows_name(calendar.zone)
            raise serializers.ValidationError({"TimeZoneId": message})
        wanted = stored = set(calendar.days.filter(worked=False).values_list("date", flat=True))
        if "ExcludedDates" in values:
            wanted = {excluded_date(text, calendar.zone) for text in values["ExcludedDates"]}
        added = [CalendarDay(date=day) for day in wanted - stored]  # the others keep their names
        changes.apply(
            self.actor, calendar, Proposal(added, stored - wanted, settings={"name": values["name"]})
        )
        return calendar


def excluded_date(text: str, zone: ZoneInfo) -> date:
    """Midnight as it is written, or else the UTC instant of a midnight in the calendar's zone."""
    try:
        written = datetime.fromisoformat(text)
        local = written.astimezone(zone) if written.tzinfo else written
    except (ValueError, OverflowError):
        message = _("%s is not an ISO date, such as 2027-12-25T00:00:00Z.") % text
        raise serializers.ValidationError({"ExcludedDates": message}) from None
    if written.time() == time() or written.date() == local.date():
        return written.date()
    if local.time() == time():
        return local.date()
    message = _("%(text)s is on another day in %(zone)s. Give the date alone.") % {"text": text, "zone": zone}
    raise serializers.ValidationError({"ExcludedDates": message})
