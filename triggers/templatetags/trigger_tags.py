"""Triggers in words, for any page."""

import json
import math
from datetime import UTC, datetime, timedelta
from typing import Any
from zoneinfo import ZoneInfo

from django import template
from django.forms import BoundField
from django.urls import reverse
from django.utils.dateformat import format as format_date
from django.utils.html import format_html
from django.utils.timesince import timesince, timeuntil
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from core.by_language import cached_by_language
from core.zones import spell
from tenants import clock
from tenants.access.rights import Right
from tenants.admin.display import badge, with_note
from tenants.admin.workspace import require_workspace
from tenants.models import Folder, Tenant
from triggers import kinds
from triggers.models import Outcome, Run, Target, Trigger
from triggers.models.history import RAN
from triggers.reports import upcoming
from triggers.schedule.describe import in_minutes

register = template.Library()

ROBOTS_NAMED = 2
MINUTE = timedelta(minutes=1)
TONES = {
    "good": RAN,
    "busy": (Outcome.AT_MAXIMUM,),
    "warn": (Outcome.PENDING_LIMIT, Outcome.OVERLAP, Outcome.PAUSED, Outcome.BACKING_OFF),
    "bad": (Outcome.MISSED, Outcome.NO_ROBOTS, Outcome.ERROR),
}


@register.filter
def schedule_words(trigger: Trigger) -> str:
    return kinds.of(trigger).describe(trigger)


@register.filter
def why_no_runs(trigger: Trigger) -> str:
    return upcoming.why_no_runs(trigger, clock.now())


@register.filter
def target_words(trigger: Trigger) -> str:
    if trigger.target == Target.ALL_ROBOTS:
        return _("All robots")
    if trigger.target == Target.SPECIFIC_ROBOTS:
        robots = [str(robot) for robot in trigger.robots.all()]
        return ", ".join(robots) if 0 < len(robots) <= ROBOTS_NAMED else _("%d chosen robots") % len(robots)
    where = " / ".join(str(part) for part in (trigger.machine, trigger.hostname) if part)
    return _aim_words(where, str(trigger.account or ""))


@cached_by_language
def _aim_words(where: str, account: str) -> str:
    sentence = _("%(where)s as %(account)s") if account else "%(where)s"
    return sentence % {"where": where or _("Any robot"), "account": account}


@register.filter
def jobs_words(trigger: Trigger) -> str:
    if words := kinds.of(trigger).describe_jobs(trigger):
        return words
    if trigger.target != Target.DYNAMIC:
        return _("1 job each")
    return _job_count_words(trigger.job_count)


@cached_by_language
def _job_count_words(count: int) -> str:
    return ngettext("%d job", "%d jobs", count) % count


@register.filter
def kind_template(trigger: Trigger, part: str) -> str:
    """The template in which the trigger's kind draws its own part of a shared page."""
    return f"triggers/{kinds.of(trigger).name}/{part}.html"


@register.filter
def edit_url(trigger: Trigger) -> str:
    return reverse(f"admin:triggers_{trigger.kind}trigger_change", args=[trigger.pk])


@register.filter
def clone_url(trigger: Trigger) -> str:
    return f"{add_url(trigger.kind)}?copy={trigger.pk}"


def add_url(kind: str) -> str:
    return reverse(f"admin:triggers_{kind}trigger_add")


@register.filter
def trigger_state(trigger: Trigger) -> str:
    if not trigger.enabled:
        return badge(_("Disabled by the system"), "bad") if trigger.disabled_reason else badge(_("Disabled"))
    if trigger.error:
        return badge(_("Error"), "bad")
    return badge(_("Paused"), "warn") if trigger.paused else badge(_("Enabled"), "good")


@register.filter
def outcome_badge(firing: Any) -> str:
    return badge_of_outcome(firing.outcome)


def badge_of_outcome(outcome: str) -> str:
    tone = next((tone for tone, outcomes in TONES.items() if outcome in outcomes), "plain")
    return badge(dict(Outcome.choices).get(outcome, outcome), tone)


@register.filter
def run_words(run: Run, zone: ZoneInfo) -> str:
    return f"{run.get_state_display()}: {spell(run.due_at, zone)}"


@register.filter
def run_url(run: Run) -> str:
    return reverse("admin:triggers_run_change", args=[run.pk])


@register.filter
def short_moment(instant: datetime, zone: ZoneInfo) -> str:
    """A time with its weekday and zone. It leaves out the present year, and seconds that are zero."""
    return _short_moment(instant.isoformat(), zone, clock.now().astimezone(zone).year)


@cached_by_language
def _short_moment(instant: str, zone: ZoneInfo, this_year: int) -> str:
    """The cache's key is text, because two times in a repeated hour are equal as datetimes."""
    local = datetime.fromisoformat(instant).astimezone(zone)
    day = format_date(local, "D j M" if local.year == this_year else "D j M Y")
    time = f"{local:%H:%M:%S}".removesuffix(":00")
    markup = '<time datetime="{}" title="{}">{}, {} {}</time>'
    return format_html(markup, instant, zone.key, day, time, local.tzname())


@register.filter
def clock_time(instant: datetime, zone: ZoneInfo) -> str:
    return f"{instant.astimezone(zone):%H:%M:%S}".removesuffix(":00")


@register.filter
def minute(instant: datetime, zone: ZoneInfo) -> str:
    return f"{instant.astimezone(zone):%H:%M}"


@register.filter
def from_now(instant: datetime) -> str:
    ahead = instant - clock.now()
    if whole_minutes := int(ahead / MINUTE):
        return _distance(instant.astimezone(UTC), whole_minutes)
    return _("within a minute") if ahead > timedelta(0) else _("just now")


@cached_by_language
def _distance(instant: datetime, minutes_ahead: int) -> str:
    """The words change at most once a minute, and lists refresh more often than that."""
    now = instant - minutes_ahead * MINUTE
    if minutes_ahead > 0:
        return _("in %s") % timeuntil(instant, now)
    return _("%s ago") % timesince(instant, now, depth=1)


@register.filter
def next_run(trigger: Trigger) -> str:
    """The time of a trigger's next run, and how long it is until then."""
    if (instant := trigger.next_run_at) is None:
        return _("No more runs")
    return with_note(short_moment(instant, trigger.timezone), from_now(instant))


@register.filter
def percent(share: float) -> str:
    """Rounded down, so that 100% means all."""
    return f"{math.floor(round(share * 1000, 3)) / 10:g}%"


@register.filter
def minutes(seconds: int) -> str:
    return _("%s min") % in_minutes(seconds)


@register.inclusion_tag("tenants/field.html")
def form_field(field: BoundField) -> dict[str, Any]:
    form: Any = field.form
    conditions = form.APPLIES_WHEN.get(field.name)
    return {
        "field": field,
        "conditions": json.dumps(conditions) if conditions else "",
        "hidden": not form.applies(field.name),
    }


@register.inclusion_tag("triggers/pause_banner.html", takes_context=True)
def pause_banner(context: template.RequestContext) -> dict[str, Any]:
    workspace = require_workspace(context["request"])
    actor = workspace.actor
    scopes: list[Tenant | Folder] = [actor.tenant, *workspace.folders]
    pauses = [
        {"scope": scope, "is_folder": isinstance(scope, Folder), "may_end": actor.can(Right.OPERATE, scope)}
        for scope in scopes
        if scope.paused
    ]
    return {"pauses": pauses, "request": context["request"]}
