"""Calendars made of others: which includes which, and what is inherited.

An inherited date is stored as a row of the including calendar, and changes through an audited change of that
calendar. So the scheduler, the history and the exports need not know of includes.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import date
from graphlib import CycleError, TopologicalSorter

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from calendars.models import Calendar, CalendarDay

MAX_INCLUDED = 20

Days = dict[date, CalendarDay]
Graph = dict[int, list[int]]  # by calendar id: the ids of those that it includes, in order


def graph_of(tenant_id: int) -> Graph:
    links = Calendar.includes.through.objects.filter(from_calendar__tenant=tenant_id).order_by("to_calendar")
    graph = defaultdict(list)
    for including, included in links.values_list("from_calendar", "to_calendar"):
        graph[including].append(included)
    return dict(graph)


def reached_from(calendar: Calendar, graph: Graph) -> list[Calendar]:
    """The calendars that include this one, directly or not. Each comes after all that it includes."""
    ids = [calendar.pk]
    for each in TopologicalSorter(graph).static_order():
        if not set(ids).isdisjoint(graph.get(each, ())):
            ids.append(each)
    found = Calendar.objects.select_related("tenant").in_bulk(ids[1:])
    return [found[each] for each in ids[1:]]


def inherited(included: Iterable[tuple[Calendar, Days]]) -> Days:
    """The days inherited from these calendars.

    A day off beats a worked exception; otherwise the first wins.
    """
    days: Days = {}
    for calendar, theirs in included:
        for when, day in theirs.items():
            if when not in days or (days[when].worked and not day.worked):
                owner = day.inherited_from or calendar
                days[when] = CalendarDay(date=when, name=day.name, worked=day.worked, inherited_from=owner)
    return days


def check(calendar: Calendar, included: Sequence[Calendar]) -> None:
    if len(included) > MAX_INCLUDED:
        raise ValidationError({"includes": _("A calendar includes at most %d others.") % MAX_INCLUDED})
    if not calendar.pk:
        return
    try:
        TopologicalSorter(
            graph_of(calendar.tenant_id) | {calendar.pk: [each.pk for each in included]}
        ).prepare()
    except CycleError as error:
        ring = error.args[1][:0:-1]
        start = ring.index(calendar.pk)
        names = Calendar.objects.in_bulk(ring)
        path = [names[each].name for each in ring[start:] + ring[: start + 1]]
        raise ValidationError({"includes": cycle_message(path)}, code="cycle") from None


def cycle_message(path: Sequence[str]) -> str:
    return _("A calendar cannot include itself: %s.") % " → ".join(path)


def weekdays_not_inherited(calendar: Calendar) -> dict[Calendar, list[str]]:
    """For each included calendar, its weekly days off that this calendar works on."""
    missing = {
        each: [day for day in each.weekly_days_off if day not in calendar.weekly_days_off]
        for each in calendar.includes.all()
    }
    return {each: days for each, days in missing.items() if days}
