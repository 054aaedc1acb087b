"""A third kind, in `bell/`, gets all that the others have from its registration alone."""

import runpy
import sys
from copy import deepcopy
from datetime import timedelta
from pathlib import Path
from types import ModuleType

import pytest
from django.apps import apps
from django.contrib import admin
from django.db import IntegrityError, connection, transaction

from tenants.models import AuditEntry
from tests.support.browser import signed_in
from triggers import control, kinds
from triggers.engine import events
from triggers.models import Cause, Trigger
from triggers.reports.diagnosis import diagnose

BELL = "tests.triggers.bell"
PAGES = "/admin/triggers/trigger/"


@pytest.fixture
def bell(db, monkeypatch, settings):
    """Register the kind, then do again what the site does once as it starts, and leave no trace."""
    monkeypatch.setitem(kinds.FOLDERS, "bell", BELL)
    kind = kinds.named("bell")
    table = kind.module("models").BellSettings
    with connection.schema_editor() as schema:
        schema.create_model(table)
    kind.module("admin")
    templates = deepcopy(settings.TEMPLATES)
    templates[0]["DIRS"].append(Path(__file__).parent / "bell" / "templates")
    settings.TEMPLATES = templates
    for name in ("triggers.api.urls", "orchestrator_site.urls"):
        monkeypatch.delitem(sys.modules, name, raising=False)
        module = ModuleType(name)
        vars(module).update(runpy.run_module(name))
        monkeypatch.setitem(sys.modules, name, module)
    settings.ROOT_URLCONF = module

    yield kind

    with connection.schema_editor() as schema:
        schema.delete_model(table)
    admin.site.unregister(kind.model)
    for model in (kind.model, table):
        del apps.all_models["triggers"][model._meta.model_name]
    apps.clear_cache()
    kinds._load.cache_clear()
    for name in [name for name in sys.modules if name.startswith(BELL)]:
        del sys.modules[name]


def ring(trigger, times):
    with transaction.atomic():
        events.remind(trigger.pk, Cause.BY_HAND, added=times)


def test_a_new_kind_has_its_pages(bell, clock, world):
    client, add = signed_in(world.admin), "/admin/triggers/belltrigger/add/"
    world.queue_trigger()
    shown = {field.name: field.value() for field in client.get(add).context["form"]}
    typed = {name: value for name, value in shown.items() if value is not None}
    typed |= {"name": "Door", "process": world.process().pk}
    assert "Wait for at least one ring." in client.post(add, typed | {"rings": 0}).text

    page = client.post(add, typed | {"rings": 3}, follow=True).text
    assert all(words in page for words in ("After 3 rings", "Nobody has rung.", "Ding", "It listens."))
    assert not any(words in page for words in ("Scaling rule", "Backlog", "Simulate", "Cron"))

    listed = client.get(f"{PAGES}?kind=bell")
    [trigger] = [row["trigger"] for row in listed.context["rows"]]
    assert all(words in listed.text for words in ("Add bell trigger", "After 3 rings", "When it rings"))
    assert "When items arrive" not in listed.text
    assert client.get(f"{PAGES}{trigger.pk}/simulate/").status_code == 404

    client.post(f"{PAGES}{trigger.pk}/start/")
    client.post(f"{PAGES}{trigger.pk}/disable/")
    stored = bell.model.objects.get()
    assert (len(world.jobs(trigger)), stored.enabled, stored.rings) == (1, False, 3)


def test_a_new_kind_has_its_api_audit_and_yaml_section(bell, clock, world, api):
    made = api.post("/api/v1/bell-triggers/", {"name": "Door", "process": world.process().pk}, format="json")
    assert made.status_code == 201, made.text
    url = f"/api/v1/bell-triggers/{made.json()['id']}/"
    assert api.patch(url, {"rings": 2}, format="json").json()["rings"] == 2
    assert AuditEntry.objects.filter(object_type="trigger").latest("pk").after == {"rings": 2}
    assert api.post(f"{url}start/").json()["jobs_created"] == 1
    assert api.get(f"{url}firings/").json()["results"][0]["outcome"] == "started"
    codes = {finding["code"] for finding in api.get(f"{url}diagnosis/").json()["findings"]}
    assert "silent" in codes and "backlog" not in codes
    assert [each["kind"] for each in api.get("/api/v1/triggers/").json()["results"]] == ["bell"]
    assert api.get("/api/v1/queue-triggers/").json()["results"] == []
    assert api.get("/odata/ProcessSchedules").json()["value"] == []

    sections = runpy.run_module("orchestrator_site.configuration.sections")["BY_NAME"]
    assert sections["bell_triggers"].fields.keys() == {*kinds.COMMON_FIELDS, "rings"}
    assert (
        len(sections["bell_triggers"].rows(world.actor)),
        sections["queue_triggers"].rows(world.actor),
    ) == (1, {})
    assert api.delete(url).status_code == 204


def test_a_new_kind_reacts_to_its_events_until_its_end(bell, clock, world):
    trigger = world.create(bell.model, process=world.process(), rings=2, disable_at=clock.now + timedelta(1))
    ring(trigger, 1)
    assert world.jobs(trigger) == []
    ring(trigger, 2)
    assert len(world.jobs(trigger)) == 1

    clock.run_for(days=2)
    trigger.refresh_from_db()
    assert (trigger.enabled, len(world.jobs(trigger))) == (False, 1)
    assert "set to be disabled" in trigger.disabled_reason


def test_a_new_kind_hears_of_its_calendar_and_of_the_jobs_that_it_asks_for(bell, clock, world, monkeypatch):
    calendar, heard = world.calendar(), []
    trigger = world.create(bell.model, process=world.process(), rings=1, calendar=calendar)
    ring(trigger, 1)
    monkeypatch.setattr(bell, "react", lambda trigger, reminders, now, due: heard.append(reminders[0].cause))
    monkeypatch.setattr(bell, "listening_to", lambda jobs: [jobs[0].trigger_id])
    world.add_days(calendar, "2027-01-05")
    world.finish(world.take(world.robot()))
    assert heard == [Cause.CALENDAR, Cause.JOB_ENDED]


def test_an_unknown_kind_raises_and_the_tick_flags_it(clock, world):
    trigger = world.queue_trigger()
    Trigger.objects.update(kind="what", queue=None, items_per_job=None)
    trigger = Trigger.objects.get()
    for act in (
        lambda: control.start_now(world.actor, trigger),
        lambda: world.update(trigger, name="Renamed"),
        lambda: diagnose(trigger, clock.now),
        lambda: world.create(Trigger, process=trigger.process, queue=world.queue()),
    ):
        with pytest.raises(kinds.UnknownKind, match="The kinds are: time, queue"):
            act()
    ring(trigger, 1)
    clock.advance(seconds=3)
    clock.tick()
    assert "'what' is not a kind of trigger" in Trigger.objects.get().error


def test_the_database_keeps_each_kinds_columns_to_that_kind(clock, world):
    timed, queued = world.time_trigger(), world.queue_trigger()
    wrong = {
        timed: [
            {"crontab": None},
            {"kind": "other"},
            {"queue": world.queue()},
            {"min_items": 2},
            {"max_jobs": 2},
            {"items_per_job": 1},
            {"reassess_on_completion": False},
            {"scaling": "claims"},
            {"working_from": "08:00"},
            {"working_until": "17:00"},
            {"declared": True},
        ],
        queued: [
            {"queue": None},
            {"kind": "other"},
            {"target": "all_robots"},
            {"job_count": 2},
            {"missed_runs": "run_all"},
            {"on_non_working_day": "next"},
            {"working_day_of_month": 1},
        ],
    }
    for trigger, changes in wrong.items():
        for change in changes:
            with pytest.raises(IntegrityError, match="_trigger_columns"), transaction.atomic():
                Trigger.objects.filter(pk=trigger.pk).update(**change)
