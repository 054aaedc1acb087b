"""Package versions, one folder, leaving `enabled` alone, and the check."""

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import CommandError

from jobs.models import Lock, Process
from jobs.packages import publishing
from queues.models import Queue
from tenants.models import AuditEntry, Folder
from tests.support.packages import package
from triggers.models import Trigger
from triggers.queue import declared

pytestmark = pytest.mark.usefixtures("clock")

TENANT = """\
folders: [Finance, HR]
locks: [ERP]
processes:
  - {name: Pay, folder: Finance, command: [pay], locks: [ERP]}
  - {name: Hire, folder: HR, command: [hire]}
queues:
  - {name: Bills, folder: Finance, shared_with: [HR]}
  - {name: Leavers, folder: HR, shared_with: [Finance]}
time_triggers:
  - {name: Night, folder: Finance, process: Pay, cron: 0 0 2 * * ?, calendar: BankHoliday}
queue_triggers:
  - {name: Last pay, folder: Finance, process: Pay, queue: {folder: HR, name: Leavers}}
  - {name: Bonus, folder: HR, process: Hire, queue: {folder: Finance, name: Bills}}
"""
NIGHT = "processes: [{name: Pay, command: [pay]}]\ntime_triggers:\n"
NIGHT += "  - {name: Night, process: Pay, cron: 0 0 2 * * ?}\n"


def running():
    process = Process.objects.get()
    return process.package.version, process.pinned


def test_a_file_pins_a_version_or_follows_the_latest_or_leaves_it_alone(world, commands):
    for version in ("1.1", "1.10"):
        publishing.publish(world.actor, package(name="pay_run", version=version))

    assert 'version: latest -> "1.1"' in commands.apply("processes: [{name: pay_run, version: 1.1}]")
    assert running() == ("1.1", True)
    assert commands.apply("processes: [pay_run]") == "No changes.\n"
    assert "version" not in commands.run("export")
    with_versions = commands.run("export", "--packages")
    assert 'package: pay_run\n    version: "1.1"' in with_versions
    assert (commands.notes, commands.apply(with_versions)) == ("", "No changes.\n")

    commands.apply("processes: [{name: pay_run, package: Pay-Run, version: 1.10}]")
    publishing.publish(world.actor, package(name="pay_run", version="2"))
    assert running() == ("1.10", True)
    commands.apply("processes: [{name: pay_run, version: latest}]")
    assert running() == ("2", False)

    refusal = commands.refusal("""
        processes:
          - {name: pay_run, version: 3.0}
          - {name: b, package: payrun}
          - {name: c, package: pay_run, command: [other]}
    """)
    assert "Line 2, process Shared/pay_run, version: Version 3.0 of pay_run is not published" in refusal
    assert "one of: 2, 1.10, 1.1." in refusal
    assert "No package payrun is published in folder Shared. Publish it first. Did you mean" in refusal
    assert "Line 4, process Shared/c, command: pay_run 2 has another command." in refusal


def test_a_version_can_move_its_declared_trigger_to_a_queue_of_the_same_file(world, commands):
    def publish(version, queue):
        settings = f'[tool.orchestrator.trigger]\nqueue = "{queue}"'
        publishing.publish(world.actor, package(name="worker", version=version, settings=settings))

    publish("1", "Old")
    commands.apply("queues: [Old]\nprocesses: [{name: worker, version: 1}]")
    declared.add_trigger(world.actor, Process.objects.get())
    publish("2", "New")

    said = commands.apply("queues: [New]\nprocesses: [{name: worker, version: 2}]", "--prune")

    assert "! Trigger worker on Old follows the declaration of worker 2: queue Old → New." in said
    assert Trigger.objects.get().queue == Queue.objects.get()


def test_a_folders_export_names_what_it_needs_and_prunes_only_that_folder(world, commands):
    commands.apply(TENANT)
    whole, exported = commands.run("export"), commands.run("export", "--folder", "Finance")

    assert exported.startswith("folder: Finance\n") and "Hire" not in exported
    assert commands.notes.endswith(": calendar BankHoliday, folder HR, lock ERP, queue HR/Leavers.\n")
    world.queue(name="By hand", folder=Folder.objects.get(name="Finance"))
    assert (
        commands.apply(exported, "--prune") == "- queue Finance/By hand\n0 created, 0 changed, 1 deleted.\n"
    )
    assert commands.run("export") == whole

    assert "Bills is in use by Bonus" in commands.refusal("folder: Finance\nqueues: []", "--prune")
    assert "is for folder Finance, not for “HR”" in commands.refusal(exported, "--folder", "HR")
    assert "Did you mean Finance?" in commands.refusal("folder: Finanse\nqueues: [Bills]")
    assert "There is no folder “”" in commands.refusal("folder:\nqueues: []", "--prune")
    refusal = commands.refusal("folder: Finance\nlocks: []\nqueues: [{name: X, folder: HR}]")
    assert "Line 2, the file, locks: A file for one folder cannot have this section." in refusal
    assert "Line 3, queue X, folder: The file is for folder Finance alone." in refusal


def test_one_folder_is_taken_from_a_whole_tenants_file(commands):
    commands.apply(TENANT + "accounts: [bot]")
    changed = TENANT.replace("[pay]", "[pay, all]").replace("[hire]", "[fire]").replace("[ERP]\n", "[New]\n")

    said = commands.apply(changed + "accounts: []", "--folder", "Finance", "--prune")

    assert said.startswith("! Not applied, since they are outside folder Finance: folders (1), locks (1), ")
    assert said.endswith("0 created, 1 changed, 0 deleted.\n")
    assert dict(Process.objects.values_list("name", "command")) == {"Pay": ["pay", "all"], "Hire": ["hire"]}
    assert Lock.objects.get().name == "ERP"
    for file in ("queues: [Bills]", "folders: [Finance]\nqueues: [Bills]"):
        assert "names no folder is in Shared" in commands.refusal(file, "--folder", "Finance", "--prune")
    new = "folders: [Tax]\nqueues: [{name: Returns, folder: Tax}]"
    assert "2 created" in commands.apply(new, "--folder", "Tax")


def test_an_effect_outside_the_folder_refuses_the_apply(world, commands, monkeypatch):
    commands.apply(TENANT)
    monkeypatch.setattr("queues.editor.QueueEditor.after_change", lambda *_: Lock.objects.update(capacity=9))

    refusal = commands.refusal("folder: Finance\nqueues: [New]")

    assert "something outside folder Finance, among: locks." in refusal


def test_enabled_can_be_left_alone(world, commands):
    commands.apply(NIGHT)
    world.update(Trigger.objects.get(), enabled=False)
    left = "! Left time trigger Shared/Night disabled. The file says otherwise.\n"

    assert commands.apply(NIGHT, "--keep-enabled", "--check") == left + "No changes.\n"
    more = NIGHT.replace("0 0 2", "0 0 3") + "  - {name: Day, process: Pay, cron: 0 0 9 * * ?}"
    assert commands.apply(more, "--keep-enabled").startswith(left)
    assert {(each.name, each.cron, each.enabled) for each in Trigger.objects.all()} == {
        ("Night", "0 0 3 * * ?", False),
        ("Day", "0 0 9 * * ?", True),
    }
    assert "enabled: false -> true" in commands.apply(more)


def test_a_check_exits_with_1_on_drift_and_2_on_an_error_and_changes_nothing(commands):
    entries = AuditEntry.objects.count()
    with pytest.raises(SystemExit) as drift:
        commands.apply(NIGHT, "--check")
    assert (drift.value.code, AuditEntry.objects.count(), Process.objects.count()) == (1, entries, 0)

    for options, code in [(["--check"], 2), ([], 1)]:
        with pytest.raises(CommandError) as error:
            commands.apply("nonsense: []", *options)
        assert error.value.returncode == code
    for options in (["--folder", ""], ["--values", "a", "--values", "b"]):
        with pytest.raises(CommandError, match=r"is empty|is given twice"):
            commands.apply(NIGHT, *options)


def test_a_process_added_by_hand_is_drift_also_while_it_has_a_job(world, commands):
    commands.apply(NIGHT)
    trigger = world.time_trigger(process=world.process(name="By hand"))
    api = world.api()
    api.post(f"/api/v1/time-triggers/{trigger.pk}/start/")

    answer = api.post(
        "/api/v1/configuration/check/",
        {"file": SimpleUploadedFile("night.yaml", NIGHT.encode()), "prune": True},
        format="multipart",
    ).json()

    assert answer["code"] == "drift"
    assert "- process Shared/By hand" in answer["report"]
    assert "! An apply would be refused now. Pruning process Shared/By hand: " in answer["detail"]
    assert "have not ended" in commands.refusal(NIGHT, "--prune", "--dry-run")
