"""What a release stored opens whole today: its database, its backup and its YAML."""

import io
import os
import uuid
from types import SimpleNamespace

import pytest
from django.apps import apps
from django.conf import global_settings, settings
from django.core.management import call_command
from django.db import DatabaseError, connection, transaction
from django.test import Client, override_settings

from jobs.models import Job, Package, Secret
from jobs.secrets import encryption
from queues.models import QueueItem
from tenants.access.actor import Actor
from tenants.alerts import Kind, report
from tenants.alerts.webhooks import secret_of
from tenants.models import Alert, AlertDestination, Tenant
from tenants.tasks import follow_alerts
from tests.jobs.packages.stored import path_of
from tests.released.installations import Installation, all_rows
from tests.support.routes import all_routes
from tests.support.time import utc
from tests.support.world import api_with
from triggers import control
from triggers.models import QueueTrigger, Reminder, Trigger

pytestmark = pytest.mark.slow  # the upgrade alone takes many seconds

# A migration that moves or rewrites released values on purpose names each "table.column" here, with
# the test that shows what became of them.
MIGRATED_ON_PURPOSE = {}
# A restore ends the jobs that were running, pauses the tenants and drains the robots.
CHANGED_BY_A_RESTORE = {
    *(f"jobs_job.{column}" for column in ("state", "ended_at", "info", "outcome_unknown")),
    *("tenants_tenant.paused_at", "jobs_robot.drained", "jobs_robot.connected"),
}


@pytest.fixture(scope="module")
def upgrade(request, release, django_db_setup, tmp_path_factory):
    """The release's installation after `migrate`, and the rows that it had before."""
    folder = release.folder / connection.vendor
    installation = Installation(request, tmp_path_factory.mktemp("released")).create()
    with installation.unpack(folder / "backup.zip").in_use():
        rows = all_rows()
        call_command("migrate", verbosity=0, skip_checks=True)
    facts = release.read(f"{connection.vendor}/facts.json")
    return SimpleNamespace(installation=installation, folder=folder, rows=rows, facts=facts)


@pytest.fixture
def facts(upgrade, clock, tmp_path):
    """Runs the test on a copy of the upgraded installation, at the moment when the release stopped."""
    clock.set(upgrade.facts["stopped_at"])
    with upgrade.installation.copy_in_use(tmp_path / "home"):
        yield upgrade.facts


def losses(released):
    """By "table.column", one of the released values that today's database does not hold."""
    today, found = all_rows(), {}
    for table, rows in released.items():
        for key, row in rows.items():
            kept = today.get(table, {}).get(key, {})
            for column, value in row.items():
                if column not in kept or kept[column] != value:
                    found[f"{table}.{column}"] = (
                        f"row {key}: {value!r} became {kept.get(column, 'nothing')!r}"
                    )
    return {name: loss for name, loss in found.items() if name not in MIGRATED_ON_PURPOSE}


def test_every_row_and_value_survives_the_migrations(upgrade, facts):
    assert [table for table, rows in upgrade.rows.items() if not rows] == []
    assert losses(upgrade.rows) == {}


def test_a_lost_value_or_row_would_be_noticed(upgrade, facts):
    Secret.objects.update(description="changed")
    Reminder.objects.all().delete()

    assert {"jobs_secret.description", "triggers_reminder.id"} <= losses(upgrade.rows).keys()


def test_every_column_is_read_by_a_model_and_every_row_loads(upgrade, facts):
    read = set()
    for model in apps.get_models(include_auto_created=True):
        list(model._base_manager.all())
        read |= {f"{model._meta.db_table}.{field.column}" for field in model._meta.local_concrete_fields}
    tables = {table: rows for table, rows in upgrade.rows.items() if table != "django_migrations"}
    stored = {f"{table}.{column}" for table, rows in tables.items() for column in next(iter(rows.values()))}

    assert stored - read - MIGRATED_ON_PURPOSE.keys() == set()


def test_the_audit_log_still_refuses_a_change(facts):
    with pytest.raises(DatabaseError, match="cannot be changed"), transaction.atomic():
        connection.cursor().execute("UPDATE tenants_auditentry SET actor = 'someone else'")


def test_secrets_decrypt_and_packages_are_found(facts):
    assert_secrets_and_packages(facts)
    for pk, secret in facts["webhook_secrets"].items():
        assert secret_of(AlertDestination.objects.get(pk=pk)) == secret


def assert_secrets_and_packages(facts):
    assert {str(each.pk): encryption.value_of(each) for each in Secret.objects.all()} == facts["secrets"]
    assert {path_of(each).stat().st_size == each.size for each in Package.objects.all()} == {True}


def test_a_webhook_keeps_its_payload_and_gets_no_new_type_of_message(facts, clock):
    """Nothing is sent: the test reads the outbox."""
    assert Alert.objects.exists()
    assert all(alert.kind == Kind.of_topic(alert.topic).code != "other" for alert in Alert.objects.all())
    webhook = AlertDestination.objects.get(kind="webhook")
    last = webhook.deliveries.latest("pk")
    for _day in range(2):  # a storm, its repeats, and its end
        for number in range(8):
            report(Kind.OUTAGE, number, webhook.tenant, "An outage.")
        for _half in range(2):
            follow_alerts()
            clock.advance(hours=11)
    clock.advance(days=1)
    follow_alerts()

    assert not Alert.objects.filter(message="An outage.", resolved_at=None).exists()
    new = list(webhook.deliveries.filter(pk__gt=last.pk))
    assert [(each.payload["type"], each.state) for each in new] == [("alert.opened", "pending")] * 8
    assert new[0].payload.keys() == last.payload.keys()
    assert new[0].payload["data"].keys() == {*last.payload["data"], "kind", "count", "url"}


def test_tokens_and_machine_keys_work(facts):
    hello = {"hostname": "new", "account": "robot", "session": uuid.uuid4()}
    job = facts["running_job"]

    assert api_with(facts["token"]).get("/api/v1/tenant/").json()["name"] == "Default"
    assert api_with(facts["revoked_token"]).get("/api/v1/tenant/").status_code == 401
    assert api_with(facts["machine_key"]).post("/api/robot/connect/", hello).status_code == 200
    assert api_with(job["token"]).get(f"/api/v1/jobs/{job['id']}/").json()["state"] == "running"


def test_a_password_and_a_session_work(facts):
    signed_in = Client()
    signed_in.cookies[settings.SESSION_COOKIE_NAME] = facts["session"]

    assert signed_in.get("/admin/").status_code == 200
    with override_settings(PASSWORD_HASHERS=global_settings.PASSWORD_HASHERS):
        assert Client().post("/admin/login/", facts["sign_in"]).status_code == 302


def test_an_open_session_is_listed(facts):
    browser = Client()
    browser.cookies[settings.SESSION_COOKIE_NAME] = facts["session"]

    page = browser.get("/admin/tenants/usersession/")

    assert "This session" in page.text and "Not recorded" in page.text


def test_a_request_that_is_repeated_across_the_upgrade_is_done_once(facts):
    items = QueueItem.objects.count()

    again = api_with(facts["token"]).post(**facts["remembered"]["request"])

    assert (again.json()["id"], QueueItem.objects.count()) == (facts["remembered"]["item"], items)


@pytest.mark.parametrize("part", ["/api/v1/", "/admin/"])
def test_every_list_opens(facts, part):
    client = Client(headers={"Authorization": f"Bearer {facts['token']}"})
    client.cookies[settings.SESSION_COOKIE_NAME] = facts["session"]
    urls = [each.url() for each in all_routes() if each.is_list and not each.takes_id]
    answers = {url: client.get(url, follow=True).status_code for url in urls if url.startswith(part)}

    assert set(answers.values()) == {200}, answers


def test_triggers_that_are_part_way_through_their_day_fire_neither_twice_nor_never(facts, clock):
    stopped_at = utc(facts["stopped_at"])
    assert {utc(run) > stopped_at for run in facts["runs"]["Through the day"]} == {True, False}

    clock.run_for(minutes=31)  # past the reminder that was left, and a re-check of each queue trigger
    assert not Reminder.objects.exists()
    assert QueueTrigger.objects.earliest("recheck_at").recheck_at > clock.now
    for trigger in QueueTrigger.objects.all():  # a week of their re-checks would take seconds
        control.set_enabled(Actor.system(trigger.folder.tenant), trigger, False)
    clock.run_until(facts["followed_until"])

    for name, expected in facts["runs"].items():
        jobs = Job.objects.filter(trigger_id=Trigger.objects.get(name=name).pk)
        assert sorted(job.scheduled_for for job in jobs) == [utc(run) for run in expected], name
    assert not Trigger.objects.exclude(error="").exists()


def test_its_yaml_applies_and_changes_nothing(upgrade, facts):
    printed, before = io.StringIO(), all_rows()

    call_command("apply", upgrade.folder / "configuration.yaml", "--prune", stdout=printed)

    assert printed.getvalue() == "No changes.\n"
    # Opening a trigger for an edit notes that nothing was due until that moment.
    assert losses(before).keys() <= {"triggers_trigger.settled_through"}
    assert list(map(len, all_rows().values())) == list(map(len, before.values()))


def test_its_yaml_sets_up_a_new_installation(upgrade, world, clock):
    clock.set(upgrade.facts["stopped_at"])
    first, second = io.StringIO(), io.StringIO()

    for printed in (first, second):
        call_command("apply", upgrade.folder / "configuration.yaml", stdout=printed)

    assert upgrade.facts["runs"].keys() <= set(Trigger.objects.values_list("name", flat=True))
    assert second.getvalue() == "No changes.\n"


def test_its_backup_restores(request, upgrade, clock, tmp_path, monkeypatch):
    clock.set(upgrade.facts["stopped_at"])
    empty = Installation(request, tmp_path).create()
    if empty.postgres:
        monkeypatch.setenv("PATH", str(empty.postgres.bin), prepend=os.pathsep)

    with empty.in_use():
        call_command("restore", upgrade.folder / "backup.zip", stdout=io.StringIO())

        assert losses(upgrade.rows).keys() == CHANGED_BY_A_RESTORE
        assert {tenant.paused for tenant in Tenant.objects.all()} == {True}
        assert_secrets_and_packages(upgrade.facts)
        assert api_with(upgrade.facts["token"]).get("/api/v1/tenant/").status_code == 200
