"""Removing history that is past its retention. Audit entries and day records are never touched."""

from datetime import datetime, timedelta
from typing import Any

from django.contrib.sessions.models import Session
from django.db.models import Exists, OuterRef, Q
from django.utils.translation import gettext as _

from jobs.models import Job, LockHolder
from queues import references
from queues.models import ItemStatus, Queue, QueueItem
from tenants import clock, sweeps
from tenants.models import Tenant
from tenants.review import failures
from tenants.sweeps import Sweep
from triggers import kinds
from triggers.models import Backfill, Deadline, Event, Firing, Run

JOB_BATCH = 100  # each takes up to 5 MB of log with it


def remove_expired(seconds: float = sweeps.SECONDS_IN_A_PASS) -> int:
    """Take one batch of each kind and tenant in turn, for about so long. Returns the rows removed."""
    sessions = Session.objects.filter(expire_date__lt=clock.now())
    expired = [
        kind(tenant, clock.now() - timedelta(days=tenant.retention_days))
        for tenant in Tenant.objects.all()
        for kind in (_items, _jobs, _runs, _backfills, _firings, _events, _deadlines)
    ]
    own = Queue.objects.exclude(retention_days=None).order_by()
    expired += [
        _items(tenant, clock.now() - timedelta(days=days), days)
        for tenant, days in own.values_list("folder__tenant", "retention_days").distinct()
        if days
    ]
    general: list[Sweep[Any]] = [
        Sweep(_("remove an expired session"), sessions, sweeps.delete),
        failures.finished_counts(),
    ]
    return sweeps.run(*general, *expired, seconds=seconds)


def _items(tenant: Tenant | int, before: datetime, own_days: int | None = None) -> Sweep[QueueItem]:
    """Expired items of the queues whose own retention is `own_days`. None means the tenant's.

    An item's attempts stay until its last one expires, so that its history is never seen in part.
    """
    queues = Queue.objects.filter(folder__tenant=tenant, retention_days=own_days)
    still_kept = QueueItem.objects.filter(_kept(before), key=OuterRef("key"))
    ended = QueueItem.objects.filter(queue__in=queues, ended_at__lt=before)
    rows = ended.exclude(Exists(still_kept)).order_by("ended_at").only("key")
    return Sweep(_("remove an expired item"), rows, references.remove_items, by_tenant=False)


def _jobs(tenant: Tenant, before: datetime) -> Sweep[Job]:
    held = QueueItem.objects.filter(job=OuterRef("pk"), status=ItemStatus.IN_PROGRESS)
    ended = Job.objects.filter(folder__tenant=tenant, ended_at__lt=before)
    locks = LockHolder.objects.filter(job=OuterRef("pk"))
    # A run is judged by all its jobs. A queue trigger's run is not, and may never end.
    judged_by_jobs = [kind.name for kind in kinds.every() if not kind.jobs_join_open_run]
    run = Run.objects.filter(_kept(before), pk=OuterRef("trigger_run_id"), trigger_kind__in=judged_by_jobs)
    rows = ended.filter(~Exists(held), ~Exists(locks), ~Exists(run)).order_by("ended_at").only("pk")
    return Sweep(_("remove an expired job"), rows, sweeps.delete, JOB_BATCH, by_tenant=False)


def _runs(tenant: Tenant, before: datetime) -> Sweep[Run]:
    ended = Run.objects.filter(folder__tenant=tenant, ended_at__lt=before)
    rows = ended.exclude(Exists(Job.objects.filter(trigger_run_id=OuterRef("pk")))).order_by("ended_at")
    return Sweep(_("remove an expired run"), rows.only("pk"), sweeps.delete, by_tenant=False)


def _backfills(tenant: Tenant, before: datetime) -> Sweep[Backfill]:
    ended = Backfill.objects.filter(trigger__folder__tenant=tenant, ended_at__lt=before)
    rows = ended.exclude(Exists(Run.objects.filter(backfill_id=OuterRef("pk")))).order_by("pk")
    return Sweep(_("remove an expired backfill"), rows.only("pk"), sweeps.delete, by_tenant=False)


def _events(tenant: Tenant, before: datetime) -> Sweep[Event]:
    handled = Event.objects.filter(trigger__folder__tenant=tenant, handled_at__lt=before)
    rows = handled.exclude(Exists(Run.objects.filter(pk=OuterRef("run_id")))).order_by("handled_at")
    return Sweep(_("remove an expired event"), rows.only("pk"), sweeps.delete, by_tenant=False)


def _deadlines(tenant: Tenant, before: datetime) -> Sweep[Deadline]:
    rows = Deadline.objects.filter(trigger__folder__tenant=tenant, at__lt=before).order_by("at")
    return Sweep(_("remove an expired deadline"), rows.only("pk"), sweeps.delete, by_tenant=False)


def _kept(before: datetime) -> Q:
    return Q(ended_at=None) | Q(ended_at__gte=before)


def _firings(tenant: Tenant, before: datetime) -> Sweep[Firing]:
    """A run that was moved to an earlier day stays until its own day expires: its row bars a second run."""
    old = Firing.objects.filter(trigger__folder__tenant=tenant, last_at__lt=before)
    rows = old.exclude(last_scheduled_for__gte=before).order_by("last_at").only("pk")
    return Sweep(_("remove an expired firing"), rows, sweeps.delete, by_tenant=False)
