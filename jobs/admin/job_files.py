"""The files on a job's page."""

from typing import Any

from django.core.exceptions import ValidationError
from django.http import HttpRequest
from django.http.response import HttpResponseBase
from django.utils.translation import gettext as _

from core.storage import StorageUnavailable
from jobs.files import downloads
from jobs.models import Job
from tenants.access.rights import Right
from tenants.admin.routes import PAGE, by_id, route
from tenants.admin.workspace import actor_of


class FilePages:
    @route(Right.READ_DATA, methods=PAGE)
    def file(self, request: HttpRequest, job: Job) -> HttpResponseBase:
        try:
            return downloads.response_for(actor_of(request), by_id(job.files.all(), request.GET.get("id")))
        except StorageUnavailable as error:
            raise ValidationError(str(error)) from None


def files_of(job: Job) -> dict[str, Any]:
    """The page never says that a job left no files: the server knows only what it was sent."""
    files, note = job.files.order_by("name", "pk"), ""
    # Watching folders and sending files came with the same version of the agent.
    if job.robot and not job.robot.watches_files and not files:
        note = _("Its robot's agent is too old to send the files that a job leaves.")
    elif job.outcome_unknown:
        note = _("Any files that it leaves arrive once its script has ended and its robot is back.")
    return {"files": files, "files_note": note}
