"""Whether a call comes from someone who knows the trigger's secret. It reads nothing from the database."""

import base64
import binascii
import hmac
from collections.abc import Mapping
from contextlib import suppress

from django.utils.translation import gettext as _

STALE_AFTER = 5 * 60  # seconds


def refusal_of_secret(secret: str, given: str) -> str:
    """Why the call is refused, or an empty string if it is accepted. The functions below do likewise."""
    if not given:
        return _("The call has no secret.")
    return "" if _same(secret, given) else _("The secret is wrong.")


def refusal_of_github(secret: str, headers: Mapping[str, str], body: bytes) -> str:
    if not (given := headers.get("X-Hub-Signature-256")):
        return _("The call has no X-Hub-Signature-256 header.")
    right = "sha256=" + hmac.digest(secret.encode(), body, "sha256").hex()
    return "" if _same(right, given.lower()) else _("The signature is wrong.")


def refusal_of_standard_webhook(secret: str, headers: Mapping[str, str], body: bytes, now: float) -> str:
    name, second, given = (headers.get(f"webhook-{part}", "") for part in ("id", "timestamp", "signature"))
    if not (name and second.isascii() and second.isdecimal() and len(second) < 20 and given):
        return _("The call needs the headers webhook-id, webhook-timestamp and webhook-signature.")
    digest = hmac.digest(signing_key(secret), f"{name}.{second}.".encode() + body, "sha256")
    right = f"v1,{base64.b64encode(digest).decode()}"
    if not any(_same(right, each) for each in given.split()):
        return _("The signature is wrong.")
    if abs(now - int(second)) > STALE_AFTER:
        return _("The signature is stale: its timestamp is more than 5 minutes from the server's time.")
    return ""


def signing_key(secret: str) -> bytes:
    """Empty if the secret is not in the form that Standard Webhooks gives it."""
    with suppress(binascii.Error, ValueError):
        text = secret.removeprefix("whsec_")
        return base64.b64decode(text + "=" * (-len(text) % 4), validate=True)
    return b""


def _same(right: str, given: str) -> bool:
    return hmac.compare_digest(right.encode(), given.encode(errors="replace"))
