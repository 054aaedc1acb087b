"""What a trigger's own page shows, and the page of its runs that did not start."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any

from django.core.paginator import Paginator
from django.db.models import QuerySet
from django.http import QueryDict
from django.utils.translation import gettext as _

from tenants.access.actor import Actor
from tenants.access.rights import Right
from tenants.admin.lists import CappedPaginator
from triggers import kinds
from triggers.admin import trends
from triggers.admin.firings import lines
from triggers.models import Firing, Outcome, Trigger
from triggers.reports import followers
from triggers.reports.diagnosis import diagnose
from triggers.runs.latest import latest_runs
from triggers.time import occurrences as not_run

FIRINGS_PER_PAGE = 20
RUNS_ON_THE_PAGE = 20
OCCURRENCES_PER_PAGE = 50


def before_disabling(actor: Actor, triggers: Iterable[Trigger]) -> dict[int, str]:
    """The question to ask before disabling, by id, for the triggers that others follow."""
    enabled = [trigger for trigger in triggers if trigger.enabled]
    said = followers.warnings_about(actor, enabled) if enabled else {}
    return {pk: _("%s Disable it?") % warning for pk, warning in said.items()}


def detail(actor: Actor, trigger: Trigger, now: datetime, query: QueryDict) -> dict[str, Any]:
    firings = trigger.firings.order_by("-id")
    if query.get("outcome") in Outcome.values:
        firings = firings.filter(outcome=query["outcome"])
    number = query.get("page", "")
    page = CappedPaginator(firings, FIRINGS_PER_PAGE, number).get_page(number)
    findings = diagnose(trigger, now)
    context = {
        "trigger": trigger,
        "findings": findings,
        "running": any(finding.code == "jobs_running" for finding in findings),
        "robots": trigger.robots.select_related("account"),
        "before_disabling": before_disabling(actor, [trigger]).get(trigger.pk, ""),
        "upstreams": _linked(actor, trigger.after.all()),
        "followers": _linked(actor, trigger.followers.all()),
        "trend": trends.chart_of(trigger),
        "runs": latest_runs([trigger.pk], RUNS_ON_THE_PAGE)[trigger.pk],
        "page": page,
        "lines": lines(trigger, list(page)),
        "outcomes": Outcome.choices,
        "may_operate": actor.can(Right.OPERATE, trigger),
        "may_clone": actor.can(kinds.of(trigger).add_right, trigger),
        "may_audit": actor.has_everywhere(Right.AUDIT),
        "may_read_data": actor.can(Right.READ_DATA, trigger),
    }
    return context | kinds.of(trigger).page_context(trigger, now)


def _linked(actor: Actor, triggers: QuerySet[Trigger]) -> list[Trigger | None]:
    """None stands for one that the reader may not see."""
    return [each if actor.can(Right.READ, each) else None for each in triggers.select_related("folder")]


def occurrences(actor: Actor, firing: Firing, query: QueryDict) -> dict[str, Any]:
    page = Paginator(range(firing.count), OCCURRENCES_PER_PAGE).get_page(query.get("page"))
    instants = not_run.occurrences(firing, range(page.start_index() - 1, page.end_index()))
    return {
        "firing": firing,
        "page": page,
        "instants": instants,
        "ran": not_run.already_run(firing.trigger, instants),
        "may_operate": actor.can(Right.OPERATE, firing.trigger),
    }
