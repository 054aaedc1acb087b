"""A tenant with something in every list of the API."""

from datetime import date

from allauth.mfa.models import Authenticator
from allauth.socialaccount.models import SocialAccount

from jobs.models import Environment, Lock, Variable
from tenants import editing
from tenants.alerts import raise_alert
from tenants.clients import managing as clients
from tenants.models import AlertDestination, Folder
from tenants.sign_on.models import GroupRole
from triggers.after.models import AfterTrigger
from triggers.feeds import access as feeds
from triggers.file.models import FileTrigger
from triggers.http.models import ApiTrigger
from triggers.models import MaintenanceWindow
from triggers.time import backfill


def fill_every_list(world):
    """Each call adds further rows. No worker runs in these tests, so nothing is sent to the destination."""
    folder = world.create(Folder)
    robot = world.robot(world.machine(folders=[folder]))
    environment, lock = world.create(Environment, robots=[robot]), world.create(Lock)
    variable = world.create(Variable, name="URL", value="https://erp.example", folder=folder)
    process = world.process(folder=folder, environment=environment, locks=[lock], variables=[variable])
    for requester in (world.admin, world.user("operator")):
        world.calendar_request(requester)
    calendar = world.calendar("2030-12-25", weekly_days_off=["sun"], includes=[world.calendar("2030-12-26")])
    queue = world.queue(folder=folder)
    world.time_trigger(process=process, folder=folder, calendar=calendar, machine=robot.machine)
    assigned = world.time_trigger(process=process, folder=folder, target="specific_robots", robots=[robot])
    backfill.start(world.actor, assigned, date(2020, 1, 1), date(2020, 1, 2))
    world.queue_trigger(queue, process, folder=folder)
    own = {"process": process, "folder": folder}
    world.create(AfterTrigger, after=[assigned], **own)
    world.create(ApiTrigger, queue=queue, folder=folder)
    world.create(ApiTrigger, **own)
    world.create(FileTrigger, machine=robot.machine, hostname=robot.hostname, directory="/in", **own)
    scope = {"folders": [folder], "processes": [process], "machines": [robot.machine]}
    world.create(MaintenanceWindow, cron="0 0 3 ? * SUN 2099", duration_seconds=60, **scope)
    feeds.create(world.actor, "Team", folder=folder)
    world.add_items(queue, 2)
    world.token(user := world.user("operator", folder))
    clients.create(world.actor, user, "Script", ["OR.Queues"])
    editing.create(world.actor, GroupRole, group="ops", role="auditor", folder=folder)
    SocialAccount.objects.create(user=user, provider="https://id.example", uid=user.pk)
    Authenticator.objects.create(user=world.user("auditor"), type="totp", data={})
    world.create(AlertDestination, kind="email", recipients=["ops@example.com"])
    raise_alert("error", f"topic {folder.pk}", process, "Something failed.")
