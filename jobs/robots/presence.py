"""Agents connecting, staying in touch, leaving and getting lost."""

from datetime import timedelta
from uuid import UUID

from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.utils.translation import gettext as _

from core.db import bulk, locking
from core.errors import Conflict
from jobs import finish
from jobs.eligibility import open_jobs
from jobs.models import Account, Machine, Robot
from jobs.robots import admission
from tenants import alerts, clock, editing, heartbeats, sweeps
from tenants.access.actor import Actor
from tenants.models import Tenant

LOST_AFTER = timedelta(minutes=2)
NOTE_CONTACT_EVERY = timedelta(seconds=5)


def connect(
    machine: Machine,
    hostname: str,
    account: str,
    session: UUID,
    watches_files: bool = False,
    key_digest: str | None = None,
) -> Robot:
    admission.require(machine, hostname, account)
    robot = _robot_named(machine, hostname, account)
    with transaction.atomic():
        locking.lock(robot)
        if robot.session != session:
            _give_up_job(robot, _("its agent restarted."))
            robot.problem, robot.lost_job_id = "", None
        robot.session, robot.connected, robot.last_seen_at = session, True, clock.now()
        robot.watches_files, robot.key_digest = watches_files, key_digest
        robot.save(
            update_fields=[
                "session",
                "connected",
                "last_seen_at",
                "problem",
                "lost_job_id",
                "watches_files",
                "key_digest",
            ]
        )
    return robot


def require_session(robot: Robot, session: UUID | None) -> None:
    if robot.session != session:
        message = _("Another agent has connected as %(robot)s. Give each its own hostname or account.")
        raise Conflict(message % {"robot": robot}, code="replaced")


def require_admission(robot: Robot, session: UUID) -> None:
    """Disconnect and refuse a robot that its machine no longer lists. Its agent then ends."""
    try:
        admission.require_of(robot)
    except PermissionDenied:
        disconnect(robot, session)
        raise


def note_contact(robot: Robot) -> None:
    now = clock.now()
    if not (robot.connected and robot.last_seen_at and abs(now - robot.last_seen_at) < NOTE_CONTACT_EVERY):
        robot.connected, robot.last_seen_at = True, now
        bulk.update([robot], ("connected", "last_seen_at"))


def note_lost_job(robot: Robot, job_id: int | None) -> None:
    """Record the job that the agent still runs although it was given up for lost, or that there is none."""
    if robot.lost_job_id != job_id:
        robot.lost_job_id = job_id
        bulk.update([robot], ("lost_job_id",))


@transaction.atomic
def disconnect(robot: Robot, session: UUID) -> None:
    locking.lock(robot)
    if robot.session == session:
        mark_gone(robot, _("its agent left."))


def fault_lost_jobs() -> None:
    """Give up the robots that have been silent for LOST_AFTER, and fault their jobs.

    It does nothing unless a web process has been up all that time, since no robot could have reported
    otherwise.
    """
    web, since = heartbeats.alive(heartbeats.WEB), clock.now() - LOST_AFTER
    if web is None or web.up_since > since:
        return
    silent = Robot.objects.filter(connected=True, last_seen_at__lte=since).order_by("pk")
    sweeps.run(sweeps.Sweep(_("give up a silent robot"), silent, sweeps.each(_mark_lost), batch=1))


def _mark_lost(robot: Robot) -> None:
    mark_gone(robot, _("its robot was silent for 2 minutes."))
    message = _("Robot %(robot)s has been silent for 2 minutes.") % {"robot": robot}
    alerts.report(alerts.Kind.ROBOT_LOST, f"{robot.machine_id}:{robot.hostname}", robot, message)


def _robot_named(machine: Machine, hostname: str, account_name: str) -> Robot:
    known = machine.robots.filter(hostname__iexact=hostname, account__name=account_name)
    if robot := known.first():
        return robot
    with transaction.atomic():
        tenant = locking.locked(Tenant.objects.all()).get(pk=machine.tenant_id)  # agents start in droves
        actor = Actor.system(tenant).because(_("An agent connected."))
        account = tenant.account_set.filter(name=account_name).first()
        account = account or editing.create(actor, Account, name=account_name)
        return known.first() or editing.create(
            actor, Robot, machine=machine, hostname=hostname, account=account
        )


def mark_gone(robot: Robot, cause: str) -> None:
    robot.connected = False
    robot.save(update_fields=["connected"])
    _give_up_job(robot, cause)


def _give_up_job(robot: Robot, cause: str) -> None:
    if job := locking.locked(open_jobs().filter(robot=robot)).first():
        finish.end_unknown(job, cause)
