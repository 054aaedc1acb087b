"""Checking a client's id and secret. Wrong guesses lock out as at sign-in, by the same settings."""

from uuid import UUID

from axes.handlers.proxy import AxesProxyHandler
from django.http import HttpRequest
from django.utils.crypto import constant_time_compare

from tenants import audit
from tenants.access import credentials
from tenants.access.actor import Actor
from tenants.clients.access_tokens import live_clients
from tenants.clients.models import Client
from tenants.review.trail import Action


class LockedOut(Exception):
    pass


def client_with(request: HttpRequest, client_id: str, secret: str) -> Client | None:
    key, attempt = _as_uuid(client_id), _without_its_data(request)
    who = {"username": _counted_as(key)}
    if AxesProxyHandler.is_locked(attempt, who):
        raise LockedOut
    client = live_clients().filter(client_id=key).first() if key else None
    if client and constant_time_compare(credentials.digest(secret), client.digest):
        AxesProxyHandler.reset_attempts(ip_address=vars(attempt)["axes_ip_address"], **who)
        return client
    AxesProxyHandler.user_login_failed(Client, who, attempt)
    if client and vars(attempt)["axes_locked_out"]:
        address = vars(attempt)["axes_ip_address"]
        audit.record(Actor.system(client.tenant), Action.LOCKED_OUT, client, after={"address": address})
    return None


def end_lockout(client: Client) -> None:
    AxesProxyHandler.reset_attempts(username=_counted_as(client.client_id))


def _counted_as(client_id: UUID | None) -> str:
    """No username has a space, so a client and a person never share a count."""
    return f"client {client_id}"


def _as_uuid(text: str) -> UUID | None:
    """None if the text is no UUID. It may then be a misplaced secret, which must not reach the log."""
    try:
        return UUID(text)
    except ValueError:
        return None


def _without_its_data(request: HttpRequest) -> HttpRequest:
    """Axes stores the form of a failed attempt, and answers a request that it has locked out with a page."""
    bare = HttpRequest()
    bare.META = request.META
    return bare
