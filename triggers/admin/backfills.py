"""The page that previews and starts a backfill, and the page that follows one."""

from typing import Any

from django import forms
from django.contrib import admin, messages
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.crypto import salted_hmac
from django.utils.translation import gettext_lazy as _

from tenants.access.rights import Right
from tenants.admin import display
from tenants.admin.base import ScopedAdmin, ShowingAdmin
from tenants.admin.forms import posted
from tenants.admin.routes import route
from tenants.admin.workspace import actor_of
from triggers.models import Backfill, BackfillState, Trigger
from triggers.models.backfill import MAX_OCCURRENCES
from triggers.runs.waiting import why_runs_wait
from triggers.time import backfill as backfills
from triggers.time import backfill_plan

RUNS_SHOWN = 100


class BackfillForm(forms.Form):
    date_from = forms.DateField(label=_("First date"), widget=forms.TextInput({"type": "date"}))
    date_to = forms.DateField(
        label=_("Last date"),
        widget=forms.TextInput({"type": "date"}),
        help_text=_("Both are included, and are dates in the trigger's time zone."),
    )
    at_once = forms.IntegerField(label=_("Runs at a time"), initial=1, min_value=1, max_value=MAX_OCCURRENCES)
    rerun = forms.BooleanField(label=_("Also run those that have succeeded"), required=False)


def start_page(pages: ScopedAdmin, request: HttpRequest, trigger: Trigger) -> HttpResponse:
    """Start carries a digest of the preview. If the runs would now be others, it shows those instead."""
    form = BackfillForm(posted(request))
    back = reverse("admin:triggers_trigger_detail", args=[trigger.pk])
    page: dict[str, Any] = {"title": _("Backfill"), "original": trigger, "back": back}

    def preview_or_start(values: dict[str, Any]) -> HttpResponse:
        plan = backfill_plan.plan(trigger, values["date_from"], values["date_to"], rerun=values["rerun"])
        digest = salted_hmac(
            "backfill", repr((plan.to_run, values["at_once"])), algorithm="sha256"
        ).hexdigest()
        if request.POST.get("start") == digest:
            started = backfills.start(actor_of(request), trigger, **values)
            return redirect("admin:triggers_backfill_change", started.pk)
        preview = {"plan": plan, "digest": digest, "changed": "start" in request.POST}
        return pages.render(request, "triggers/backfills/start.html", form=form, **page, **preview)

    return pages.form_page(request, form, preview_or_start, "triggers/backfills/start.html", **page)


@admin.register(Backfill)
class BackfillAdmin(ShowingAdmin):
    list_display = ("__str__", "condition", "started_by", "created_at")
    ordering = ("-id",)
    sortable_by = ()
    empty_text = _("A backfill runs a time trigger for past dates. Start one from the trigger's page.")

    def get_queryset(self, request: HttpRequest) -> QuerySet[Backfill]:
        return super().get_queryset(request).select_related("trigger__folder")

    def row_buttons(self, request: HttpRequest, obj: Backfill) -> list[str]:
        if obj.ended_at or not self.allows(request, Right.OPERATE, obj):
            return []
        question = _("Cancel the backfill? Its pending jobs are stopped, and running ones go on.")
        return [display.post_button(self.url("cancel", obj.pk), _("Cancel"), confirm=question, about=obj)]

    def show(self, request: HttpRequest, backfill: Backfill) -> HttpResponse:
        runs = list(backfill.runs.reverse()[:RUNS_SHOWN])[::-1]
        return self.render(
            request,
            "triggers/backfills/backfill.html",
            original=backfill,
            title=str(backfill),
            progress=backfills.progress_of([backfill])[backfill.pk],
            held="" if backfill.ended_at else backfill_plan.why_held(backfill.trigger),
            waiting=next(iter(why_runs_wait(runs).values()), ""),
            runs=runs,
            trigger=backfill.trigger,
            buttons=self.page_buttons(request, backfill),
        )

    @route(Right.OPERATE)
    def cancel(self, request: HttpRequest, backfill: Backfill) -> None:
        backfills.cancel(actor_of(request), backfill)
        messages.success(
            request, _("The backfill is cancelled. Occurrences not started: %d.") % len(backfill.to_do)
        )

    @admin.display(description=_("state"))
    def condition(self, backfill: Backfill) -> str:
        return display.state_badge(BackfillState(backfill.state))
