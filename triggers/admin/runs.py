"""The list of runs, and a run's page."""

from collections import defaultdict
from datetime import timedelta
from functools import partial
from typing import Any

from django import forms
from django.contrib import admin, messages
from django.core.exceptions import ValidationError
from django.db.models import Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils import timezone
from django.utils.formats import date_format
from django.utils.translation import gettext_lazy as _
from django.utils.translation import ngettext

from core.errors import Conflict
from core.limits import MAX_REASON
from jobs import restarts
from jobs.admin.jobs import RestartForm
from jobs.models import Job
from jobs.waiting_reasons import why_waiting
from tenants import clock
from tenants.access.rights import Right
from tenants.admin import display
from tenants.admin.base import ShowingAdmin
from tenants.admin.forms import posted
from tenants.admin.lists import rough_count
from tenants.admin.routes import FORM, PAGE, route
from tenants.admin.workspace import actor_of, require_workspace
from tenants.models import Folder
from triggers.admin.fields import date_in
from triggers.chains.graph import Graph, Link
from triggers.models import Run, RunState, Trigger
from triggers.reports import punctuality
from triggers.runs import again, marking, restarting
from triggers.runs.waiting import why_runs_wait
from triggers.schedule.wall_clock import at_local

JOBS_SHOWN = 100
LOGS_SHOWN = 5


class MarkDoneForm(forms.Form):
    reason = forms.CharField(
        label=_("Why does it count as done?"), max_length=MAX_REASON, help_text=_("For the audit log.")
    )


class StateFilter(admin.SimpleListFilter):
    title = _("state")
    parameter_name = "state"

    def lookups(self, request: HttpRequest, model_admin: Any) -> Any:
        return RunState.choices

    def queryset(self, request: HttpRequest, queryset: QuerySet[Run]) -> QuerySet[Run]:
        # Naming every state lets the database read a page off the index of folders and states.
        return queryset.filter(state__in=[self.value()] if self.value() else RunState.values)


class DayFilter(admin.SimpleListFilter):
    """The list of days offers the past week. The form above the list chooses any other day."""

    title = _("day")
    parameter_name = "day"

    def lookups(self, request: HttpRequest, model_admin: Any) -> Any:
        today = timezone.localdate(clock.now())
        days = {today - timedelta(back) for back in range(7)} | {date_in(request.GET, "day") or today}
        return [(day.isoformat(), date_format(day, "D j M Y")) for day in sorted(days, reverse=True)]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Run]) -> QuerySet[Run]:
        if (day := date_in(request.GET, "day")) is None:
            return queryset.none() if self.value() else queryset
        start, end = (at_local(actor_of(request).tenant.zone, each) for each in (day, day + timedelta(1)))
        return queryset.filter(due_at__gte=start, due_at__lt=end)


@admin.register(Run)
class RunAdmin(ShowingAdmin):
    list_display = ("name", "condition", "due", "ended")
    list_filter = (StateFilter, DayFilter)
    list_before_template = "triggers/runs/filtered.html"
    list_refresh_seconds = 5
    search_fields = ("trigger_name",)
    search_help_text = _("Trigger or #number")
    numbered = True
    ordering = ("-id",)
    sortable_by = ()
    empty_text = _("A run is a firing of a trigger that made jobs, with every later attempt at them.")

    def get_queryset(self, request: HttpRequest) -> QuerySet[Run]:
        runs = super().get_queryset(request).filter(folder__in=self.ids_in_reach(request, Folder))
        return runs.prefetch_related("folder")

    def list_buttons(self, request: HttpRequest) -> list[str]:
        return [display.link_button(self.url("report"), _("Report"))]

    def prepare_rows(self, request: HttpRequest, rows: list[Any]) -> None:
        reasons = why_runs_wait(rows)
        for run in rows:
            run.waiting = reasons.get(run.pk, "")

    def row_buttons(self, request: HttpRequest, obj: Run) -> list[str]:
        return buttons_of(obj) if self.allows(request, Right.OPERATE, obj) else []

    def page_buttons(self, request: HttpRequest, obj: Run) -> list[str]:
        buttons = buttons_of(obj, with_again=True) if self.allows(request, Right.OPERATE, obj) else []
        links = Link.objects.filter(Q(from_trigger=obj.trigger_id) | Q(to_trigger=obj.trigger_id))
        return [*buttons, display.link_button(chain_url(obj), _("Chain"))] if links.exists() else buttons

    def show(self, request: HttpRequest, run: Run) -> HttpResponse:
        jobs = list(run.jobs.defer(*Job.ARGUMENTS)[:JOBS_SHOWN])
        self.prepare_rows(request, [run])
        return self.render(
            request,
            "triggers/runs/run.html",
            original=run,
            title=str(run),
            state=self.condition(run),
            refresh_seconds=0 if run.ended_at else 2,
            work=_by_first_attempt(jobs),
            job_count=rough_count(run.jobs),
            logged=[job for job in reversed(jobs) if job.started_at][:LOGS_SHOWN],
            may_operate=self.allows(request, Right.OPERATE, run),
            may_read_data=self.allows(request, Right.READ_DATA, run),
            buttons=self.page_buttons(request, run) + self.history_button(request, run),
        )

    @route(Right.READ, detail=False, methods=PAGE)
    def report(self, request: HttpRequest) -> HttpResponse:
        folders = require_workspace(request).narrow(actor_of(request).visible(Folder.objects.all()))
        dates = {name: date_in(request.GET, name) for name in ("date_from", "date_to")}
        page = partial(self.render, request, "triggers/runs/report.html", title=_("Report on runs"))
        if any(request.GET.get(name) and not day for name, day in dates.items()):
            return page(report=dates, problem=_("Give dates from 1970 to 2099."))
        try:
            made = punctuality.report(actor_of(request), list(folders), **dates)
        except ValidationError as refusal:
            return page(report=dates, problem=refusal.messages[0])
        if "csv" in request.GET:
            return punctuality.as_csv(made)  # type: ignore[return-value]
        return page(report=made)

    @route(Right.OPERATE, methods=FORM)
    def mark_done(self, request: HttpRequest, run: Run) -> HttpResponse:
        def mark(values: dict[str, Any]) -> HttpResponse:
            marking.mark_done(actor_of(request).because(values["reason"]), run)
            messages.success(request, _("The run is marked done."))
            return redirect(self._back(request, run))

        if request.method != "POST" and run.state != RunState.FAILED:
            raise Conflict(marking.NOT_FAILED)
        intro = _(
            "The run then counts as succeeded, and what waits for it goes on. Its jobs stay as they are."
        )
        return self._ask(request, run, MarkDoneForm(posted(request)), mark, _("Mark done"), intro=intro)

    @route(Right.OPERATE, methods=FORM)
    def restart(self, request: HttpRequest, run: Run) -> HttpResponse:
        def restart(values: dict[str, Any]) -> HttpResponse:
            made = len(restarting.restart_run(actor_of(request), run, accept_unknown_outcome=bool(values)))
            messages.success(request, ngettext("Restarted %d job.", "Restarted %d jobs.", made) % made)
            return redirect(self._back(request, run))

        if request.method != "POST" and (refusal := restarting.why_not_restartable(run)):
            raise Conflict(refusal)
        failed = restarting.failed_jobs(run).select_related("process__package", "package")
        jobs = list(failed.defer("output_arguments")[: restarting.MAX_RESTARTS_AT_ONCE])
        unknown = any(job.outcome_unknown for job in jobs)
        page = {
            "template": "triggers/runs/restart.html",
            "jobs": jobs,
            "unknown": unknown,
            "warnings": dict.fromkeys(warning for job in jobs for warning in restarts.warnings(job)),
        }
        form = (RestartForm if unknown else forms.Form)(posted(request))
        return self._ask(request, run, form, restart, _("Restart"), **page)

    @route(Right.OPERATE, methods=FORM)
    def again(self, request: HttpRequest, run: Run) -> HttpResponse:
        def repeat(values: dict[str, Any]) -> HttpResponse:
            new = again.run_again(actor_of(request), run)
            messages.success(request, _("%s has begun.") % new)
            return redirect(chain_url(new))

        if request.method != "POST" and (refusal := again.why_not(run)):
            raise Conflict(refusal)
        behind = Graph.around([run.trigger_id]).behind(run.trigger_id)
        steps = list(actor_of(request).visible(Trigger.objects.filter(pk__in=behind)))
        page = {"template": "triggers/runs/again.html", "steps": steps + [None] * (len(behind) - len(steps))}
        return self._ask(request, run, forms.Form(posted(request)), repeat, _("Run again from here"), **page)

    def _ask(
        self, request: HttpRequest, run: Run, form: Any, act: Any, verb: Any, **page: Any
    ) -> HttpResponse:
        back = self._back(request, run)
        return self.form_page(request, form, act, original=run, title=verb, submit=verb, back=back, **page)

    def _back(self, request: HttpRequest, run: Run) -> str:
        return chain_url(run) if request.GET.get("from") == "chain" else self.url("change", run.pk)

    @admin.display(description=_("run"))
    def name(self, run: Run) -> str:
        return str(run)

    @admin.display(description=_("state"))
    def condition(self, run: Run) -> str:
        note = _("Marked done by %s.") % run.marked_done_by if run.marked_done_at else run.info
        note = note or getattr(run, "waiting", "")
        return display.with_note(display.state_badge(RunState(run.state)), note)

    @admin.display(description=_("for"))
    def due(self, run: Run) -> str:
        return display.with_note(display.moment(run.due_at), run.started_by)

    @admin.display(description=_("ended"))
    def ended(self, run: Run) -> str:
        return display.moment(run.ended_at)


def chain_url(run: Run) -> str:
    return reverse("admin:triggers_trigger_chain", args=[run.trigger_id], query={"run": run.pk})


def buttons_of(run: Run, *, with_again: bool = False, query: str = "") -> list[str]:
    """The buttons that apply to a run. The caller checks that the user may operate it."""
    failed, repeatable = run.state == RunState.FAILED, not again.why_not(run)
    offered = (
        ("restart", _("Restart"), failed and repeatable),
        ("mark_done", _("Mark done"), failed),
        ("again", _("Run again from here"), with_again and repeatable),
    )
    return [
        display.link_button(reverse(f"admin:triggers_run_{name}", args=[run.pk]) + query, label)
        for name, label, applies in offered
        if applies
    ]


def _by_first_attempt(jobs: list[Job]) -> list[list[tuple[Job, str]]]:
    """The attempts at each job of the run, each with why it waits or how it ended."""
    reasons, work = why_waiting(jobs), defaultdict(list)
    for job in jobs:
        work[job.first_attempt_id or job.pk].append((job, reasons.get(job.pk, job.info)))
    return list(work.values())
