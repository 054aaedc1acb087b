"""A row that someone keeps locked puts off the triggers that need it, and no others."""

import pytest
from django.db import connection

from core.db import locking
from tenants import tasks
from tenants.alerts import raise_alert
from tenants.models import Alert
from tests.support.threads import locked_by_another
from triggers.engine import events, held_up, tick
from triggers.models import Reminder, Trigger

pytestmark = [pytest.mark.only_on("postgresql"), pytest.mark.usefixtures("clock", "never_hang")]


@pytest.fixture
def never_hang(db, monkeypatch):
    monkeypatch.setattr(locking, "PATIENCE", "30ms")
    monkeypatch.setattr(tick, "BATCH", 2)
    with connection.cursor() as cursor:
        cursor.execute("SET statement_timeout = '10s'")
    yield
    connection.close()


def outcomes(trigger):
    return list(trigger.firings.order_by("pk").values_list("outcome", flat=True))


def test_a_locked_process_puts_off_only_its_own_triggers(clock, world, other_world):
    process = world.process()
    held = [world.time_trigger(process=process, count_jobs_by="none") for _ in range(5)]
    others = [world.time_trigger(), other_world.time_trigger(), other_world.time_trigger()]
    clock.set("2027-01-04 09:00")
    with locked_by_another(process):
        clock.tick()
        assert [outcomes(each) for each in held + others] == [[]] * 5 + [["started"]] * 3
    clock.tick()
    assert [outcomes(each) for each in held] == [["started"]] * 5
    assert not Alert.objects.exists()


@pytest.mark.parametrize("row", ["trigger", "tenant", "folder", "machine", "calendar", "alert", "task"])
def test_no_other_locked_row_holds_up_another_tenant(clock, world, other_world, row):
    """The trigger makes a job, repeats an alert and disables itself, so it touches all that it can."""
    machine = world.robot().machine
    trigger = world.time_trigger(
        "0,1 0 9 * * ?",
        machine=machine,
        calendar=world.calendar(),
        disable_at=clock.now.replace(hour=9, second=2),
    )
    raise_alert("warn", f"dropped:{trigger.pk}", trigger, "Earlier")
    rows = {"trigger": trigger, "tenant": world.tenant, "alert": Alert.objects.get()}
    others = [other_world.time_trigger("1 0 9 * * ?") for _ in range(3)]
    clock.set("2027-01-04 09:00:02")
    with locked_by_another(rows.get(row) or getattr(trigger, row)):
        clock.tick()
        assert [outcomes(each) for each in others] == [["started"]] * 3
    clock.tick()
    assert outcomes(trigger) == ["started", "pending_limit"]


@pytest.mark.parametrize("row", ["process", "trigger", "firing"])
def test_held_queue_triggers_keep_neither_an_add_nor_the_others_waiting(clock, world, other_world, row):
    process = world.process()
    held = [world.queue_trigger(process=process, min_items=2) for _ in range(3)]
    other = other_world.queue_trigger()
    rows = {"process": [process], "trigger": held, "firing": [each.firings.get() for each in held]}
    with locked_by_another(*rows[row]):
        for each in held:
            world.add_items(each.queue, 1 if row == "firing" else 2)
        with locked_by_another(other):
            other_world.add_items(other.queue, 1)
        clock.advance(seconds=3)
        for _pass in range(40 if row == "firing" else 1):  # Those that it cannot foresee take turns.
            if not other_world.jobs(other):
                clock.tick()
        assert (len(other_world.jobs(other)), Reminder.objects.count()) == (1, 3)
    clock.tick()
    assert not Reminder.objects.exists()
    assert [len(world.jobs(each)) for each in held] == [row != "firing"] * 3


def test_a_lock_that_lasts_is_reported_once(clock, world):
    timed = world.time_trigger()
    queued, watch = world.queue_trigger(), held_up.Watch()
    clock.set("2027-01-04 08:59")
    clock.tick()
    clock.set("2027-01-04 09:00")
    with locked_by_another(timed.process, queued):
        world.add_items(queued.queue, 1)
        alerts = []
        for _look in range(5):
            clock.advance(seconds=10)
            clock.tick()
            watch.look()
            alerts.append(Alert.objects.filter(message__contains="holds a lock", count=1).count())
    assert alerts == [0, 0, 2, 2, 2]
    timed.refresh_from_db()
    assert "holds a lock" in timed.error
    clock.tick()
    timed.refresh_from_db()
    assert (timed.error, outcomes(timed)) == ("", ["started"])


def test_a_held_trigger_without_a_process_is_reported_too(clock, world, api):
    made = api.post("/api/v1/api-triggers/", {"name": "Orders", "queue": world.queue().pk}).json()
    watch = held_up.Watch()
    with locked_by_another(Trigger.objects.get()):
        events.remind(made["id"], "saved")
        for _look in range(3):
            clock.advance(seconds=10)
            watch.look()
        tasks.follow_alerts()
    alert = Alert.objects.get(resolved_at=None)
    assert alert.message.startswith("Trigger Orders has not been able to fire since")
    clock.tick()
    tasks.follow_alerts()
    assert not Alert.objects.filter(resolved_at=None).exists()


def test_triggers_that_another_scheduler_works_through_are_not_reported(clock, world):
    process, watch = world.process(), held_up.Watch()
    triggers = [world.time_trigger(process=process, count_jobs_by="none") for _ in range(4)]
    clock.set("2027-01-04 09:00")
    for trigger in triggers:
        watch.look()
        clock.advance(seconds=12)
        tick.fire_time_triggers(process.triggers.filter(pk=trigger.pk))
    assert not Alert.objects.exists()
