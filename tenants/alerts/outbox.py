"""Putting messages into the outbox."""

from collections import Counter
from datetime import timedelta
from typing import Any

from django.db import transaction
from django.db.models import Exists, OuterRef, Q, prefetch_related_objects
from django.dispatch import receiver
from django.urls import reverse
from django.utils.translation import gettext as _

from core.db import locking
from core.db.subqueries import Among
from core.errors import Conflict
from core.zones import spell
from tenants import audit, clock, sweeps
from tenants.access.actor import Actor
from tenants.access.rights import Right
from tenants.alerts import alert_opened, alert_resolved
from tenants.alerts.chat import shortened
from tenants.alerts.sending import LOG_KEPT_FOR
from tenants.links import page_of, whole_url
from tenants.models import Alert, AlertDelivery, AlertDestination, AlertEvent, Severity

# A destination that takes summaries gets so many single messages in this time, and then one summary a minute.
STORM_MESSAGES, STORM_TIME = 5, timedelta(minutes=1)
NAMED_IN_A_SUMMARY = 10
State = AlertDelivery.State


@receiver(alert_opened)
def queue_alert(alert: Alert, **kwargs: Any) -> None:
    for destination in _destinations(alert.tenant_id, AlertEvent.OPENED):
        if destination.covers(alert):
            _queue(destination, AlertEvent.OPENED, alert)


@receiver(alert_resolved)
def queue_resolution(alert: Alert, **kwargs: Any) -> None:
    """Tell the destinations that were told of the alert.

    Where the delivery log cannot say whether one was, it is told if its filters cover the alert.
    """
    told = set(AlertDelivery.objects.filter(alert_id=alert.pk).values_list("destination", flat=True))
    forgotten = alert.first_at < clock.now() - LOG_KEPT_FOR
    for destination in _destinations(alert.tenant_id, AlertEvent.RESOLVED):
        not_in_the_log = forgotten or AlertEvent.OPENED not in destination.events
        if destination.pk in told or (not_in_the_log and destination.covers(alert)):
            _queue(destination, AlertEvent.RESOLVED, alert)


def queue_repeats_and_summaries() -> None:
    """Housekeeping. A repeat that comes too soon is not lost: it is sent when the destination allows it."""
    repeated = Alert.objects.filter(Alert.OPEN, count__gt=1, tenant=OuterRef("tenant"))
    held = AlertDelivery.objects.filter(state=State.HELD, destination=OuterRef("pk"))
    wanting = AlertDestination.objects.filter(Exists(repeated) | Exists(held), enabled=True).order_by("pk")
    sweeps.run(
        sweeps.Sweep(_("send repeats of alerts"), wanting, sweeps.each(_queue_repeats_and_summary), batch=1)
    )


def _queue_repeats_and_summary(destination: AlertDestination) -> None:
    if AlertEvent.REPEATED in destination.events:
        told = destination.deliveries.filter(alert_id=OuterRef("pk"))
        since = clock.now() - timedelta(hours=destination.repeat_hours)
        up_to_date = told.filter(Q(created_at__gt=since) | Q(alert_count__gte=OuterRef("count")))
        repeated = Alert.objects.filter(Alert.OPEN, count__gt=1, tenant=destination.tenant_id)
        # The log forgets old deliveries, which must not bring back an alert that has long been quiet.
        lately = max(since - timedelta(days=1), clock.now() - LOG_KEPT_FOR)
        prefetch_related_objects([destination], "folders")
        for alert in repeated.filter(~Exists(up_to_date), last_at__gt=lately).order_by("pk"):
            if destination.covers(alert):
                _queue(destination, AlertEvent.REPEATED, alert)
    held = list(destination.deliveries.filter(state=State.HELD).order_by("pk"))
    if not held or held[0].created_at > clock.now() - STORM_TIME:
        return
    if len(held) > 1:
        _sum_up(destination, held)
    else:
        destination.deliveries.filter(pk=held[0].pk).update(state=State.PENDING, next_attempt_at=clock.now())


def _sum_up(destination: AlertDestination, held: list[AlertDelivery]) -> None:
    events = Counter(each.payload["type"] for each in held)
    counts = {
        "new": events[AlertEvent.OPENED],
        "again": events[AlertEvent.REPEATED],
        "over": events[AlertEvent.RESOLVED],
    }
    troubles = [each.payload["data"] for each in held if each.payload["type"] != AlertEvent.RESOLVED]
    troubles.sort(key=lambda facts: -Severity.values.index(facts["severity"]))
    lines = [_("Many alerts at once: %(new)d new, %(again)d repeated and %(over)d resolved.") % counts]
    over = [each.payload["data"] for each in held if each.payload["type"] == AlertEvent.RESOLVED]
    named = [facts["message"] for facts in troubles] + [_("Resolved: %s") % each["message"] for each in over]
    lines += [f"- {shortened(' '.join(text.split()), 200)}" for text in named[:NAMED_IN_A_SUMMARY]]
    if len(named) > NAMED_IN_A_SUMMARY:
        lines.append(_("And %d more.") % (len(named) - NAMED_IN_A_SUMMARY))
    summary = _unsaved_alert(
        destination, troubles[0]["severity"] if troubles else Severity.INFO, "\n".join(lines)
    )
    more = {
        "alerts": [each.alert_id for each in held],
        "url": whole_url(reverse("admin:tenants_alert_changelist")),
    }
    _queue(destination, AlertEvent.DIGEST, summary, **more)
    AlertDelivery.objects.filter(Among("pk", [each.pk for each in held])).update(state=State.SUMMED_UP)


def _destinations(tenant_id: int, event: str) -> list[AlertDestination]:
    enabled = AlertDestination.objects.filter(tenant=tenant_id, enabled=True).prefetch_related("folders")
    return [destination for destination in enabled if event in destination.events]


@transaction.atomic
def queue_test(actor: Actor, destination: AlertDestination) -> AlertDelivery:
    actor.require(Right.ADMINISTER, destination)
    _make_ready(destination)
    sample = _unsaved_alert(destination, Severity.INFO, _("This is a test, sent by %s.") % actor.name)
    audit.record(actor, "test", destination)
    return _queue(destination, "alert.test", sample)


def queue_notice(destination: AlertDestination, event: str, message: str, **more: Any) -> None:
    """A message about the tenant that is no alert. No filter and no storm holds it back."""
    about = audit.pointer_to(destination.tenant)
    _queue(destination, event, _unsaved_alert(destination, Severity.INFO, message), **about, **more)


@transaction.atomic
def retry(actor: Actor, delivery: AlertDelivery) -> None:
    """Try at once, and begin the retries anew."""
    actor.require(Right.ADMINISTER, delivery)
    _make_ready(delivery.destination)
    locking.lock(delivery)
    if delivery.state == AlertDelivery.State.DELIVERED:
        raise Conflict(_("This has already been delivered."))
    delivery.state, delivery.failures, delivery.next_attempt_at = AlertDelivery.State.PENDING, 0, clock.now()
    delivery.save(update_fields=["state", "failures", "next_attempt_at"])
    audit.record(actor, "retry", delivery.destination, after={"delivery": delivery.pk})


def _make_ready(destination: AlertDestination) -> None:
    """A person who asks for an attempt gets it at once, even if the receiver has asked us to wait."""
    if not destination.enabled:
        raise Conflict(_("%s is disabled. Enable it first.") % destination)
    AlertDestination.objects.filter(pk=destination.pk).update(not_before=None)


def _unsaved_alert(destination: AlertDestination, severity: str, message: str) -> Alert:
    about = audit.pointer_to(destination)
    return Alert(tenant=destination.tenant, severity=severity, message=message, first_at=clock.now(), **about)


def _queue(destination: AlertDestination, event: str, alert: Alert, **more: Any) -> AlertDelivery:
    now = clock.now()
    at = alert.resolved_at or alert.last_at or alert.first_at
    page = page_of(alert.object_type, alert.object_id) or reverse("admin:tenants_alert_changelist")
    facts = {
        "id": alert.pk,
        "kind": alert.kind,
        "severity": alert.severity,
        "message": str(alert.message),
        "count": alert.count,
        "object_type": alert.object_type,
        "object_id": alert.object_id,
        "object_name": alert.object_name,
        "tenant": alert.tenant.name,
        "folder": alert.folder.name if alert.folder else None,
        "local_time": spell(at, alert.tenant.zone),
        "url": whole_url(page),
        **more,
    }
    delivery = AlertDelivery(
        destination=destination, alert_id=alert.pk, alert_count=alert.count, created_at=now
    )
    delivery.payload = {"type": str(event), "timestamp": f"{at:%Y-%m-%dT%H:%M:%SZ}", "data": facts}
    if alert.pk and _is_in_a_storm(destination):
        delivery.state = State.HELD
    else:
        delivery.next_attempt_at = now
    delivery.save()
    return delivery


def _is_in_a_storm(destination: AlertDestination) -> bool:
    if AlertEvent.DIGEST not in destination.events:
        return False
    # While any message is held, a later one must not overtake it: it may be that alert's resolution.
    if destination.deliveries.filter(state=State.HELD).exists():
        return True
    recent = destination.deliveries.filter(created_at__gt=clock.now() - STORM_TIME)
    return recent[:STORM_MESSAGES].count() >= STORM_MESSAGES
