"""The Triggers page, a trigger's own page, the forecast, and their buttons."""

from dataclasses import replace
from typing import Any

from django import forms
from django.contrib import admin, messages
from django.contrib.admin.views.main import ChangeList
from django.core.exceptions import PermissionDenied, ValidationError
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.translation import gettext_lazy as _
from django.utils.translation import ngettext

from calendars.history import NEEDS_WHOLE_TENANT
from core.limits import MAX_REASON
from tenants import clock
from tenants.access.rights import Right
from tenants.admin import bulk
from tenants.admin.bulk import BulkAction
from tenants.admin.display import link_button
from tenants.admin.routes import PAGE, by_id, route
from tenants.admin.saving import EditorAdmin
from tenants.admin.workspace import actor_of, require_workspace
from tenants.models import Folder, Tenant
from triggers import control
from triggers.admin import chain_page, feedback, pages, simulator
from triggers.admin.fields import WallClockField
from triggers.admin.listing import page as list_page
from triggers.admin.listing.filters import CalendarFilter, ProcessFilter, StateFilter
from triggers.admin.week import week
from triggers.models import Firing, Kind, Outcome, Trigger
from triggers.reports import calendar_links, followers
from triggers.schedule.wall_clock import at_local


def _why_not_enabled(trigger: Trigger) -> Any:
    return _("Enabled already.") if trigger.enabled and not trigger.error else ""


def _why_not_disabled(trigger: Trigger) -> Any:
    return "" if trigger.enabled else _("Disabled already.")


def _jobs_started(firings: list[Firing]) -> str:
    made = sum(firing.jobs_created for firing in firings)
    said = ngettext("Started %d job.", "Started %d jobs.", made) % made
    added = sum(firing.outcome == Outcome.ADDED for firing in firings)
    return f"{said} {ngettext('Added %d item.', 'Added %d items.', added) % added}" if added else said


@admin.register(Trigger)
class TriggerAdmin(EditorAdmin):
    change_list_template = "triggers/list.html"
    list_filter = (StateFilter, ProcessFilter, CalendarFilter)
    search_fields = ("name", "description", "process__name", "queue__name")
    actions = ("enable_selected", "disable_selected", "start_selected")
    deletion_note = _(
        "Firings are deleted too. Jobs already made carry on. To stop for a while, disable instead."
    )

    def get_changelist(self, request: HttpRequest, **kwargs: Any) -> type[ChangeList]:
        return list_page.TriggerList

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        response = super().changelist_view(request, extra_context)
        context = getattr(response, "context_data", {})  # a bulk action answers with a redirect
        if changelist := context.get("cl"):
            context |= list_page.context(require_workspace(request), changelist)
        return response

    def has_outgrown(self, selection: bulk.Selection) -> bool:
        unasked = bulk.CONFIRMATIONS.isdisjoint(selection.request.POST)
        return bool(unasked and self._about_followers(selection)) or super().has_outgrown(selection)

    def confirm(self, selection: bulk.Selection) -> HttpResponse:
        if said := self._about_followers(selection):
            selection.action = replace(selection.action, note=" ".join(said))
        return super().confirm(selection)

    def _about_followers(self, selection: bulk.Selection) -> list[str]:
        request = selection.request
        if request.POST.get("action") != "disable_selected":
            return []
        followed = (
            self.get_queryset(request).filter(pk__in=selection.ids, enabled=True).exclude(followers=None)
        )
        return list(followers.warnings_about(actor_of(request), list(followed)).values())

    def add_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        if not self.has_add_permission(request):
            raise PermissionDenied
        return redirect("admin:triggers_timetrigger_add")

    def change_view(self, request: HttpRequest, object_id: str, *args: Any, **kwargs: Any) -> HttpResponse:
        return redirect(self.url("detail", self.find(request, object_id).pk))

    @route(Right.READ, methods=PAGE)
    def detail(self, request: HttpRequest, trigger: Trigger) -> HttpResponse:
        context = pages.detail(actor_of(request), trigger, clock.now(), request.GET)
        context["buttons"] = self.history_button(request, trigger)
        return self.render(request, "triggers/detail.html", title=trigger.name, original=trigger, **context)

    @route(Right.READ, methods=PAGE)
    def chain(self, request: HttpRequest, trigger: Trigger) -> HttpResponse:
        context = chain_page.context(actor_of(request), trigger, request.GET)
        title = _("Chain of %s") % trigger
        return self.render(request, "triggers/chains/chain.html", title=title, original=trigger, **context)

    @route(Right.READ, methods=PAGE)
    def simulate(self, request: HttpRequest, trigger: Trigger) -> HttpResponse:
        if trigger.kind != Kind.QUEUE:
            raise Http404
        context = simulator.page(trigger, request.GET)
        context["may_operate"] = self.allows(request, Right.OPERATE, trigger)
        context["buttons"] = [link_button(self.url("detail", trigger.pk), _("Back to the trigger"))]
        return self.render(request, "triggers/simulator.html", title=_("Simulate %s") % trigger, **context)

    @route(Right.READ, detail=False, methods=PAGE)
    def forecast(self, request: HttpRequest) -> HttpResponse:
        triggers = require_workspace(request).narrow(self.get_queryset(request))
        context = week(actor_of(request), triggers, request.GET)
        context["buttons"] = [link_button(reverse("admin:triggers_feed_changelist"), _("Feeds"))]
        return self.render(request, "triggers/forecast.html", title=_("Forecast"), **context)

    @route(Right.READ, methods=PAGE)
    def occurrences(self, request: HttpRequest, trigger: Trigger) -> HttpResponse:
        firing = _not_run(trigger, request.GET.get("firing"))
        context = pages.occurrences(actor_of(request), firing, request.GET)
        return self.render(
            request, "triggers/occurrences.html", title=trigger.name, original=trigger, **context
        )

    @route(Right.AUDIT, methods=PAGE)
    def calendar_change(self, request: HttpRequest, trigger: Trigger) -> HttpResponse:
        """Leads from a skipped or moved firing to the change that made its day non-working."""
        change = calendar_links.cause_of(by_id(trigger.firings.all(), request.GET.get("firing")))
        if change is None:
            raise ValidationError(_("No recorded calendar change made that day non-working."))
        if not actor_of(request).can(Right.AUDIT, change):
            raise ValidationError(NEEDS_WHOLE_TENANT)
        return redirect("admin:calendars_calendarchange_change", change.pk)

    @route(Right.OPERATE)
    def start(self, request: HttpRequest, trigger: Trigger) -> None:
        feedback.report(request, control.start_now(actor_of(request), trigger))

    @route(Right.OPERATE)
    def run_occurrence(self, request: HttpRequest, trigger: Trigger) -> None:
        firing = _not_run(trigger, request.POST.get("firing"))
        instant = forms.DateTimeField(required=False).clean(request.POST.get("scheduled_for"))
        feedback.report(request, control.run_occurrence(actor_of(request), firing, instant))

    @route(Right.OPERATE)
    def enable(self, request: HttpRequest, trigger: Trigger) -> None:
        if reason := _why_not_enabled(trigger):
            messages.info(request, f"{trigger}: {reason}")
            return
        self.enable_selected(request, trigger)
        messages.success(request, _("Enabled “%s”.") % trigger)

    @route(Right.OPERATE)
    def disable(self, request: HttpRequest, trigger: Trigger) -> None:
        if reason := _why_not_disabled(trigger):
            messages.info(request, f"{trigger}: {reason}")
            return
        self.disable_selected(request, trigger)
        messages.success(request, _("Disabled “%s”.") % trigger)

    @route(Right.OPERATE, detail=False)
    def pause(self, request: HttpRequest) -> None:
        reason = forms.CharField(required=False, max_length=MAX_REASON).clean(request.POST.get("reason"))
        actor, end = actor_of(request), WallClockField(required=False).clean(request.POST.get("until"))
        if end and end.tzinfo is None:
            end = at_local(actor.tenant.zone, end.date(), end.time())
        control.set_paused(actor.because(reason), _scope(request), True, end)

    @route(Right.OPERATE, detail=False)
    def resume(self, request: HttpRequest) -> None:
        scope = _scope(request)
        control.set_paused(actor_of(request), scope, False)
        messages.success(request, _("The pause of %s has ended.") % scope)

    @BulkAction(
        _("Enable"),
        "change",
        question=_("Enable %(count)s %(things)s?"),
        done=_("Enabled %(count)s %(things)s."),
        why_not=_why_not_enabled,
    )
    def enable_selected(self, request: HttpRequest, trigger: Trigger) -> None:
        control.set_enabled(actor_of(request), trigger, True)

    @BulkAction(
        _("Disable"),
        "change",
        question=_("Disable %(count)s %(things)s?"),
        done=_("Disabled %(count)s %(things)s."),
        why_not=_why_not_disabled,
    )
    def disable_selected(self, request: HttpRequest, trigger: Trigger) -> None:
        control.set_enabled(actor_of(request), trigger, False)

    @BulkAction(
        _("Start now"),
        "change",
        question=_("Start %(count)s %(things)s now?"),
        done=_jobs_started,
        asks_in_a_dialog=_("Start every selected trigger now?"),
    )
    def start_selected(self, request: HttpRequest, trigger: Trigger) -> Firing:
        firing = control.start_now(actor_of(request), trigger)
        if not firing.jobs_created and firing.outcome != Outcome.ADDED:
            raise ValidationError(_("Started nothing: %s") % firing.reason)
        return firing


def _not_run(trigger: Trigger, firing_id: str | None) -> Firing:
    firing = by_id(trigger.firings.all(), firing_id)
    if not firing.runnable_by_hand:
        raise Http404
    return firing


def _scope(request: HttpRequest) -> Tenant | Folder:
    actor, folder_id = actor_of(request), request.POST.get("folder")
    return by_id(actor.visible(Folder.objects.all()), folder_id) if folder_id else actor.tenant
