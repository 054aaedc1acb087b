"""A host's clock jumps, or is simply wrong, while its processes run."""

import threading
import time
from datetime import UTC, datetime, timedelta

import pytest
import time_machine
from django.db import connection

from orchestrator_site import celery
from tenants import clock as product_clock
from tenants import tasks
from tests.support.programs import wait_for
from triggers.scheduler import TriggerScheduler

HOUR = timedelta(hours=1)


@pytest.mark.only_on("postgresql")
def test_the_time_stays_the_databases_from_the_instant_of_a_jump(db, settings, monkeypatch):
    settings.FOLLOW_DATABASE_CLOCK = True
    for name in ("_reading", "_measure_at"):
        monkeypatch.setattr(product_clock, name, getattr(product_clock, name))
    monkeypatch.setattr(product_clock, "SLOWEST_USEFUL_ANSWER", 0)  # a busy host must learn the time too
    real = datetime.now(UTC)

    with time_machine.travel(real + 5 * HOUR) as host:
        product_clock.follow_database(connection)
        for jump in (0 * HOUR, HOUR, -9 * HOUR):
            host.shift(jump)
            assert abs(product_clock.now() - real) < HOUR / 2


def test_beat_goes_on_sending_housekeeping_after_its_clock_is_set_back(db, monkeypatch):
    sent, task = [], "triggers.tasks.alert_on_late_runs"
    monkeypatch.setitem(celery.app.conf, "beat_schedule", {task: {"task": task, "schedule": 0.05}})
    monkeypatch.setattr(TriggerScheduler, "apply_entry", lambda *args, **kwargs: sent.append(time.time()))
    scheduler = TriggerScheduler(celery.app, lazy=True)
    housekeeping = threading.Thread(target=scheduler._keep_house)

    with time_machine.travel(datetime.now(UTC)) as host:
        housekeeping.start()
        try:
            first = wait_for(lambda: sent)[0]
            host.shift(-HOUR)
            wait_for(lambda: sum(at < first for at in sent) > 2)
        finally:
            scheduler.close()
            housekeeping.join()


def test_a_worker_drops_piled_up_messages_without_comparing_its_clock_with_beats(monkeypatch):
    task, passes = celery.app.tasks[tasks.follow_alerts.name], []
    monkeypatch.setattr(task, "run", lambda: passes.append(None))
    monkeypatch.setattr(celery, "SHORTEST_GAP", 3600)
    monkeypatch.setattr(celery, "_next_pass_at", {})

    for _message in range(3):
        task.apply()
    assert len(passes) == 1
    task()  # called as a function
    assert len(passes) == 2
    assert not any("expire" in str(entry.get("options")) for entry in celery.app.conf.beat_schedule.values())
