"""The Idempotency-Key header: a repeated request gets the first answer, and does no work."""

import hashlib
import json
import re
from collections.abc import Callable
from datetime import timedelta
from functools import partial, wraps
from typing import Any

from django.core.files.uploadedfile import UploadedFile
from django.db import transaction
from django.http import QueryDict
from django.utils.translation import gettext as _
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework.exceptions import ValidationError
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.utils.encoders import JSONEncoder

from core.db import locking
from core.errors import Conflict
from tenants import clock, sweeps
from tenants.api.authentication import actor_of
from tenants.models import RememberedRequest, Tenant

HEADER = "Idempotency-Key"
KEY = r"^[ -~]{1,255}$"
KEPT_FOR = timedelta(hours=24)
PARAMETER = OpenApiParameter(
    HEADER,
    location=OpenApiParameter.HEADER,
    pattern=KEY,
    description="A repeat with the same key within 24 hours gets the first answer, and does nothing.",
)


def idempotent(handler: Callable[..., Response]) -> Any:
    """For a view's method, below `@action`. A request that raises stores nothing, so its key stays free."""

    @extend_schema(parameters=[PARAMETER])
    @wraps(handler)
    def once(view: Any, request: Request, *args: Any, **kwargs: Any) -> Response:
        work = partial(handler, view, request, *args, **kwargs)
        key = request.headers.get(HEADER)
        if key is None:
            return work()
        if not re.fullmatch(KEY, key):
            raise ValidationError({HEADER: _("Give 1 to 255 printable ASCII characters.")})
        return _answer(request, key, _fingerprint(request), work)

    return once


def forget_expired() -> None:
    expired = RememberedRequest.objects.filter(expires_at__lte=clock.now()).only("pk")
    sweeps.run(sweeps.Sweep(_("forget an idempotency key"), expired, sweeps.delete))


def rewrite_answers(tenant: Tenant, holding: str, rewrite: Callable[[Any], Any]) -> None:
    """Change the stored answers that hold this text. Removing one would let a repeat do its work again."""
    stored = RememberedRequest.objects.filter(tenant=tenant, answer__contains=holding).order_by("pk")
    for remembered in locking.locked(stored).iterator(20):
        answer = json.loads(remembered.answer)
        if (rewritten := rewrite(answer)) != answer:
            remembered.answer = json.dumps(rewritten, cls=JSONEncoder)
            remembered.save(update_fields=["answer"])


@transaction.atomic
def _answer(request: Request, key: str, fingerprint: str, work: Callable[[], Response]) -> Response:
    actor, now = actor_of(request), clock.now()
    # A replay checks no rights, so a token with scopes must not get what another token of its user was told.
    caller = f"{actor.name} token {actor.token_id}" if actor.scopes else actor.name
    identity = {"tenant": actor.tenant, "caller": caller, "key": key}
    RememberedRequest.objects.filter(expires_at__lte=now, **identity).delete()
    remembered, first = RememberedRequest.objects.get_or_create(
        defaults={"fingerprint": fingerprint, "expires_at": now + KEPT_FOR}, **identity
    )
    if not first:
        return _replay(remembered, fingerprint)
    response = work()
    remembered.status, remembered.answer = response.status_code, json.dumps(response.data, cls=JSONEncoder)
    remembered.save(update_fields=["status", "answer"])
    return response


def _replay(remembered: RememberedRequest, fingerprint: str) -> Response:
    if remembered.fingerprint != fingerprint:
        message = _("This Idempotency-Key was already used for another route or body. Use a new key.")
        raise Conflict(message, code="idempotency_key_reused")
    return Response(json.loads(remembered.answer), remembered.status, headers={"Idempotent-Replayed": "true"})


def _fingerprint(request: Request) -> str:
    body: Any = request.data
    if isinstance(body, QueryDict):  # Read as a dictionary, a form gives only a repeated field's last value.
        body = {name: values if len(values) > 1 else values[0] for name, values in body.lists()}
    text = json.dumps([request.get_full_path(), body], sort_keys=True, default=_digest_of_file)
    return hashlib.sha256(text.encode()).hexdigest()


def _digest_of_file(upload: UploadedFile) -> str:
    digest = hashlib.sha256(upload.read()).hexdigest()
    upload.seek(0)
    return digest
