import re
from typing import Any

from django import forms
from django.contrib import admin
from django.http import HttpRequest
from django.utils.html import format_html
from django.utils.text import Truncator
from django.utils.translation import gettext_lazy as _
from unfold.widgets import UnfoldAdminTextareaWidget

from jobs.admin.secrets import as_typed
from jobs.models import Variable
from tenants.admin import display
from tenants.admin.forms import EditorForm
from tenants.admin.saving import EditorAdmin


class ExactText(UnfoldAdminTextareaWidget):
    # A browser drops a line break after the tag. Django's template has one to spare; Unfold's has none.
    template_name = forms.Textarea.template_name


class VariableForm(EditorForm):
    value = forms.CharField(
        label=_("Value"),
        required=False,
        strip=False,
        widget=ExactText({"rows": 2, "class": "mono", "spellcheck": "false"}),
        help_text=_("Everyone with a role in the folder can read it. Put a password into a secret."),
    )

    def clean_value(self) -> str:
        # A browser rewrites every line break, also in a value that came over the API and was not touched.
        sent, stored = self.cleaned_data["value"], self.instance.value
        return stored if re.split(r"\r\n?|\n", sent) == re.split(r"\r\n?|\n", stored) else as_typed(sent)


@admin.register(Variable)
class VariableAdmin(EditorAdmin):
    form = VariableForm
    fields = ("name", "value", "folder", "description")
    list_display = ("name", "short_value", "folder", "description", "used_by")
    list_select_related = ("folder",)
    search_fields = ("name", "description", "value")
    empty_text = _(
        "A variable is a setting that is not secret, such as a URL. Processes that list it get it."
    )

    def get_queryset(self, request: HttpRequest) -> Any:
        return super().get_queryset(request).prefetch_related("processes")

    @admin.display(description=_("value"))
    def short_value(self, variable: Variable) -> str:
        shown = Truncator(variable.value).chars(60)
        return format_html("<code>{}</code>", shown) if shown else display.NOTHING

    @admin.display(description=_("given to"))
    def used_by(self, variable: Variable) -> str:
        return display.joined(map(display.link_to, variable.processes.all())) or display.NOTHING
