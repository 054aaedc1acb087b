import errno
import random
from datetime import date, datetime, time
from pathlib import Path

import pytest
import yaml
from django.apps import apps
from django.core.management import CommandError

from calendars import changes
from calendars.models import CalendarDay
from jobs import actions
from jobs.models import Environment, Job, Lock, Process, Secret, Variable
from jobs.packages import publishing
from jobs.secrets.editor import encrypt_all_again
from orchestrator_site.configuration import scalars, yaml_reading, yaml_writing
from orchestrator_site.configuration.sections import BY_NAME
from queues.models import Queue
from tenants import editing, tenancy
from tenants.models import AuditEntry, Folder
from tests.support.packages import package
from tests.support.time import utc
from triggers.after.models import AfterTrigger
from triggers.file.models import FileTrigger
from triggers.http.models import ApiTrigger
from triggers.models import MaintenanceWindow
from triggers.queue import declared

AWKWARD = [
    "no",
    "On",
    "08:00",
    "007",
    "1e3",
    "1.10",
    "null",
    "~",
    "",
    " a ",
    "a: b",
    "#2",
    "a #2",
    "*",
    "“q”",
]
AWKWARD += [
    "2027-01-01",
    "two\nlines\n",
    "tRUE",
    "<<",
    "-",
    "0x1F",
    "Löhne 給与 🙂",
    "\x85\u2028",
    "=",
    "a\tb",
]


@pytest.fixture
def furnished(clock, world):
    """Every field that the file carries is off its default somewhere."""
    settings = {"queue_recheck_minutes": 15, "pending_jobs_strategy": True, "retention_days": 7}
    world.update(world.tenant, timezone="Europe/Amsterdam", **settings)
    folder = world.create(Folder, name="no")
    about = {"folder": folder, "description": "a: b\n# c"}
    machine = world.machine(name="007", runtimes=2, folders=[folder, world.folder])
    robot = world.update(world.robot(machine, account="DOMAIN\\robot"), drained=True)
    world.machine(allowed_accounts=["DOMAIN\\robot", "no"], allowed_hostnames=["*.example"])
    environment = world.create(Environment, robots=[world.robot(), robot])
    calendar = world.calendar("2027-05-01", weekly_days_off=["sat", "sun"], timezone="Asia/Tokyo")
    days = [
        CalendarDay(date=date(2027, 1, 2), name="08:00", worked=True),
        CalendarDay(date=date(2027, 1, 1), name="no"),
    ]
    changes.change_days(world.actor, calendar, put=days)
    world.calendar(name="A bank", includes=[calendar], needs_approval=True, timezone="Asia/Tokyo")
    world.calendar(source={"country": "JP", "categories": ["bank"]})
    secret = world.create(Secret, name="ERP_PASSWORD", value="hunter2", **about)
    arguments = {"texts": AWKWARD, "no": {"1": [1, 1.0, 1e-7, True, None, [], {}]}}
    process = world.process(
        command=["python", *AWKWARD],
        environment=environment,
        input_arguments=arguments,
        priority=9,
        secrets=[secret],
        variables=[world.create(Variable, name="ERP_URL", value="${HOST}/$${x}\n007", **about)],
        locks=[world.create(Lock, capacity=2)],
        **{"retries": 2, "retry_delay_seconds": 5, "retry_backoff": 1.5, "retry_exit_codes": [75, -9]},
        **about,
    )
    retries = {"max_retries": 2, "retry_delay_seconds": 5, "retry_abandoned": True, "unique_reference": True}
    schema = {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "$defs": {"amount": {"type": ["number", "null"], "multipleOf": 0.01, "default": None}},
        "properties": {"total": {"$ref": "#/$defs/amount"}, "no": {"enum": [None, "null", "no"]}, "any": {}},
        "additionalProperties": False,
    }
    queue = world.queue(
        shared_with=[world.folder], content_schema=schema, retention_days=30, **retries, **about
    )
    common = {
        **{"process": process, "enabled": False, "input_arguments": {"a": "off"}, "priority": 70, **about},
        **{"calendar": calendar, "account": robot.account, "machine": machine, "hostname": robot.hostname},
        **{"disable_at": datetime.fromisoformat("2030-01-01 09:00"), "disable_after_faults": 3},
        **{
            "stop_after_seconds": 60,
            "kill_after_seconds": 5,
            "alert_pending_seconds": 7,
            "alert_running_seconds": 8,
        },
    }
    moves = {"missed_runs": "run_all", "on_non_working_day": "previous", "working_day_of_month": -1}
    first = world.time_trigger(job_count=3, overlap="wait", finish_by=time(9), **moves, **common)
    world.time_trigger(
        "* * 8 ? * 6#3",
        target="specific_robots",
        robots=[robot],
        stop_strategy="kill",
        finish_within_seconds=60,
    )
    world.queue_trigger(queue, stop_strategy="kill", finish_by=time(9))
    scaling = {
        "min_items": 2,
        "max_jobs": 3,
        "items_per_job": 4,
        "scaling": "claims",
        "reassess_on_completion": False,
    }
    world.queue_trigger(
        working_from=time(8),
        working_until=time(17, 30),
        stop_at_closing=True,
        finish_within_seconds=60,
        **scaling,
        **common,
    )
    _triggers_of_events(world, first, queue, robot, common)
    scope = {"folders": [folder], "processes": [process], "machines": [machine]}
    world.create(MaintenanceWindow, cron="0 0 22 ? * SAT", duration_seconds=3600, **scope)
    world.create(MaintenanceWindow, starts_at=utc("2030-01-01 09:00"), ends_at=utc("2030-01-01 10:00"))
    world.update(world.tenant, calendar_reason_required=True)


def _triggers_of_events(world, first, queue, robot, common):
    rest = {"process": world.process(), "stop_strategy": "kill", "finish_within_seconds": 60}
    common = {**common, "finish_by": time(9)}
    aimed = {**rest, "target": "specific_robots", "robots": [robot]}
    watched = {"directory": "/in", "pattern": "*.csv", "stable_seconds": 1, "include_existing": True}
    file = world.create(FileTrigger, **watched, **common)
    world.create(FileTrigger, machine=robot.machine, hostname=robot.hostname, directory="C:\\in", **rest)
    calls = {"auth": "github", "repeat_header": "X-Id", "repeat_field": "id", "calls_per_minute": 5}
    world.create(ApiTrigger, slug="pay", call_mode="long_polling", job_count=2, **calls, **common)
    world.create(ApiTrigger, queue=queue)
    world.create(ApiTrigger, **aimed)
    join = world.create(AfterTrigger, name="z", after=[first, file], when="ended", job_count=2, **common)
    world.create(AfterTrigger, name="a", after=[join], **aimed)


def test_export_apply_to_an_empty_tenant_and_export_gives_the_same_file(furnished, commands):
    first = commands.run("export")
    tenancy.create_tenant("Empty")
    said = commands.apply(first, "--tenant", "Empty")
    assert commands.run("export", "--tenant", "Empty") == first
    assert "Issue a key for machine 007." in said
    assert "Give a value to secret no/ERP_PASSWORD." in said
    assert "hunter2" not in first
    original, copy = Queue.objects.filter(retention_days=30)
    assert copy.content_schema == original.content_schema
    assert [each.value for each in Variable.objects.all()] == ["${HOST}/$${x}\n007"] * 2
    assert Secret.objects.earliest("pk").encrypted_value not in first

    entries = AuditEntry.objects.count()
    assert commands.apply(first, "--prune") == "No changes.\n"
    assert AuditEntry.objects.count() == entries


def test_every_field_of_every_editor_is_carried_or_knowingly_left_out(furnished, commands):
    document = yaml.safe_load(commands.run("export"))
    for name, section in BY_NAME.items():
        entries = [document[name]] if name == "tenant" else document[name]
        assert {field for entry in entries for field in entry} >= section.fields.keys(), name
    edited = {model._meta.concrete_model for model in apps.get_models() if editing.has_editor(model)}
    carried = {section.model._meta.concrete_model for section in BY_NAME.values()}
    assert {model.__name__ for model in edited - carried} == {
        "RoleAssignment",
        "GroupRole",
        "AlertDestination",
    }


def test_any_arguments_mean_the_same_to_us_and_to_another_reader():
    chance = random.Random(8)
    texts = [
        "".join(chance.choices("01.e-+:_ #x'\"\\\n,[{&!no", k=chance.randint(1, 5))) for _ in range(3000)
    ]
    arguments = {"list": texts + AWKWARD, "mapping": {text: text for text in texts + AWKWARD}}
    written = yaml_writing.dump(arguments)
    assert scalars.free_json(yaml_reading.load(written)) == yaml.safe_load(written) == arguments


def test_a_job_whose_secret_has_no_value_yet_faults_and_says_so(world, commands):
    commands.apply("secrets: [TOKEN]\nprocesses: [{name: Pay, command: [pay], secrets: [TOKEN]}]")
    actions.start_jobs(world.actor, Process.objects.get())
    world.take(world.robot())
    job = Job.objects.get()
    assert (job.state, job.info) == ("faulted", "Secret TOKEN has no value yet. Give it one.")
    assert encrypt_all_again() == 0


def test_a_package_and_its_trigger_are_named_as_left_out_and_survive_a_prune(world, commands):
    world.queue(name="Invoices")
    publishing.publish(
        world.actor, package(name="consumer", settings='[tool.orchestrator.trigger]\nqueue = "Invoices"')
    )
    declared.add_trigger(world.actor, Process.objects.get())
    exported = commands.run("export")
    assert "package consumer 1.0" in commands.notes
    assert "trigger Shared/consumer on Invoices" in commands.notes
    assert commands.apply(exported, "--prune") == "No changes.\n"

    tenancy.create_tenant("Empty")
    commands.apply(exported, "--tenant", "Empty")
    assert commands.run("export", "--tenant", "Empty") == exported


def test_an_export_that_fills_the_disk_names_its_file(commands, monkeypatch):
    def full(*arguments):
        raise OSError(errno.ENOSPC, "No space left on device")  # A failed write names no file.

    monkeypatch.setattr(Path, "write_bytes", full)
    monkeypatch.setattr(Path, "write_text", lambda *arguments, **options: full())
    with pytest.raises(CommandError, match=r"out\.yaml: No space left on device\.$"):
        commands.run("export", "-o", commands.folder / "out.yaml")
