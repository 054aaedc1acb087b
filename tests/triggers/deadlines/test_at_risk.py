from datetime import time

import pytest

from tenants import alerts
from tenants.models import Alert, Folder
from tests.support.time import utc
from triggers.deadlines import risks
from triggers.models import MaintenanceWindow
from triggers.tasks import warn_of_runs_at_risk

SIX = "0 0 6 * * ?"


def risk(end, cause, name="Reconcile", deadline="2027-01-06 09:00:00 UTC"):
    return {"at_risk": f"{name} will end at about {end}, because {cause}. Its deadline is {deadline}."}


@pytest.fixture
def bank_file(days, world):
    """Extract runs from 06:00 to 06:30, the file from 08:00 to 08:10, then Reconcile until 08:40."""
    extract = world.time_trigger(SIX, world.process(retries=1, retry_delay_seconds=7200), name="Extract")
    file = days.api_trigger("Bank file")
    days.after("Reconcile", extract, file, finish_by=time(9))
    days.until("2027-01-05 06:00")
    days.work(30)
    days.until("08:00")
    days.call(file)
    days.work(10)
    days.work(30)
    assert days.watch("2027-01-06 06:00") == {}
    return file


def test_a_late_file_is_named_from_the_minute_that_it_matters(days, bank_file):
    days.work(30)
    assert days.watch("08:20") == {}
    assert days.watch("08:21") == risk("09:01", "Bank file is 21 minutes late")
    assert days.watch("08:40") == risk("09:20", "Bank file is 40 minutes late")
    days.call(bank_file)
    assert days.watch() == risk("09:20", "Bank file is 40 minutes late")
    days.work(10)
    assert days.watch() == risk("09:20", "Bank file is 40 minutes late")
    assert list(Alert.objects.values_list("kind", "severity", "count")) == [("at_risk", "warn", 1)]


def test_it_resolves_when_the_time_is_made_up(days, bank_file):
    days.work(30)
    assert days.watch("08:25").keys() == {"at_risk"}
    days.call(bank_file)
    days.work(1)
    assert days.watch() == {}
    days.work(30)
    assert days.watch("09:01") == {}


def test_late_takes_over_without_an_all_clear(days, bank_file):
    resolved = []

    def note(alert, **kwargs):
        resolved.append(alert.kind)

    alerts.alert_resolved.connect(note)
    days.work(30)
    days.watch("08:30")
    assert "because Bank file is 1 hour late" in days.watch("09:00")["late"]
    assert (days.watch().keys(), resolved) == ({"late"}, [])


def test_a_waiting_retry_counts_at_once(days, bank_file):
    days.work(10, exit_code=1)
    assert days.watch() == risk("09:10", "Extract waits for a retry")


def test_a_slow_step_is_named(days, bank_file):
    days.take()
    days.until("08:00")
    days.call(bank_file)
    days.work(10)
    assert days.watch("08:31") == risk("09:01", "Extract takes 2 hours, 1 minute longer than usual")


def test_a_step_without_a_robot_is_named_also_once_it_has_one(days, bank_file):
    assert days.watch("08:05") == risk("09:05", "Extract has waited 2 hours, 5 minutes to start")
    days.take()
    assert days.watch() == risk("09:05", "Extract started 2 hours, 5 minutes late")


@pytest.fixture
def payroll(days, world):
    """It has run once, from 06:00 to 07:00."""
    trigger = world.time_trigger(SIX, name="Payroll", finish_by=time(9))
    days.until("2027-01-05 06:00")
    days.work(60)
    return trigger


def test_a_window_is_warned_of_the_day_before_and_only_once(days, world, clock, api, payroll):
    window = world.create(
        MaintenanceWindow, starts_at=utc("2027-01-06 05:00"), ends_at=utc("2027-01-06 08:30")
    )
    cause = "Payroll waits for a maintenance window or a pause to end"
    assert days.watch() == risk("2027-01-06 09:30", cause, "Payroll")
    clock.set("2027-01-06 06:00:00.5")
    warn_of_runs_at_risk()  # just before the scheduler comes by
    assert days.watch("06:01") == risk("09:30", cause, "Payroll")
    assert Alert.objects.filter(kind="at_risk").count() == 1
    api.delete(f"/api/v1/maintenance-windows/{window.pk}/")
    assert days.watch() == {}


def test_a_deadline_that_is_too_tight_says_so(days, world, payroll):
    world.update(payroll, finish_by=time(6, 30))
    assert days.watch() == risk(
        "2027-01-06 07:00", "its steps usually take that long", "Payroll", "2027-01-06 06:30:00 UTC"
    )


def test_one_freak_run_does_not_change_the_usual_duration(days, payroll):
    for day, minutes in (("06", 600), ("07", 60)):
        days.until(f"2027-01-{day} 06:00")
        days.work(minutes)
    assert days.watch("2027-01-08 08:00") == {}
    assert "about 09:01" in days.watch("08:01")["at_risk"]


def test_without_history_nothing_is_forecast(days, world):
    world.time_trigger(SIX, finish_by=time(9))
    assert days.watch("2027-01-05 08:59") == {}


def test_jobs_that_take_turns_on_a_robot_are_one_duration(days, world):
    world.time_trigger(SIX, job_count=3, finish_by=time(7, 45))
    for day in ("05", "06"):
        days.until(f"2027-01-{day} 06:00")
        for _job in range(3):
            assert days.watch() == {}
            job = days.take()
            assert days.watch() == {}
            days.clock.run_for(minutes=30)
            world.finish(job)


def test_the_usual_time_of_a_call_holds_across_a_clock_change(days, clock):
    clock.set("2027-03-27 05:00")
    trigger = days.api_trigger("Upload", timezone="Europe/Berlin", finish_by=time(9))
    days.until("07:00")
    days.call(trigger)
    days.work(30)
    assert days.watch("2027-03-28 06:30") == {}
    assert days.watch("06:35") == risk(
        "09:05", "Upload is 35 minutes late", "Upload", "2027-03-28 09:00:00 CEST"
    )


def test_two_joined_schedules_are_quiet_between_their_times(days, world):
    starts = world.time_trigger(SIX), world.time_trigger("0 0 7 * * ?", name="Rates")
    days.after("Reconcile", *starts, finish_by=time(9))
    days.until("2027-01-05 06:00")
    days.work(10)
    assert days.watch() == {}
    days.until("07:00")
    days.work(10)
    days.work(30)
    days.until("2027-01-06 06:00")
    days.work(10)
    assert days.watch() == {}
    assert days.watch("08:30") == risk("09:10", "Rates has waited 1 hour, 30 minutes to start")


def test_a_step_in_another_folder_is_not_named(days, world):
    secret = world.time_trigger("0 0 9 * * ?", name="Layoffs", folder=world.create(Folder))
    days.after("Payroll", secret, finish_by=time(10))
    days.until("09:00")
    days.work(1, exit_code=1)
    assert "because a trigger in another folder has failed" in days.watch()["at_risk"]


def test_a_deadline_that_cannot_be_predicted_raises_an_alert(days, world, monkeypatch):
    world.time_trigger(SIX, name="Payroll", finish_by=time(9))
    monkeypatch.setattr(risks, "risks_of", lambda situation, triggers: 1 / 0)
    warn_of_runs_at_risk()
    message = Alert.objects.get(kind="housekeeping").message
    assert "Payroll" in message and "ZeroDivisionError" in message
