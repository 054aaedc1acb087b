from typing import Any

from django import forms
from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.utils.translation import gettext_lazy as _

from calendars.models import Calendar
from tenants.access.actor import Actor
from tenants.access.rights import Right
from tenants.admin import display
from tenants.admin.base import ScopedAdmin
from tenants.admin.forms import posted
from tenants.admin.routes import route
from tenants.admin.workspace import actor_of, require_workspace
from tenants.models import Folder
from triggers.feeds import access
from triggers.models import Feed


def what_it_shows(subject: Calendar | Folder) -> str:
    return str(_("Dates of %s") if isinstance(subject, Calendar) else _("Coming runs in %s")) % subject


class FeedForm(forms.Form):
    shows = forms.ChoiceField(label=_("Shows"))
    name = forms.CharField(
        label=_("Name"), max_length=100, help_text=_("Who will use it, so that you know which one to revoke.")
    )

    def __init__(self, actor: Actor, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        calendars = actor.visible(Calendar.objects.all())
        folders = actor.visible(Folder.objects.all(), access.NEEDED)
        self.subjects: dict[str, Calendar | Folder] = {f"calendar-{each.pk}": each for each in calendars}
        self.subjects |= {f"folder-{each.pk}": each for each in folders}
        field: Any = self.fields["shows"]
        field.choices = [
            ("", _("Choose…")),
            *((key, what_it_shows(each)) for key, each in self.subjects.items()),
        ]

    def clean_shows(self) -> dict[str, Calendar | Folder]:
        key = self.cleaned_data["shows"]
        return {key.partition("-")[0]: self.subjects[key]}


@admin.register(Feed)
class FeedAdmin(ScopedAdmin):
    list_display = ("name", "shows", "made_by", "state", "last_read")
    list_display_links = None
    fields = ("name", "shows", "made_by", "created_at", "last_read_at", "revoked_at")
    readonly_fields = ("shows",)
    search_fields = ("name", "made_by")
    ordering = ("-id",)
    empty_text = _(
        "A feed shows a calendar's dates, or a folder's coming runs, in Outlook or Google Calendar. "
        "Anyone who has its secret address can read it."
    )

    def get_queryset(self, request: HttpRequest) -> QuerySet[Feed]:
        return access.visible(actor_of(request)) & super().get_queryset(request)

    def has_add_permission(self, request: HttpRequest) -> bool:
        return self.allows(request, access.NEEDED)

    def prepare_rows(self, request: HttpRequest, rows: list[Any]) -> None:
        states = access.states(rows)
        for feed in rows:
            feed.found_state = states[feed.pk]

    def row_buttons(self, request: HttpRequest, obj: Feed) -> list[str]:
        if obj.revoked_at or not access.may_revoke(actor_of(request), obj):
            return []
        question = _("Revoke %s? Apps that subscribe to it get no more updates, and may not say so.") % obj
        url = self.url("revoke", obj.pk)
        return [display.post_button(url, _("Revoke"), tone="danger", confirm=question, about=obj)]

    def add_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        """`?calendar=ID` chooses that calendar. Otherwise the folder that the user works in is chosen."""
        if not self.has_add_permission(request):
            raise PermissionDenied(access.MAY_NOT_CREATE)
        workspace = require_workspace(request)

        def create(values: dict[str, Any]) -> HttpResponse:
            feed, path = access.create(workspace.actor, values["name"], **values["shows"])
            page = {"title": feed.name, "shows": self.shows(feed), "url": request.build_absolute_uri(path)}
            return self.show_secret(request, "triggers/feeds/new.html", **page)

        folder, calendar = workspace.folder, request.GET.get("calendar")
        chosen = f"calendar-{calendar}" if calendar else folder and f"folder-{folder.pk}"
        form = FeedForm(workspace.actor, posted(request), initial={"shows": chosen})
        words: dict[str, Any] = {"title": _("Add feed"), "intro": self.empty_text, "submit": _("Create feed")}
        return self.form_page(request, form, create, **words)

    @route(Right.READ)
    def revoke(self, request: HttpRequest, feed: Feed) -> None:
        access.revoke(actor_of(request), feed)
        messages.success(request, _("Feed %s is revoked.") % feed)

    @admin.display(description=_("shows"))
    def shows(self, feed: Feed) -> str:
        return what_it_shows(feed.subject)

    @admin.display(description=_("state"))
    def state(self, feed: Any) -> str:
        if feed.found_state == access.State.STOPPED:
            return display.with_note(
                display.badge(feed.found_state.label, "warn"), _("Its maker no longer has the role for it")
            )
        badge = display.state_badge(feed.found_state)
        return display.with_note(badge, display.moment(feed.revoked_at)) if feed.revoked_at else badge

    @admin.display(description=_("last read"), ordering="last_read_at")
    def last_read(self, feed: Feed) -> str:
        return display.moment(feed.last_read_at) if feed.last_read_at else str(_("Never"))
