"""Checks each request's session against the present sign-in settings, which may have changed since."""

from collections.abc import Callable
from functools import cached_property

from django.conf import settings
from django.contrib import auth, messages
from django.http import HttpRequest, HttpResponse, HttpResponseForbidden, HttpResponseRedirect
from django.urls import reverse
from django.utils.translation import gettext as _

from tenants.models import User
from tenants.sign_on import methods, passwords, second_factor

OPEN_WITHOUT_A_FACTOR = ("second_factor_add", "login", "logout", "session", "sso", "sso_callback")


class SignInMiddleware:
    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self.get_response = get_response

    @cached_property
    def admin_path(self) -> str:
        return reverse("admin:index")

    def __call__(self, request: HttpRequest) -> HttpResponse:
        signed_in = request.path.startswith(self.admin_path) and isinstance(request.user, User)
        return (signed_in and _detour(request, request.user)) or self.get_response(request)  # type: ignore[arg-type]


def _detour(request: HttpRequest, user: User) -> HttpResponse | None:
    method = methods.method_of(request)
    if method == methods.SINGLE_SIGN_ON:
        return None
    if not passwords.may_sign_in(user.username):
        _sign_out(request, _("You were signed out, because password sign-in is turned off."))
    elif method == methods.PASSWORD and second_factor.is_on(user):
        _sign_out(request, _("You have a second factor now. Sign in again, with its code."))
    elif settings.SECOND_FACTOR_REQUIRED and not second_factor.is_on(user):
        return _to_the_set_up(request)
    return None


def _sign_out(request: HttpRequest, why: str) -> None:
    auth.logout(request)
    messages.info(request, why)


def _to_the_set_up(request: HttpRequest) -> HttpResponse | None:
    if any(request.path == reverse(f"admin:{name}") for name in OPEN_WITHOUT_A_FACTOR):
        return None
    if "X-Refresh" in request.headers or "HX-Request" in request.headers:
        return HttpResponseForbidden()  # A part of a page cannot show the set-up.
    if request.method == "POST":
        messages.error(request, _("Nothing was saved. Set up a second factor, and then go back to the form."))
    return HttpResponseRedirect(reverse("admin:second_factor_add"))
