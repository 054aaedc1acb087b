"""Requests over time: many that wait together, and people whose names change meanwhile."""

from datetime import date

import pytest
from django.core.exceptions import PermissionDenied
from django.db import connection, transaction
from django.test.utils import CaptureQueriesContext

from calendars.approval import asking, deciding, watching
from calendars.models import Calendar, CalendarDay, CalendarRequest
from calendars.proposals import FOLLOW_SOURCE, Proposal
from tenants import editing
from tenants.access import users
from tenants.access.actor import Actor
from tenants.models import Channel


def test_a_calendars_dates_are_read_once_for_all_its_requests(clock, world):
    calendar = world.calendar(needs_approval=True, timezone="UTC")
    for day in (20, 21, 22):
        asking.ask_for_days(world.actor, calendar, Proposal([CalendarDay(date=date(2027, 1, day))]))
    CalendarDay.objects.create(calendar=calendar, date=date(2027, 1, 21))

    with transaction.atomic(), CaptureQueriesContext(connection) as queries:
        watching.mark_overtaken(world.actor)

    assert sum('FROM "calendars_calendarday"' in query["sql"] for query in queries) == 1
    states = CalendarRequest.objects.order_by("pk").values_list("state", flat=True)
    assert list(states) == ["pending", "overtaken", "pending"]


def test_a_rename_does_not_let_the_chooser_of_a_source_approve_its_changes(clock, world):
    def acting(user):
        user.refresh_from_db()
        return Actor.for_user(user, world.tenant, Channel.API)

    chooser, other = world.user("administrator"), world.user("operator")
    users.update_user(world.actor, chooser, username="then")
    calendar = editing.create(acting(chooser), Calendar, name="Japan", source={"country": "JP"})
    world.update(calendar, needs_approval=True)
    proposal = Proposal([CalendarDay(date=date(2027, 1, 20), from_source=True)], action=FOLLOW_SOURCE)
    request = asking.ask_for_days(Actor.system(world.tenant), calendar, proposal)
    for user, name in ((chooser, "between"), (chooser, "now"), (other, "then")):
        users.update_user(world.actor, user, username=name)

    with pytest.raises(PermissionDenied, match="You chose this source"):
        deciding.approve(acting(chooser), request)
    deciding.approve(acting(other), request)

    assert request.state == "approved"
