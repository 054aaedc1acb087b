"""What a browser gets for a bad request or a server error."""

import sys

from django.http import HttpRequest, HttpResponse
from django.views import defaults

from tenants.api.errors import DatabaseDown, DiskFull, TooLarge, in_api_terms

PLAIN_TEXT = "text/plain; charset=utf-8"


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    """A form that is past a limit is told which, in the API's words."""
    refusal = in_api_terms(exception)
    if not isinstance(refusal, TooLarge):
        return defaults.bad_request(request, exception)
    return HttpResponse(refusal.detail, status=refusal.status_code, content_type=PLAIN_TEXT)


def server_error(request: HttpRequest) -> HttpResponse:
    """A page meets a database outage or a full disk as the API does, and not as a bug."""
    error = sys.exception()
    outage = in_api_terms(error) if isinstance(error, Exception) else None
    if not isinstance(outage, DatabaseDown | DiskFull):
        return defaults.server_error(request)
    return HttpResponse(
        outage.detail,
        status=outage.status_code,
        content_type=PLAIN_TEXT,
        headers={"Retry-After": outage.wait},
    )
