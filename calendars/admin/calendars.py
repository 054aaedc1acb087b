from typing import Any

from django.contrib import admin
from django.db.models import Count, Q, QuerySet
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.urls import reverse
from django.utils.html import format_html
from django.utils.translation import gettext_lazy as _
from django.utils.translation import ngettext

from calendars import exporting, includes, outcomes, running_out
from calendars.admin import grid
from calendars.admin.forms import CalendarForm, NewCalendarForm, author_of
from calendars.admin.import_pages import ImportPages
from calendars.admin.review import ReviewRoutes, review_context
from calendars.admin.sources import SourcePages
from calendars.models import Calendar, CalendarRequest
from calendars.workdays import WEEKDAY_NAMES, spell_weekdays
from tenants import editing
from tenants.access.rights import Right
from tenants.admin import display
from tenants.admin.routes import PAGE, route
from tenants.admin.workspace import actor_of, require_workspace
from tenants.models import Folder


def _triggers_link(calendar: Any, label: Any) -> str:
    """A link to the calendar's triggers. If the folder switcher hides some, the link counts the others."""
    url = reverse("admin:triggers_trigger_changelist", query={"calendar": calendar.pk})
    if calendar.listed_count == calendar.trigger_count:
        return display.link(url, label)
    some = _("%(count)d in the folders shown") % {"count": calendar.listed_count}
    return format_html("{} ({})", label, display.link(url, some) if calendar.listed_count else some)


@admin.register(Calendar)
class CalendarAdmin(ImportPages, SourcePages, ReviewRoutes):
    """The grid is a calendar's main page. Django's change form holds only its name and zone."""

    list_display = ("title", "days_off", "zone", "dates_until", "users")
    list_display_links = None
    search_fields = ("name",)
    empty_text = _("A calendar lists the days on which its triggers start nothing.")
    delete_confirmation_template = "calendars/delete.html"
    deletion_note = _("The audit log keeps a record of each date.")

    def note_on_deleting(self, rows: QuerySet[Calendar]) -> str:
        if not rows.filter(needs_approval=True).exists():
            return super().note_on_deleting(rows)
        waits = _("A calendar that needs approval stays until a second person approves its deletion.")
        return f"{self.deletion_note} {waits}"

    def get_queryset(self, request: HttpRequest) -> QuerySet[Calendar]:
        workspace = require_workspace(request)
        folders = [workspace.folder] if workspace.folder else workspace.actor.visible(Folder.objects.all())
        counts = {
            "trigger_count": Count("triggers"),
            "listed_count": Count("triggers", filter=Q(triggers__folder__in=folders)),
        }
        calendars = super().get_queryset(request).prefetch_related("includes")
        return running_out.with_last_date(calendars.annotate(**counts).order_by("name"))

    @admin.display(description=_("name"), ordering="name")
    def title(self, calendar: Calendar) -> str:
        approval = [display.badge(_("Needs approval"))] * calendar.needs_approval
        title = display.joined([display.link_to(calendar, "days"), *approval], " ")
        included = ", ".join(each.name for each in calendar.includes.all())
        return display.with_note(title, _("Includes %s") % included) if included else title

    @admin.display(description=_("weekly days off"))
    def days_off(self, calendar: Calendar) -> str:
        return spell_weekdays(calendar.weekly_days_off) or display.NOTHING

    @admin.display(description=_("time zone"))
    def zone(self, calendar: Calendar) -> str:
        return calendar.zone.key if calendar.timezone else display.with_note(calendar.zone, _("The tenant's"))

    @admin.display(description=_("last date"), ordering="last_date")
    def dates_until(self, calendar: Any) -> str:
        if calendar.last_date is None:
            return str(_("No dates yet"))
        warned = calendar.trigger_count and running_out.warning(calendar, calendar.last_date)
        return display.joined(
            [calendar.last_date, *[display.badge(_("Running out"), "warn")] * bool(warned)], " "
        )

    @admin.display(description=_("triggers"), ordering="trigger_count")
    def users(self, calendar: Any) -> str:
        return _triggers_link(calendar, calendar.trigger_count) if calendar.trigger_count else "0"

    def get_form(self, request: HttpRequest, obj: Calendar | None = None, *args: Any, **kwargs: Any) -> Any:
        return super().get_form(
            request, obj, *args, **kwargs | {"form": CalendarForm if obj else NewCalendarForm}
        )

    def get_fields(self, request: HttpRequest, obj: Calendar | None = None) -> list[str]:
        if obj is None:
            return ["name", "weekly_days_off", "timezone", "includes"]
        may_change = self.has_change_permission(request, obj)
        return [
            "name",
            "timezone",
            *["move_triggers"] * may_change,
            "includes",
            "needs_approval",
            *["reason"] * may_change,
        ]

    def save_model(self, request: HttpRequest, obj: Any, form: Any, change: bool) -> None:
        form.actor = author_of(request)
        super().save_model(request, obj, form, change)

    def delete_model(self, request: HttpRequest, obj: Any) -> None:
        editing.delete(author_of(request), obj)

    def _to_grid(self, request: HttpRequest, obj: Calendar) -> HttpResponse:
        return HttpResponseRedirect(self.url("days", obj.pk))

    response_post_save_add = response_post_save_change = _to_grid

    def page_buttons(self, request: HttpRequest, obj: Calendar) -> list[str]:
        return [display.link_button(self.url("days", obj.pk), _("Days"))]

    @route(Right.READ, methods=PAGE)
    def days(self, request: HttpRequest, calendar: Any) -> HttpResponse:
        editing_context = review_context(calendar)
        calendar.refresh_from_db(fields=["weekly_days_off"])  # like the dates, after the version
        year = grid.chosen_year(request, calendar.today.year)
        days = calendar.days.filter(date__year=year).select_related("inherited_from")
        in_use = ngettext("%d trigger uses it", "%d triggers use it", calendar.trigger_count)
        return self.render(
            request,
            "calendars/days.html",
            title=calendar.name,
            editable=self.has_change_permission(request, calendar),
            weekdays=WEEKDAY_NAMES,
            warning=calendar.trigger_count and running_out.warning(calendar, calendar.last_date),
            users=_triggers_link(calendar, in_use % calendar.trigger_count),
            buttons=self._grid_buttons(request, calendar),
            **editing_context,
            weekdays_not_inherited={
                each: spell_weekdays(days) for each, days in includes.weekdays_not_inherited(calendar).items()
            },
            requests=actor_of(request)
            .visible(CalendarRequest.objects.filter(calendar_id=calendar.pk, state__in=CalendarRequest.OPEN))
            .order_by("pk")
            .defer("change", "effects"),
            **grid.context(year, days, calendar.weekly_days_off, outcomes.inherited_by(calendar)),
        )

    @route(Right.READ, methods=PAGE)
    def export(self, request: HttpRequest, calendar: Calendar) -> HttpResponse:
        return exporting.download(calendar, "csv" if request.GET.get("as") == "csv" else "ics")

    def _grid_buttons(self, request: HttpRequest, calendar: Calendar) -> list[str]:
        operates, audits = (self.allows(request, right, calendar) for right in (Right.OPERATE, Right.AUDIT))

        def about(page: str) -> str:
            return reverse(f"admin:{page}", query={"calendar": calendar.pk})

        links = [
            (operates, self.url("import_days", calendar.pk), _("Import")),
            (bool(calendar.source), self.url("source", calendar.pk), _("Source")),
            (actor_of(request).has_anywhere(Right.OPERATE), about("triggers_feed_add"), _("Subscribe")),
            (True, self.url("export", calendar.pk) + "?as=ics", _("Export iCalendar")),
            (True, self.url("export", calendar.pk) + "?as=csv", _("Export CSV")),
            (audits, about("calendars_calendarchange_changelist"), _("Changes")),
            (audits, about("triggers_evidencepack_download"), _("Evidence pack")),
            (operates, self.url("change", calendar.pk), _("Settings")),
        ]
        return [display.link_button(url, label) for offered, url, label in links if offered]
