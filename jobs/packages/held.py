"""An uploaded package that waits while its page asks a question, since a browser does not send it again.

It is stored as a draft, so that any host can take the answer, and housekeeping removes it if none comes.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO
from uuid import uuid4

from django.core import signing
from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from core import storage
from jobs.packages.storage import FOLDER
from tenants.access.actor import Actor


def hold(actor: Actor, file: IO[bytes]) -> str:
    """Returns the ticket with which this user gets the file back."""
    ticket = _signer(actor).sign(uuid4().hex)
    storage.save(_name(actor, ticket), file)
    return ticket


@contextmanager
def take(actor: Actor, ticket: str) -> Iterator[IO[bytes]]:
    """Give the file and remove it from storage, so that a second press of the button finds none."""
    try:
        file = storage.read(_name(actor, ticket))
    except (signing.BadSignature, FileNotFoundError):
        message = _("That upload has been published, cancelled or cleared away. If need be, upload it again.")
        raise ValidationError(message) from None
    with file:
        with suppress(storage.StorageUnavailable):  # Housekeeping removes it later.
            storage.delete(_name(actor, ticket))
        yield file


def cancel(actor: Actor, ticket: str) -> None:
    """Remove the file. It refuses if the file is gone, since an earlier press may have published it."""
    with take(actor, ticket):
        pass


def _name(actor: Actor, ticket: str) -> str:
    return f"{FOLDER}/{_signer(actor).unsign(ticket)}.draft"


def _signer(actor: Actor) -> signing.Signer:
    return signing.Signer(salt=f"held package {actor.tenant.pk} {actor.name}")
