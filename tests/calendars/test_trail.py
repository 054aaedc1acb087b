import pytest
from django.db import DatabaseError, connection, transaction

from calendars.models import CalendarChange, ChangedDate
from jobs.models import Job
from tenants.models import AuditEntry
from tests.support.samples import exported_rows
from triggers import control
from triggers.models import Firing

CHANGES = "/api/v1/calendar-changes/"


@pytest.fixture
def calendar(clock, world):
    return world.calendar(name="Office")


@pytest.fixture
def auditor(world):
    return world.api(world.user("auditor"))


def summaries(client, query):
    return [change["summary"] for change in client.get(f"{CHANGES}?{query}").json()["results"]]


def latest(client):
    return client.get(CHANGES).json()["results"][0]["id"]


def runs_of(client, change):
    records = client.get(f"/api/v1/day-records/?change={change}").json()["results"]
    return sorted((each["date"], each["outcome"], each["moved_to"]) for each in records)


def test_changes_are_found_by_calendar_actor_date_and_time(clock, world, calendar, auditor):
    operator = world.user("operator")
    world.add_days(calendar, "2027-12-24")
    world.calendar("2027-05-01", "2027-12-31")
    clock.set("2027-02-01 10:00")
    world.api(operator).delete(f"/api/v1/calendars/{calendar.pk}/days/2027-12-24/")
    both = ["Removed 2027-12-24", "Added 2027-12-24"]
    assert summaries(auditor, f"calendar={calendar.pk}") == [*both, "Created the calendar"]
    assert summaries(auditor, "date=2027-12-24") == both
    assert summaries(auditor, "date_from=2027-06-01&date_to=2027-12-30") == both
    assert summaries(auditor, f"actor={operator.username}") == both[:1]
    assert summaries(auditor, "kind=dates&since=2027-02-01T00:00Z&until=2027-02-02T00:00Z") == both[:1]


@pytest.mark.parametrize("route", [f"{CHANGES}?kind=dates", "/api/v1/audit/?action=change_days"])
def test_until_takes_in_the_whole_day_or_second_that_it_names(clock, world, calendar, auditor, route):
    clock.set("2027-02-01 10:00:05.400")
    world.add_days(calendar, "2027-12-24")
    ends = ("2027-01-31", "2027-02-01T10:00:04Z", "2027-02-01T10:00:05Z", "2027-02-01")
    assert [len(auditor.get(f"{route}&until={end}").json()["results"]) for end in ends] == [0, 0, 1, 1]


def test_all_else_that_decides_which_days_are_worked_is_shown(world, calendar, auditor):
    other = world.calendar(name="Plant")
    trigger = world.time_trigger(name="Payroll", calendar=other)
    world.update(trigger, calendar=calendar)
    world.update(trigger, on_non_working_day="next")
    world.update(calendar, weekly_days_off=["mon"])
    control.start_now(world.actor, trigger)
    world.update(world.tenant, timezone="Europe/Paris", move_triggers=True)
    world.update(calendar, timezone="Asia/Tokyo", move_triggers=True)
    assert summaries(auditor, f"calendar={calendar.pk}")[::-1] == [
        "Created the calendar",
        "Calendar of trigger Payroll: Plant → Office",
        "Trigger Payroll, on non working day: skip → next",
        "Weekly days off: none → Monday",
        "Started Payroll by hand on 2027-01-04, a non-working day",
        "The tenant's time zone: the host's → Europe/Paris",
        "Time zone: the tenant's → Asia/Tokyo",
    ]
    assert "Calendar of trigger Payroll: Plant → Office" in summaries(auditor, f"calendar={other.pk}")


def test_a_change_of_many_dates_is_one_row_that_opens_into_them(world, calendar, auditor):
    world.add_days(calendar, *(f"2027-03-0{day}" for day in range(1, 6)))
    assert summaries(auditor, "kind=dates") == ["Added 5 dates from 2027-03-01 to 2027-03-05"]
    assert len(auditor.get(f"{CHANGES}{latest(auditor)}/dates/").json()["results"]) == 5


def test_exports_hold_the_filtered_rows_and_no_formulas(api, calendar, auditor):
    put = [{"date": "2027-03-01", "name": "=1+1"}, {"date": "2027-03-02"}]
    api.post(f"/api/v1/calendars/{calendar.pk}/edit/", {"put": put, "reason": "@cmd"})
    (row,) = exported_rows(auditor.get(f"{CHANGES}export/?date=2027-03-01"))
    assert (row["date"], row["action"], row["name"], row["reason"]) == (
        "2027-03-01",
        "added",
        "'=1+1",
        "'@cmd",
    )
    rows = exported_rows(auditor.get("/api/v1/audit/export/?action=change_days"))
    assert [(row["field"], row["reason"]) for row in rows] == [
        ("2027-03-01", "'@cmd"),
        ("2027-03-02", "'@cmd"),
    ]
    assert auditor.get(f"{CHANGES}export/?date=soon").status_code == 400


def test_the_difference_between_two_moments_leaves_out_what_was_undone(clock, world, calendar, auditor):
    world.add_days(calendar, "2027-12-24")
    clock.set("2027-02-01")
    world.add_days(calendar, "2027-05-01", "2027-06-01")
    world.remove_days(calendar, "2027-12-24", "2027-06-01")
    world.update(calendar, weekly_days_off=["sun"])
    found = auditor.get(f"/api/v1/calendars/{calendar.pk}/difference/?since=2027-01-15T00:00Z").json()
    assert [(each["date"], each["action"]) for each in found["dates"]] == [
        ("2027-05-01", "added"),
        ("2027-12-24", "removed"),
    ]
    assert found["settings"] == [{"field": "weekly_days_off", "before": [], "after": ["sun"]}]


def test_another_tenant_cannot_rebuild_a_calendar(calendar, other_world):
    assert other_world.api().get(f"/api/v1/calendars/{calendar.pk}/history/").status_code == 404


def test_changes_and_runs_stay_linked_after_jobs_and_firings_are_gone(clock, world, calendar, auditor):
    world.time_trigger("0 0 9 8 * ?", calendar=calendar, on_non_working_day="previous")
    world.time_trigger(calendar=calendar, count_jobs_by="none")
    world.add_days(calendar, "2027-01-08")
    friday = latest(auditor)
    world.add_days(calendar, "2027-01-07")
    thursday = latest(auditor)
    world.update(calendar, weekly_days_off=["sun"])
    sundays = latest(auditor)
    clock.run_until("2027-01-12")
    Job.objects.all().delete()
    Firing.objects.all().delete()
    moved = ("2027-01-08", "started", "2027-01-06")
    assert runs_of(auditor, thursday) == [("2027-01-07", "skipped", None), moved]
    assert runs_of(auditor, friday) == [("2027-01-08", "skipped", None), moved]
    assert runs_of(auditor, sundays) == [("2027-01-10", "skipped", None)]
    records = auditor.get("/api/v1/day-records/").json()["results"]
    causes = {(each["date"], each["calendar_change"]) for each in records if each["calendar_change"]}
    assert causes == {("2027-01-07", thursday), ("2027-01-08", friday), ("2027-01-10", sundays)}


def test_a_change_that_was_undone_before_its_date_affected_no_run(clock, world, calendar, auditor):
    world.time_trigger(calendar=calendar)
    world.add_days(calendar, "2027-01-06")
    added = latest(auditor)
    world.remove_days(calendar, "2027-01-06")
    removed = latest(auditor)
    clock.run_until("2027-01-08")
    assert runs_of(auditor, added) == []
    assert [date for date, *_ in runs_of(auditor, removed)] == ["2027-01-06"]


def test_a_holiday_is_linked_to_the_nth_working_day_that_it_pushed_back(clock, world, calendar, auditor):
    world.time_trigger(calendar=calendar, working_day_of_month=6)
    world.add_days(calendar, "2027-01-05")
    clock.run_until("2027-02-10")
    assert runs_of(auditor, latest(auditor)) == [("2027-01-07", "started", None)]


@pytest.mark.parametrize("model", [AuditEntry, CalendarChange, ChangedDate])
@pytest.mark.parametrize("statement", ["UPDATE {0} SET id = id", "DELETE FROM {0}", "the database's own"])
def test_the_database_refuses_to_change_the_trail(world, model, statement):
    if "{0}" not in statement:
        own = {"sqlite": "REPLACE INTO {0} SELECT * FROM {0}", "postgresql": "TRUNCATE {0} CASCADE"}
        statement = own[connection.vendor]
    world.calendar("2027-12-24")
    rows = list(model.objects.order_by("pk").values())
    refusal = pytest.raises(DatabaseError, match="cannot be changed or deleted")
    with refusal, transaction.atomic(), connection.cursor() as cursor:
        cursor.execute(statement.format(model._meta.db_table))
    assert list(model.objects.order_by("pk").values()) == rows != []
