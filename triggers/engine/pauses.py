"""Ending a pause: by hand, or at its end time.

A pause stops holding triggers at its end time whether or not anything runs then, because firing compares
each occurrence with that time. The scheduler only wakes the triggers, and writes the audit entry.
"""

from datetime import datetime

from django.db.models import Q, QuerySet
from django.utils.translation import gettext as _

from core.db import locking, sql
from core.zones import spell
from tenants import audit, clock, sweeps
from tenants.access.actor import Actor
from tenants.models import Folder, Tenant
from triggers import kinds
from triggers.models import Trigger

SECONDS_IN_A_PASS = 0.5


def end(actor: Actor, scope: Tenant | Folder) -> None:
    """The caller holds the locks of the tenant and of `scope`, whose pause is stored, and may be over."""
    audit_end(actor, scope)
    held = Trigger.objects.filter(**{"folder" if isinstance(scope, Folder) else "folder__tenant": scope})
    for kind in kinds.every():
        kind.pause_ending(held.filter(kind=kind.name), clock.now())
    scope.paused_at = scope.paused_until = None
    scope.save(update_fields=["paused_at", "paused_until"])


def audit_end(actor: Actor, scope: Tenant | Folder) -> None:
    """A pause that is over was ended by its end time, whoever comes to it first."""
    if scope.paused_until and not scope.paused:
        reason = _("The pause reached its end time, %s.") % spell(scope.paused_until, actor.tenant.zone)
        actor = Actor.system(actor.tenant).because(reason)
    audit.record(actor, "resume", scope, {"paused": True}, {"paused": False})


def end_those_over() -> None:
    """For each pass of the scheduler. It costs one statement when there are none."""
    now = clock.now()
    if _any_over(now=now):
        sweep = sweeps.Sweep(_("end a pause"), _with_one_over(now), sweeps.each(_end_in), 1, by_tenant=False)
        sweeps.run(sweep, seconds=SECONDS_IN_A_PASS)


def _end_in(tenant: Tenant) -> None:
    folders = locking.locked(tenant.folder_set.filter(paused_until__lte=clock.now())).order_by("pk")
    scopes: list[Tenant | Folder] = [tenant, *folders]
    for scope in scopes:
        if scope.paused_at and not scope.paused:
            end(Actor.system(tenant), scope)


def _with_one_over(now: datetime) -> QuerySet[Tenant]:
    folders = Folder.objects.filter(paused_until__lte=now)
    return Tenant.objects.filter(Q(paused_until__lte=now) | Q(pk__in=folders.values("tenant"))).order_by("pk")


_any_over = sql.Query(
    "pause_over",
    """SELECT id FROM tenants_tenant WHERE paused_until <= :now
    UNION ALL SELECT id FROM tenants_folder WHERE paused_until <= :now LIMIT 1""",
    sql.only_value,
)
