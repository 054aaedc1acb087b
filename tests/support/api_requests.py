"""A request that should succeed, for each operation of the API's schema."""

import io
from datetime import timedelta

from calendars.models import Calendar
from jobs import actions, job_tokens
from jobs.models import Account, Environment, Job, Lock, Machine, Secret, Variable
from jobs.packages.publishing import publish
from jobs.robots import machine_keys, presence
from queues import claiming
from tenants.models import Alert, AlertDestination, Folder
from tests.support.api_lists import fill_every_list
from tests.support.job_files import leave
from tests.support.packages import package


def prepare(world, clock, feed):
    """Rows in every state that some operation needs. Returns a good value for each field, by its name."""
    fill_every_list(world)
    for model in (
        Folder,
        Account,
        Machine,
        Environment,
        Calendar,
        Lock,
    ):  # nothing uses these, so they can go
        world.create(model)
    world.create(Secret, name="UNUSED", value="a secret")
    world.create(Variable, name="UNUSED", value="a setting")
    world.create(AlertDestination, kind="webhook", url="https://chat.example/hook")
    for version in ("1", "2"):
        publish(world.actor, package(version=version))
    process, robot, queue = world.process(), world.robot(hostname="watcher"), world.queue()
    trigger = world.time_trigger(process=process, calendar=world.calendar("2027-01-04"))
    clock.run_for(days=1, hours=2)  # past a run that is skipped, and one that starts
    actions.stop_jobs(world.actor, world.jobs(state="pending"), "kill")
    actions.start_jobs(world.actor, process, count=2)
    world.finish(world.take(robot), suspended=True)
    worker = job_tokens.actor_for(working := world.take(robot))
    leave(working)
    world.add_items(queue, 3)
    claiming.set_result(worker, claiming.claim(worker, queue), "failed")
    claiming.claim(world.actor, queue)
    actions.start_jobs(world.actor, world.process(retries=1), priority=100)
    world.finish(world.take(world.robot()), 1)  # which leaves a waiting retry
    actions.start_jobs(world.actor, world.process(locks=[world.create(Lock)]), priority=100)
    world.take(lost := world.robot())
    presence.disconnect(lost, lost.session)  # so its job keeps the lock
    world.process()
    world.robot()
    world.queue_trigger()
    for overlap in (timedelta(0), timedelta(hours=1)):
        machine_keys.issue_key(world.actor, robot.machine, overlap)
    world.calendar(source={"country": "LU"})
    return {
        "account": robot.account_id,
        "action": "disable",
        "after": [trigger.pk],
        "alerts": [Alert.objects.latest("pk").pk],
        "arrivals": "burst",
        "content": {"n": 1},
        "country": "LU",
        "cron": "0 0 9 * * ?",
        "date": "2030-12-25",
        "date_from": "2026-12-01",
        "date_to": "2026-12-02",
        "defer_until": clock.now + timedelta(hours=1),
        "directory": "/in",
        "extension": "csv",
        "feed": feed.url,
        "group": "new",
        "handling_seconds": 1,
        "hostname": "new",
        "items": [{"content": {}}],
        "jobs": [Job.objects.latest("pk").pk],
        "kind": "email",
        "machine": robot.machine_id,
        "name": "NEW",
        "process": process.pk,
        "progress": "half way",
        "queue": world.queue().pk,
        "reason": "Done by hand.",
        "robots": 1,
        "role": "auditor",
        "search": "error",
        "since": clock.now - timedelta(hours=1),
        "startup_seconds": 1,
        "status": "successful",
        "triggers": [trigger.pk],
        "user": world.user("operator").pk,
        "username": "new",
        "value": "a secret",
    }


def further_values(label, values):
    """What an operation needs beyond the fields that its schema requires."""
    return {
        "POST /api/v1/alert-destinations/": {"recipients": ["ops@example.com"]},
        "POST /api/v1/api-triggers/": {"process": values["process"]},
        "POST /api/v1/clients/": {"scopes": ["OR.Queues"]},
        "POST /api/v1/queues/{id}/failures/retry/": {"group": "0000000000000000-1-1-1-0"},
        "POST /api/v1/configuration/apply/": {"file": _file("tenant.yaml", "locks: [New]\n")},
        "POST /api/v1/configuration/check/": {"file": _file("tenant.yaml", "folders: [Shared]\n")},
        "POST /api/v1/feeds/": {"folder": Folder.objects.earliest("pk").pk},
        "POST /api/v1/file-triggers/": {"machine": values["machine"], "hostname": "watcher"},
        "POST /api/v1/calendars/{id}/days/": {"date": "2030-12-24"},
        "POST /api/v1/calendars/{id}/import/": {"file": _file("days.csv", "2030-12-24\n")},
        "POST /api/v1/calendars/{id}/import/url/": {"url": values["feed"]},
        "POST /api/v1/maintenance-windows/": {"cron": values["cron"], "duration_seconds": 60},
        "POST /api/v1/packages/": {"file": package(version="3")},
        "POST /api/v1/processes/": {"command": ["true"]},
        "POST /api/v1/queue-triggers/{id}/clone/": {"queue": values["queue"]},
        "POST /api/v1/queue-triggers/{id}/simulate/": {"items": 3},
        "POST /api/v1/queues/{id}/items/upload/": {"file": _file("items.csv", "number,amount\n1,2\n")},
        "POST /api/v1/sign-in-methods/{id}/link/": {"subject": "new"},
    }.get(label, {})


def _file(name, text):
    file = io.BytesIO(text.encode())
    file.name = name
    return file
