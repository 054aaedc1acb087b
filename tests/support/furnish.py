"""Fills a tenant with one of everything, marked so that a test can tell whose it is wherever it shows."""

from datetime import timedelta

from django.apps import apps

from jobs import actions, job_tokens, logs
from jobs.models import Environment, Lock, Secret, Variable
from jobs.packages.publishing import publish
from queues import claiming
from tenants import clock, editing
from tenants.access import tokens, users
from tenants.clients import managing as clients
from tenants.models import AlertDestination, RoleAssignment
from tenants.sign_on.models import GroupRole
from tests.support.job_files import leave
from tests.support.packages import package
from tests.support.world import PASSWORD
from triggers import control as triggers
from triggers.after.models import AfterTrigger
from triggers.feeds import access as feeds
from triggers.file.models import FileTrigger
from triggers.http import calls
from triggers.http.models import ApiTrigger
from triggers.models import MaintenanceWindow
from triggers.time import backfill

MARKUP = "<img src=x onerror=alert(1)>"
DATA = "ConfidentialValue"


def furnish(world, folder, mark, shared_mark=None):
    """What the folder holds is named after `mark`; what the whole tenant shares, after `shared_mark`.

    Returns the ids of the new rows, by model.
    """
    before = _ids()
    own, shared = f"{mark} {MARKUP}", f"{shared_mark or mark} {MARKUP} {folder.pk}"
    data = data_of(mark)
    _people(world, folder, own, f"{shared_mark or mark}{folder.pk}")
    world.create(AlertDestination, name=shared, kind="email", recipients=["ops@example.com"])
    robot = world.robot(world.machine(name=shared), hostname=shared, account=shared)
    process = _process(world, folder, own, world.create(Environment, name=shared, robots=[robot]), data)
    publish(world.actor, package(name=mark, project=f'description = "{own}"'), folder)
    queue = world.queue(name=own, folder=folder)
    world.add_items(queue, 3, content={"secret": data}, reference=own)
    _work(world, process, robot, queue, data)
    _triggers(world, process, queue, robot, own, shared, data)
    world.calendar_request(name=f"{shared}+")
    weekly = {"cron": "0 0 3 ? * SUN 2099", "duration_seconds": 60}
    world.create(MaintenanceWindow, name=own, processes=[process], **weekly)
    feeds.create(world.actor, own, folder=folder)
    made = {model: sorted(ids - before[model]) for model, ids in _ids().items()}
    return made | {type(folder): [folder.pk], type(world.tenant): [world.tenant.pk]}


def data_of(mark):
    """What only those who may read the data of that folder should see."""
    return f"{DATA}Of{mark}"


def _ids():
    return {model: set(model._default_manager.values_list("pk", flat=True)) for model in apps.get_models()}


def _people(world, folder, name, username):
    user = users.create_user(world.actor, username=username, first_name=MARKUP, password=PASSWORD)
    editing.create(world.actor, RoleAssignment, user=user, role="operator", folder=folder)
    editing.create(world.actor, GroupRole, group=name, role="auditor", folder=folder)
    tokens.create_token(world.actor, user, name)
    clients.create(world.actor, user, name, ["OR.Queues"])


def _process(world, folder, name, environment, data):
    secret = world.create(Secret, name=name.split()[0].upper(), folder=folder, value=data)
    return world.process(
        name=name,
        folder=folder,
        description=name,
        command=["echo", name],
        environment=environment,
        secrets=[secret],
        variables=[world.create(Variable, name=f"{secret.name}_URL", folder=folder, value=name)],
        locks=[world.create(Lock, name=environment.name)],
        input_arguments={"secret": data},
    )


def _work(world, process, robot, queue, data):
    """A job that faulted, with a log, an item and an alert."""
    actions.start_jobs(world.actor, process)
    job = world.take(robot)
    item = claiming.claim(job_tokens.actor_for(job), queue)
    claiming.set_result(job_tokens.actor_for(job), item, "successful", output={"secret": data})
    logs.append(job, 0, f"{process.name} {data}")
    leave(job, f"{process.name} {data}", f"{process.name} {data}".encode())
    world.finish(job, 1, output_arguments={"secret": data})


def _triggers(world, process, queue, robot, name, shared, data):
    calendar = world.calendar(clock.now().date() + timedelta(days=1), name=shared)
    common = {"process": process, "folder": process.folder, "input_arguments": {"secret": data}}
    trigger = world.time_trigger(name=name, calendar=calendar, **common)
    world.queue_trigger(queue, name=f"{name} items", **common)
    world.create(AfterTrigger, name=f"{name} next", after=[trigger], finish_within_seconds=3600, **common)
    watched = {"machine": robot.machine, "hostname": robot.hostname, "directory": f"/in/{name}"}
    world.create(FileTrigger, name=f"{name} files", **watched, **common)
    called = world.create(ApiTrigger, name=f"{name} calls", **common)
    calls.take(called, {}, {"secret": data})
    triggers.start_now(world.actor, trigger)
    yesterday = clock.now().date() - timedelta(days=1)
    backfill.start(world.actor, trigger, yesterday, yesterday)
