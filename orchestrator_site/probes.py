"""Routes for monitors, which come by address and over plain HTTP, and so skip the other middleware."""

from collections.abc import Callable

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from orchestrator_site import health

View = Callable[[HttpRequest], HttpResponse]


@never_cache
@require_safe
def healthz(request: HttpRequest) -> HttpResponse:
    problems = health.problems()
    return JsonResponse({"healthy": not problems, "problems": problems}, status=503 if problems else 200)


PROBES: dict[str, View] = {"/healthz": healthz}


def middleware(get_response: View) -> View:
    return lambda request: PROBES.get(request.path_info.rstrip("/"), get_response)(request)
