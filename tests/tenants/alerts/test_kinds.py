import re
import subprocess
import sys

import pytest

from calendars.tasks import warn_of_calendars_running_out
from orchestrator_site.celery import app
from tenants import tasks
from tenants.alerts import Kind, acknowledge, report
from tenants.models import Alert, AlertDestination
from tests.support.programs import ROOT
from triggers import control

WHAT_A_WORKER_KNOWS = """
import django
django.setup()
from orchestrator_site.celery import app
app.loader.import_default_modules()
from tenants import alerts
print(*alerts.checks)
"""


def is_resolved():
    tasks.follow_alerts()
    return Alert.objects.latest("pk").resolved_at is not None


def test_the_manual_has_the_table_of_kinds():
    rows = re.findall(r"^\| `(\w+)` \| (Info|Warn|Error) \| (.+) \| (.+) \|$", manual(), re.MULTILINE)

    assert rows == [(kind.code, kind.severity.title(), kind.cause, kind.resolution) for kind in Kind]


def manual():
    return (ROOT / "docs" / "alerts.md").read_text()


@pytest.mark.slow
def test_a_worker_can_resolve_every_kind_but_other():
    """In a process of its own, since the tests import modules that a worker might not."""
    known = subprocess.check_output([sys.executable, "-c", WHAT_A_WORKER_KNOWS], cwd=ROOT, text=True)

    assert set(known.split()) == {kind.code for kind in Kind} - {"other"}


def test_each_kind_has_its_own_topics_and_fits_its_column():
    assert [Kind.of_topic(kind.topic("1:2")) for kind in Kind] == list(Kind)
    assert max(len(kind.code) for kind in Kind) <= Alert._meta.get_field("kind").max_length


def test_the_worker_follows_alerts_and_calls_the_heartbeat_each_minute():
    seconds = {name: entry["schedule"] for name, entry in app.conf.beat_schedule.items()}

    assert seconds["tenants.tasks.follow_alerts"] == 5
    assert seconds["orchestrator_site.tasks.tell_outside_monitor"] == 60


def test_a_calendar_that_runs_out_alerts_anew_once_it_is_used_again(clock, world):
    trigger = world.time_trigger(calendar=(calendar := world.calendar("2027-01-06")))
    warn_of_calendars_running_out()
    acknowledge(world.actor, Alert.objects.get())
    warn_of_calendars_running_out()
    assert (is_resolved(), Alert.objects.count()) == (False, 1)
    control.set_enabled(world.actor, trigger, False)
    assert is_resolved()

    control.set_enabled(world.actor, trigger, True)
    warn_of_calendars_running_out()
    assert not is_resolved()
    world.add_days(calendar, "2028-01-06")
    assert is_resolved()


def test_an_undelivered_message_is_made_good_by_a_later_one(clock, world, api, receiver):
    webhook = world.create(AlertDestination, kind="webhook", url=receiver.url)
    receiver.status = 410
    api.post(test := f"/api/v1/alert-destinations/{webhook.pk}/test/")
    tasks.send_alerts()
    assert (is_resolved(), Alert.objects.get().kind) == (False, "undelivered")

    receiver.status = 200
    clock.advance(minutes=1)
    world.update(webhook, enabled=True)
    api.post(test)
    tasks.send_alerts()

    assert is_resolved()


def test_a_restore_stands_until_the_triggers_are_resumed(world):
    control.set_paused(world.actor, world.tenant, True)
    report(Kind.RESTORED, "", world.tenant, "A backup was restored.")
    assert not is_resolved()

    control.set_paused(world.actor, world.tenant, False)

    assert is_resolved()


def test_failed_housekeeping_is_over_after_three_quiet_hours(clock, world):
    for _repeat in range(2):
        report(Kind.HOUSEKEEPING, "sweep", world.folder, "It failed.")
        clock.advance(hours=2)
        assert not is_resolved()

    clock.advance(hours=1)

    assert is_resolved()


def test_the_api_and_the_list_tell_resolved_alerts_from_open_ones(clock, world, api, client):
    report(Kind.OUTAGE, 1, world.tenant, "The first outage.")
    clock.advance(days=1)
    report(Kind.OUTAGE, 2, world.tenant, "The second outage.")
    tasks.follow_alerts()
    client.force_login(world.admin)

    (over,) = api.get("/api/v1/alerts/?resolved=true&kind=outage").json()["results"]
    assert (over["message"], over["resolved_at"]) == ("The first outage.", "2027-01-05T08:00:00Z")
    for query, shown in (("", ["second"]), ("?status=resolved", ["first"])):
        assert re.findall(r"The (\w+) outage", client.get(f"/admin/tenants/alert/{query}").text) == shown
