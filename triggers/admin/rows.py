"""The rows of the Triggers page. What they share is read, translated and reversed once for the page."""

from dataclasses import dataclass
from functools import cache
from html import escape
from typing import Any

from django.db.models import Prefetch, QuerySet, prefetch_related_objects
from django.utils import timezone
from django.utils.html import format_html
from django.utils.safestring import SafeString
from django.utils.translation import gettext as _

from core.zones import spell
from jobs.models import JobState, Robot
from tenants.access.rights import Right
from tenants.admin.display import NOTHING, tone_of
from tenants.admin.workspace import Workspace
from triggers import kinds
from triggers.admin.controls import Controls
from triggers.admin.filters import latest_job_state
from triggers.admin.pages import before_disabling
from triggers.engine.history import latest_firing_id
from triggers.models import Firing, QuartzSchedule, Run, Target, Trigger
from triggers.runs.latest import latest_runs
from triggers.templatetags import run_strip, trigger_tags

RUNS_IN_A_ROW = 5
NAMED = ("process", "calendar", "queue", "account", "machine")  # Of these, only the name is read.
NOT_SHOWN = {
    *("description", "key", "input_arguments", "uipath_echo", "setting_changes", "progress"),
    *("next_fire_at", "settled_through", "enabled_at", "recheck_at", "back_off_until"),
}


@dataclass(frozen=True)
class Row:
    trigger: Trigger
    url: str
    place: str  # its folder and process
    schedule: str
    zone: str  # if its schedule depends on one
    target: str
    jobs: str
    next_run_template: str  # empty while it is disabled, damaged or paused
    outcome: str  # its last firing, job and runs
    tick_box: str
    switch: str
    buttons: str


def for_the_list(triggers: QuerySet[Trigger]) -> QuerySet[Trigger]:
    """With what `rows` needs of them."""
    own = [field.name for field in Trigger._meta.fields if field.name not in NOT_SHOWN]
    names = (f"{link}__name" for link in NAMED)
    cron = (f"crontab__{part}" for part in QuartzSchedule.PARTS)
    narrow = triggers.select_related(*NAMED, "crontab").only(*own, *names, *cron)
    return narrow.annotate(latest=latest_firing_id(), job_state=latest_job_state())


def rows(workspace: Workspace, triggers: list[Trigger]) -> list[Row]:
    if not triggers:
        return []
    _fetch_related(workspace, triggers)
    page = Page(workspace, triggers)
    return [page.row(trigger) for trigger in triggers]


def _fetch_related(workspace: Workspace, triggers: list[Trigger]) -> None:
    folders = {folder.pk: folder for folder in workspace.folders}
    for trigger in triggers:
        trigger.folder = folders.get(trigger.folder_id) or trigger.folder
    for kind in kinds.every():
        # The list names things without their folders, and names robots only where they are the target.
        paths = [path.removesuffix("__folder") for path in kind.related if not path.startswith("robots")]
        own = [trigger for trigger in triggers if trigger.kind == kind.name]
        prefetch_related_objects(own, *(path for path in paths if path not in (*NAMED, "crontab")))
    aimed = [trigger for trigger in triggers if trigger.target == Target.SPECIFIC_ROBOTS]
    robots = Robot.objects.select_related("account").only("hostname", "account__name")
    prefetch_related_objects(aimed, Prefetch("robots", robots))


class Page:
    def __init__(self, workspace: Workspace, triggers: list[Any]) -> None:
        self.actor, self.with_folders = workspace.actor, workspace.folder is None
        self.zone = timezone.get_current_timezone()
        firings = Firing.objects.filter(pk__in=[each.latest for each in triggers if each.latest])
        columns = firings.order_by().values_list("trigger_id", "outcome", "reason", "last_at", named=True)
        self.firings = {firing.trigger_id: firing for firing in columns}
        runs = Run.objects.values_list(*run_strip.COLUMNS, named=True)
        self.runs = latest_runs([each.pk for each in triggers], RUNS_IN_A_ROW, runs)
        self.nothing_yet: str = format_html('<span class="note">{}</span>', _("Nothing yet"))
        self.questions = before_disabling(self.actor, triggers)
        self.strips, self.controls, self.last_job = run_strip.Strips(), Controls(), cache(_last_job)

    def row(self, trigger: Any) -> Row:
        kind, pk, controls = kinds.of(trigger), trigger.pk, self.controls
        may_operate, may_clone = (self.actor.can(right, trigger) for right in (Right.OPERATE, kind.add_right))
        process = trigger.process.name if trigger.starts_jobs else NOTHING
        waits = trigger.enabled and not trigger.error and not trigger.paused
        return Row(
            trigger,
            url=controls.url("trigger_detail", trigger),
            place=f"{trigger.folder.name} / {process}" if self.with_folders else process,
            schedule=kind.describe(trigger),
            zone=str(trigger.timezone) if trigger.cron or trigger.working_from is not None else "",
            target=trigger_tags.target_words(trigger) if trigger.starts_jobs else "",
            jobs=trigger_tags.jobs_words(trigger) if trigger.starts_jobs else "",
            next_run_template=trigger_tags.kind_template(trigger, "next_run") if waits else "",
            outcome=self._outcome(trigger),
            tick_box=controls.tick_box(trigger) if may_operate else "",
            switch=controls.switch(trigger, self.questions.get(pk, ""))
            if may_operate
            else controls.state(trigger),
            buttons=controls.buttons(trigger, may_clone=may_clone) if may_operate else "",
        )

    def _outcome(self, trigger: Any) -> str:
        last = self.nothing_yet
        if firing := self.firings.get(trigger.pk):
            badge, ago = trigger_tags.outcome_badge(firing), escape(trigger_tags.from_now(firing.last_at))
            last = (
                f'<span title="{escape(firing.reason)}">{badge}</span> '
                f'<div class="note" title="{spell(firing.last_at, self.zone)}">{ago}</div> '
                f"{self.last_job(trigger.job_state)}"
            )
        return SafeString(f"{last} {self.strips.of(self.runs[trigger.pk], trigger.timezone)}")


def _last_job(state: str | None) -> str:
    if not state:
        return ""
    words = _("Last job: %(state)s") % {"state": JobState(state).label}
    return format_html('<div class="note last-job {}">{}</div>', tone_of(state), words)
