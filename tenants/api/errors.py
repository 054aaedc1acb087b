"""One shape for every error: `detail` and `code`, and for invalid input a list of messages by field."""

from typing import Any

from django.core import exceptions as django
from django.utils.translation import gettext as _
from rest_framework import exceptions, serializers, status, views
from rest_framework.response import Response

from tenants.errors import Conflict


def handle(error: Exception, context: dict[str, Any]) -> Response | None:
    if isinstance(error, Conflict):
        body = {"detail": " ".join(error.messages), "code": getattr(error, "code", None) or "conflict"}
        return Response(body, status.HTTP_409_CONFLICT)
    if isinstance(error, django.ValidationError):
        error = exceptions.ValidationError(serializers.as_serializer_error(error))
    response = views.exception_handler(error, context)
    if response is None:
        return None
    if isinstance(error, exceptions.ValidationError):
        fields = serializers.as_serializer_error(error)
        if django.NON_FIELD_ERRORS in fields:
            fields["non_field_errors"] = fields.pop(django.NON_FIELD_ERRORS)
        response.data = {"detail": _("The input is invalid."), "code": "invalid", **fields}
    else:
        response.data["code"] = response.data["detail"].code
    return response
