"""The routes at which API triggers are called. They need no user: the trigger's secret allows the call."""

from collections.abc import Callable
from typing import Any
from uuid import UUID

from django.core.exceptions import ValidationError
from django.urls import path, reverse
from django.utils.translation import gettext as _
from rest_framework import exceptions, status
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from core.limits import MAX_JSON_BYTES
from jobs.secrets import encryption
from tenants import clock
from tenants.api.authentication import BearerAuthentication
from tenants.api.errors import TooLarge
from triggers.http import calls, proof, secrets
from triggers.http.models import ApiTrigger, Auth
from triggers.models import Event

TRIGGERS = ApiTrigger.objects.select_related("api_settings", "process", "folder")


class NoKey(exceptions.APIException):
    status_code = status.HTTP_503_SERVICE_UNAVAILABLE
    default_code = "encryption_key_missing"
    wait = 5  # DRF sends it as Retry-After


class CallView(APIView):
    """The base of the routes for callers. Once `trigger` is set, a refusal goes into its list of calls."""

    authentication_classes: Any = ()
    permission_classes: Any = ()
    schema = None
    trigger: ApiTrigger | None = None

    def get_authenticate_header(self, request: Request) -> str:
        return "Bearer"

    def handle_exception(self, error: Exception) -> Response:
        if isinstance(error, calls.TooMany):
            seconds, error = error.retry_after, exceptions.Throttled(detail=str(error))
            error.wait = seconds  # type: ignore[attr-defined]  # Given above, DRF would add to the message.
        elif isinstance(error, encryption.KeyMissing):
            error = NoKey(_("This server lacks the key that this trigger's secret was encrypted with."))
        response = super().handle_exception(error)
        if self.trigger and (response.status_code < 500 or isinstance(error, NoKey)):
            calls.log(self.trigger, response.status_code, str(response.data["detail"]))
        return response

    def body(self) -> bytes:
        body = self.request.stream.read(MAX_JSON_BYTES + 1) if self.request.stream else b""
        if len(body) > MAX_JSON_BYTES:
            raise TooLarge(_("The body is larger than the limit of 500 KB."))
        return body

    def bearer(self) -> str:
        return BearerAuthentication().credential(self.request)

    def take(self, trigger: ApiTrigger, values: dict[str, Any]) -> calls.Taken:
        taken = calls.take(trigger, self.request.headers, values)
        calls.log(trigger, status.HTTP_202_ACCEPTED, taken.note, taken.event)
        return taken


class Hook(CallView):
    def post(self, request: Request, hook: UUID, secret: str = "") -> Response:
        trigger, body = self._find(hook), self.body()
        if refusal := self._refusal(trigger, secret, body):
            raise exceptions.AuthenticationFailed(refusal)
        if trigger.auth == Auth.GITHUB and request.headers.get("X-GitHub-Event") == "ping":
            note = _("GitHub's test of the webhook, which starts nothing.")
            calls.log(trigger, status.HTTP_200_OK, note)
            return Response({"detail": note})
        seconds = _wait_of(request)
        taken = self.take(trigger, calls.parse(body))
        location = request.build_absolute_uri(reverse("api-trigger-call", args=[taken.event.public_id]))
        headers = {"Location": location} | ({"Idempotent-Replayed": "true"} if taken.is_repeat else {})
        if seconds and calls.is_over(result := calls.wait_for(taken.event, seconds)):
            return Response(result, headers=headers)
        return Response(
            {"id": taken.event.public_id, "location": location}, status.HTTP_202_ACCEPTED, headers=headers
        )

    def http_method_not_allowed(self, request: Any, *args: Any, **kwargs: Any) -> Response:
        self._find(kwargs["hook"])
        raise exceptions.MethodNotAllowed("", _("Call this trigger with POST."))

    def _find(self, hook: UUID) -> ApiTrigger:
        self.trigger = found = _found(TRIGGERS.filter(key=hook), _("No API trigger has this address."))
        return found

    def _refusal(self, trigger: ApiTrigger, in_url: str, body: bytes) -> str:
        secret, headers = secrets.secret_of(trigger), self.request.headers
        checks: dict[str, Callable[[], str]] = {
            Auth.URL: lambda: proof.refusal_of_secret(secret, in_url),
            Auth.TOKEN: lambda: proof.refusal_of_secret(secret, self.bearer()),
            Auth.GITHUB: lambda: proof.refusal_of_github(secret, headers, body),
            Auth.STANDARD_WEBHOOKS: lambda: proof.refusal_of_standard_webhook(
                secret, headers, body, clock.now().timestamp()
            ),
        }
        return checks[trigger.auth]()


class Result(CallView):
    """Needs no secret, because its address cannot be guessed and was given to the caller alone."""

    def get(self, request: Request, call: UUID) -> Response:
        event = _found(Event.objects.defer("arguments").filter(public_id=call), _("There is no such call."))
        return Response(calls.wait_for(event, _wait_of(request)))


def _found(rows: Any, otherwise: str) -> Any:
    if (row := rows.first()) is None:
        raise exceptions.NotFound(otherwise)
    return row


def _wait_of(request: Request) -> float:
    try:
        seconds = float(request.query_params.get("wait") or 0)
    except ValueError:
        seconds = -1
    if not 0 <= seconds <= calls.LONGEST_WAIT:
        raise ValidationError({"wait": _("Give a number of seconds, up to 30.")})
    return seconds


urlpatterns = [
    path("calls/<uuid:call>/", Result.as_view(), name="api-trigger-call"),
    path("<uuid:hook>/", Hook.as_view(), name="api-trigger"),
    # Senders do not follow a redirect, so none is made for a final slash.
    path("<uuid:hook>", Hook.as_view()),
    path("<uuid:hook>/<str:secret>", Hook.as_view()),
    path("<uuid:hook>/<str:secret>/", Hook.as_view()),
]
