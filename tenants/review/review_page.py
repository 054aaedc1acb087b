from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest, StreamingHttpResponse
from django.urls import URLPattern, reverse
from django.utils.html import format_html, format_html_join
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from tenants.access.rights import Right
from tenants.admin import display
from tenants.admin.pages.access import WHOLE_TENANT
from tenants.admin.routes import PAGE, route
from tenants.admin.searching import SearchedAdmin
from tenants.admin.workspace import actor_of, workspace_of
from tenants.review import people
from tenants.review.models import ReviewedUser


@admin.register(ReviewedUser)
class ReviewAdmin(SearchedAdmin):
    filterset_class = people.ReviewFilter
    list_display = ("who", "held_roles", "ways_in", "last_sign_in", "credentials")
    list_display_links = None
    ordering = ("username",)
    counted_as = _("users")

    def allows(self, request: HttpRequest, right: Right, obj: Any = None) -> bool:
        workspace = workspace_of(request)
        return workspace is not None and people.may_review(workspace.actor)

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return self.allows(request, Right.AUDIT)

    def get_urls(self) -> list[URLPattern]:
        return [url for url in super().get_urls() if str(url.name).endswith(("_changelist", "_export"))]

    def get_queryset(self, request: HttpRequest) -> QuerySet[ReviewedUser]:
        return people.to_review(actor_of(request))

    def filter_choices(self, request: HttpRequest) -> dict[str, Any]:
        yes_or_no = {"true": _("Yes"), "false": _("No")}
        return dict.fromkeys(("is_active", "has_password", "has_second_factor"), yes_or_no)

    def list_buttons(self, request: HttpRequest) -> list[str]:
        return [display.link_button(f"{self.url('export')}?{request.GET.urlencode()}", _("Export CSV"))]

    def prepare_rows(self, request: HttpRequest, rows: list[Any]) -> None:
        names = people.names_in_scopes(actor_of(request))
        for user in rows:
            user.held_credentials = people.credentials_of(user, names)

    @route(Right.AUDIT, detail=False, methods=PAGE)
    def export(self, request: HttpRequest) -> StreamingHttpResponse:
        return people.export(actor_of(request), self.search(request).qs)

    @admin.display(description=_("user"))
    def who(self, user: ReviewedUser) -> str:
        name = display.joined([user.username, *[display.badge(_("Deactivated"))] * (not user.is_active)], " ")
        return display.with_note(name, " · ".join(filter(None, [user.get_full_name(), user.email])))

    @admin.display(description=_("roles"))
    def held_roles(self, user: ReviewedUser) -> str:
        return _lines([_role_in_words(each) for each in people.roles_of(user)]) or str(_("No role"))

    @admin.display(description=_("signs in with"))
    def ways_in(self, user: Any) -> str:
        password = _("Password and second factor") if user.has_second_factor else _("Password only")
        ways = [_("Single sign-on")] * user.has_single_sign_on + [password] * user.has_password
        return _lines(ways) or str(_("Cannot sign in"))

    @admin.display(description=_("last sign-in"))
    def last_sign_in(self, user: ReviewedUser) -> str:
        about = {"object_type": "user", "object_id": user.pk}
        history = display.link(reverse("admin:tenants_auditentry_changelist", query=about), _("History"))
        return display.with_note(_moment_or_never(user.last_login), history)

    @admin.display(description=_("tokens and clients"))
    def credentials(self, user: Any) -> str:
        held = _lines([_credential_in_words(each) for each in user.held_credentials])
        return format_html('<div class="stack">{}</div>', held) if held else display.NOTHING


def _lines(pieces: list[Any]) -> str:
    return format_html_join("", "<div>{}</div>", zip(pieces))


def _role_in_words(held: people.HeldRole) -> str:
    source = _("From the group %s") % held.group if held.group else held.source.label
    return display.with_note(f"{held.role.label} ({held.folder or WHOLE_TENANT})", source)


def _credential_in_words(held: people.Credential) -> str:
    name = _("%s (client)") % held.name if held.kind == "client" else held.name
    notes = [
        held.may,
        format_html(gettext("Expires: {}"), _moment_or_never(held.expires_at)),
        format_html(gettext("Last used: {}"), display.moment(held.last_used_at)),
    ]
    return display.with_note(name, _lines(notes))


def _moment_or_never(instant: Any) -> str:
    return display.moment(instant) if instant else str(_("Never"))
