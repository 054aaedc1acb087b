"""Runs by date, and the parts about triggers that the calendars' pages load by URL name."""

from typing import Any

from django.contrib import admin
from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse, StreamingHttpResponse
from django.template.loader import render_to_string
from django.template.response import TemplateResponse
from django.utils.formats import date_format
from django.utils.html import format_html, format_html_join
from django.utils.timezone import localdate
from django.utils.translation import gettext_lazy as _

from calendars.admin.forms import proposal_in
from calendars.history import known_calendars
from calendars.models import Calendar, CalendarChange
from tenants.access.rights import Right
from tenants.admin import display
from tenants.admin.fields import ZoneField
from tenants.admin.routes import PAGE, by_id, route
from tenants.admin.searching import SearchedAdmin
from tenants.admin.workspace import actor_of
from triggers.models import DayRecord
from triggers.reports import blind_spots, calendar_effects, calendar_links, day_records, zone_effects

RUNS_SHOWN = 100
CHANGES_SHOWN = 3
TRIGGERS_SHOWN = 100
MOVES_SHOWN = 20


@admin.register(DayRecord)
class DayRecordAdmin(SearchedAdmin):
    filterset_class = day_records.DayRecordFilter
    unlisted_filters = ("trigger", "change")
    ordering = ("-date", "-id")
    list_display = ("day", "trigger_name", "result", "jobs_created", "when")
    list_display_links = None
    fields = day_records.COLUMNS
    empty_text = _("What each trigger with a calendar did on each date is kept here for good.")

    def get_list_display(self, request: HttpRequest) -> list[Any]:
        return [*self.list_display, *["because"] * self.allows(request, Right.AUDIT)]

    @admin.display(description=_("date"))
    def day(self, record: DayRecord) -> str:
        return display.with_note(
            format_html("<time>{}</time>", record.date.isoformat()), date_format(record.date, "l")
        )

    @admin.display(description=_("outcome"))
    def result(self, record: DayRecord) -> str:
        return render_to_string("triggers/day_outcome.html", {"record": record})

    @admin.display(description=_("first at"))
    def when(self, record: DayRecord) -> str:
        return display.moment(record.first_at)

    @admin.display(description=_("changes behind it"))
    def because(self, record: Any) -> str:
        lines: list[Any] = [
            display.with_note(display.link_to(change), f"{change.entry.actor}, {localdate(change.entry.at)}")
            for change in record.behind[:CHANGES_SHOWN]
        ]
        if more := len(record.behind[CHANGES_SHOWN:]):
            lines.append(_("and %(count)d more") % {"count": more})
        if record.hidden:
            lines.append(_("A change that your role does not show"))
        if record.changes is None and not lines:
            lines.append(_("Not recorded"))
        return format_html_join("", "<div>{}</div>", zip(lines)) or display.NOTHING

    def prepare_rows(self, request: HttpRequest, rows: list[Any]) -> None:
        calendar_links.attach_changes(actor_of(request), rows)

    def list_notices(self, request: HttpRequest) -> list[Any]:
        notices, search = super().list_notices(request), self.search(request)
        asked = search.is_valid() and search.form.cleaned_data["change"]
        if change := asked and actor_of(request).visible(CalendarChange.objects.filter(pk=asked)).first():
            sentence = str(_("These are the runs that one change affected: {}"))
            about = format_html(sentence, display.link_to(change))
            notices = [about, blind_spots.blind_spot(change), *notices]
        return list(filter(None, notices))

    def filter_choices(self, request: HttpRequest) -> dict[str, Any]:
        actor = actor_of(request)
        existing = dict(actor.visible(Calendar.objects.all()).values_list("pk", "name"))
        return {"calendar": known_calendars(actor) | existing}

    @route(Right.READ, detail=False, methods=PAGE)
    def export(self, request: HttpRequest) -> StreamingHttpResponse:
        return day_records.export(self.search(request).qs)

    @route(Right.AUDIT, detail=False, methods=PAGE)
    def affected(self, request: HttpRequest) -> HttpResponse:
        """A part of a calendar change's page."""
        change = _named(request, CalendarChange, "change")
        records = calendar_links.affected_by(change, self.get_queryset(request)).order_by("date", "id")
        found = list(records[: RUNS_SHOWN + 1])
        context = {"change": change, "records": found[:RUNS_SHOWN], "more": len(found) > RUNS_SHOWN}
        context["blind_spot"] = blind_spots.blind_spot(change)
        if not found:
            context["coming"] = calendar_links.next_runs_affected(actor_of(request), change)
        return TemplateResponse(request, "triggers/affected_runs.html", context)

    @route(Right.OPERATE, detail=False)
    def preview(self, request: HttpRequest) -> HttpResponse:
        """A part of the dialog in which a calendar edit is reviewed."""
        calendar = _named(request, Calendar, "calendar")
        try:
            effects = calendar_effects.preview(actor_of(request), calendar, proposal_in(request))
        except ValidationError as refusal:
            return TemplateResponse(request, "calendars/refusal.html", {"refusals": refusal.messages})
        context = {"effects": effects, "shown": effects.affected[:TRIGGERS_SHOWN]}
        return TemplateResponse(request, "triggers/calendar_effects.html", context)

    @route(Right.OPERATE, detail=False, methods=PAGE)
    def zone_preview(self, request: HttpRequest) -> HttpResponse:
        """A part of the settings of a calendar or, if none is named, of the tenant."""
        actor = actor_of(request)
        owner = _named(request, Calendar, "calendar") if "calendar" in request.GET else actor.tenant
        try:
            zone = ZoneField(required=False).clean(request.GET.get("timezone"))
        except ValidationError:
            return HttpResponse()  # The name is half typed. If it is saved so, the form says what is wrong.
        effects = zone_effects.preview(actor, owner, zone)
        context = {"effects": effects, "shown": effects.moves[:MOVES_SHOWN]}
        return TemplateResponse(request, "triggers/zone_effects.html", context)


def _named(request: HttpRequest, model: Any, parameter: str) -> Any:
    return by_id(actor_of(request).visible(model.objects.all()), request.GET.get(parameter))
