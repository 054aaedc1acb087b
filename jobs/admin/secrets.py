from typing import Any

from django import forms
from django.contrib import admin
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _
from unfold.widgets import UnfoldAdminTextareaWidget

from jobs.models import Secret
from tenants.admin import display
from tenants.admin.forms import EditorForm
from tenants.admin.saving import EditorAdmin


def as_typed(sent: str) -> str:
    """Browsers send CRLF, and a pasted line often brings a line break along."""
    value = sent.replace("\r\n", "\n")
    return value if "\n" in value.rstrip("\n") else value.rstrip("\n")


class WriteOnlyText(UnfoldAdminTextareaWidget):
    """Has room for a key of many lines, and never sends it back to the browser."""

    def format_value(self, value: Any) -> None:
        return None


class SecretForm(EditorForm):
    value = forms.CharField(
        label=_("Value"),
        required=False,
        strip=False,
        widget=WriteOnlyText({"rows": 2, "class": "mono", "data-secret": True, "spellcheck": "false"}),
        help_text=_("It is never shown again. When editing, leave this empty to keep it."),
    )

    def clean_value(self) -> str:
        return as_typed(self.cleaned_data["value"])

    def values(self) -> dict[str, Any]:
        return {name: value for name, value in super().values().items() if value or name != "value"}


@admin.register(Secret)
class SecretAdmin(EditorAdmin):
    form = SecretForm
    list_display = ("name", "folder", "description", "used_by")
    list_select_related = ("folder",)
    search_fields = ("name",)
    empty_text = _("A secret is a password or key. Processes that name it get it as an environment variable.")

    def get_queryset(self, request: HttpRequest) -> Any:
        return super().get_queryset(request).prefetch_related("processes")

    def get_fields(self, request: HttpRequest, obj: Secret | None = None) -> list[str]:
        value = ["value"] if self.has_change_permission(request, obj) else []
        return ["name", *value, "folder", "description"]

    @admin.display(description=_("given to"))
    def used_by(self, secret: Secret) -> str:
        return display.joined(map(display.link_to, secret.processes.all())) or display.NOTHING
