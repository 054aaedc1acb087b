"""Changing secrets, and moving them to a new encryption key."""

from typing import Any

from django.core.exceptions import ValidationError
from django.db import transaction
from django.dispatch import Signal
from django.utils.translation import gettext as _

from core.db import locking
from jobs.models import Secret
from jobs.secrets import encryption
from jobs.variables import rules
from tenants import audit
from tenants.access.actor import Actor
from tenants.editing import Edit, Editor

# A receiver moves the values that its own app has encrypted to the newest key, and returns their number.
encrypting_again = Signal()


class SecretEditor(Editor[Secret]):
    model = Secret
    fields = ("folder", "name", "description", "encrypted_value")
    options = ("value", "value_comes_later")  # a file of configuration names secrets without their values
    hidden = ("encrypted_value",)

    def lock(self, edit: Edit[Secret]) -> None:
        locking.lock(edit.actor.tenant)  # so that no process gets a variable of its new name meanwhile
        super().lock(edit)

    def complete(self, edit: Edit[Secret]) -> None:
        if "value" in edit.values or (edit.adding and not edit.values.get("value_comes_later")):
            edit.obj.encrypted_value = encryption.encrypt(_checked_value(edit.values.get("value")))

    def validate(self, edit: Edit[Secret]) -> None:
        rules.check_name(edit.obj.name, "ERP_PASSWORD")
        if not edit.adding and edit.changes("name"):
            for process in edit.obj.processes.prefetch_related("variables"):
                rules.check_names_differ(process, list(process.variables.all()), [edit.obj], "name")


@transaction.atomic
def encrypt_all_again() -> int:
    """Move every secret, of every tenant, to the newest key. Returns how many there are."""
    with_values = Secret.objects.exclude(encrypted_value="").select_related("folder__tenant")
    secrets = list(locking.locked(with_values).order_by("pk"))
    for secret in secrets:
        secret.encrypted_value = encryption.encrypt(encryption.value_of(secret))
        secret.save(update_fields=["encrypted_value"])
        audit.record(Actor.for_command(secret.folder.tenant), "rotate_key", secret)
    others: Any = encrypting_again.send(Secret)
    return len(secrets) + sum(count for _receiver, count in others)


def _checked_value(value: str | None) -> str:
    if not value:
        raise ValidationError({"value": _("Give the secret's value.")})
    if not rules.fits(value):
        raise ValidationError({"value": _("A secret is text of at most 32,000 bytes, without NUL.")})
    return value
