"""Two transactions that meet at the worst moment. On SQLite they cannot, since a writer holds everything."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from unittest import mock
from zoneinfo import ZoneInfo

import pytest
from django.db import connection, transaction

from calendars.changes import calendar_changing
from tenants import locking
from tests.support.consumers import work
from tests.support.programs import wait_for
from tests.support.threads import together
from triggers import evaluation, reminders
from triggers.models import Trigger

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


def test_an_item_added_while_its_trigger_is_held_for_something_else_waits_two_seconds(clock, world):
    trigger = world.queue_trigger()
    with rival(lambda: world.add_items(trigger.queue, 1)) as item_is_added, transaction.atomic():
        locking.lock(trigger)
        item_is_added()
    clock.advance(seconds=reminders.OVERDUE_AFTER.seconds)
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
