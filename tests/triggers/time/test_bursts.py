"""More triggers are due than fit in a batch, and the batches take their time."""

import gc
import threading

import pytest

from orchestrator_site import celery
from tenants.models import Alert
from tests.support.programs import wait_for
from triggers import control
from triggers.engine import tick
from triggers.models import Firing, Trigger
from triggers.scheduler import TriggerScheduler
from triggers.time import due


@pytest.fixture
def triggers(clock, world, monkeypatch):
    monkeypatch.setattr(due, "BATCH", 1)
    return [world.time_trigger("0 0 9 * * ?") for _trigger in range(6)]


def work_through(clock, *seconds):
    """One batch after each wait. Returns the outcomes so far."""
    for wait in seconds:
        clock.advance(seconds=wait)
        tick.fire_due()
    return list(Firing.objects.order_by("pk").values_list("outcome", flat=True))


def test_waiting_behind_a_burst_makes_no_run_missed(clock, world, triggers):
    clock.set("2027-01-04 09:00")
    assert work_through(clock, 0, 25, 25, 25, 25) == ["started"] * 5
    # An edit fires what is due, and judges it as the scheduler would.
    control.set_enabled(world.actor, Trigger.objects.get(firings=None), False)
    assert work_through(clock) == ["started"] * 6
    assert not Alert.objects.exists()


def test_a_stall_in_a_burst_makes_the_rest_missed(clock, triggers):
    clock.set("2027-01-04 09:00")
    assert work_through(clock, 0, 10, 90, 1, 1, 1) == ["started"] * 2 + ["missed"] * 4


def test_a_burst_after_an_outage_excuses_nothing(clock, triggers):
    clock.set("2027-01-04 09:02")
    assert work_through(clock, 0, 10, 10, 10, 10, 10) == ["missed"] * 6


@pytest.mark.only_on("postgresql")
def test_the_schedulers_second_thread_fires_the_batches_behind_a_full_one(clock, triggers, monkeypatch):
    monkeypatch.setattr(TriggerScheduler, "_keep_house", lambda self: None)
    monkeypatch.setattr(gc, "freeze", lambda: None)
    scheduler = TriggerScheduler(celery.app)
    clock.set("2027-01-04 09:00")
    try:
        tick.fire_due()  # one batch
        wait_for(lambda: Firing.objects.count() == len(triggers))
    finally:
        scheduler.close()
        next(thread for thread in threading.enumerate() if thread.name == "bursts").join()
    assert work_through(clock, 1) == ["started"] * 6
