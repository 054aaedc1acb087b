"""The columns, filters and counts of the list of jobs."""

from datetime import timedelta
from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils.text import Truncator, capfirst
from django.utils.translation import gettext_lazy as _

from jobs.admin.job_page import attempt_words
from jobs.models import Job, JobState
from tenants import clock
from tenants.admin import display
from tenants.admin.lists import counts_among_first, rough_count

ENDED = (JobState.SUCCESSFUL, JobState.FAULTED, JobState.STOPPED)
ALWAYS_COUNTED = {JobState.PENDING, JobState.RUNNING, *ENDED}


class StateFilter(admin.SimpleListFilter):
    title = _("state")
    parameter_name = "state"

    def lookups(self, request: HttpRequest, model_admin: Any) -> Any:
        return JobState.choices

    def queryset(self, request: HttpRequest, queryset: QuerySet[Job]) -> QuerySet[Job]:
        # Naming every state lets the database read a page off the index of states and folders.
        return queryset.filter(state__in=[self.value()] if self.value() else JobState.values)


def counts_by_state(jobs: QuerySet[Job], ended: QuerySet[Job]) -> list[tuple[JobState, str]]:
    """The counts above the list. Ended jobs are counted among the first rows of `ended`, the latest."""
    counts = counts_among_first(ended, "state", ENDED)
    for state in set(JobState) - set(ENDED):
        counts[state] = rough_count(jobs.filter(state=state, ended_at=None))
    return [(state, counts[state]) for state in JobState if state in ALWAYS_COUNTED or counts[state] != "0"]


@admin.display(description=_("job"))
def name(job: Job) -> str:
    return str(job)


@admin.display(description=_("state"))
def condition(job: Any) -> str:
    badges = [display.state_badge(JobState(job.state))]
    if job.outcome_unknown:
        badges.append(display.badge(_("Outcome unknown"), "warn"))
    if job.retried:
        badges.append(display.badge(_("Retried"), "warn"))
    if job.attempt > 1:
        badges.append(display.badge(capfirst(attempt_words(job))))
    if job.robot_silence:
        badges.append(display.badge(_("Robot disconnected"), "warn"))
    note = job.waiting or Truncator(job.info).chars(90) or job.robot_silence
    return display.with_note(display.joined(badges, " "), note)


@admin.display(description=_("started by"))
def origin(job: Job) -> str:
    if job.trigger_id is None:
        return job.started_by
    return display.with_note(
        display.link_by_name("trigger", job.trigger_id, job.trigger_name), job.started_by
    )


@admin.display(description=_("created"))
def created(job: Job) -> str:
    elapsed = run_time(job)
    return display.with_note(display.moment(job.created_at), elapsed and _("Run time %s") % elapsed)


def run_time(job: Job) -> str:
    if job.started_at is None or (job.ended_at is None and job.robot_id is None):
        return ""
    seconds = ((job.ended_at or clock.now()) - job.started_at).total_seconds()
    return str(timedelta(seconds=max(0, round(seconds))))
