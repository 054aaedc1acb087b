"""The routes on which agents send a job's files."""

import shutil
from tempfile import SpooledTemporaryFile
from typing import Any
from urllib.parse import unquote

from django.urls import path
from django.utils.translation import gettext as _
from rest_framework import serializers
from rest_framework.exceptions import NotFound
from rest_framework.request import Request
from rest_framework.response import Response

from core.storage import StorageUnavailable
from jobs.files import keeping
from jobs.models import Job
from jobs.robots.protocol import AgentView

IN_MEMORY_BYTES = 1024 * 1024


class Description(serializers.Serializer):
    ticket = serializers.CharField()
    name = serializers.CharField(max_length=2000, trim_whitespace=False)
    size = serializers.IntegerField(min_value=0)
    sha256 = serializers.RegexField(r"\A[0-9a-f]{64}\Z")


class Notes(serializers.Serializer):
    ticket = serializers.CharField()
    text = serializers.CharField(max_length=64 * 1024, trim_whitespace=False)


class FilesView(AgentView):
    def start(self, pk: int, ticket: str) -> tuple[Job, int]:
        job = Job.objects.defer(*Job.ARGUMENTS).filter(pk=pk).first()
        if job is None or (start := keeping.start_by_ticket(job, ticket, self.machine)) is None:
            raise NotFound(_("the server knows no such job of this machine"))
        return job, start


class Offer(FilesView):
    """Spares the agent from sending what the server has, or would refuse."""

    body = Description

    def answer(self, pk: int, ticket: str, **file: Any) -> dict[str, Any]:
        return {"wanted": keeping.is_wanted(keeping.unsaved_file(*self.start(pk, ticket), **file))}


class Upload(FilesView):
    """The body is the file. The rest is in headers, which a proxy does not log as it does a query."""

    def post(self, request: Request, **route: Any) -> Response:
        given = {name: unquote(request.headers.get(f"X-File-{name}", "")) for name in Description().fields}
        body = Description(data=given | {"size": request.headers.get("Content-Length") or 0})
        body.is_valid(raise_exception=True)
        values = dict(body.validated_data)
        file = keeping.unsaved_file(*self.start(route["pk"], values.pop("ticket")), **values)
        if keeping.is_wanted(file):
            with SpooledTemporaryFile(IN_MEMORY_BYTES) as content:
                try:
                    if request.stream is not None:
                        shutil.copyfileobj(request.stream, content)
                except OSError as error:
                    message = _("The server cannot receive the file: %s.") % (error.strerror or error)
                    raise StorageUnavailable(message) from error
                keeping.keep(file, content)
        return Response({})


class AddNotes(FilesView):
    body = Notes

    def answer(self, pk: int, ticket: str, text: str) -> dict[str, Any]:
        return {"taken": keeping.add_late_notes(self.start(pk, ticket)[0], text)}


urlpatterns = [
    path("jobs/<int:pk>/files/", Upload.as_view()),
    path("jobs/<int:pk>/files/offer/", Offer.as_view()),
    path("jobs/<int:pk>/files/notes/", AddNotes.as_view()),
]
