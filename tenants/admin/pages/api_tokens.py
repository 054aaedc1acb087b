"""The pages of API tokens, with the form and the list that UiPath clients share."""

from datetime import datetime, timedelta
from typing import Any

from django import forms
from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied, ValidationError
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.urls import get_script_prefix
from django.utils.html import format_html
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from tenants import clock
from tenants.access import expiry, owners, scopes, tokens
from tenants.access.actor import Actor
from tenants.access.rights import Right
from tenants.access.scopes import Use
from tenants.admin import display
from tenants.admin.base import ScopedAdmin
from tenants.admin.forms import posted
from tenants.admin.routes import route
from tenants.admin.workspace import actor_of
from tenants.models import ApiToken, User

PURPOSES = {
    "all": (_("Everything"), _("All that the user's roles allow.")),
    scopes.READ: (_("Read only"), _("For reports and monitors. It changes nothing.")),
    Use.ADD.verb: (_("Add to one queue"), _("For a partner who sends work. It cannot read or claim items.")),
    Use.WORK.verb: (_("Work one queue"), _("It claims items and gives them results.")),
    Use.START.verb: (_("Start one trigger"), _("It does what Start now does.")),
}
USES = {use.verb: use for use in Use}
LIFETIMES = {"7": _("In 7 days"), "30": _("In 30 days"), "90": _("In 90 days"), "365": _("In a year")}


def purposes() -> list[tuple[str, str]]:
    return [(key, format_html('{} <span class="note">{}</span>', *words)) for key, words in PURPOSES.items()]


class CredentialForm(forms.Form):
    """What a token and a client have in common. Only those who manage users are asked for one."""

    name = forms.CharField(label=_("Name"), max_length=100, help_text=_("What will use it."))
    user = forms.ModelChoiceField(
        User.objects.none(),
        label=_("Acts as"),
        required=False,
        empty_label=None,
        help_text=_("It has this user's roles, and ends when the user is deactivated."),
    )

    class Media:
        css = {"all": ["tenants/tokens.css"]}

    def __init__(self, actor: Actor, data: Any) -> None:
        super().__init__(data, initial={"user": actor.user})
        self.actor = actor
        field: Any = self.fields["user"]
        field.queryset = owners.offered(actor)
        if field.queryset.count() == 1:
            field.widget = forms.HiddenInput()

    def clean_user(self) -> User:
        user: Any = self.cleaned_data["user"] or self.actor.user
        try:
            owners.require(self.actor, user)
        except PermissionDenied as refusal:
            raise ValidationError(str(refusal)) from None
        return user


class SubjectField(forms.ModelChoiceField):
    def __init__(self, label: Any) -> None:
        super().__init__(None, label=label, required=False, empty_label=_("Choose…"))

    def label_from_instance(self, obj: Any) -> str:
        return f"{obj.name} ({obj.folder})"


class TokenForm(CredentialForm):
    purpose = forms.ChoiceField(
        label=_("It may do"),
        choices=purposes,
        initial="all",
        required=False,
        widget=forms.RadioSelect({"class": "choices"}),
    )
    queue = SubjectField(_("Queue"))
    trigger = SubjectField(_("Trigger"))
    days = forms.ChoiceField(
        label=_("Expires"),
        choices=[*LIFETIMES.items(), ("", _("Never"))],
        initial="90",
        required=False,
        help_text=_("An alert comes two weeks before, if the token is in use."),
    )

    def __init__(self, actor: Actor, data: Any) -> None:
        super().__init__(actor, data)
        for subject in (scopes.QUEUE, scopes.TRIGGER):
            field: Any = self.fields[subject.name]
            rows = subject.rows.select_related("folder").only("name", "folder__name")
            field.queryset = actor.visible(rows, Right.OPERATE).order_by("name", "pk")
        if not actor.has_anywhere(Right.OPERATE):
            field = self.fields["purpose"]
            field.choices = [choice for choice in purposes() if choice[0] not in USES]

    def clean(self) -> None:
        use = USES.get(self.cleaned_data.get("purpose", ""))
        if use and not (self.cleaned_data.get(use.subject.name) or self.has_error(use.subject.name)):
            self.add_error(use.subject.name, _("Choose the one that the token is for."))

    @property
    def use(self) -> Use | None:
        return USES.get(self.cleaned_data["purpose"])

    @property
    def subject(self) -> Any:
        return self.use and self.cleaned_data[self.use.subject.name]

    def chosen_scopes(self) -> list[str]:
        if self.use:
            return [self.use.of(self.subject.pk)]
        return [scopes.READ] if self.cleaned_data["purpose"] == scopes.READ else []

    def expires_at(self) -> datetime | None:
        days = self.cleaned_data["days"]
        return clock.now() + timedelta(days=int(days)) if days else None

    def example(self, api: str) -> str:
        """The arguments of a curl command that the new token allows."""
        if self.use is Use.ADD:
            body = """-H "Content-Type: application/json" -d '{"content": {"n": 1}}'"""
            return f"{body} {api}queues/{self.subject.pk}/items/"
        if self.use is Use.WORK:
            return f"-X POST {api}queues/{self.subject.pk}/claim/"
        if self.use is Use.START:
            return f"-X POST {api}{self.subject.kind}-triggers/{self.subject.pk}/start/"
        return f"{api}jobs/"


class CredentialAdmin(ScopedAdmin):
    """The list of tokens or of clients. A subclass has a `revoke` route."""

    list_display_links = None
    ordering = ("-id",)

    def has_add_permission(self, request: HttpRequest) -> bool:
        return self.allows(request, Right.READ)

    def row_buttons(self, request: HttpRequest, obj: Any) -> list[str]:
        if obj.revoked_at or not tokens.may_manage(actor_of(request), obj):
            return []
        question = _("Revoke %s? Programs that use it lose their access at once.") % obj
        url = self.url("revoke", obj.pk)
        return [display.post_button(url, _("Revoke"), tone="danger", confirm=question, about=obj)]

    @admin.display(description=_("state"))
    def state(self, row: Any) -> str:
        if row.revoked_at:
            return display.with_note(display.badge(_("Revoked")), display.moment(row.revoked_at))
        return self.state_until_revoked(row)

    def state_until_revoked(self, row: Any) -> str:
        return display.badge(_("Active"), "good")

    @admin.display(description=_("last used"), ordering="last_used_at")
    def last_used(self, row: Any) -> str:
        return display.moment(row.last_used_at)


@admin.register(ApiToken)
class TokenAdmin(CredentialAdmin):
    list_display = ("name", "user", "may_do", "state", "last_used")
    fields = ("name", "user", "may_do", "created_at", "expires_at", "last_used_at", "revoked_at")
    readonly_fields = ("may_do",)
    search_fields = ("name", "user__username")
    empty_text = _("A token lets a program use the API, with no more than its user's roles in this tenant.")

    def get_queryset(self, request: HttpRequest) -> QuerySet[ApiToken]:
        return tokens.visible_tokens(actor_of(request))

    def get_object(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
        if token := super().get_object(request, *args, **kwargs):
            self.prepare_rows(request, [token])
        return token

    def prepare_rows(self, request: HttpRequest, rows: list[Any]) -> None:
        names = scopes.names_in(actor_of(request), [scope for token in rows for scope in token.scopes])
        for token in rows:
            token.in_words = scopes.describe(token.scopes, names)

    def add_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        actor = actor_of(request)
        form = TokenForm(actor, posted(request))

        def create(values: dict[str, Any]) -> HttpResponse:
            limits: dict[str, Any] = {"scopes": form.chosen_scopes(), "expires_at": form.expires_at()}
            token, text = tokens.create_token(actor, values["user"], values["name"], **limits)
            self.prepare_rows(request, [token])
            api = request.build_absolute_uri(f"{get_script_prefix()}api/v1/")
            example = f'curl -H "Authorization: Bearer {text}" {form.example(api)}'
            page = {"token": text, "made": token, "example": example}
            return self.show_secret(request, "tenants/new_token.html", title=token.name, **page)

        words: dict[str, Any] = {
            "title": _("Add API token"),
            "intro": self.empty_text,
            "submit": _("Create token"),
        }
        return self.form_page(request, form, create, **words)

    @route(Right.READ)
    def revoke(self, request: HttpRequest, token: ApiToken) -> None:
        tokens.revoke_token(actor_of(request), token)
        messages.success(request, _("Token %s is revoked.") % token)

    @admin.display(description=_("may do"))
    def may_do(self, token: Any) -> str:
        return token.in_words

    def state_until_revoked(self, row: ApiToken) -> str:
        if row.expires_at is None:
            return display.with_note(display.badge(_("Active"), "good"), _("Never expires"))
        time = display.moment(row.expires_at)
        if tokens.has_expired(row):
            return display.with_note(display.badge(_("Expired"), "bad"), time)
        soon = row.expires_at <= clock.now() + expiry.NOTICE
        badge = display.badge(_("Expires soon"), "warn") if soon else display.badge(_("Active"), "good")
        return display.with_note(badge, format_html(gettext("Until {}"), time))
