"""The list of jobs, a job's page, and their buttons."""

from collections import Counter
from typing import Any

from django import forms
from django.contrib import admin, messages
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect
from django.utils.http import content_disposition_header
from django.utils.translation import gettext_lazy as _

from core.db import text_search
from core.errors import Conflict
from jobs import actions, logs, restarts
from jobs.admin import job_list, job_page
from jobs.admin.job_files import FilePages, files_of
from jobs.admin.log_search import LogSearchPages
from jobs.holds import locks
from jobs.models import ON_A_ROBOT, Job, JobState, StopStrategy
from jobs.robots.silence import silence_notices
from jobs.waiting_reasons import waits_among
from tenants.access.rights import Right
from tenants.admin import display
from tenants.admin.base import ShowingAdmin
from tenants.admin.bulk import BulkAction
from tenants.admin.forms import ReasonForm, posted
from tenants.admin.lists import rough_count
from tenants.admin.routes import FORM, PAGE, route
from tenants.admin.workspace import actor_of
from tenants.models import Folder

ITEMS_SHOWN = 10
REFRESH_SECONDS = 2


class RestartForm(forms.Form):
    accept_unknown_outcome = forms.BooleanField(label=_("I have checked, and want to run it again"))


def _tally(stopped: list[Job]) -> str:
    states = Counter(
        _("Will be told if its robot comes back") if job.outcome_unknown else JobState(job.state).label
        for job in stopped
    )
    return " ".join(f"{label}: {count}." for label, count in states.items())


def _why_not_killed(job: Job) -> object:
    if job.ended_at and not job.may_be_running:
        return _("Already ended, as %s.") % JobState(job.state).label
    return _("Already being killed.") if job.stop_strategy == StopStrategy.KILL else ""


def _why_not_stopped(job: Job) -> object:
    return _why_not_killed(job) or (job.stop_strategy and _("Already asked to stop."))


@admin.register(Job)
class JobAdmin(FilePages, LogSearchPages, ShowingAdmin):
    data_fields = ("input_arguments", "output_arguments")
    list_display = (
        job_list.name,
        job_list.condition,
        job_list.origin,
        "hostname",
        job_list.created,
    )
    list_filter = (job_list.StateFilter, "process")
    list_before_template = "jobs/job_counts.html"
    list_refresh_seconds = 5
    list_disable_select_all = True
    search_fields = ("process_name", "trigger_name", "hostname")
    search_help_text = _("Process, trigger, hostname or #number")
    numbered = True
    ordering = ("-id",)
    sortable_by = ()
    actions = ("stop_selected", "kill_selected")
    empty_text = _("A job is one execution of a process. Start one from Processes, or add a trigger.")

    def get_queryset(self, request: HttpRequest) -> QuerySet[Job]:
        jobs = super().get_queryset(request).filter(folder__in=self.ids_in_reach(request, Folder))
        return jobs.defer(*self.data_fields).prefetch_related("folder", "process__package")

    def get_search_results(self, request: HttpRequest, queryset: Any, search_term: str) -> tuple[Any, bool]:
        # The end of a job's name singles it out, which spares a search of the whole history.
        text = search_term.strip()
        if number := text_search.number_in(text.rpartition(" ")[2]):
            named = queryset.filter(pk=number)
            if any(str(job).casefold().endswith(text.casefold()) for job in named):
                return named, False
        return super().get_search_results(request, queryset, search_term)

    def get_changelist_instance(self, request: HttpRequest) -> Any:
        page = super().get_changelist_instance(request)
        jobs = page.get_queryset(request, exclude_parameters=["state"])
        page.counts = job_list.counts_by_state(jobs, jobs.filter(state__in=job_list.ENDED))
        return page

    def prepare_rows(self, request: HttpRequest, rows: list[Any]) -> None:
        waits, silences, later = waits_among(rows), silence_notices(rows), restarts.overtaking(rows)
        for job in rows:
            job.waiting, job.hold = waits.get(job.pk, ("", None))
            job.overtaken = job.pk in later
            job.robot_silence = silences.get(job.pk, "")

    def row_buttons(self, request: HttpRequest, obj: Job) -> list[str]:
        if not self.allows(request, Right.OPERATE, obj):
            return []
        buttons: list[str] = [
            display.post_button(self.url(name, obj.pk), label, confirm=question % obj, about=obj)
            for name, label, question in _choices_for(obj)
        ]
        return [*buttons, self._restart_button(obj)] if obj.ended_at and obj.process_id else buttons

    def page_buttons(self, request: HttpRequest, obj: Job) -> list[str]:
        buttons = [] if obj.is_waiting_retry else self.row_buttons(request, obj)  # Its notice has them.
        if buttons and obj.outcome_unknown and obj.held_locks.exists():
            buttons.append(display.link_button(self.url("release_locks", obj.pk), _("Release locks")))
        return buttons

    def _restart_button(self, job: Job) -> str:
        """The button restarts at once, or leads to a page of warnings if there are any."""
        url, label = self.url("restart", job.pk), _("Restart")
        if job.outcome_unknown or getattr(job, "overtaken", False) or restarts.warnings(job):
            return display.link_button(url, label)
        return display.post_button(url, label, confirm=_("Run %s again, as a new attempt?") % job, about=job)

    def show(self, request: HttpRequest, job: Any) -> HttpResponse:
        self.prepare_rows(request, [job])
        attempts = job_page.attempts_of(job)
        is_live = job.ended_at is None or job.outcome_unknown or attempts["retry"]
        return self.render(
            request,
            "jobs/job.html",
            original=job,
            title=str(job),
            state=JobState(job.state),
            origin=job_list.origin(job),
            run_time=job_list.run_time(job),
            buttons=self.page_buttons(request, job) + self.history_button(request, job),
            may_read_data=self.allows(request, Right.READ_DATA, job),
            refresh_seconds=REFRESH_SECONDS if is_live else 0,
            may_operate=self.allows(request, Right.OPERATE, job),
            held_by=job_page.links_to(actor_of(request), job.hold),
            **attempts,
            **files_of(job),
            **_items_of(request, job),
        )

    @route(Right.READ_DATA, methods=PAGE)
    def log(self, request: HttpRequest, job: Job) -> HttpResponse:
        """The log from `start` on, for the page that follows it."""
        start = request.GET.get("start", "")[:18]
        text, end = logs.read(job, int(start) if start.isdecimal() else 0)
        return JsonResponse(
            {"text": text, "next": end, "ended": bool(job.ended_at and not job.outcome_unknown)}
        )

    @route(Right.READ_DATA, methods=PAGE)
    def log_file(self, request: HttpRequest, job: Job) -> HttpResponse:
        headers = {"Content-Disposition": content_disposition_header(True, f"job-{job.pk}.log")}
        return HttpResponse(logs.read(job)[0], content_type="text/plain; charset=utf-8", headers=headers)

    @route(Right.OPERATE)
    def stop(self, request: HttpRequest, job: Job) -> None:
        messages.success(request, _tally([self.stop_selected(request, job)]))

    @route(Right.OPERATE)
    def kill(self, request: HttpRequest, job: Job) -> None:
        messages.success(request, _tally([self.kill_selected(request, job)]))

    @route(Right.OPERATE)
    def resume(self, request: HttpRequest, job: Job) -> None:
        actions.resume_job(actor_of(request), job)
        messages.success(request, _("%s is resumed, and waits for a robot.") % job)

    @route(Right.OPERATE)
    def retry_now(self, request: HttpRequest, job: Job) -> None:
        actions.retry_now(actor_of(request), job)
        messages.success(request, _("%s no longer waits for its delay.") % job)

    @route(Right.OPERATE)
    def cancel_retry(self, request: HttpRequest, job: Job) -> None:
        actions.cancel_retry(actor_of(request), job)
        messages.success(request, _("The retry is cancelled, and no further attempt is made."))

    @route(Right.OPERATE, methods=FORM)
    def release_locks(self, request: HttpRequest, job: Job) -> HttpResponse:
        def release(values: dict[str, Any]) -> HttpResponse:
            locks.release(actor_of(request).because(values["reason"]), job)
            messages.success(request, _("The locks of %s are released.") % job)
            return redirect(self.url("change", job.pk))

        if request.method != "POST" and (refusal := locks.why_not_released(job)):
            raise Conflict(refusal)
        intro = _("Check first that its script is no longer running. Other jobs can take its locks at once.")
        words: dict[str, Any] = {"title": _("Release locks"), "submit": _("Release"), "intro": intro}
        form, back = ReasonForm(posted(request)), self.url("change", job.pk)
        return self.form_page(request, form, release, original=job, back=back, **words)

    @route(Right.OPERATE, methods=FORM)
    def restart(self, request: HttpRequest, job: Job) -> HttpResponse:
        repeats = restarts.repeated_work(job)
        warnings = repeats + restarts.warnings(job)

        def restart(values: dict[str, Any]) -> HttpResponse:
            new = actions.restart_job(actor_of(request), job, accept_unknown_outcome=bool(values))
            messages.success(request, _("This job is a restart of %s.") % job)
            for warning in warnings:
                messages.warning(request, warning)
            return redirect(self.url("change", new.pk))

        form = (RestartForm if job.outcome_unknown or repeats else forms.Form)(posted(request))
        words = {"title": _("Restart"), "submit": _("Restart"), "back": self.url("change", job.pk)}
        return self.form_page(
            request, form, restart, "jobs/restart.html", original=job, warnings=warnings, **words
        )

    @BulkAction(_("Stop"), "operate", _("Stop %(count)s %(things)s?"), _tally, why_not=_why_not_stopped)
    def stop_selected(self, request: HttpRequest, job: Job) -> Job:
        actions.stop_job(actor_of(request), job, StopStrategy.SOFT_STOP)
        return job

    @BulkAction(_("Kill"), "operate", _("Kill %(count)s %(things)s?"), _tally, why_not=_why_not_killed)
    def kill_selected(self, request: HttpRequest, job: Job) -> Job:
        actions.stop_job(actor_of(request), job, StopStrategy.KILL)
        return job


def _choices_for(job: Job) -> list[tuple[str, Any, Any]]:
    """What can be done to a job now, as route, label and the question to ask first."""
    stop = ("stop", _("Stop"), _("Stop %s?"))
    kill = ("kill", _("Kill"), _("Kill %s, with every process that it started?"))
    if job.outcome_unknown:
        return [] if job.stop_strategy == StopStrategy.KILL else [kill]
    if job.ended_at:
        return []
    if job.is_waiting_retry:
        cancel = ("cancel_retry", _("Cancel"), _("Cancel %s? No further attempt is made."))
        return (
            [("retry_now", _("Retry now"), _("Start %s without its delay?")), cancel]
            if job.delayed
            else [cancel]
        )
    if job.state == JobState.SUSPENDED:
        return [("resume", _("Resume"), _("Resume %s?")), stop]
    if job.state not in ON_A_ROBOT:
        return [stop]
    return {JobState.RUNNING.value: [stop, kill], JobState.STOPPING.value: [kill]}.get(job.state, [])


def _items_of(request: HttpRequest, job: Job) -> dict[str, Any]:
    items = actor_of(request).visible(job.items.select_related("queue").defer("content", "output"))
    return {"items": items.order_by("-pk")[:ITEMS_SHOWN], "item_count": rough_count(items)}
