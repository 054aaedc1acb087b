"""“How you sign in”: the pages on which users change their own second factor, or link to the provider."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from allauth.mfa.adapter import get_adapter
from allauth.mfa.utils import decrypt, encrypt
from django.conf import settings
from django.contrib import admin, messages
from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.template.response import TemplateResponse
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_safe

from tenants.admin import session
from tenants.admin.forms import show_refusal
from tenants.admin.workspace import user_of
from tenants.models import User
from tenants.review import sessions
from tenants.sign_on import identities, methods, second_factor
from tenants.sign_on.claims import GROUP_PROBLEMS
from tenants.sign_on.forms import ProofForm, SetUpForm

NEW_SECRET_KEY = "new_second_factor"


def identity_facts(user: User) -> dict[str, Any]:
    """What the template of an identity needs."""
    identity = identities.identity_of(user)
    problem = identity and GROUP_PROBLEMS.get(identity.extra_data.get("groups_problem"))
    return {"identity": identity, "groups_problem": problem}


@require_safe
def overview(request: HttpRequest) -> HttpResponse:
    user = user_of(request)
    return _page(
        request,
        "tenants/sign_on/overview.html",
        title=_("How you sign in"),
        **identity_facts(user),
        has_factor=second_factor.is_on(user),
        codes_left=second_factor.recovery_codes_left(user),
    )


@sensitive_post_parameters()
def add_second_factor(request: HttpRequest) -> HttpResponse:
    user = user_of(request)
    if second_factor.is_on(user) or identities.identity_of(user):
        return _to_overview()
    secret = _new_secret(request)

    def turn_on(values: dict[str, Any]) -> HttpResponse:
        codes = second_factor.turn_on(user, secret, values["code"])
        sessions.end(user.username, user, sessions.other_than(request.session.session_key))
        del request.session[NEW_SECRET_KEY]
        request.session[methods.METHOD_KEY] = methods.SECOND_FACTOR
        return _show_codes(request, codes)

    library = get_adapter()
    return _form_page(
        request,
        SetUpForm(request),
        turn_on,
        "tenants/sign_on/set_up.html",
        title=_("Set up a second factor"),
        submit=_("Turn it on"),
        secret=secret,
        picture=library.build_totp_svg(library.build_totp_url(user, secret)),
    )


@sensitive_post_parameters()
def renew_recovery_codes(request: HttpRequest) -> HttpResponse:
    if not second_factor.is_on(user := user_of(request)):
        return _to_overview()
    return _form_page(
        request,
        ProofForm(request),
        lambda values: _show_codes(request, second_factor.renew_recovery_codes(user)),
        title=_("New recovery codes"),
        intro=_("Your present recovery codes stop working."),
        submit=_("Make new codes"),
    )


@sensitive_post_parameters()
def remove_second_factor(request: HttpRequest) -> HttpResponse:
    if not second_factor.is_on(user := user_of(request)):
        return _to_overview()

    def turn_off(values: dict[str, Any]) -> HttpResponse:
        second_factor.turn_off(user)
        request.session[methods.METHOD_KEY] = methods.PASSWORD
        messages.success(request, _("Your second factor is removed."))
        return _to_overview()

    required = _("A second factor is required here, so you set up a new one next.")
    intro = required if settings.SECOND_FACTOR_REQUIRED else _("Your password alone will then sign you in.")
    words = {"title": _("Remove the second factor"), "intro": intro, "submit": _("Remove it")}
    return _form_page(request, ProofForm(request), turn_off, **words)


@sensitive_post_parameters()
def link(request: HttpRequest) -> HttpResponse:
    user = user_of(request)
    if settings.SINGLE_SIGN_ON is None or identities.identity_of(user):
        return _to_overview()
    from tenants.sign_on import oidc

    return _form_page(
        request,
        ProofForm(request),
        lambda values: oidc.start(request, reverse("admin:sign_in_methods"), link=user),
        title=_("Link to single sign-on"),
        intro=_(
            "You sign in at the provider next. You keep your name, roles and tokens here. Your password and "
            "second factor are removed, and only an administrator can undo that. If single sign-on has "
            "made another user for you, it is deactivated."
        ),
        submit=_("Go to the provider"),
    )


def _new_secret(request: HttpRequest) -> str:
    """The secret for a new authenticator app. A reload keeps it, as the app may have scanned it."""
    with suppress(KeyError, ValidationError):  # the second, if its key has been rotated away
        return decrypt(request.session[NEW_SECRET_KEY])
    secret = second_factor.new_secret()
    request.session[NEW_SECRET_KEY] = encrypt(secret)
    return secret


def _show_codes(request: HttpRequest, codes: list[str]) -> HttpResponse:
    session.note_secret_shown(request, back=reverse("admin:sign_in_methods"))
    page = {"title": _("Recovery codes"), "codes": "\n".join(codes), "shows_secret": True}
    return _page(request, "tenants/sign_on/recovery_codes.html", **page)


def _form_page(
    request: HttpRequest,
    form: ProofForm,
    act: Callable[[dict[str, Any]], HttpResponse],
    template: str = "tenants/form_page.html",
    **context: Any,
) -> HttpResponse:
    if form.is_valid():
        try:
            return act(form.cleaned_data)
        except ValidationError as refusal:
            show_refusal(form, refusal)
    return _page(request, template, form=form, back=reverse("admin:sign_in_methods"), **context)


def _page(request: HttpRequest, template: str, **context: Any) -> HttpResponse:
    return TemplateResponse(request, template, admin.site.each_context(request) | context)


def _to_overview() -> HttpResponse:
    return HttpResponseRedirect(reverse("admin:sign_in_methods"))
