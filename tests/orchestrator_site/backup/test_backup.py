import os
import shutil
import subprocess
import sys
from datetime import UTC, datetime, timedelta

import pytest
from django.conf import settings

from tests.support.packages import package
from tests.support.programs import free_port, wait_for
from tests.support.server import Api

pytestmark = pytest.mark.slow

# Proves that the package, the secret and the key that opens it have all come back.
SCRIPT = "import os, sys; sys.exit(os.environ['BANK'] != 'open sesame')"
DIES_WHILE_PAUSING = """
import os
from django.db.models.signals import post_save
from orchestrator_site.cli import main

def die(instance, **others):
    if getattr(instance, "action", "") == "pause":
        os._exit(9)

post_save.connect(die)
main()
"""


@pytest.fixture(scope="module", autouse=True)
def client_programs_on_the_path(request):
    with pytest.MonkeyPatch.context() as patch:
        if settings.TEST_DATABASE == "postgresql":
            patch.setenv("PATH", str(request.getfixturevalue("postgres").bin), prepend=os.pathsep)
        yield


@pytest.fixture(scope="module")
def original(shared_server, client_programs_on_the_path):
    """A server that was backed up while it ran a job and had another pending."""
    server, api = shared_server, shared_server.api
    server.payroll, server.key = publish_payroll(server), server.machine()["key"]
    sleeper = api.post(
        "processes/", name="sleeper", command=[sys.executable, "-c", "__import__('time').sleep(600)"]
    )
    server.robot(server.key, hostname="desk")
    server.running_job = start(api, sleeper)
    wait_for(lambda: api.get(f"jobs/{server.running_job}/")["state"] == "running")
    server.pending_job = start(api, server.payroll)
    server.trigger = api.post(
        "time-triggers/", name="often", process=sleeper["id"], cron="* * * * * ?", missed_runs="run_all"
    )
    server.file = server.folder / "backup.zip"
    made = server.run("backup", server.file)
    assert made.returncode == 0, made.stderr
    server.backed_up_at = datetime.now(UTC)
    server.close()
    return server


def publish_payroll(server):
    server.api.call("POST", "packages/", files={"file": package(SCRIPT, name="payroll").read()})
    [process] = server.api.list("processes/")
    secret = server.api.post("secrets/", name="BANK", value="open sesame")
    return server.api.patch(f"processes/{process['id']}/", secrets=[secret["id"]])


def start(api, process):
    trigger = api.post("time-triggers/", name=process["name"], process=process["id"], cron="0 0 0 1 1 ? 2099")
    api.post(f"time-triggers/{trigger['id']}/start/")
    return api.list("jobs/", trigger=trigger["id"])[0]["id"]


def restored(new_server, original, *options):
    server = new_server()
    done = server.run("restore", original.file, *options)
    assert done.returncode == 0, done.stderr
    server.api = Api(server.start().url, original.token)
    return server


def test_a_restored_installation_runs_its_packages_with_their_secrets(original, new_server):
    server = restored(new_server, original, "--resume")
    server.robot(original.key, hostname="desk")

    job = wait_for(lambda: (job := server.api.get(f"jobs/{original.pending_job}/"))["ended_at"] and job, 180)

    assert job["state"] == "successful"
    assert (server.home / "secret-key").read_text() == (original.home / "secret-key").read_text()
    assert (
        original.file.stat().st_mode & 0o077 == (server.home / "encryption-keys").stat().st_mode & 0o077 == 0
    )


def test_after_a_restore_nothing_that_may_have_run_since_runs_again(original, new_server):
    api = restored(new_server, original).api
    path = f"time-triggers/{original.trigger['id']}/firings/"

    latest = wait_for(lambda: [firing for firing in api.list(path) if firing["outcome"] == "paused"])[-1]

    assert datetime.fromisoformat(latest["scheduled_for"]) <= original.backed_up_at + timedelta(seconds=1)
    assert api.get(f"jobs/{original.running_job}/")["outcome_unknown"]
    assert api.get(f"jobs/{original.pending_job}/")["state"] == "pending"
    assert [robot["drained"] for robot in api.list("robots/")] == [True]
    assert any("was restored, so triggers are paused" in alert["message"] for alert in api.list("alerts/"))
    assert any(entry["action"] == "restore" for entry in api.list("audit/"))


def test_nothing_starts_after_an_interrupted_restore_until_it_is_run_again(original, new_server):
    server = new_server()
    killed = subprocess.run(
        [sys.executable, "-c", DIES_WHILE_PAUSING, "restore", original.file], env=server.env
    )
    assert killed.returncode == 9

    for command in (
        ["up", "--port", free_port()],
        ["web", "--port", free_port()],
        ["backup", server.folder / "b"],
    ):
        assert "run `orchestrator restore` again" in server.run(*command).stderr
    assert server.run("restore", original.file).returncode == 0
    assert Api(server.start().url, original.token).get("tenant/")["paused"]


def test_neither_command_overwrites(original):
    assert "is not empty" in original.run("restore", original.file).stderr
    assert "exists already" in original.run("backup", original.file).stderr


def test_a_damaged_backup_changes_nothing(original, new_server, tmp_path):
    server, damaged = new_server(), shutil.copy(original.file, tmp_path / "damaged.zip")
    with damaged.open("r+b") as file:
        file.seek(1000)
        file.write(b"damage")

    assert "is damaged" in server.run("restore", damaged).stderr
    assert "No such file" in server.run("restore", tmp_path / "absent.zip").stderr
    assert server.run("restore", original.file).returncode == 0
