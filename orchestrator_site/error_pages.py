import sys

from django.db import InterfaceError, OperationalError
from django.http import HttpRequest, HttpResponse
from django.views import defaults

from tenants.api.errors import DatabaseDown


def server_error(request: HttpRequest) -> HttpResponse:
    """A page meets a database outage as the API does, and not as a bug."""
    if not isinstance(sys.exception(), OperationalError | InterfaceError):
        return defaults.server_error(request)
    return HttpResponse(
        DatabaseDown.default_detail,
        status=DatabaseDown.status_code,
        content_type="text/plain; charset=utf-8",
        headers={"Retry-After": DatabaseDown.wait},
    )
