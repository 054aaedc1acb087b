import re
from datetime import date

import pytest

from tenants.models import AuditEntry
from tests.support.browser import signed_in
from triggers import control
from triggers.engine import held_up
from triggers.models import Backfill
from triggers.time import backfill

LAST_WEEK = {"date_from": "2026-12-28", "date_to": "2027-01-03"}


@pytest.fixture
def trigger(world, clock):
    return world.time_trigger(calendar=world.calendar("2027-01-01", weekly_days_off=["sat", "sun"]))


def ask(api, trigger, **body):
    return api.post(f"/api/v1/time-triggers/{trigger.pk}/backfill/", LAST_WEEK | body)


def work_off(world, fail_on=()):
    """The days of the jobs, in the order in which one robot ran them."""
    days, robot = [], world.robot()
    while job := world.take(robot):
        days.append(job.scheduled_for.day)
        world.finish(job, int(days[-1] in fail_on))
    return days


def test_a_preview_follows_the_calendar_and_changes_nothing(world, api, trigger):
    preview = ask(api, trigger, dry_run=True).json()
    assert preview["occurrences"] == [f"2026-12-{day}T09:00:00Z" for day in (28, 29, 30, 31)]
    assert (world.jobs(), Backfill.objects.count()) == ([], 0)


def test_it_runs_oldest_first_so_many_at_a_time_and_goes_on_past_a_failure(world, api, trigger):
    started = ask(api, trigger, at_once=2)
    assert (started.status_code, len(world.jobs())) == (201, 2)
    assert work_off(world, fail_on=[29]) == [28, 29, 30, 31]
    shown = api.get(f"/api/v1/backfills/{started.json()['id']}/").json()
    assert [shown[name] for name in ("state", "total", "succeeded", "failed")] == ["finished", 4, 3, 1]
    assert AuditEntry.objects.get(action="backfill").after["occurrences"] == 4


def test_what_has_succeeded_is_left_out_unless_asked_for(world, api, trigger):
    ask(api, trigger)
    work_off(world, fail_on=[29])
    assert ask(api, trigger).json()["left_out"] == 3
    assert work_off(world) == [29]
    assert ask(api, trigger).json()["state"] == "finished"
    ask(api, trigger, rerun=True)
    assert work_off(world) == [28, 29, 30, 31]


@pytest.mark.parametrize("policy", ["allow", "skip", "wait", "replace"])
def test_the_live_run_is_neither_dropped_nor_kept_behind_it(world, api, trigger, clock, policy):
    world.update(trigger, overlap=policy, disable_after_faults=1)
    ask(api, trigger, at_once=4)
    clock.run_until("2027-01-04 09:00")
    days = work_off(world, fail_on=[28])
    backfill.advance_all()
    days += work_off(world)
    assert days == ([4, 28, 29, 30, 31] if policy == "allow" else [28, 4, 29, 30, 31])
    trigger.refresh_from_db()
    assert trigger.enabled


def test_a_backfilled_occurrence_is_not_caught_up_as_well(world, api, trigger, clock):
    world.update(trigger, missed_runs="run_all")
    clock.set("2027-01-04 12:00")
    ask(api, trigger, date_from="2027-01-04", date_to="2027-01-04")
    clock.tick()
    assert work_off(world) == [4]


@pytest.mark.parametrize("working_day", [None, 1])
def test_a_backfilled_occurrence_cannot_be_run_by_hand_as_well(world, api, clock, working_day):
    calendar = world.calendar("2027-01-01", weekly_days_off=["sat", "sun"])
    trigger = world.time_trigger(calendar=calendar, working_day_of_month=working_day)
    clock.set("2027-01-04 12:00")
    clock.tick()
    missed = trigger.firings.get(outcome="missed")
    ask(api, trigger, date_from="2027-01-04", date_to="2027-01-04")
    assert work_off(world) == [4]

    refusal = api.post(f"/api/v1/firings/{missed.pk}/run/")

    assert (refusal.status_code, work_off(world)) == (409, [])


def test_cancel_stops_what_waits_and_lets_what_runs_go_on(world, api, trigger):
    url = f"/api/v1/backfills/{ask(api, trigger, at_once=2).json()['id']}/cancel/"
    running = world.take(world.robot())
    assert api.post(url).json()["state"] == "cancelled"
    world.finish(running)
    assert [job.state for job in world.jobs()] == ["successful", "stopped"]
    assert api.post(url).status_code == 409


def test_housekeeping_goes_on_after_a_crash_but_not_in_a_pause(world, api, trigger, monkeypatch):
    ask(api, trigger)
    with monkeypatch.context() as crash:
        crash.setattr(held_up, "unless_locked", None)
        assert work_off(world) == [28]
    control.set_paused(world.actor, world.tenant, True)
    backfill.advance_all()
    assert work_off(world) == []
    control.set_paused(world.actor, world.tenant, False)
    backfill.advance_all()
    assert work_off(world) == [29, 30, 31]


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ({"date_to": "2027-01-05"}, "cannot run the future"),
        ({"date_to": "2026-12-01"}, "before the first"),
        ({"date_from": "2020-01-01"}, "more than 1,000"),
        ({"date_from": "0001-01-01"}, "1970"),
        ({"date_from": "2027-01-02"}, "no run on these dates"),
        ({"at_once": 0}, "at_once"),
    ],
)
def test_bad_input_names_its_cause_and_changes_nothing(world, api, trigger, body, cause):
    refusal = ask(api, trigger, **body)
    assert (refusal.status_code, world.jobs(), Backfill.objects.count()) == (400, [], 0)
    assert cause in refusal.json()["detail"]


def test_a_trigger_has_one_backfill_at_a_time(api, trigger):
    assert [ask(api, trigger).status_code for _ in range(2)] == [201, 409]


def test_the_page_starts_only_what_its_preview_showed(world, trigger):
    client, url = signed_in(world.admin), f"/admin/triggers/timetrigger/{trigger.pk}/backfill/"
    form = LAST_WEEK | {"at_once": 1}

    def digest_in(page):
        return re.search(r'name="start" value="(\w+)"', page.text)[1]

    preview = client.post(url, form)
    assert "4 of 4 occurrences will run" in preview.text
    world.remove_days(trigger.calendar, date(2027, 1, 1))
    again = client.post(url, form | {"start": digest_in(preview)})
    assert "Nothing was started" in again.text and not world.jobs()
    assert "0 of 5 runs have ended" in client.post(url, form | {"start": digest_in(again)}, follow=True).text
