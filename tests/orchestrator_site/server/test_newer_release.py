"""Nothing runs on a database that a newer release has migrated, or that is half restored."""

import io
import os
import signal

import pytest
from django.core.exceptions import ImproperlyConfigured
from django.core.management import call_command
from django.db import OperationalError, connection
from django.db.migrations.recorder import MigrationRecorder

from orchestrator_site.backup import unfinished
from orchestrator_site.server import database, production
from tenants import clock
from tests.support.programs import free_port, wait_for
from tests.support.server import BIN, MigratedServer, Program, Server, new_database_url

ADVICE = "install that release, or restore a backup from before the upgrade"
MIGRATE_FURTHER = """
from django.core.management import call_command
from django.db import connection
from django.db.migrations.recorder import MigrationRecorder
call_command("migrate", verbosity=0, skip_checks=True)
MigrationRecorder(connection).record_applied("triggers", "9999_later")
"""


@pytest.fixture(params=["triggers", "a_later_app"])
def newer_here(request, db):
    MigrationRecorder(connection).record_applied(request.param, "9999_later")
    yield request.param
    MigrationRecorder(connection).record_unapplied(request.param, "9999_later")


def test_the_services_check_and_migrate_refuse_and_say_what_to_do(newer_here):
    for start in (production.check_database, lambda: call_command("migrate", skip_checks=True)):
        with pytest.raises(database.NewerRelease, match=rf"{newer_here}\.9999_later .*{ADVICE}"):
            start()


def test_a_developer_can_prune_a_deleted_migration(db):
    MigrationRecorder(connection).record_applied("triggers", "9999_later")

    call_command("migrate", "triggers", "--prune", skip_checks=True, stdout=io.StringIO())

    database.require_ready()


@pytest.fixture(scope="module")
def newer(request, tmp_path_factory):
    """An installation that is not running. Nothing listens at its broker's address."""
    variables = {"CELERY_BROKER_URL": f"redis://127.0.0.1:{free_port()}/0"}
    postgres = None
    if url := new_database_url(request):
        postgres = request.getfixturevalue("postgres")
        variables |= {"DATABASE_URL": url, "PATH": f"{postgres.bin}{os.pathsep}{os.environ['PATH']}"}
    installation = MigratedServer(tmp_path_factory.mktemp("newer"), **variables)
    installation.postgres = postgres
    installation.fill_database()
    migrated = installation.run("shell", "--no-imports", "--command", MIGRATE_FURTHER)
    assert migrated.returncode == 0, migrated.stderr
    return installation


@pytest.mark.slow
@pytest.mark.parametrize("command", ["up --port 0", "web --port 0", "worker", "beat"])
def test_each_service_ends_with_one_line(newer, command):
    ran = newer.run(*command.split())

    [line] = ran.stderr.splitlines()
    assert (ran.returncode, ran.stdout) == (1, "")
    assert ADVICE in line


@pytest.mark.slow
def test_it_can_be_backed_up_but_only_the_newer_release_restores_that(request, newer, tmp_path):
    assert newer.run("backup", tmp_path / "backup.zip").returncode == 0
    empty = Server(tmp_path, DATABASE_URL=new_database_url(request), PATH=newer.env["PATH"])

    restored = empty.run("restore", tmp_path / "backup.zip")

    assert restored.returncode == 1
    assert "made by a newer release: install that release" in restored.stderr


@pytest.mark.slow
@pytest.mark.only_on("sqlite")  # a missing folder stands for a database server that boots later
@pytest.mark.parametrize("command", ["web --port 0 --workers 1", "beat"])
def test_a_service_that_booted_before_its_database_stops_on_meeting_it(request, newer, tmp_path, command):
    env = newer.env | {"DATABASE_URL": f"sqlite:///{tmp_path}/late/orchestrator.sqlite3"}
    service = Program([BIN / "orchestrator", *command.split()], env, tmp_path / "log").start()
    request.addfinalizer(service.kill)
    wait_for(lambda: "Cannot use the database" in service.output, 180)

    (tmp_path / "late").symlink_to(newer.home)

    wait_for(lambda: not service.running, 180)
    assert ADVICE in service.output


def test_a_service_that_waited_for_its_database_ends_on_an_unfinished_restore(db, monkeypatch, caplog):
    def away():
        raise ImproperlyConfigured("Cannot use the database.")

    signals = []
    monkeypatch.setattr(os, "kill", lambda *sent: signals.append(sent))
    monkeypatch.setattr(database, "require_reachable", away)
    with connection.cursor() as cursor:
        cursor.execute(unfinished.marking(clock.now()))
    try:
        production.check_database()
        with pytest.raises(OperationalError, match="did not finish"):
            connection.ensure_connection()
    finally:
        with monkeypatch.context() as patch:  # lets one connection through, to remove the mark
            patch.setattr(unfinished, "refuse", lambda: None)
            unfinished.clear()

    assert signals == [(os.getpid(), signal.SIGTERM)]
    assert "run `orchestrator restore` again" in caplog.text
