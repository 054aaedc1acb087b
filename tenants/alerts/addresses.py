"""Which addresses a webhook or a feed may have: public ones, and the networks that the settings allow."""

import socket
from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address, ip_address

import httpx
from django.conf import settings
from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from tenants.alerts.errors import Undelivered

Address = IPv4Address | IPv6Address


def is_allowed(address: Address) -> bool:
    if isinstance(address, IPv6Address):
        address = address.ipv4_mapped or address
    return _is_public(address) or any(address in network for network in settings.WEBHOOK_NETWORKS)


def checked_url(text: str) -> httpx.URL:
    """Validate a URL. A host name is checked at each use, by `resolve`, since its addresses can change."""
    try:
        url = httpx.URL(text)
        usable = url.scheme in {"http", "https"} and url.host and 0 < (url.port or 80) < 2**16
    except (httpx.InvalidURL, UnicodeError):
        usable = False
    if not usable or " " in text:
        raise ValidationError(_("Give a URL that begins with https:// or http://."))
    with suppress(ValueError):
        if not is_allowed(ip_address(url.host)):
            raise ValidationError(refusal(url.host))
    return url


def resolve(host: str) -> list[Address]:
    """The host's addresses, if all are allowed. Connect to these: a second look-up could give others."""
    try:
        found = socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError) as error:
        raise Undelivered(
            _("%(host)s could not be looked up: %(error)s") % {"host": host, "error": error}
        ) from None
    addresses = list(dict.fromkeys(ip_address(entry[4][0]) for entry in found))
    if not all(map(is_allowed, addresses)):
        raise Undelivered(refusal(host))
    return addresses


def refusal(host: str) -> str:
    return _("%s is not a public address, nor in the server's ORCHESTRATOR_WEBHOOK_NETWORKS.") % host


def _is_public(address: Address) -> bool:
    if isinstance(address, IPv6Address) and (address.is_site_local or address.sixtofour or address.teredo):
        return False  # the last two are tunnels to any IPv4 address
    return address.is_global and not (address.is_multicast or address.is_reserved)
