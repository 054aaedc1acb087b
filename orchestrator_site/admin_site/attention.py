"""What needs a person now, worst first, each with its cause and the buttons that deal with it."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any

from django.db.models import Case, Exists, OuterRef, When
from django.urls import reverse
from django.utils.html import format_html
from django.utils.translation import gettext as _

from jobs.models import Job
from tenants import clock
from tenants.access.rights import Right
from tenants.admin import display
from tenants.admin.lists import count_up_to
from tenants.admin.workspace import Workspace
from tenants.alerts import Kind
from tenants.models import Alert, Severity
from triggers.admin.runs import buttons_of
from triggers.chains.graph import Link
from triggers.models import Deadline, Run, RunState, Trigger
from triggers.models import Kind as TriggerKind

SHOWN = 8
FAILED_RUNS_SHOWN_FOR = timedelta(days=1)
ABOUT_A_JOBS_END = (Kind.JOB_FAULTED.code, Kind.TIME_LIMIT.code, Kind.OUTCOME_UNKNOWN.code)


@dataclass
class Matter:
    """One row of the list: an alert, or a failed run."""

    severity: str
    message: str
    about: str
    at: datetime
    count: int = 1
    kind: str = ""
    buttons: list[str] = field(default_factory=list)

    @property
    def label(self) -> Any:
        own = {Kind.LATE.code: _("Late"), Kind.AT_RISK.code: _("At risk")}
        return own.get(self.kind) or Severity(self.severity).label


@dataclass(frozen=True)
class Attention:
    matters: list[Matter]
    more: int  # open alerts that are not shown


def attention(workspace: Workspace) -> Attention:
    """Open alerts, and the failed runs that no alert tells of, such as one that someone stopped."""
    actor = workspace.actor
    # An Info alert reports what a setting asked for, so nobody has to act on it.
    still_open = workspace.narrow(
        actor.visible(Alert.objects.filter(Alert.OPEN).exclude(severity=Severity.INFO))
    )
    gravity = Case(
        When(kind=Kind.LATE.code, then=0),
        When(severity=Severity.ERROR, then=1),
        When(kind=Kind.AT_RISK.code, then=2),
        default=3,
    )
    alerts = list(still_open.order_by(gravity, "-last_at")[:SHOWN])
    about_jobs = [alert.object_id for alert in alerts if alert.kind in ABOUT_A_JOBS_END]
    run_ids = dict(Job.objects.filter(pk__in=about_jobs).values_list("pk", "trigger_run_id"))
    runs = Run.objects.prefetch_related("folder").in_bulk(list(filter(None, run_ids.values())))
    matters = []
    for alert in alerts:
        run = runs.get(run_ids.get(alert.object_id) or 0) if alert.kind in ABOUT_A_JOBS_END else None
        about = display.link_by_name(alert.object_type, alert.object_id, alert.object_name)
        about = format_html("{} · {}", display.link_to(run), about) if run else about
        matter = Matter(alert.severity, alert.message, about, alert.last_at, alert.count, alert.kind)
        matters.append(matter)
        if actor.can(Right.OPERATE, alert):
            acknowledge = reverse("admin:tenants_alert_acknowledge", args=[alert.pk])
            matter.buttons = buttons_of(run) if run else _remedy(alert)
            matter.buttons.append(display.post_button(acknowledge, _("Acknowledge"), about=alert.object_name))
    told = {run.trigger_id for run in runs.values()}
    matters += [_of_run(workspace, run) for run in _failed_runs(workspace) if run.trigger_id not in told]
    return Attention(matters, count_up_to(still_open) - len(alerts) if len(alerts) == SHOWN else 0)


def _failed_runs(workspace: Workspace) -> list[Run]:
    """Each trigger's last run, if it failed lately. A queue's failed items have their own alert."""
    later = Run.objects.filter(trigger_id=OuterRef("trigger_id"), pk__gt=OuterRef("pk"))
    failed = Run.objects.filter(state=RunState.FAILED, ended_at__gt=clock.now() - FAILED_RUNS_SHOWN_FOR)
    seen = failed.filter(~Exists(later), folder__in=workspace.folder_ids()).exclude(
        trigger_kind=TriggerKind.QUEUE
    )
    return list(seen.prefetch_related("folder").order_by("-ended_at")[:SHOWN])


def _of_run(workspace: Workspace, run: Run) -> Matter:
    assert run.ended_at
    message = _("The last run of %(trigger)s failed. %(info)s") % {
        "trigger": run.trigger_name,
        "info": run.info,
    }
    buttons = buttons_of(run) if workspace.actor.can(Right.OPERATE, run) else []
    return Matter(Severity.WARN, message, display.link_to(run), run.ended_at, buttons=buttons)


def _for_a_deadline(alert: Alert) -> list[str]:
    """In a chain the trouble may be in any step. The chain's page has the buttons of each."""
    trigger = alert.object_id
    if Link.objects.filter(from_trigger=trigger).exists():
        return [
            display.link_button(reverse("admin:triggers_trigger_chain", args=[trigger]), _("Show the steps"))
        ]
    unmet = Deadline.objects.filter(trigger=trigger, met_at=None, checked=alert.kind == Kind.LATE.code)
    deadline = unmet.order_by("due_at").last()
    if deadline and (run := Run.objects.filter(pk=deadline.run_id or 0).first()):
        return buttons_of(run) or [
            display.link_button(reverse("admin:triggers_run_change", args=[run.pk]), _("Show the run"))
        ]
    # An API or file trigger that is started by hand has no body or file to work on.
    if deadline and Trigger.objects.filter(pk=trigger, kind=TriggerKind.TIME).exists():
        return [display.post_button(reverse("admin:triggers_trigger_start", args=[trigger]), _("Start now"))]
    return [display.link_button(reverse("admin:triggers_trigger_detail", args=[trigger]), _("Open"))]


def _remedy(alert: Alert) -> list[str]:
    def page(name: str, label: str) -> list[str]:
        return [display.link_button(reverse(f"admin:{name}", args=[alert.object_id]), label)]

    if alert.kind in (Kind.LATE.code, Kind.AT_RISK.code):
        return _for_a_deadline(alert)
    if alert.kind == Kind.LOCKS_KEPT.code:
        return page("jobs_job_release_locks", _("Release locks"))
    if alert.kind in ABOUT_A_JOBS_END:
        return page("jobs_job_restart", _("Restart"))
    if alert.kind == Kind.TRIGGER_DISABLED.code:
        return [
            display.post_button(reverse("admin:triggers_trigger_enable", args=[alert.object_id]), _("Enable"))
        ]
    if alert.kind in (Kind.ITEM_FAILED.code, Kind.ITEM_OVERDUE.code):
        items = reverse("admin:queues_queueitem_changelist", query={"queue__id__exact": alert.object_id})
        return [display.link_button(items, _("Show the items"))]
    url = display.page_of(alert.object_type, alert.object_id)
    return [display.link_button(url, _("Open"))] if url else []
