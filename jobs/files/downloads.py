"""Handing out a job's file. A job may have fetched it from anywhere, so it must never run as our page."""

from django.http import FileResponse
from django.utils.translation import gettext as _

from core import storage
from core.errors import Conflict
from jobs.files import stored
from jobs.models import JobFile
from tenants.access.actor import Actor
from tenants.access.rights import Right

HEADERS = {
    "X-Content-Type-Options": "nosniff",
    "Content-Security-Policy": "sandbox; default-src 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "private, no-store",
}


def response_for(actor: Actor, file: JobFile) -> FileResponse:
    actor.require(Right.READ_DATA, file)
    try:
        content = storage.read(stored.name_of(file.key))
    except FileNotFoundError:
        message = _("The server's storage no longer has %s. A backup may still hold it.") % file
        raise Conflict(message, code="file_lost") from None
    name = file.name.rpartition("/")[2]
    return FileResponse(
        content, as_attachment=True, filename=name, content_type=file.content_type, headers=HEADERS
    )
