"""Which of a source's changes wait for a person, and what people have said of earlier ones."""

from collections.abc import Set
from dataclasses import replace
from datetime import date, timedelta

from django.db.models import QuerySet

from calendars.approval import effects, watching
from calendars.approval.operations import Operation
from calendars.models import Calendar, CalendarRequest, RequestState
from calendars.proposals import FOLLOW_SOURCE, Proposal
from tenants import clock
from tenants.access.actor import Actor

NOTICE = timedelta(days=30)
MAX_TRIALS = 100  # Each walks the schedules of the calendar's triggers. What is not tried by then waits.


def only(proposal: Proposal, dates: Set[date]) -> Proposal:
    """The part of the proposal that concerns these dates."""
    put = [day for day in proposal.put if day.date in dates]
    return replace(proposal, put=put, remove=[when for when in proposal.remove if when in dates])


def alters_a_run_soon(calendar: Calendar, proposal: Proposal) -> bool:
    first = effects.first_run(calendar, proposal) if proposal.dates else None
    return first is not None and first <= clock.now() + NOTICE


def dates_too_soon(calendar: Calendar, proposal: Proposal) -> set[date]:
    """The dates that must wait for a person. Without them, the proposal alters no run within NOTICE.

    A date alone does not tell: a holiday in six weeks can move a month's last working day to next week. So
    dates are tried together with those already found harmless, and a set that fails is halved.
    """
    harmless: set[date] = set()
    to_try = [sorted(proposal.dates)]
    for _trial in range(MAX_TRIALS):
        if not to_try:
            break
        dates = to_try.pop()
        if not alters_a_run_soon(calendar, only(proposal, harmless.union(dates))):
            harmless.update(dates)
        elif half := len(dates) // 2:
            to_try += [dates[:half], dates[half:]]
    return proposal.dates - harmless


def requests_of(calendar: Calendar) -> QuerySet[CalendarRequest]:
    """The requests that the calendar's source made. One may be filed under a calendar that includes it."""
    made = {"change__action": FOLLOW_SOURCE, "change__object_id": calendar.pk}
    return CalendarRequest.objects.filter(tenant=calendar.tenant_id, **made).order_by("pk")


def without_rejected(calendar: Calendar, proposal: Proposal) -> Proposal:
    """The proposal without the dates that a person has rejected, so that the source does not ask again."""
    rejected = requests_of(calendar).filter(state=RequestState.REJECTED) if proposal.dates else []
    refused = [Operation(**request.change).proposal for request in rejected]
    not_put = {day.date for each in refused for day in each.put}
    not_removed = {when for each in refused for when in each.remove}
    return replace(
        proposal,
        put=[day for day in proposal.put if day.date not in not_put],
        remove=[when for when in proposal.remove if when not in not_removed],
    )


def withdraw(calendar: Calendar, why: str) -> None:
    for request in requests_of(calendar).filter(state__in=CalendarRequest.OPEN):
        watching.close(Actor.system(calendar.tenant), request, RequestState.WITHDRAWN, why)
