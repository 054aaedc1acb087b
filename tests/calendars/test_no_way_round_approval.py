"""Finds the requests that change a calendar or its use, by trying every route while none needs approval.

Each is then sent again by a superuser, with approval switched on. It must change nothing, and make a request.
"""

import json

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import transaction

from calendars.changes import CalendarEditor
from calendars.models import Calendar, CalendarDay, CalendarRequest
from tests.support.browser import signed_in
from tests.support.routes import FormValues, all_routes
from triggers.after.models import AfterTrigger
from triggers.file.models import FileTrigger
from triggers.http.models import ApiTrigger
from triggers.models import Trigger
from triggers.models.trigger import WORKING_DAY_FIELDS

DAY = "2027-01-01"  # the one that a route's address names
NEW_DAYS = {"put": [{"date": "2027-03-03"}]}


@pytest.fixture
def guarded(clock, world):
    included = world.calendar(DAY, name="Included")
    used, unused = (
        world.calendar(DAY, name="Used", includes=[included]),
        world.calendar(DAY, name="Unused", source={"country": "FR"}),
    )
    world.add_days(included, "2027-02-02")
    first, robot = world.time_trigger(calendar=used), world.robot()
    world.queue_trigger(calendar=used)
    own = {"process": first.process, "calendar": used}
    world.create(AfterTrigger, after=[first], **own)
    world.create(ApiTrigger, **own)
    world.create(FileTrigger, machine=robot.machine, hostname=robot.hostname, directory="/in", **own)
    return [used, unused]


def state_of(calendars):
    """Read from the tables, so that it does not rely on the trail as the guard does."""
    ids = [each.pk for each in calendars]
    return (
        list(
            Calendar.objects.filter(pk__in=ids)
            .order_by("pk")
            .values_list(*CalendarEditor.fields, "tenant__timezone")
        ),
        sorted(
            CalendarDay.objects.filter(calendar__in=ids).values_list("calendar", "date", "name", "worked")
        ),
        {pk: rest for pk, *rest in Trigger.objects.values_list("pk", "timezone", *WORKING_DAY_FIELDS)},
    )


def differs(before, after):
    """Triggers may come and go."""
    return before[:2] != after[:2] or any(after[2].get(pk, rest) != rest for pk, rest in before[2].items())


def variations(other):
    """A new value for each field that bears on a calendar, by our names and by Orchestrator's."""
    ours = {
        "name": "Renamed",
        "weekly_days_off": ["mon"],
        "timezone": "Asia/Tokyo",
        "includes": [other.pk],
        "source": {"country": "LU"},
        "needs_approval": False,
        "calendar": other.pk,
        "on_non_working_day": "next",
        "working_day_of_month": 2,
    }
    assert ours.keys() == {*CalendarEditor.fields, *WORKING_DAY_FIELDS}
    theirs = {"Name": "Renamed", "ExcludedDates": ["2027-03-03"], "CalendarId": other.pk}
    return [{name: value} for name, value in (ours | theirs).items()]


def attempts(world, other, routes):
    """Functions that each send one request, by a label."""
    api, console, varied = world.api(), signed_in(world.admin), variations(other)
    api.credentials(**api._credentials, HTTP_X_UIPATH_ORGANIZATIONUNITID=str(world.folder.pk))
    for route in routes:
        if not route.unsafe_methods or "logout" in route.template or "identifier=" in route.template:
            continue
        for pk in route.model.objects.values_list("pk", flat=True) if route.takes_id else [None]:
            url = route.url(pk)
            for method in route.unsafe_methods:
                client = console if route.in_admin else api
                for label, body, options in (form_bodies if route.in_admin else json_bodies)(
                    client, url, varied
                ):
                    send = getattr(client, method)
                    yield (
                        route,
                        f"{method} {route} {label}".strip(),
                        lambda send=send, url=url, body=body, options=options: send(
                            url, fresh(body), **options
                        ),
                    )


def json_bodies(api, url, varied):
    answer = api.get(url)
    is_object = answer.status_code == 200 and "json" in answer["Content-Type"]
    shown = answer.json() if is_object else {}
    for change in varied:
        if change.keys() <= shown.keys():
            moving = {"move_triggers": True} if "timezone" in change and "process" not in shown else {}
            yield next(iter(change)), shown | change | moving, {"format": "json"}
    for body in ({}, NEW_DAYS, {"date": "2027-03-03"}, {"country": "LU"}, {"country": "LU", "follow": True}):
        if not body or "calendar" in url:
            yield next(iter(body), ""), body, {"format": "json"}
    yield "file", {"file": None}, {"format": "multipart"}


def form_bodies(console, url, varied):
    answer = console.get(url)
    page = answer.text if answer.status_code == 200 and not answer.streaming else ""
    shown = FormValues(page).values
    for change in varied:
        [(name, value)] = change.items()
        if f'name="{name}"' in page and not isinstance(value, dict):
            yield name, shown | {name: value or "", "move_triggers": "on"}, {}
    yield (
        "",
        shown
        | {"post": "yes", "edit": json.dumps(NEW_DAYS), "follow": json.dumps({"source": {"country": "JP"}})},
        {},
    )
    if "delete_selected" in page:
        yield (
            "bulk",
            {
                "action": "delete_selected",
                "post": "yes",
                "_selected_action": list(Calendar.objects.values_list("pk", flat=True)),
            },
            {},
        )


def fresh(body):
    return body | {"file": SimpleUploadedFile("days.csv", b"2027-03-03")} if "file" in body else body


def outcomes(found, calendars):
    """For each attempt, whether it changed anything, and whether it made a request."""
    before = state_of(calendars)
    for route, label, send in found:
        with transaction.atomic():
            refused = send().status_code in (404, 405, 415)
            result = not refused and differs(before, state_of(calendars)), CalendarRequest.objects.exists()
            transaction.set_rollback(True)
        yield route, label, *result


@pytest.mark.slow
@pytest.mark.only_on("sqlite")  # which routes there are does not depend on the database
def test_whatever_changes_a_calendar_becomes_a_request_once_it_needs_approval(world, guarded):
    other = world.calendar("2027-04-04", name="Other")
    tried = outcomes(attempts(world, other, all_routes()), guarded)
    ways_in = {label: route for route, label, changed, _asked in tried if changed}
    for calendar in guarded:
        world.update(calendar, needs_approval=True)
    again = list(outcomes(attempts(world, other, set(ways_in.values())), guarded))

    assert [label for _route, label, changed, _asked in again if changed] == []
    asking = {label for _route, label, _changed, asked in again if asked}
    assert ways_in.keys() - asking == set()
    known = (
        "import/ file",
        "import/country/",
        "odata/Calendars",
        "ProcessSchedules",
        "/save/",
        "bulk",
        "/follow/",
        "source/read/",
        "stop_following",
    )
    for expected in (*known, "tenant/ timezone", "file-triggers", "/delete/", "needs_approval"):
        assert any(expected in label for label in asking), f"The walk did not find {expected}"
