"""A tenant with something in every list of the API."""

from jobs.models import Environment
from tenants.alerts import raise_alert
from tenants.models import AlertDestination, Folder


def fill_every_list(world):
    """Each call adds further rows. No worker runs in these tests, so nothing is sent to the destination."""
    folder = world.create(Folder)
    robot = world.robot(world.machine(folders=[folder]))
    process = world.process(folder=folder, environment=world.create(Environment, robots=[robot]))
    calendar = world.calendar("2030-12-25", weekly_days_off=["sun"])
    queue = world.queue(folder=folder)
    world.time_trigger(process=process, folder=folder, calendar=calendar, machine=robot.machine)
    world.time_trigger(process=process, folder=folder, target="specific_robots", robots=[robot])
    world.queue_trigger(queue, process, folder=folder)
    world.add_items(queue, 2)
    world.token(world.user("operator", folder))
    world.create(AlertDestination, kind="email", recipients=["ops@example.com"])
    raise_alert("error", f"topic {folder.pk}", process, "Something failed.")
