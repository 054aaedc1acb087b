"""The pages that add and change an API trigger, and show its secret."""

from typing import Any

from django import forms
from django.contrib import admin
from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from django.utils.translation import gettext_lazy as _

from queues.models import Queue
from tenants.access.rights import Right
from tenants.admin.forms import posted
from tenants.admin.routes import FORM, route
from tenants.admin.workspace import actor_of
from triggers.admin.form_pages import KindAdmin
from triggers.admin.target_form import TargetForm
from triggers.http import secrets
from triggers.http.examples import curl_line
from triggers.http.models import ApiTrigger
from triggers.kinds import TARGET_FIELDS


class ApiTriggerForm(TargetForm):
    class Meta(TargetForm.Meta):
        model = ApiTrigger
        fields = (*TargetForm.Meta.fields, *TARGET_FIELDS)

    def offer_choices(self) -> None:
        super().offer_choices()
        self.offer_by_folder("queue", self.actor.visible(Queue.objects.only("name", "folder")), _("None"))

    def clean(self) -> dict[str, Any]:
        data = super().clean()
        if not (data.get("process") or data.get("queue") or self.errors.keys() & {"process", "queue"}):
            self.add_error("process", _("Choose a process, or else a queue."))
        return data


class SecretForm(forms.Form):
    secret = forms.CharField(
        label=_("The caller's own secret"),
        required=False,
        widget=forms.PasswordInput({"autocomplete": "off"}),
        help_text=_(
            "Leave it empty to get a random one. Fill it in if the sending service chooses the secret."
        ),
    )


@admin.register(ApiTrigger)
class ApiTriggerAdmin(KindAdmin):
    form = ApiTriggerForm
    change_form_template = "triggers/api/form.html"

    def response_add(self, request: HttpRequest, obj: Any, post_url_continue: Any = None) -> HttpResponse:
        return self._show_secret(request, obj)

    @route(Right.OPERATE, methods=FORM)
    def secret(self, request: HttpRequest, trigger: ApiTrigger) -> HttpResponse:
        def replace(values: dict[str, Any]) -> HttpResponse:
            secrets.replace(actor_of(request), trigger, values["secret"])
            return self._show_secret(request, trigger)

        page: dict[str, Any] = {
            "title": _("New secret for %s") % trigger,
            "intro": _("The old secret stops working at once, so every caller needs the new one."),
            "submit": _("Replace the secret"),
            "back": reverse("admin:triggers_trigger_detail", args=[trigger.pk]),
        }
        return self.form_page(request, SecretForm(posted(request)), replace, **page)

    def _show_secret(self, request: HttpRequest, trigger: Any) -> HttpResponse:
        url = request.build_absolute_uri(secrets.path_of(trigger, trigger.secret))
        shown = {"secret": trigger.secret, "url": url, "curl": curl_line(request, trigger, trigger.secret)}
        return self.show_secret(
            request, "triggers/api/secret.html", title=trigger.name, trigger=trigger, **shown
        )
