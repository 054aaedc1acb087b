"""An API trigger's secret. It is stored encrypted, because a signature cannot be checked without it."""

import re
from typing import Any

from django.core.exceptions import ValidationError
from django.db import transaction
from django.dispatch import receiver
from django.urls import reverse
from django.utils.crypto import get_random_string
from django.utils.translation import gettext as _

from core.db import locking
from jobs.secrets import encryption
from jobs.secrets.editor import encrypting_again
from tenants import audit
from tenants.access.actor import Actor
from tenants.access.rights import Right
from triggers.http import proof
from triggers.http.models import ApiSettings, ApiTrigger, Auth

SHORTEST, LONGEST = 16, 500


def renew(trigger: ApiTrigger, secret: str = "") -> None:
    """Give the trigger a new secret, kept in `trigger.secret` to be shown once. The caller saves it."""
    # Letters and digits, in fours, are valid both in a URL and as Base64. So it serves every kind of proof.
    secret = secret or f"whsec_{get_random_string(44)}"
    check(trigger.auth, secret, "secret")
    trigger.settings.encrypted_secret, vars(trigger)["secret"] = encryption.encrypt(secret), secret


@transaction.atomic
def replace(actor: Actor, trigger: ApiTrigger, secret: str = "") -> None:
    """The old secret stops working at once. Give `secret` where the caller's side chooses it."""
    actor.require(Right.OPERATE, trigger)
    locking.lock(trigger)
    renew(trigger, secret)
    trigger.save_settings("encrypted_secret")
    audit.record(actor, "replace_secret", trigger)


def secret_of(trigger: ApiTrigger) -> str:
    return encryption.decrypt(trigger.settings.encrypted_secret, trigger)


def check(auth: str, secret: str, field: str) -> None:
    if not (SHORTEST <= len(secret) <= LONGEST and secret.isascii() and secret.isprintable()):
        raise ValidationError({field: _("A secret has 16 to 500 ASCII characters.")})
    if auth == Auth.URL and not re.fullmatch(r"[\w-]+", secret):
        raise ValidationError({field: _("A secret in a URL may have only letters, digits, - and _.")})
    if auth == Auth.STANDARD_WEBHOOKS and not proof.signing_key(secret):
        raise ValidationError({field: _("A Standard Webhooks secret is whsec_ and then Base64.")})


def path_of(trigger: ApiTrigger, secret: str = "") -> str:
    """Where it is called. With a secret in the URL, that is the last part."""
    path = reverse("api-trigger", args=[trigger.key])
    return path + secret if trigger.auth == Auth.URL else path


@receiver(encrypting_again)
def encrypt_again(**kwargs: Any) -> int:
    rows = list(locking.locked(ApiSettings.objects.select_related("trigger")).order_by("pk"))
    for row in rows:
        row.encrypted_secret = encryption.encrypt(encryption.decrypt(row.encrypted_secret, row))
        row.save(update_fields=["encrypted_secret"])
    return len(rows)
