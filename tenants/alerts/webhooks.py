"""Webhooks, signed as the Standard Webhooks specification says. Slack and Teams are sent to alike."""

import base64
import hmac
import json
from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime
from http import HTTPStatus
from typing import Any

import httpx
from django.utils.crypto import salted_hmac
from django.utils.translation import gettext as _

from tenants import clock
from tenants.alerts import chat, outbound
from tenants.alerts.errors import AskedToWait, Gone, Undelivered
from tenants.models import AlertDelivery, AlertDestination

LONGEST_WAIT = timedelta(hours=24)  # A receiver's mistake must not silence its alerts for good.
CHAT_FORMS: dict[str, Any] = {
    AlertDestination.Kind.SLACK: chat.for_slack,
    AlertDestination.Kind.TEAMS: chat.for_teams,
}


def secret_of(destination: AlertDestination) -> str:
    return "whsec_" + base64.b64encode(_signing_key(destination)).decode()


def send(delivery: AlertDelivery) -> str:
    url, body = httpx.URL(delivery.destination.url), _body_of(delivery)
    headers = {"Content-Type": "application/json", **_signed(delivery, body)}
    with outbound.exchange("POST", url, headers, body) as answer:
        return _judge(answer)


def _body_of(delivery: AlertDelivery) -> bytes:
    if in_form := CHAT_FORMS.get(delivery.destination.kind):
        return json.dumps(in_form(delivery.payload), ensure_ascii=False).encode()
    return json.dumps(delivery.payload).encode()


def _judge(answer: httpx.Response) -> str:
    status = answer.status_code
    if status == HTTPStatus.GONE:
        raise Gone(_("HTTP 410. The receiver wants no more messages."))
    if answer.is_error and (until := _retry_after(answer.headers.get("Retry-After", ""))):
        result = _("HTTP %(status)d. As the receiver asks, nothing is sent to it before %(time)s.")
        raise AskedToWait(result % {"status": status, "time": f"{until:%Y-%m-%d %H:%M:%S} UTC"}, until)
    if status >= HTTPStatus.BAD_REQUEST:
        raise Undelivered(f"HTTP {status}")
    if status >= HTTPStatus.MULTIPLE_CHOICES:
        raise Undelivered(_("HTTP %d. Redirects are not followed: give the final URL.") % status)
    return f"HTTP {status}"


def _retry_after(header: str) -> datetime | None:
    """The header holds a number of seconds or a date. Anything else, or a time that is past, is ignored."""
    now = clock.now()
    try:
        if header.isdecimal():
            seconds = float(header)
        else:
            date = parsedate_to_datetime(header)
            seconds = (date.replace(tzinfo=date.tzinfo or UTC) - now).total_seconds()
    except (ValueError, OverflowError):
        return None
    return now + timedelta(seconds=min(seconds, LONGEST_WAIT.total_seconds())) if seconds > 0 else None


def _signed(delivery: AlertDelivery, body: bytes) -> dict[str, str]:
    name, second = f"msg_{delivery.key.hex}", str(int(clock.now().timestamp()))
    signature = hmac.digest(_signing_key(delivery.destination), f"{name}.{second}.".encode() + body, "sha256")
    return {
        "webhook-id": name,
        "webhook-timestamp": second,
        "webhook-signature": f"v1,{base64.b64encode(signature).decode()}",
    }


def _signing_key(destination: AlertDestination) -> bytes:
    """Derived, so that the database and its backups do not hold it."""
    return salted_hmac("webhook secret", destination.secret_seed.hex, algorithm="sha256").digest()
