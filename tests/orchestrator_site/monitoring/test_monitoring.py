import math

import pytest
from django.db import OperationalError, connection
from prometheus_client.parser import text_string_to_metric_families

from orchestrator_site.tasks import alert_on_clock_set_back, tell_outside_monitor
from tenants import heartbeats
from tenants.models import Alert
from tenants.tasks import follow_alerts
from tests.support.browser import signed_in
from tests.support.programs import free_port
from tests.support.receivers import Hook, serving
from triggers import control


def all_parts_run():
    heartbeats.beat(heartbeats.SCHEDULER)
    heartbeats.beat(heartbeats.WORKER)


def problems(client):
    response = client.get("/healthz")
    assert response.status_code == (503 if response.json()["problems"] else 200)
    return set(response.json()["problems"])


def test_healthz_names_the_parts_that_have_gone_silent(clock, world, client):
    assert problems(client) == {"scheduler", "worker"}
    all_parts_run()
    assert problems(client) == set()

    clock.advance(seconds=31)
    heartbeats.beat(heartbeats.SCHEDULER)
    assert problems(client) == {"worker"}


def test_healthz_fails_once_a_trigger_is_more_than_a_minute_overdue(clock, world, client):
    world.time_trigger("0 0 9 * * ?")
    world.time_trigger("0 30 8 * * ?", enabled=False)

    for time, expected in [("09:01:00", set()), ("09:01:01", {"triggers"})]:
        clock.set(f"2027-01-04 {time}")
        all_parts_run()
        assert problems(client) == expected
    clock.tick()
    assert problems(client) == set()


def test_healthz_and_today_tell_of_a_clock_that_was_set_back_until_it_catches_up(clock, world, client):
    world.time_trigger("0 * * * * ?")
    clock.run_until("2027-01-04 08:03")

    for time, expected in [("08:02:00", set()), ("08:01:59", {"clock"}), ("07:00:00", {"clock"})]:
        clock.set(f"2027-01-04 {time}")
        all_parts_run()
        assert problems(client) == expected
    page = signed_in(world.user("operator")).get("/admin/").text
    assert "It had already shown 2027-01-04 08:03:00 UTC" in page
    assert "All is well" not in page

    clock.set("2027-01-04 08:03")
    all_parts_run()
    assert problems(client) == set()


def test_a_clock_that_was_set_back_alerts_each_tenant_that_waits_once(clock, world, other_world):
    world.time_trigger()
    other_world.time_trigger(enabled=False)
    clock.advance(hours=-1)
    for _pass in range(2):
        alert_on_clock_set_back()
        follow_alerts()
    alert = Alert.objects.get()
    assert (alert.kind, alert.tenant, alert.count) == ("clock_set_back", world.tenant, 1)
    assert alert.resolved_at is None

    clock.advance(hours=1)
    follow_alerts()
    assert Alert.objects.get().resolved_at


def test_a_clone_need_not_wait_for_a_clock_that_was_far_ahead(clock, world, client):
    clock.set("2030-01-01 08:00")
    waiting = world.time_trigger()
    clock.set("2027-01-04 08:00")
    all_parts_run()
    assert problems(client) == {"clock"}

    clone = control.clone(world.actor, waiting)
    control.set_enabled(world.actor, waiting, False)
    control.set_enabled(world.actor, clone, True)
    assert problems(client) == set()
    clock.run_until("2027-01-04 09:00")
    assert len(world.jobs(clone)) == 1


def test_metrics_need_their_own_token(world, client, settings):
    def status(token):
        return client.get("/metrics", headers={"Authorization": f"Bearer {token}"}).status_code

    assert status("") == 404
    settings.METRICS_TOKEN = "scraper"
    assert [status(token) for token in ("", "wröng", world.token(), "scraper")] == [401, 401, 401, 200]


@pytest.fixture
def scrape(client, settings):
    settings.METRICS_TOKEN = "scraper"

    def values():
        text = client.get("/metrics", headers={"Authorization": "Bearer scraper"}).text
        samples = [sample for family in text_string_to_metric_families(text) for sample in family.samples]
        return {
            (each.name.removeprefix("orchestrator_"), *each.labels.values()): each.value for each in samples
        }

    return values


def test_a_gauge_is_there_at_zero(world, other_world, scrape):
    world.queue(name="Empty")

    values = scrape()

    assert {series for series, value in values.items() if value == 0} >= {
        ("healthy",),
        ("robots_connected", "Default"),
        ("robots_connected", "Other"),
        ("oldest_pending_job_seconds", "Default"),
        ("jobs_open", "pending", "Default"),
        ("jobs_open", "running", "Other"),
        ("triggers_enabled", "queue", "Default"),
        ("alerts_open", "error", "Default"),
        ("items_new", "Shared", "Empty", "Default"),
        ("items_in_progress", "Shared", "Empty", "Default"),
    }
    assert ("jobs_open", "successful", "Default") not in values


def test_without_a_database_the_metrics_say_unhealthy(world, scrape):
    def fail(*_arguments):
        raise OperationalError

    with connection.execute_wrapper(fail):
        assert scrape() == {("database_up",): 0, ("healthy",): 0}


def test_metrics_give_the_load_and_the_lag(clock, world, scrape):
    world.add_items(world.queue(name='say "hi"\nnow'), 3)
    world.time_trigger("0 * * * * ?", job_count=2)
    world.robot()
    clock.run_for(minutes=1)
    clock.advance(seconds=75)

    assert {series: value for series, value in scrape().items() if value} == {
        ("database_up",): 1,
        **{("heartbeat_age_seconds", part): math.inf for part in ("web", "scheduler", "worker")},
        ("scheduler_lag_seconds",): 15,
        ("oldest_pending_job_seconds", "Default"): 75,
        ("jobs_open", "pending", "Default"): 2,
        ("triggers_enabled", "time", "Default"): 1,
        ("robots_connected", "Default"): 1,
        ("items_new", "Shared", 'say "hi"\nnow', "Default"): 3,
    }


@pytest.fixture
def monitor(settings, monkeypatch):
    """The paths that an outside monitor was asked for."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with serving(Hook) as listener:
        settings.HEARTBEAT_URL = f"http://127.0.0.1:{listener.port}/ping/abc"
        yield listener.received


def test_the_outside_monitor_hears_only_of_health(world, monitor):
    tell_outside_monitor()
    assert monitor == []

    all_parts_run()
    tell_outside_monitor()
    assert monitor == ["/ping/abc"]


def test_a_monitor_that_is_down_is_logged_without_its_url(world, monitor, settings, caplog):
    settings.HEARTBEAT_URL = f"http://127.0.0.1:{free_port()}/ping/abc"
    all_parts_run()

    tell_outside_monitor()

    assert caplog.messages == ["The outside monitor did not take the heartbeat: ConnectError."]
