"""Prometheus gauges. They are read from the database, so every web node gives the same."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import timedelta
from itertools import product
from typing import Any

from django.db import Error
from django.db.models import Count, Min, QuerySet
from prometheus_client import generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from jobs.eligibility import open_jobs
from jobs.holds import HoldKind
from jobs.models import WANTING_A_ROBOT, JobState, Robot
from jobs.models.job import RUNNING
from jobs.waiting_reasons import waits_of
from orchestrator_site.monitoring import health
from queues.models import ItemStatus, Queue, QueueItem
from tenants import clock, heartbeats
from tenants.alerts import Kind as AlertKind
from tenants.alerts import unresolved
from tenants.models import Alert, Heartbeat, Severity, Tenant
from triggers.models import Deadline, Kind, Trigger

Series = Sequence[tuple[str, ...]]  # each is the values of a gauge's labels


class Gauges(Collector):
    def collect(self) -> Iterator[GaugeMetricFamily]:
        try:
            tenants = list(Tenant.objects.values_list("name"))
            stored = [*_delays(tenants), *_counts(tenants), *_trouble(tenants)]
        except Error:
            stored = []
        yield _gauge("database_up", "1 when the database answers", (), {(): bool(stored)})
        yield _gauge("healthy", "1 when /healthz is 200", (), {(): bool(stored) and not health.problems()})
        yield from stored


def exposition() -> bytes:
    return generate_latest(Gauges())


def _delays(tenants: Series) -> Iterator[GaugeMetricFamily]:
    now = clock.now()
    due = Trigger.objects.aggregate(at=Min("next_fire_at"))["at"] or now
    lag = max(0, (now - due).total_seconds())
    yield _gauge("scheduler_lag_seconds", "How overdue the most overdue trigger is", (), {(): lag})

    ages = {(part,): math.inf for part in (heartbeats.WEB, heartbeats.SCHEDULER, heartbeats.WORKER)}
    processes = Heartbeat.objects.exclude(part=heartbeats.BURST)
    ages |= {(part,): (now - at).total_seconds() for part, at in processes.values_list("part", "at")}
    yield _gauge("heartbeat_age_seconds", "Since a process of this part last ran", ("part",), ages)

    pending = open_jobs().filter(state=JobState.PENDING).values_list("folder__tenant__name")
    waits = dict.fromkeys(tenants, 0.0)
    waits |= {(tenant,): (now - at).total_seconds() for tenant, at in pending.annotate(Min("created_at"))}
    yield _gauge("oldest_pending_job_seconds", "How long a job has waited for a robot", ("tenant",), waits)


def _counts(tenants: Series) -> Iterator[GaugeMetricFamily]:
    def by_tenant_and(values: Iterable[str]) -> Series:
        return [(*tenant, str(value)) for tenant, value in product(tenants, values)]

    tenant = "folder__tenant__name"
    series = by_tenant_and([JobState.PENDING, *RUNNING, JobState.SUSPENDED])
    yield _count("jobs_open", "Jobs that have not ended", open_jobs(), series, tenant=tenant, state="state")

    triggers, series = Trigger.objects.filter(enabled=True), by_tenant_and(Kind.values)
    yield _count("triggers_enabled", "Enabled triggers", triggers, series, tenant=tenant, kind="kind")

    robots = Robot.objects.filter(connected=True)
    yield _count("robots_connected", "Connected robots", robots, tenants, tenant="machine__tenant__name")

    alerts, series = Alert.objects.filter(Alert.OPEN), by_tenant_and(Severity.values)
    labels = {"tenant": "tenant__name", "severity": "severity"}
    yield _count("alerts_open", "Alerts that are neither acknowledged nor resolved", alerts, series, **labels)

    labels = {"tenant": f"queue__{tenant}", "folder": "queue__folder__name", "queue": "queue__name"}
    queues = list(Queue.objects.values_list(tenant, "folder__name", "name"))
    for status in (ItemStatus.NEW, ItemStatus.IN_PROGRESS):
        items = QueueItem.objects.filter(status=status)
        yield _count(f"items_{status}", f"Queue items that are {status}", items, queues, **labels)


def _trouble(tenants: Series) -> Iterator[GaugeMetricFamily]:
    now = clock.now()
    late = Deadline.objects.filter(met_at=None, at__range=(now - timedelta(days=1), now))
    meaning = "Runs that have not succeeded, and whose deadline passed in the last 24 hours"
    yield _count("runs_late", meaning, late, tenants, tenant="trigger__folder__tenant__name")
    at_risk = unresolved(AlertKind.AT_RISK)
    yield _count(
        "runs_at_risk", "Triggers with a run that will be late", at_risk, tenants, tenant="tenant__name"
    )

    # The jobs of one line are held alike, so its oldest answers for all. Delayed retries are in no line.
    waiting = (
        open_jobs().filter(state__in=WANTING_A_ROBOT).values_list("folder__tenant__name", "line", "for_robot")
    )
    lines = list(waiting.annotate(Min("pk"), Count("pk")))
    waits = waits_of([oldest for *_line, oldest, _count in lines])
    held = dict.fromkeys(((*tenant, str(kind)) for tenant, kind in product(tenants, HoldKind.values)), 0)
    for tenant, _line, _robot, oldest, count in lines:
        if oldest in waits and (hold := waits[oldest].hold):
            held[tenant, hold.kind.value] += count
    yield _gauge("jobs_held", "Waiting jobs that something holds back", ("tenant", "hold"), held)


def _count(name: str, meaning: str, rows: QuerySet[Any], series: Series, **labels: str) -> GaugeMetricFamily:
    """Each of `series` is given even at zero, because an alert rule cannot match a series that is absent."""
    counted = rows.order_by().values_list(*labels.values()).annotate(Count("pk"))
    numbers = dict.fromkeys(series, 0) | {tuple(values): number for *values, number in counted}
    return _gauge(name, meaning, tuple(labels), numbers)


def _gauge(name: str, meaning: str, labels: Sequence[str], numbers: Mapping[Any, float]) -> GaugeMetricFamily:
    gauge = GaugeMetricFamily(f"orchestrator_{name}", meaning, labels=labels)
    for values, number in numbers.items():
        gauge.add_metric(values, float(number))
    return gauge
