"""The folder that a request names in one of Orchestrator's headers."""

from base64 import b64decode
from collections.abc import Callable, Mapping
from typing import Any
from uuid import UUID

from django.utils.translation import gettext as _
from rest_framework.exceptions import ValidationError

from tenants.access.actor import Actor
from tenants.models import DEFAULT_FOLDER, Folder

# The first that is present decides.
HEADERS: dict[str, tuple[str, Callable[[str], Any]]] = {
    "X-UIPATH-OrganizationUnitId": ("pk", int),
    "X-UIPATH-FolderKey": ("key", UUID),
    "X-UIPATH-FolderPath-Encoded": ("name", lambda text: b64decode(text, validate=True).decode("utf-16-le")),
    "X-UIPATH-FolderPath": ("name", str),
}


def folder_named_in(headers: Mapping[str, str], actor: Actor) -> Folder:
    if actor.job_id and not any(headers.get(name) for name in HEADERS):
        return actor.visible(Folder.objects.all()).get()  # A job sees only its own.
    header = next((name for name in HEADERS if headers.get(name)), "X-UIPATH-FolderPath")
    text, (field, parse) = headers.get(header) or DEFAULT_FOLDER, HEADERS[header]
    try:
        value = parse(text)
        if "\0" not in str(value):
            return actor.visible(Folder.objects.all()).get(**{field: value})
    except (ValueError, Folder.DoesNotExist):
        pass
    raise ValidationError({header: _("You have no access to a folder %s.") % text}, code="bad_folder")
