"""The forecast, laid out as a week with a heading for each folder, machine or robot."""

from collections.abc import Callable
from contextlib import suppress
from datetime import date, timedelta
from functools import cache
from typing import Any

from django.core.paginator import Paginator
from django.db.models import QuerySet, prefetch_related_objects
from django.http import QueryDict
from django.utils.translation import gettext_lazy as _

from core.db.subqueries import Among
from jobs.eligibility import robots_for
from jobs.models import Robot
from tenants import clock
from tenants.access.actor import Actor
from tenants.access.rights import Right
from triggers.chains.graph import Graph
from triggers.cron.fields import YEAR
from triggers.models import MaintenanceWindow, Target, Trigger
from triggers.reports.forecast import Row, forecast
from triggers.reports.forecast_windows import Windows

GROUPINGS = {"folder": _("By folder"), "machine": _("By machine"), "robot": _("By robot")}
LINES_PER_PAGE = 100
WEEK = timedelta(7)


def week(actor: Actor, triggers: QuerySet[Trigger], query: QueryDict) -> dict[str, Any]:
    now, zone = clock.now(), actor.tenant.zone
    today = first = now.astimezone(zone).date()
    with suppress(ValueError):
        first = min(max(today, date.fromisoformat(query.get("from", ""))), date(YEAR.high, 12, 25))
    by = query["by"] if query.get("by") in GROUPINGS else "folder"
    closed = Windows(actor.visible(MaintenanceWindow.objects.all()), now)
    shown = triggers.select_related("folder__tenant", "process", "machine").prefetch_related("robots")
    rows = forecast(shown, first, zone, now, windows=closed)
    totals = [(first + timedelta(n), sum(row.cells[n].count for row in rows)) for n in range(WEEK.days)]
    page = Paginator(_lines(rows, str(by)), LINES_PER_PAGE).get_page(query.get("page"))
    _note_followers([row.trigger for _heading, row in page], actor)
    return {
        "page": page,
        "days": totals,
        "windows": closed.by_day([day for day, _total in totals], zone),
        "groupings": GROUPINGS,
        "by": by,
        "zone": zone,
        "today": today,
        "first": first,
        "earlier": max(today, first - WEEK) if first > today else None,
        "later": first + WEEK,
    }


def _note_followers(triggers: list[Any], actor: Actor) -> None:
    """Set each trigger's `then`: the steps that its success leads to, with None for a hidden one."""
    graph = Graph.around({trigger.pk for trigger in triggers})
    steps = Trigger.objects.filter(Among("pk", graph.upstreams.keys()), enabled=True).select_related("folder")
    steps = steps.exclude(after_settings__when="failed").only("name", "folder")
    shown = {each.pk: each if actor.can(Right.READ, each) else None for each in steps}
    reached: dict[int, Any] = {}
    for step in graph.in_order():
        if step in shown and graph.upstreams[step] <= reached.keys():
            reached[step] = shown[step]
    for trigger in triggers:
        behind = graph.behind(trigger.pk)
        trigger.then = [each for step, each in reached.items() if step in behind] if behind else []


def _lines(rows: list[Row], by: str) -> list[tuple[str, Row]]:
    prefetch_related_objects([row.trigger for row in rows], "robots__account", "robots__machine")
    all_robots = cache(lambda *where: list(robots_for(*where).select_related("account", "machine")))
    lines = [(heading, row) for row in rows for heading in _headings(row.trigger, by, all_robots)]
    return sorted(lines, key=lambda line: (line[0].casefold(), line[0], line[1].trigger.name.casefold()))


def _headings(trigger: Trigger, by: str, all_robots: Callable[..., list[Robot]]) -> set[str]:
    if by == "folder":
        return {trigger.folder.name}
    if trigger.target == Target.DYNAMIC:
        if by == "machine":
            return {str(trigger.machine or _("Any machine"))}
        where = trigger.hostname or trigger.machine
        return {str(_("Any free robot on %s") % where if where else _("Any free robot"))}
    if trigger.target == Target.ALL_ROBOTS:
        robots = all_robots(trigger.folder_id, trigger.process.environment_id)
    else:
        robots = list(trigger.robots.all())
    return {str(robot.machine if by == "machine" else robot) for robot in robots} or {str(_("No robot"))}
