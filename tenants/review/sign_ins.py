"""What the audit log says of a sign-in, a failure, a lockout and a sign-out."""

from typing import Any

from axes.helpers import get_client_ip_address
from django.http import HttpRequest

from tenants import clock
from tenants.models import User
from tenants.review import failures, trail
from tenants.review.models import SIGN_IN_KEY
from tenants.review.trail import Action

LONGEST_USER_AGENT = 400


def signed_in(request: HttpRequest, user: User) -> None:
    facts = _facts(request)
    browser = request.headers.get("User-Agent", "")[:LONGEST_USER_AGENT]
    request.session[SIGN_IN_KEY] = facts | {"at": clock.now().isoformat(), "browser": browser}
    trail.write(user.username, Action.SIGN_IN, user, facts)


def signed_out(request: HttpRequest, user: User) -> None:
    trail.write(user.username, Action.SIGN_OUT, user, {"address": get_client_ip_address(request)})


def failed(request: HttpRequest, typed: object) -> None:
    """Audit a failed sign-in, once for a request however many signals tell of it."""
    if getattr(request, "failure_is_audited", False):
        return
    request.failure_is_audited = True  # type: ignore[attr-defined]
    user = _user_named(typed)
    cause = _cause(request, user)
    failures.record(Action.FAILED, user, _facts(request) | ({"cause": cause} if cause else {}))


def locked_out(request: HttpRequest, typed: object) -> None:
    if _is_of_a_client(request):
        return
    # Axes tells of a lockout before we hear of the failure behind it, and again at each later attempt.
    failed(request, typed)
    if not _was_locked_out_already(request):
        failures.record(Action.LOCKED_OUT, _user_named(typed), _facts(request))


def describe_visitor(typed: object, address: str | None, agent: str, path: str, request: HttpRequest) -> str:
    """For the lines that axes writes to the server's log."""
    return f"{typed if _is_of_a_client(request) else _user_named(typed)} at {address}"


def _is_of_a_client(request: HttpRequest) -> bool:
    """`tenants.clients` has axes count wrong secrets too. It chooses the name, and audits the lockout."""
    return not hasattr(request, "session")


def _facts(request: HttpRequest) -> dict[str, Any]:
    method = getattr(request, "sign_in_method", "password")
    return {"method": str(method), "address": get_client_ip_address(request)}


def _user_named(typed: object) -> User:
    is_text = isinstance(typed, str) and typed.isprintable()
    return (User.objects.filter(username=typed).first() if is_text else None) or trail.nobody()


def _cause(request: HttpRequest, user: User) -> str:
    if _was_locked_out_already(request):
        return "locked out"
    return str(getattr(request, "sign_in_failure", "" if user.is_active else "deactivated"))


def _was_locked_out_already(request: Any) -> bool:
    """Axes does not count an attempt that it refuses for a lockout."""
    return getattr(request, "axes_locked_out", False) and not getattr(request, "axes_failures_since_start", 0)
