"""What the upgrade works out from a release's rows, odd ones among them.

An upgrade takes many seconds, so the odd rows of all these tests go through one.
"""

from types import SimpleNamespace

import pytest
import time_machine
from django.conf import settings
from django.core.management import call_command
from django.db import connection
from django.db.models import Count
from django.test import Client

from calendars.models import CalendarChange
from jobs.models import Job
from tenants.models import AuditEntry, User
from tests.released.installations import Installation
from tests.support.browser import signed_in
from tests.support.samples import exported_rows
from tests.support.time import utc
from tests.support.world import api_with
from tests.tenants.audit.tampering import DATES, tamper, verify
from triggers.models import DayRecord, Run, Trigger

pytestmark = pytest.mark.slow

RUNS = "/admin/triggers/dayrecord/"
FAULT = "UPDATE jobs_job SET state = 'faulted', ended_at = created_at WHERE id IN (%s, %s)"
# What the release's Restart left: a job without a trigger, and an audit entry that names both.
RESTARTED = """
    UPDATE jobs_job SET state = 'successful', ended_at = created_at, trigger_id = NULL, trigger_name = ''
    WHERE id = %s
"""
ENTRY = """
    INSERT INTO tenants_auditentry
        (tenant_id, at, actor, channel, action, object_type, object_id, object_name, before, after, reason)
    VALUES (1, '2026-06-15 12:00:00', 'admin', 'admin', 'restart', 'job', %s, 'Pay', '{}', %s, '')
"""
# A program could hand the release's editor a trigger with another kind's columns set, or with no kind.
ODD_ROWS = {
    "time": "max_jobs = 5, scaling = 'claims', declared = TRUE, working_from = '08:00'",
    "queue": "job_count = 3, target = 'all_robots', missed_runs = 'run_all', kind = '', enabled = TRUE",
}


@pytest.fixture(scope="module")
def upgrade(request, release, django_db_setup, tmp_path_factory):
    facts = release.read(f"{connection.vendor}/facts.json")
    installation = Installation(request, tmp_path_factory.mktemp("released")).create()
    installation.unpack(release.folder / connection.vendor / "backup.zip")
    with installation.in_use(), time_machine.travel(utc(facts["stopped_at"]), tick=False):
        with connection.cursor() as cursor:
            jobs, triggers = fail_and_restart_jobs(cursor), make_triggers_odd(cursor)
            cursor.execute("UPDATE tenants_user SET is_active = FALSE")
        call_command("migrate", verbosity=0, skip_checks=True)
        with connection.cursor() as cursor:
            cursor.execute("UPDATE tenants_user SET is_active = TRUE")
    return SimpleNamespace(installation=installation, facts=facts, jobs=jobs, triggers=triggers)


def fail_and_restart_jobs(cursor):
    cursor.execute("SELECT id FROM jobs_job WHERE state = 'pending' AND trigger_name = 'Through the day'")
    [[failed], [restarted]] = sorted(cursor.fetchall())[-2:]
    cursor.execute("SELECT max(id) FROM jobs_job WHERE state = 'pending' AND trigger_name = 'Put off'")
    [restart] = cursor.fetchone()
    cursor.execute(FAULT, [failed, restarted])
    cursor.execute(RESTARTED, [restart])
    cursor.execute(ENTRY, [restarted, f'{{"job": {restart}}}'])
    return failed, restarted, restart


def make_triggers_odd(cursor):
    ids = {}
    for kind, changes in ODD_ROWS.items():
        cursor.execute("SELECT min(id) FROM triggers_trigger WHERE kind = %s", [kind])
        [ids[kind]] = cursor.fetchone()
        cursor.execute(f"UPDATE triggers_trigger SET {changes} WHERE id = %s", [ids[kind]])
    return ids


@pytest.fixture(autouse=True)
def own_copy(upgrade, clock, tmp_path):
    clock.set(upgrade.facts["stopped_at"])
    with upgrade.installation.copy_in_use(tmp_path / "home"):
        yield


def test_stored_jobs_get_their_runs(upgrade):
    failed, restarted, restart = upgrade.jobs
    jobs = Job.objects.in_bulk()
    assert all(job.trigger_run_id for job in jobs.values() if job.trigger_id)
    states = [Run.objects.get(pk=jobs[pk].trigger_run_id).state for pk in (failed, restarted)]
    assert states == ["failed", "succeeded"]
    assert (jobs[restart].attempt, jobs[restart].trigger_run_id) == (2, jobs[restarted].trigger_run_id)
    tokyo = Job.objects.filter(trigger_name="In Tokyo").values("trigger_run_id").annotate(jobs=Count("pk"))
    assert {each["jobs"] for each in tokyo} == {2}
    assert set(Run.objects.filter(trigger_name__endswith=" items").values_list("trigger_kind", "state")) == {
        ("queue", "running")
    }
    newest = Run.objects.latest("pk")
    newest_id, newest.pk = newest.pk, None
    newest.save()
    assert newest.pk > newest_id


def test_odd_triggers_are_tidied(upgrade):
    timed, kindless = (Trigger.objects.get(pk=upgrade.triggers[kind]) for kind in ODD_ROWS)
    assert (timed.max_jobs, timed.scaling, timed.declared, timed.working_from) == (
        1,
        "backlog",
        False,
        None,
    )
    assert (kindless.kind, kindless.job_count, kindless.target) == ("queue", 1, "dynamic")
    assert not kindless.enabled and not kindless.task.enabled
    assert "without a type" in kindless.disabled_reason


def test_a_released_calendar_change_says_that_it_cannot_tell(clock):
    """The release recorded no causes with its runs. Its changes say so, and name the runs made since."""
    client = signed_in(User.objects.filter(is_superuser=True).earliest("pk"))
    changes = CalendarChange.objects.filter(calendar_name="Bank days").exclude(kind__in=("calendar", "start"))
    pages = [client.get(f"{RUNS}affected/?change={change.pk}").text for change in changes]
    assert all("cannot tell" in page and "No run was affected" not in page for page in pages)
    assert any("Brought forward" in page for page in pages)
    rows = exported_rows(client.get(f"{RUNS}export/"))
    assert {row["changes"] for row in rows} == {"not recorded"}
    assert any(row["job_ids"].isdecimal() for row in rows)

    # A run made after the upgrade names the released changes behind it.
    clock.set(clock.now.replace(month=clock.now.month + 1, day=28))
    clock.tick()
    counted = DayRecord.objects.filter(trigger_name="Eleventh working day").last()
    behind = CalendarChange.objects.filter(pk__in=counted.change_ids)
    assert {change.kind for change in behind} == {"weekly_days_off", "trigger"}


def test_the_releases_audit_entries_are_in_the_chain():
    said, error = verify("--tenant=Default")
    assert error is None
    assert f"intact. {AuditEntry.objects.filter(tenant__name='Default').count()} entries" in said
    assert verify()[1] is None
    tamper(f"UPDATE {DATES} SET name = 'x'")
    assert "was altered" in verify()[0]


def test_a_user_who_was_inactive_has_lost_the_session_and_the_token(upgrade):
    browser = Client()
    browser.cookies[settings.SESSION_COOKIE_NAME] = upgrade.facts["session"]

    page = browser.get("/admin/tenants/usersession/")
    token = api_with(upgrade.facts["token"]).get("/api/v1/tenant/")

    assert (page.status_code, token.status_code) == (302, 401)
