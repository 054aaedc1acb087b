"""One attempt at a delivery, and what follows from its result."""

import logging
from datetime import timedelta

from django.db import transaction
from django.utils.translation import gettext as _

from core.db import locking
from tenants import clock, editing
from tenants.access.actor import Actor
from tenants.alerts import Kind, emails, report, webhooks
from tenants.alerts.errors import AskedToWait, Gone, Refused, Undelivered
from tenants.models import AlertDelivery, AlertDestination

logger = logging.getLogger(__name__)

State = AlertDelivery.State
RETRY_AFTER = [timedelta(minutes=minutes) for minutes in (0.25, 1, 5, 30, 120, 300, 600, 600)]
ATTEMPTS_LOGGED = 50


def make(delivery: AlertDelivery) -> bool:
    """Send it and record the result. Returns whether it was delivered."""
    outcome = _send(delivery)
    try:
        _record(delivery, outcome)
    except Exception:
        logger.exception("The result of alert delivery %s was not stored, so it will go again.", delivery.pk)
    return not isinstance(outcome, Undelivered)


def _send(delivery: AlertDelivery) -> str | Undelivered:
    send = emails.send if delivery.destination.kind == AlertDestination.Kind.EMAIL else webhooks.send
    try:
        return send(delivery)
    except Undelivered as problem:
        return problem
    except Exception as error:  # one bad message must not hold up the outbox
        logger.exception("Alert delivery %s could not be sent", delivery.pk)
        return Undelivered(_("An unexpected error, which is in the server's log: %s") % type(error).__name__)


@transaction.atomic
def _record(sent: AlertDelivery, outcome: str | Undelivered) -> None:
    if isinstance(outcome, AskedToWait | Gone):
        _follow_receivers_request(sent.destination, outcome)
    delivery = locking.locked(AlertDelivery.objects.filter(pk=sent.pk)).first()
    if delivery is None:  # its destination was deleted meanwhile
        return
    now, delivered = clock.now(), not isinstance(outcome, Undelivered)
    result = str(outcome).replace("\0", "")[:500]
    attempt = {"at": f"{now:%Y-%m-%dT%H:%M:%SZ}", "delivered": delivered, "result": result}
    delivery.attempts, delivery.reached = [*delivery.attempts, attempt][-ATTEMPTS_LOGGED:], sent.reached
    if delivered:
        delivery.state, delivery.next_attempt_at = State.DELIVERED, None
        delivery.delivered_at = now
    elif delivery.failures < len(RETRY_AFTER) and not isinstance(outcome, Refused):
        earliest = outcome.until if isinstance(outcome, AskedToWait) else now
        delivery.next_attempt_at = max(earliest, now + RETRY_AFTER[delivery.failures])
        delivery.failures += 1
    else:
        delivery.state, delivery.next_attempt_at = State.FAILED, None
        _alert(sent.destination, outcome)
    delivery.save()


def _follow_receivers_request(asking: AlertDestination, wish: AskedToWait | Gone) -> None:
    """Wait, or disable the destination, as the receiver asked, unless the URL was changed meanwhile."""
    unchanged = AlertDestination.objects.filter(pk=asking.pk, url=asking.url)
    if isinstance(wish, AskedToWait):
        unchanged.update(not_before=wish.until)
    elif destination := locking.locked(unchanged).first():
        editing.update(Actor.system(destination.tenant).because(str(wish)), destination, enabled=False)


def _alert(destination: AlertDestination, outcome: str | Undelivered) -> None:
    message = _("An alert could not be delivered to %s. The delivery log says why.")
    if isinstance(outcome, Gone):
        message = _("%s answered 410 Gone and was disabled, so it gets no alerts. Give it a URL that works.")
    report(Kind.UNDELIVERED, destination.pk, destination, message % destination)
