"""One shape for every error: `detail` and `code`, and for invalid input a list of messages by field."""

import errno
import logging
from collections.abc import Callable, Iterator
from http import HTTPStatus
from itertools import islice
from typing import Any

from django import db
from django.core import exceptions as django
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.urls import reverse
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _
from rest_framework import exceptions, serializers, status, views
from rest_framework.response import Response

from core.errors import Conflict
from tenants.api.rendering import JSON_TYPE

logger = logging.getLogger(__name__)

GENERAL = "non_field_errors"
MESSAGES_IN_DETAIL = 5


class TooLarge(exceptions.APIException):
    status_code = status.HTTP_413_REQUEST_ENTITY_TOO_LARGE
    default_code = "too_large"
    default_detail = _("The request body is larger than the limit of 50 MB.")


class DatabaseDown(exceptions.APIException):
    status_code = status.HTTP_503_SERVICE_UNAVAILABLE
    default_code = "database_unavailable"
    default_detail = _("The database is not answering. Try again shortly.")
    wait = 5  # DRF sends it as Retry-After


class DiskFull(exceptions.APIException):
    status_code = status.HTTP_503_SERVICE_UNAVAILABLE
    default_code = "disk_full"
    default_detail = _("The server's disk is full. Try again once an administrator has made room.")
    wait = 30


def handle(error: Exception, context: dict[str, Any]) -> Response | None:
    if isinstance(error, Conflict):
        body = {"detail": " ".join(error.messages), "code": getattr(error, "code", None) or "conflict"}
        return Response(body, status.HTTP_409_CONFLICT)
    error = in_api_terms(error)
    response = views.exception_handler(error, context)
    if response is None:
        return None
    if isinstance(error, exceptions.ValidationError):
        response.data = _invalid(serializers.as_serializer_error(error))
    else:
        response.data = {"detail": response.data["detail"], "code": response.data["detail"].code}
    return response


def in_api_terms(error: Exception) -> Exception:
    if isinstance(error, django.ValidationError):
        return exceptions.ValidationError(serializers.as_serializer_error(error))
    if isinstance(error, django.RequestDataTooBig):
        return TooLarge()
    if isinstance(error, django.TooManyFieldsSent):
        return TooLarge(_("The form has more than the limit of 20,000 values. Choose fewer at a time."))
    if isinstance(error, RecursionError):  # from whatever first walks such a body: the parser, or a field
        return exceptions.ParseError(_("The body is nested deeper than the limit of 32 levels."))
    if isinstance(error, django.ObjectDoesNotExist):
        return exceptions.NotFound(_("This has just been deleted."))
    if isinstance(error, db.OperationalError | db.InterfaceError):
        logger.warning("The database failed a request: %s", error)
        return DatabaseDown()
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        logger.error("A request failed because a disk is full: %s", error)
        return DiskFull()
    return error


def _invalid(errors: dict[str, Any]) -> dict[str, Any]:
    fields: dict[str, list[str]] = {}
    for name, nested in errors.items():
        if name in {"detail", "code"}:  # the shape's own names
            name, nested = GENERAL, {name: nested}
        name = GENERAL if name == django.NON_FIELD_ERRORS else printable(name)
        fields.setdefault(name, []).extend(_messages(nested))
    return {"detail": " ".join(islice(_messages(fields), MESSAGES_IN_DETAIL)), "code": "invalid", **fields}


def _messages(errors: Any) -> Iterator[str]:
    """Nested errors as sentences, each led by the way to it."""
    if isinstance(errors, dict):
        for name, nested in errors.items():
            lead = "" if name == GENERAL else f"{printable(name)}: "
            yield from (lead + message for message in _messages(nested))
    elif isinstance(errors, list):
        for position, nested in enumerate(errors):
            yield from _messages(nested if isinstance(nested, str) else {position: nested})
    else:
        yield printable(errors)


def printable(text: Any) -> str:
    # Messages quote the input, and JSON input can hold half a character.
    return str(text).encode(errors="backslashreplace").decode()


class ApiErrorsMiddleware:
    """Gives the same shape to what Django answers by itself under /api/."""

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        response = self.get_response(request)
        if not request.path_info.startswith("/api/"):
            return response
        if response.status_code == HTTPStatus.MOVED_PERMANENTLY:
            # After a 301, as for a missing final slash, clients repeat a POST as a GET.
            response.status_code = HTTPStatus.PERMANENT_REDIRECT
        if response.status_code >= 400 and response.get("Content-Type", "").startswith("text/html"):
            return _as_json(HTTPStatus(response.status_code))
        return response


def _as_json(problem: HTTPStatus) -> JsonResponse:
    details = {
        HTTPStatus.NOT_FOUND: gettext("There is no such route. %s lists them.") % reverse("api-docs"),
        HTTPStatus.BAD_REQUEST: gettext("The request is malformed, or its host name is not an allowed one."),
    }
    body = {"detail": details.get(problem, f"{problem.phrase}."), "code": problem.name.lower()}
    return JsonResponse(body, status=problem, content_type=JSON_TYPE)
