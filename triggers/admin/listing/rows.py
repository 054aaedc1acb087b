"""The rows of the Triggers page. What they share is translated and reversed once for the page."""

from functools import cache
from html import escape
from typing import Any, TypedDict

from django.utils import timezone
from django.utils.html import format_html
from django.utils.safestring import SafeString
from django.utils.translation import gettext as _

from core.zones import spell
from jobs.models import JobState
from tenants.access.rights import Right
from tenants.admin.display import NOTHING, tone_of
from tenants.admin.workspace import Workspace
from triggers import kinds
from triggers.admin.listing import row_data
from triggers.admin.listing.controls import Controls
from triggers.admin.pages import before_disabling
from triggers.models import Trigger
from triggers.templatetags import run_strip, trigger_tags


class Row(TypedDict):
    """A dict, because a template finds a key several times faster than an attribute."""

    trigger: Trigger
    enabled: bool
    name: str
    url: str
    place: str  # its folder and process
    cron: str
    schedule: str
    zone: str  # if its schedule depends on one
    calendar: str
    target: str
    jobs: str
    next_run_template: str  # empty while it is disabled, damaged or paused
    outcome: str  # its last firing, job and runs
    tick_box: str
    switch: str
    buttons: str


def rows(workspace: Workspace, triggers: list[Trigger]) -> list[Row]:
    """`triggers` come from `row_data.load`."""
    return list(map(RowMaker(workspace, triggers).row, triggers)) if triggers else []


class RowMaker:
    def __init__(self, workspace: Workspace, triggers: list[Any]) -> None:
        self.actor, self.with_folders = workspace.actor, workspace.folder is None
        self.zone = timezone.get_current_timezone()
        self.history = row_data.history_of([each.pk for each in triggers])
        self.questions = before_disabling(self.actor, [each for each in triggers if each.is_followed])
        self.nothing_yet: str = format_html('<span class="note">{}</span>', _("Nothing yet"))
        self.strips, self.controls = run_strip.Strips(), Controls()
        self.outcome_badge, self.last_job = cache(trigger_tags.badge_of_outcome), cache(_last_job)

    def row(self, trigger: Any) -> Row:
        kind, controls = kinds.of(trigger), self.controls
        may_operate, may_clone = (self.actor.can(right, trigger) for right in (Right.OPERATE, kind.add_right))
        question = self.questions.get(trigger.pk, "")
        process = trigger.process.name if trigger.starts_jobs else NOTHING
        waits = trigger.enabled and not trigger.error and not trigger.paused
        return Row(
            trigger=trigger,
            enabled=trigger.enabled,
            name=trigger.name,
            url=controls.url("trigger_detail", trigger),
            place=f"{trigger.folder.name} / {process}" if self.with_folders else process,
            cron=trigger.cron,
            schedule=kind.describe(trigger),
            zone=str(trigger.timezone) if trigger.cron or trigger.working_from is not None else "",
            calendar=trigger.calendar.name if trigger.calendar_id else "",
            target=trigger_tags.target_words(trigger) if trigger.starts_jobs else "",
            jobs=trigger_tags.jobs_words(trigger) if trigger.starts_jobs else "",
            next_run_template=trigger_tags.kind_template(trigger, "next_run") if waits else "",
            outcome=self._outcome(trigger),
            tick_box=controls.tick_box(trigger) if may_operate else "",
            switch=controls.switch(trigger, question) if may_operate else controls.state(trigger),
            buttons=controls.buttons(trigger, may_clone=may_clone) if may_operate else "",
        )

    def _outcome(self, trigger: Trigger) -> str:
        last, history = self.nothing_yet, self.history
        if firing := history.firings.get(trigger.pk):
            ago = escape(trigger_tags.from_now(firing.last_at))
            last = (
                f'<span title="{escape(firing.reason)}">{self.outcome_badge(firing.outcome)}</span> '
                f'<div class="note" title="{spell(firing.last_at, self.zone)}">{ago}</div> '
                f"{self.last_job(history.job_states.get(trigger.pk))}"
            )
        return SafeString(f"{last} {self.strips.of(history.runs.get(trigger.pk, []), trigger.timezone)}")


def _last_job(state: str | None) -> str:
    if not state:
        return ""
    words = _("Last job: %(state)s") % {"state": JobState(state).label}
    return format_html('<div class="note last-job {}">{}</div>', tone_of(state), words)
