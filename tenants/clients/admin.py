from typing import Any

from django import forms
from django.contrib import admin, messages
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from django.utils.html import format_html
from django.utils.translation import gettext_lazy as _

from tenants.access import tokens, uipath_scopes
from tenants.access.rights import Right
from tenants.access.uipath_scopes import Area
from tenants.admin import display
from tenants.admin.forms import posted
from tenants.admin.pages.api_tokens import CredentialAdmin, CredentialForm
from tenants.admin.routes import route
from tenants.admin.workspace import actor_of
from tenants.clients import managing
from tenants.clients.models import Client

WRITTEN = (Area.QUEUES, Area.JOBS, Area.SETTINGS)  # The routes of the others can only be read.


def scope_choices() -> list[tuple[str, str]]:
    offered = [area + access for area in WRITTEN for access in ("", uipath_scopes.READ)]
    choices = [(scope, uipath_scopes.in_words(scope)) for scope in (uipath_scopes.DEFAULT, *offered)]
    choices += [(area.value, _("%s (read)") % area.label) for area in Area if area not in WRITTEN]
    return [(scope, format_html('{} <span class="note">{}</span>', words, scope)) for scope, words in choices]


class ClientForm(CredentialForm):
    scopes = forms.MultipleChoiceField(
        label=_("It may use"),
        choices=scope_choices,
        widget=forms.CheckboxSelectMultiple({"class": "choices"}),
        help_text=_(
            "Tick the scopes that the script asks for. A scope never gives more than the user's roles do."
        ),
        error_messages={"required": _("Tick at least one.")},
    )


@admin.register(Client)
class ClientAdmin(CredentialAdmin):
    list_display = ("name_and_id", "user", "may_use", "state", "last_used")
    fields = ("name", "client_id", "user", "may_use", "created_at", "last_used_at", "revoked_at")
    readonly_fields = ("may_use",)
    search_fields = ("name", "user__username")
    empty_text = _(
        "A script that was written for UiPath Orchestrator exchanges a client's id and secret for a token "
        "that lasts an hour. Other programs take an API token."
    )

    def get_queryset(self, request: HttpRequest) -> QuerySet[Client]:
        return managing.visible(actor_of(request))

    def row_buttons(self, request: HttpRequest, obj: Client) -> list[str]:
        if obj.revoked_at or not tokens.may_manage(actor_of(request), obj):
            return []
        question = _("Give %s a new secret? Scripts that have the old one lose their access at once.") % obj
        renew = display.post_button(self.url("secret", obj.pk), _("New secret"), confirm=question, about=obj)
        return [renew, *super().row_buttons(request, obj)]

    def add_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        actor = actor_of(request)

        def create(values: dict[str, Any]) -> HttpResponse:
            return self._show(request, *managing.create(actor, **values))

        words: dict[str, Any] = {
            "title": _("Add UiPath client"),
            "intro": self.empty_text,
            "submit": _("Create client"),
        }
        return self.form_page(request, ClientForm(actor, posted(request)), create, **words)

    @route(Right.READ)
    def secret(self, request: HttpRequest, client: Client) -> HttpResponse:
        return self._show(request, client, managing.replace_secret(actor_of(request), client))

    @route(Right.READ)
    def revoke(self, request: HttpRequest, client: Client) -> None:
        managing.revoke(actor_of(request), client)
        messages.success(request, _("Client %s is revoked.") % client)

    @admin.display(description=_("name"), ordering="name")
    def name_and_id(self, client: Client) -> str:
        return display.with_note(client.name, client.client_id)

    @admin.display(description=_("scopes"))
    def may_use(self, client: Client) -> str:
        return " ".join(client.scopes)

    def _show(self, request: HttpRequest, client: Client, secret: str) -> HttpResponse:
        url = request.build_absolute_uri(reverse("client-token"))
        form = f"-d grant_type=client_credentials -d client_id={client.client_id} -d client_secret={secret}"
        page = {"client": client, "secret": secret, "url": url, "example": f"curl {url} {form}"}
        return self.show_secret(request, "tenants/new_client.html", title=client.name, **page)
