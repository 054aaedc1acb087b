"""The filters above the Triggers page."""

from typing import Any

from django.contrib import admin
from django.db.models import OuterRef, Q, QuerySet, Subquery
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _

from calendars.models import Calendar
from jobs.models import Job, JobState, Process
from tenants.admin.workspace import actor_of
from triggers.engine.history import latest_of_trigger
from triggers.models import Firing, Outcome, Run, RunState

TROUBLE = (Outcome.MISSED, Outcome.PENDING_LIMIT, Outcome.NO_ROBOTS, Outcome.BACKING_OFF, Outcome.ERROR)


def _latest_job_state() -> Subquery:
    # The id comes off an index alone, so that only one of the trigger's jobs is read.
    latest = latest_of_trigger(Job.objects.values("pk"), OuterRef(OuterRef("pk")))
    return Subquery(Job.objects.filter(pk=Subquery(latest)).order_by().values("state"))


class StateFilter(admin.SimpleListFilter):
    title = _("state")
    anything = _("Any state")
    parameter_name = "state"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, Any]]:
        return [("enabled", _("Enabled")), ("disabled", _("Disabled")), ("attention", _("Needs attention"))]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        if self.value() == "attention":
            latest = Subquery(latest_of_trigger(Firing.objects.values("outcome"), OuterRef("pk")))
            ended = Run.objects.exclude(state=RunState.RUNNING).values("state")
            last_run = Subquery(latest_of_trigger(ended, OuterRef("pk")))
            went_wrong = Q(outcome__in=TROUBLE) | Q(job_state=JobState.FAULTED) | Q(run_state=RunState.FAILED)
            failing = Q(enabled=True) & went_wrong
            queryset = queryset.alias(outcome=latest, job_state=_latest_job_state(), run_state=last_run)
            return queryset.filter(failing | ~Q(error="") | ~Q(disabled_reason=""))
        if self.value() in ("enabled", "disabled"):
            return queryset.filter(enabled=self.value() == "enabled")
        return queryset.none() if self.value() else queryset


class ProcessFilter(admin.SimpleListFilter):
    title = _("process")
    anything = _("Any process")
    parameter_name = "process"
    model: Any = Process

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, Any]]:
        rows = actor_of(request).visible(self.model.objects.order_by("name"))
        return [(str(pk), name) for pk, name in rows.values_list("pk", "name")]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        if not self.value():
            return queryset
        known = self.value() in dict(self.lookup_choices)
        return queryset.filter(**{self.parameter_name: self.value()}) if known else queryset.none()


class CalendarFilter(ProcessFilter):
    title = _("calendar")
    anything = _("Any calendar")
    parameter_name = "calendar"
    model = Calendar
