"""More triggers are due than fit in a batch, and the batches take their time."""

import pytest

from tenants.models import Alert
from triggers import control
from triggers.engine import tick
from triggers.models import Firing, Trigger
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
