"""The page of the source that a calendar follows."""

from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.utils.translation import gettext_lazy as _

from calendars import changes
from calendars.admin.forms import author_of
from calendars.models import Calendar
from calendars.sources import following, spec
from tenants.access.rights import Right
from tenants.admin import display
from tenants.admin.forms import ReasonForm, posted
from tenants.admin.routes import FORM, PAGE, route
from tenants.admin.saving import EditorAdmin
from tenants.admin.workspace import actor_of


class SourcePages(EditorAdmin):
    @route(Right.READ, methods=PAGE)
    def source(self, request: HttpRequest, calendar: Calendar) -> HttpResponse:
        operates = self.allows(request, Right.OPERATE, calendar)
        buttons = [
            display.post_button(self.url("read_source", calendar.pk), _("Read now")),
            display.link_button(self.url("stop_following", calendar.pk), _("Stop following")),
        ]
        return self.render(
            request,
            "calendars/source.html",
            title=_("Source"),
            original=calendar,
            calendar=calendar,
            status=following.status(actor_of(request), calendar),
            buttons=buttons if operates and calendar.source else [],
            import_url=operates and self.url("import_days", calendar.pk),
        )

    @route(Right.OPERATE)
    def read_source(self, request: HttpRequest, calendar: Calendar) -> None:
        seen = changes.version(calendar)
        if not following.read_now(actor_of(request), calendar).error:
            unchanged = changes.version(calendar) == seen
            messages.success(
                request, _("Read. No date was changed.") if unchanged else _("Read, and updated.")
            )

    @route(Right.OPERATE, methods=FORM)
    def stop_following(self, request: HttpRequest, calendar: Calendar) -> HttpResponse:
        back = self.url("source", calendar.pk)
        if not calendar.source:
            return HttpResponseRedirect(back)

        def stop(values: dict[str, Any]) -> HttpResponse:
            following.stop(author_of(request), calendar)
            return HttpResponseRedirect(back)

        intro = _("The dates that came from %s stay, and are no longer kept up to date.")
        return self.form_page(
            request,
            ReasonForm(posted(request)),
            stop,
            title=_("Stop following"),
            submit=_("Stop following"),
            intro=intro % spec.title(calendar.source),
            original=calendar,
            back=back,
        )
