"""A client's short-lived tokens. They are signed and not stored, so a script may ask for one on every call.

The signature covers the digest of the client's secret, so a new secret ends them too.
"""

import re
from dataclasses import replace
from datetime import UTC, datetime

from django.core import signing
from django.db.models import QuerySet

from tenants import clock
from tenants.access import tokens
from tenants.access.actor import Actor
from tenants.clients.models import Client
from tenants.models import Channel

PREFIX = "orca_"
SHAPE = re.compile(rf"{PREFIX}([0-9]{{1,18}})_([\w.-]+)", re.ASCII)
SECONDS = 3600


def issue(client: Client, scopes: list[str]) -> str:
    claims = {"scopes": scopes, "until": int(clock.now().timestamp()) + SECONDS}
    tokens.note_use(client)
    return f"{PREFIX}{client.pk}_{_signer(client).sign_object(claims)}"


def actor_with(text: str) -> Actor | None:
    if not (match := SHAPE.fullmatch(text)) or not (client := _live_client.first(pk=int(match[1]))):
        return None
    try:
        claims = _signer(client).unsign_object(match[2])
    except signing.BadSignature:
        return None
    expires_at = datetime.fromtimestamp(claims["until"], UTC)
    tokens.refuse_if_expired(expires_at)
    tokens.note_use(client)
    actor = Actor.for_user(client.user, client.tenant, Channel.API)
    return replace(actor, scopes=tuple(claims["scopes"]), expires_at=expires_at)


def live_clients() -> QuerySet[Client]:
    return Client.objects.select_related("user", "tenant").filter(revoked_at=None, user__is_active=True)


def _signer(client: Client) -> signing.Signer:
    return signing.Signer(salt=f"client token {client.client_id} {client.digest}", sep=".")


_live_client = tokens.live_credential(Client, "credential.id = :pk")
