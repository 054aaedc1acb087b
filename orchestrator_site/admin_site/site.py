"""The admin site: its routes, sign-in, Today, and the pages for 403 and 404."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.conf import settings
from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.urls import URLPattern, path
from django.utils.translation import gettext as _
from unfold.sites import UnfoldAdminSite

# These would search or resolve rows of every tenant.
UNSCOPED_VIEWS = {"autocomplete", "search", "view_on_site"}


class Site(UnfoldAdminSite):
    """The site is made before any page is loaded, so it imports pages late."""

    def get_urls(self) -> list[URLPattern]:
        from tenants.admin import session
        from tenants.admin.switcher import switch
        from tenants.sign_on import urls as sign_on

        kept = [url for url in super().get_urls() if getattr(url, "name", None) not in UNSCOPED_VIEWS]
        return [
            path("switch/", self.admin_view(switch), name="switch"),
            path("session/", session.status, name="session"),
            *sign_on.patterns(self.admin_view),
            *kept,
        ]

    def each_context(self, request: HttpRequest) -> dict[str, Any]:
        from orchestrator_site.admin_site.navigation import menu_for
        from tenants.admin.switcher import choices_for
        from tenants.sign_on import methods

        shell = {"menu": lambda: menu_for(request), "switcher": lambda: choices_for(request)}
        sign_in = {
            "provider": settings.SINGLE_SIGN_ON,
            "factor_required": settings.SECOND_FACTOR_REQUIRED,
            "came_from_provider": lambda: methods.method_of(request) == methods.SINGLE_SIGN_ON,
        }
        return super().each_context(request) | shell | {"sign_in": sign_in}

    def login(self, request: HttpRequest, extra_context: dict[str, Any] | None = None) -> HttpResponse:
        """In place of Django's page, which knows nothing of a second factor."""
        from tenants.sign_on.login import SignIn

        view: Any = SignIn.as_view(extra_context=self.each_context(request) | (extra_context or {}))
        return view(request)

    def password_change(
        self, request: HttpRequest, extra_context: dict[str, Any] | None = None
    ) -> HttpResponse:
        from tenants.admin.workspace import user_of

        if not user_of(request).has_usable_password():
            return redirect("admin:sign_in_methods")
        return super().password_change(request, extra_context)

    def get_app_list(self, request: HttpRequest, app_label: str | None = None) -> list[Any]:
        return []

    def app_index(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        return redirect("admin:index")

    def index(self, request: HttpRequest, extra_context: dict[str, Any] | None = None) -> HttpResponse:
        from orchestrator_site.admin_site.attention import attention
        from orchestrator_site.admin_site.overview import Overview
        from orchestrator_site.admin_site.timeline import Timeline
        from tenants.admin.workspace import require_workspace
        from triggers.admin.fields import date_in

        workspace = require_workspace(request)
        page = {
            "title": _("Today"),
            "overview": Overview(request, workspace),
            "attention": attention(workspace),
            "timeline": Timeline(workspace, date_in(request.GET, "date"), request.GET.get("page")),
        }
        return TemplateResponse(request, "orchestrator_site/today.html", self.each_context(request) | page)

    def admin_view(self, view: Callable[..., Any], cacheable: bool = False) -> Callable[..., Any]:
        from tenants.admin import session
        from tenants.admin.workspace import user_of, workspace_of
        from tenants.sign_on.whom_to_ask import no_role_text

        @wraps(view)
        def explaining(request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
            try:
                detour = session.return_to_its_tenant(request) or session.refuse_second_secret(request)
                return detour or view(request, *args, **kwargs)
            except PermissionDenied as refusal:
                if workspace_of(request) is None:
                    return self._dead_end(request, 403, _("No role yet"), no_role_text(user_of(request)))
                text = str(refusal) or _("Your role does not allow this.")
                return self._dead_end(request, 403, _("Not allowed"), text)
            except Http404:
                text = _("It may have been deleted, or belong to another tenant.")
                return self._dead_end(request, 404, _("Not found"), text)

        for_signed_in_users = super().admin_view(explaining, cacheable)

        @wraps(for_signed_in_users)
        def keeping_the_form(request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
            if session.is_from_another_sign_in(request):
                return session.stay_on_the_page()
            return for_signed_in_users(request, *args, **kwargs)

        return keeping_the_form

    def _dead_end(self, request: HttpRequest, status: int, title: str, text: str) -> HttpResponse:
        context = self.each_context(request) | {"title": title, "text": text}
        return TemplateResponse(request, "tenants/dead_end.html", context, status=status)
