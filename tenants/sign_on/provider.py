"""The OpenID Connect provider, as the environment names it. The settings import this: it needs no models."""

from dataclasses import dataclass, field
from urllib.parse import urlsplit


@dataclass(frozen=True)
class Provider:
    issuer: str  # without a final slash
    client_id: str
    client_secret: str = field(repr=False)
    name: str = ""
    groups_claim: str = "groups"
    more_scopes: tuple[str, ...] = ()


def is_private(url: str) -> bool:
    """Whether the URL uses HTTPS or stays on this host. Only then can the provider's answers be trusted."""
    parts = urlsplit(url)
    return parts.scheme == "https" or parts.hostname in {"localhost", "127.0.0.1", "::1"}
