"""Two transactions that meet at the worst moment. On SQLite they cannot, since a writer holds everything."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from unittest import mock
from zoneinfo import ZoneInfo

import pytest
from django.db import connection, transaction

from calendars.changes import calendar_changing
from core.db import locking
from jobs import create
from jobs.models import Job
from orchestrator_site.configuration import applying, document
from tenants.alerts import raise_alert
from tenants.models import Alert
from tests.support.consumers import work
from tests.support.programs import wait_for
from tests.support.threads import together
from tests.support.time import utc
from triggers import control
from triggers.engine import events
from triggers.models import Trigger
from triggers.queue import evaluation

pytestmark = [
    pytest.mark.only_on("postgresql"),
    pytest.mark.usefixtures("clock"),
]


def someone_waits_for_a_lock():
    with connection.cursor() as cursor:
        cursor.execute("SELECT 1 FROM pg_locks WHERE NOT granted")
        return cursor.fetchone()


@contextmanager
def rival(action):
    """Gives a function that starts the action elsewhere, and returns once that is done or has to wait."""
    started = []

    def begin(**signalled):
        if not started:
            started.append(pool.submit(together, action))
            wait_for(lambda: started[0].done() or someone_waits_for_a_lock())

    with ThreadPoolExecutor(1) as pool:
        yield begin
        started[0].result()


def test_a_process_and_then_its_trigger_are_edited_as_the_trigger_fires(clock, world):
    trigger = world.time_trigger()
    clock.set("2027-01-04 09:00")
    with rival(clock.tick) as scheduler_ticks, transaction.atomic():
        world.update(trigger.process, priority=70)
        scheduler_ticks()
        world.update(trigger, description="edited")
    assert [job.priority for job in world.jobs(trigger)] == [70]


def bulk(action):
    def through_the_api(world, client, ids):
        return world.api().post("/api/v1/triggers/bulk/", {"action": action, "triggers": ids})

    return through_the_api


def delete_in_the_admin(world, client, ids):
    chosen = {"action": "delete_selected", "_selected_action": ids, "post": "yes"}
    client.post("/admin/triggers/trigger/", chosen)


def disable_through_odata(world, client, ids):
    world.api().post("/odata/ProcessSchedules/SetEnabled", {"enabled": False, "scheduleIds": ids})


def disable_from_a_file(world, client, ids):
    entries = [
        f"- {{name: {each}, process: {each.process}, cron: '{each.cron}', enabled: false}}"
        for each in Trigger.objects.filter(pk__in=ids).order_by("pk")
    ]
    applying.apply(world.actor, document.parse("\n".join(["time_triggers:", *entries])))


@contextmanager
def after_each_job_is_made(action):
    insert = create.bulk.insert

    def inserting(rows):
        insert(rows)
        if rows and isinstance(rows[0], Job):
            action()

    with mock.patch.object(create.bulk, "insert", inserting):
        yield


@pytest.mark.parametrize(
    "change",
    [bulk("delete"), bulk("disable"), delete_in_the_admin, disable_through_odata, disable_from_a_file],
)
@pytest.mark.parametrize(
    "processes",
    [[0, 0], [1, 0, 0, 1]],
    ids=["of one process", "of processes that have other triggers"],
)
def test_several_triggers_are_changed_in_the_second_that_they_are_due(
    clock, world, client, change, processes
):
    two = [world.process(), world.process()]
    triggers = [world.time_trigger(process=two[index], count_jobs_by="trigger") for index in processes]
    clock.set("2027-01-04 09:00")
    client.force_login(world.admin)
    with rival(clock.tick) as scheduler_ticks, after_each_job_is_made(scheduler_ticks):
        change(world, client, [trigger.pk for trigger in triggers[:2]])
    clock.tick()
    assert Trigger.objects.filter(enabled=True).count() == len(triggers) - 2
    assert [len(world.jobs(trigger)) for trigger in triggers] == [1] * len(triggers)


def test_a_calendar_is_edited_as_its_due_triggers_are_changed(clock, world):
    calendar, process = world.calendar(), world.process()
    first, second = (world.time_trigger(process=process, calendar=calendar) for _ in range(2))
    clock.set("2027-01-04 09:00")
    with rival(lambda: world.add_days(calendar, "2027-01-05")) as calendar_is_edited, transaction.atomic():
        locking.lock(world.tenant)  # as the editor does, before it locks the trigger
        locking.lock(second)
        calendar_is_edited()
        world.update(second, enabled=False)
    first.refresh_from_db()
    assert first.next_run_at == utc("2027-01-06 09:00")


def test_several_alerts_are_acknowledged_as_they_repeat_in_another_order(world):
    def repeat(topic):
        raise_alert("warn", topic, world.tenant, "Again")

    repeat("first")
    repeat("second")
    api, ids = world.api(), list(Alert.objects.filter(message="Again").values_list("pk", flat=True))
    with (
        rival(lambda: api.post("/api/v1/alerts/bulk-acknowledge/", {"alerts": ids})) as both_are_acknowledged,
        transaction.atomic(),
    ):
        repeat("second")
        both_are_acknowledged()
        repeat("first")
    assert not Alert.objects.filter(pk__in=ids, acknowledged_at=None).exists()


def test_a_trigger_is_edited_as_its_calendar_moves_to_another_zone(world):
    calendar = world.calendar()
    trigger = world.time_trigger(calendar=calendar)
    with rival(lambda: world.update(trigger, description="edited")) as trigger_is_edited:
        calendar_changing.connect(trigger_is_edited)
        world.update(calendar, timezone=ZoneInfo("Asia/Tokyo"), move_triggers=True)
    assert Trigger.objects.values_list("description", "timezone").get() == ("edited", ZoneInfo("Asia/Tokyo"))


def test_an_item_added_during_an_evaluation_is_served_by_whoever_evaluates(world):
    trigger, evaluate = world.queue_trigger(min_items=2), evaluation.evaluate
    with rival(lambda: world.add_items(trigger.queue, 1)) as second_item_is_added:

        def overtaken(*arguments):
            evaluate(*arguments)
            second_item_is_added()

        with mock.patch.object(evaluation, "evaluate", overtaken):
            world.add_items(trigger.queue, 1)
    assert len(world.jobs(trigger)) == 1


def test_items_that_come_in_a_rush_share_one_evaluation(world, monkeypatch):
    trigger, evaluate, arrived = world.queue_trigger(min_items=5), evaluation.evaluate, []
    gathering, all_added = threading.Event(), threading.Event()

    def gather(seconds):
        gathering.set()
        assert all_added.wait(30)

    def overtaken(trigger, *arguments):
        arrived.append(trigger.arrived)
        evaluate(trigger, *arguments)
        if len(arrived) == 1:
            pool.submit(together, add)
            assert gathering.wait(30)

    def add():
        world.add_items(trigger.queue, 1)

    monkeypatch.setattr(events, "time", mock.Mock(sleep=gather))
    monkeypatch.setattr(evaluation, "evaluate", overtaken)
    with ThreadPoolExecutor(1) as pool:
        for _add in range(4):
            add()
        all_added.set()
    assert (arrived, len(world.jobs(trigger))) == ([1, 5], 1)


def test_a_pause_that_ends_during_an_evaluation_still_wakes_the_trigger(world):
    trigger = world.queue_trigger()
    control.set_paused(world.actor, world.folder, True)
    with rival(lambda: control.set_paused(world.actor, world.folder, False)) as pause_ends:

        def before_reminders_are_read(execute, sql, *rest):
            if sql.startswith("EXECUTE delete_triggers_reminder"):
                pause_ends()
            return execute(sql, *rest)

        with connection.execute_wrapper(before_reminders_are_read):
            world.add_items(trigger.queue, 1)
    assert len(world.jobs(trigger)) == 1


def test_an_item_added_while_its_trigger_is_held_for_something_else_waits_two_seconds(clock, world):
    trigger = world.queue_trigger()
    with rival(lambda: world.add_items(trigger.queue, 1)) as item_is_added, transaction.atomic():
        locking.lock(trigger)
        item_is_added()
    clock.advance(seconds=events.OVERDUE_AFTER.seconds)
    assert world.jobs(trigger) == []
    clock.tick()
    assert len(world.jobs(trigger)) == 1


def test_a_job_that_ends_as_its_trigger_is_enabled_leaves_no_backlog_behind(world):
    trigger = world.queue_trigger()
    world.add_items(trigger.queue, 2)
    job = world.take(world.robot())
    work(job, trigger.queue)
    world.update(trigger, enabled=False)
    with rival(lambda: world.update(trigger, enabled=True)) as trigger_is_enabled, transaction.atomic():
        world.finish(job)
        trigger_is_enabled()
    assert len(world.jobs(trigger, state="pending")) == 1
