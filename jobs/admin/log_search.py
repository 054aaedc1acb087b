"""Searching a job's log, and a process's recent logs."""

from collections.abc import Callable
from typing import Any

from django import forms
from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse
from django.utils.translation import gettext_lazy as _

from jobs.logs import search
from jobs.models import Job, Process
from tenants.access.rights import Right
from tenants.admin.base import ScopedAdmin
from tenants.admin.forms import show_refusal
from tenants.admin.routes import PAGE, route
from tenants.admin.workspace import actor_of
from tenants.api.fields import MAX_ID


class SearchForm(forms.Form):
    search = forms.CharField(strip=False)
    before = forms.IntegerField(required=False, min_value=1, max_value=MAX_ID)


class LogSearchPages(ScopedAdmin):
    @route(Right.READ_DATA, methods=PAGE)
    def search_log(self, request: HttpRequest, job: Job) -> HttpResponse:
        page = _outcome(request, lambda asked: search.in_job(actor_of(request), job, asked["search"]))
        return self.render(request, "jobs/log_search.html", original=job, title=_("Search the log"), **page)


class ProcessLogSearchPages(ScopedAdmin):
    @route(Right.READ_DATA, methods=PAGE)
    def search_logs(self, request: HttpRequest, process: Process) -> HttpResponse:
        def find(asked: dict[str, Any]) -> search.InLogs:
            return search.in_process(actor_of(request), process, asked["search"], asked["before"])

        page = _outcome(request, find) | {"title": _("Search logs"), "most_jobs": search.MOST_JOBS}
        return self.render(request, "jobs/logs_search.html", original=process, **page)


def _outcome(request: HttpRequest, find: Callable[[dict[str, Any]], object]) -> dict[str, Any]:
    form, found = SearchForm(request.GET if request.GET.get("search") else None), None
    if form.is_valid():
        try:
            found = find(form.cleaned_data)
        except ValidationError as refusal:
            show_refusal(form, refusal)
    return {"found": found, "search_errors": [error for errors in form.errors.values() for error in errors]}
