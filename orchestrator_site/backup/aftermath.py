"""A restored database does not know what ran after its backup. These steps keep that from running twice."""

from datetime import datetime

from django.db import transaction
from django.utils.translation import gettext as _

from core.zones import spell
from jobs.models import Robot
from jobs.robots import presence
from orchestrator_site.backup import unfinished
from tenants import alerts, audit, editing
from tenants.access.actor import Actor
from tenants.models import Tenant
from triggers import control


@transaction.atomic
def settle(made_at: datetime, *, hold: bool) -> None:
    for tenant in Tenant.objects.order_by("pk"):
        actor = Actor.for_command(tenant).because(_("A backup was restored."))
        audit.record(actor, "restore", tenant, after={"backup_made_at": made_at.isoformat()})
        robots = list(Robot.objects.filter(machine__tenant=tenant).order_by("pk"))
        if hold:
            _hold(actor, robots, made_at)
        for robot in robots:
            # Otherwise its agent would be handed again a job that it has finished since the backup.
            presence.mark_gone(robot, _("the database was restored from a backup."))
    unfinished.clear()


def _hold(actor: Actor, robots: list[Robot], made_at: datetime) -> None:
    control.set_paused(actor, actor.tenant, True)
    for robot in robots:
        editing.update(actor, robot, drained=True)
    message = _(
        "A backup of %(time)s was restored, so triggers are paused and robots are drained. Stop the pending "
        "jobs and delete the items that were done after that time, then resume both."
    ) % {"time": spell(made_at, actor.tenant.zone)}
    alerts.report(alerts.Kind.RESTORED, "", actor.tenant, message)
