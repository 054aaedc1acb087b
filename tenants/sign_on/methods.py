"""How a session was opened, and what the signals about a sign-in are told."""

from datetime import timedelta
from typing import Any

from django.contrib import auth
from django.contrib.auth.signals import user_login_failed
from django.http import HttpRequest

from tenants import clock
from tenants.models import User

PASSWORD, SECOND_FACTOR, SINGLE_SIGN_ON = "password", "password and second factor", "single sign-on"
METHOD_KEY = "sign_in_method"
WAITING_KEY = "waiting_for_code"
BACKEND = "django.contrib.auth.backends.ModelBackend"
# The provider is asked only at a sign-in, so this is how long someone whom it has removed can stay.
PROVIDERS_SESSION = timedelta(hours=12)


def method_of(request: HttpRequest) -> str:
    """How this session was opened. One from an earlier release does not say, and had a password."""
    return request.session.get(METHOD_KEY, PASSWORD)


def announce(request: Any, method: str) -> None:
    request.sign_in_method = method


def complete(request: HttpRequest, user: User, method: str) -> None:
    announce(request, method)
    request.session.pop(WAITING_KEY, None)
    auth.login(request, user, BACKEND)
    request.session[METHOD_KEY] = method
    request.session.set_expiry(clock.now() + PROVIDERS_SESSION if method == SINGLE_SIGN_ON else None)


def fail(request: Any, method: str, username: str | None, why: str) -> None:
    """`why` is for the audit log, and holds none of the visitor's words."""
    announce(request, method)
    request.sign_in_failure = why
    user_login_failed.send(__name__, credentials={"username": username} if username else {}, request=request)


def is_no_guess(request: HttpRequest, credentials: object = None) -> bool:
    """Tells django-axes not to count a failed single sign-on: a provider's outage must lock nobody out."""
    return getattr(request, "sign_in_method", None) == SINGLE_SIGN_ON
