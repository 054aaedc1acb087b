from datetime import datetime
from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse, HttpResponseBase, StreamingHttpResponse
from django.urls import reverse
from django.utils.text import Truncator
from django.utils.translation import gettext_lazy as _

from calendars import history, trail, trail_export, trail_search
from calendars.admin import grid
from calendars.admin.forms import MomentsForm
from calendars.models import CalendarChange, ChangeKind
from calendars.workdays import spell_weekdays
from tenants import clock
from tenants.access.rights import Right
from tenants.admin import display
from tenants.admin.routes import PAGE, route
from tenants.admin.searching import SearchedAdmin
from tenants.admin.workspace import actor_of
from tenants.audit.search import end_of_second

SETTING_LABELS = {
    "exists": _("Exists"),
    "name": _("Name"),
    "weekly_days_off": _("Weekly days off"),
    "timezone": _("Time zone"),
    "tenant_timezone": _("The tenant's time zone"),
    "includes": _("Includes"),
    "source": _("Source"),
    "needs_approval": _("Needs approval"),
}
ONLY_OWN_FOLDERS = _(
    "You see only what was done to the triggers of your folders. Changes to dates, weekly days off and "
    "time zones are shown to those who audit the whole tenant."
)


@admin.register(CalendarChange)
class CalendarChangeAdmin(SearchedAdmin):
    filterset_class = trail_search.ChangeFilter
    list_display = ("when", "calendar_name", "what", "who", "why")
    list_display_links = ("what",)
    empty_text = _("Every change to which days are worked will be listed here.")

    def get_queryset(self, request: HttpRequest) -> QuerySet[CalendarChange]:
        return trail_search.with_entries(super().get_queryset(request))

    def folder_listed(self, request: HttpRequest) -> None:
        """Calendars belong to the whole tenant, so the folder switcher hides none of their changes."""

    def list_notices(self, request: HttpRequest) -> list[Any]:
        return [] if history.may_rebuild(actor_of(request)) else [ONLY_OWN_FOLDERS]

    @admin.display(description=_("time"))
    def when(self, change: CalendarChange) -> str:
        return display.moment(change.entry.at)

    @admin.display(description=_("change"))
    def what(self, change: CalendarChange) -> str:
        return str(_("Import: %s") % change.summary) if change.kind == ChangeKind.IMPORT else change.summary

    @admin.display(description=_("actor"))
    def who(self, change: CalendarChange) -> str:
        entry = change.entry
        approval = entry.approved_by and _("approved by %s") % entry.approved_by
        return display.with_note(
            entry.actor, display.joined(filter(None, [entry.get_channel_display(), approval]))
        )

    @admin.display(description=_("reason"))
    def why(self, change: CalendarChange) -> str:
        return Truncator(change.entry.reason).chars(120) or display.NOTHING

    def filter_choices(self, request: HttpRequest) -> dict[str, Any]:
        return {"calendar": history.known_calendars(actor_of(request))}

    def show(self, request: HttpRequest, change: CalendarChange) -> HttpResponse:
        dates, at = trail.with_previous_names(change, change.dates.order_by("date")), change.entry.at
        moments = {"calendar": change.calendar_id, "at": at.isoformat()}
        if dates:
            moments["year"] = min(dates, key=lambda each: abs(each.date - at.date())).date.year
        after = reverse("admin:calendars_calendarchange_past", query=moments)
        entry = reverse("admin:tenants_auditentry_change", args=[change.entry_id])
        buttons = [display.link_button(entry, _("Audit entry"))]
        if history.may_rebuild(actor_of(request)):
            buttons.insert(0, display.link_button(after, _("The calendar after this")))
        title = _("Change to %(name)s") % {"name": change.calendar_name}
        return self.render(
            request, "calendars/change.html", title=title, change=change, dates=dates, buttons=buttons
        )

    @route(Right.AUDIT, detail=False, methods=PAGE)
    def export(self, request: HttpRequest) -> StreamingHttpResponse:
        search = self.search(request)
        return trail_export.export(search.qs, search.dates)

    @route(Right.AUDIT, detail=False, methods=PAGE)
    def past(self, request: HttpRequest) -> HttpResponseBase:
        actor = actor_of(request)
        calendars = history.known_calendars(actor) if history.may_rebuild(actor) else {}
        form = MomentsForm({"calendar": next(iter(calendars), "")} | request.GET.dict(), calendars)
        page: dict[str, Any] = {
            "title": _("Calendar history"),
            "opts": None,
            "form": form,
            "calendars": calendars,
        }
        if not form.is_valid():
            return self.render(request, "calendars/past.html", refusal=history.NEEDS_WHOLE_TENANT, **page)
        calendar_id, at, since = (form.cleaned_data[name] for name in ("calendar", "at", "since"))
        past = history.as_of(actor, calendar_id, end_of_second(at) if at else clock.now())
        # A difference runs forward in time, whichever field holds the earlier moment.
        compared = [history.as_of(actor, calendar_id, end_of_second(since)), past] if since else []
        compared.sort(key=lambda each: each.at)
        if request.GET.get("as") == "csv":
            if compared:
                return trail_export.export_difference(compared[0], compared[1], calendars[calendar_id])
            return trail_export.export_past(past)
        pack = reverse("admin:triggers_evidencepack_download", query={"calendar": calendar_id})
        buttons: list[str] = [display.link_button(pack, _("Evidence pack"))]
        if compared:
            found = history.difference(*compared)
            page |= {"compared": compared, "difference": found}
            page["settings"] = [_setting_row(**each) for each in found.settings]
            buttons.append(self._export_button(_("Export CSV"), past, since))
        if past.exists:
            buttons.append(self._export_button(_("Export the calendar") if since else _("Export CSV"), past))
        return self.render(
            request,
            "calendars/past.html",
            past=past,
            days_off=spell_weekdays(past.weekly_days_off),
            buttons=buttons,
            **page,
            **grid.context(grid.chosen_year(request, past.at.year), past.days, past.weekly_days_off),
        )

    def _export_button(self, label: Any, past: history.PastCalendar, since: datetime | None = None) -> str:
        """The link names the moment shown, since "now" will have moved on when it is followed."""
        query = {"calendar": past.calendar_id, "at": past.at.isoformat(), "as": "csv"}
        query |= {"since": since.isoformat()} if since else {}
        return display.link_button(reverse("admin:calendars_calendarchange_past", query=query), label)


def _setting_row(field: str, before: Any, after: Any) -> list[Any]:
    return [SETTING_LABELS[field], *(_spell(field, each) for each in (before, after))]


def _spell(field: str, value: Any) -> Any:
    if isinstance(value, bool):
        return _("Yes") if value else _("No")
    if isinstance(value, list):
        value = spell_weekdays(value) if field == "weekly_days_off" else ", ".join(value)
    return value or display.NOTHING
