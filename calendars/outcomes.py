"""Which dates an edit changes, in its own calendar and in each that includes it. Nothing is stored here."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import date
from functools import cache

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from calendars import includes
from calendars.formats.entries import FIRST_DATE, LAST_DATE, MAX_DATES
from calendars.includes import Days
from calendars.models import Calendar, CalendarDay, ChangedDate, ChangeKind, DateAction
from calendars.proposals import FOLLOW_SOURCE, Proposal


@dataclass(frozen=True)
class Outcome:
    calendar: Calendar
    old: Days  # the stored days that go
    new: Days  # the days that come


def of(calendar: Calendar, proposal: Proposal) -> Iterator[Outcome]:
    """The edited calendar's outcome, which may be empty, then that of each including calendar that changes.

    Raises ValidationError if a limit is passed.
    """
    graph, stored = includes.graph_of(calendar.tenant_id), cache(stored_days)
    if "includes" in proposal.settings:
        graph[calendar.pk] = sorted(each.pk for each in proposal.settings["includes"])
    after: dict[Calendar, Days] = {}
    for each in (calendar, *includes.reached_from(calendar, graph)):
        own = {when: day for when, day in stored(each).items() if not day.inherited_from_id}
        included = Calendar.objects.filter(pk__in=graph.get(each.pk, ())).order_by("pk")
        after[each] = includes.inherited(
            (one, after[one] if one in after else stored(one)) for one in included
        )
        after[each] |= _edited(own, after[each], proposal) if each is calendar else own
        if len(after[each]) > MAX_DATES:
            raise ValidationError(_too_many(each, each is calendar), code="too_many")
        outcome = _between(each, stored(each), after[each])
        if each is calendar or outcome.old or outcome.new:
            yield outcome


def stored_days(calendar: Calendar) -> Days:
    rows = CalendarDay.objects.filter(calendar=calendar).prefetch_related("inherited_from")
    return {day.date: day for day in rows}


def inherited_by(calendar: Calendar) -> Days:
    """All the days that the calendar inherits, also those that its own dates overrule."""
    return includes.inherited((each, stored_days(each)) for each in calendar.includes.order_by("pk"))


def narrowed(calendar: Calendar, proposal: Proposal) -> Proposal:
    """A source's proposal without the past, and without dates that a person set or removed.

    Any other proposal is returned as it is.
    """
    if proposal.action != FOLLOW_SOURCE:
        return proposal
    stored = stored_days(calendar)
    theirs = {when for when, day in stored.items() if day.set_by_a_person} | _removed_by_people(calendar)
    today = calendar.today
    free = {when for when in proposal.dates - theirs if when >= today}
    return replace(
        proposal,
        put=[day for day in proposal.put if day.date in free and not same(day, stored.get(day.date))],
        remove=[
            when for when in proposal.remove if when in free and when in stored and stored[when].from_source
        ],
    )


def same(one: CalendarDay | None, other: CalendarDay | None) -> bool:
    return (one and one.as_entry()) == (other and other.as_entry())


def _removed_by_people(calendar: Calendar) -> set[date]:
    marks = ChangedDate.objects.filter(
        change__calendar_id=calendar.pk,
        change__kind__in=(ChangeKind.DATES, ChangeKind.IMPORT),
        date__gte=calendar.today,
    )
    last = dict(marks.order_by("change_id").values_list("date", "action"))
    return {
        when for when, action in last.items() if action in (DateAction.REMOVED, DateAction.EXCEPTION_REMOVED)
    }


def _edited(own: Days, inherited: Days, proposal: Proposal) -> Days:
    put, remove = {day.date: day for day in proposal.put}, set(proposal.remove)
    if not all(FIRST_DATE <= when <= LAST_DATE for when in put):
        years = {"first": FIRST_DATE.year, "last": LAST_DATE.year}
        raise ValidationError({"date": _("A date must be in the years %(first)d to %(last)d.") % years})
    if stuck := sorted((remove - put.keys() - own.keys()) & inherited.keys()):
        message = _("%(date)s is inherited from %(name)s. Mark it as worked here, or remove it there.")
        raise ValidationError(
            message % {"date": stuck[0], "name": inherited[stuck[0]].inherited_from}, code="inherited"
        )
    if proposal.settings.get("source", True) is None:  # The dates of a source that is left stay.
        own = {when: CalendarDay(date=when, name=day.name, worked=day.worked) for when, day in own.items()}
    return {when: day for when, day in own.items() if when not in remove} | put


def _between(calendar: Calendar, before: Days, after: Days) -> Outcome:
    changed = [when for when in before | after if not same(before.get(when), after.get(when))]
    old, new = ({when: days[when] for when in changed if when in days} for days in (before, after))
    return Outcome(calendar, old, new)


def _too_many(calendar: Calendar, is_edited: bool) -> str:
    if is_edited:
        return _("A calendar holds at most 20,000 dates.")
    return _("%s includes this calendar, and would then hold more than the limit of 20,000 dates.") % calendar
