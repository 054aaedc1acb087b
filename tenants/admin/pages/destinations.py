"""The pages of alert destinations, and the log of what was sent to them."""

import re
from datetime import datetime
from typing import Any
from urllib.parse import urlsplit

from django import forms
from django.contrib import admin, messages
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext_lazy as _
from unfold.widgets import UnfoldAdminTextInputWidget

from tenants.access.rights import Right
from tenants.admin import display
from tenants.admin.base import ScopedAdmin
from tenants.admin.forms import EditorForm
from tenants.admin.routes import route
from tenants.admin.saving import EditorAdmin
from tenants.admin.workspace import actor_of
from tenants.alerts import chat, destinations, emails, outbox, webhooks
from tenants.models import AlertDelivery, AlertDestination, AlertEvent, Severity
from tenants.models.destinations import every_event
from tenants.models.records import kind_choices

Kind, State = AlertDestination.Kind, AlertDelivery.State
TONES: dict[str, str] = {State.PENDING: "busy", State.DELIVERED: "good", State.FAILED: "bad"}


class RecipientsField(forms.CharField):
    def prepare_value(self, value: Any) -> str:
        return ", ".join(value) if isinstance(value, list) else value

    def to_python(self, value: Any) -> Any:
        return re.findall(r"[^\s,;]+", value or "")


def _ticks(label: Any, choices: Any, help_text: Any = "") -> forms.Field:
    widget = forms.CheckboxSelectMultiple({"class": "checks"})
    return forms.MultipleChoiceField(
        label=label, choices=choices, required=False, widget=widget, help_text=help_text
    )


class DestinationForm(EditorForm):
    defaulted = ("repeat_hours",)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if "folder" in self.fields:
            folder: Any = self.fields["folder"]
            folder.required = not self.actor.has_everywhere(Right.ADMINISTER)
            folder.empty_label = None if folder.required else _("None: the whole tenant")

    def clean(self) -> None:
        # A browser sends nothing for boxes that are all unticked. Nor does a page of release 0.1.0, which
        # has no such boxes, and which is known by its lack of `repeat_hours`.
        if self.cleaned_data.get("events") == [] and "repeat_hours" in self.data:
            raise forms.ValidationError(
                _("Tick at least one of the messages. To have nothing sent, disable the destination.")
            )

    def values(self) -> dict[str, Any]:
        """Without the field that the page hides for this type."""
        values = super().values()
        values.pop("url" if values.get("kind", self.instance.kind) == Kind.EMAIL else "recipients", None)
        if values.get("events") == []:  # from a page of release 0.1.0
            del values["events"]
        return values


@admin.register(AlertDestination)
class DestinationAdmin(EditorAdmin):
    form = DestinationForm
    list_display = ("name", "where", "gets", "lowest", "state")
    list_select_related = ("folder",)
    fieldsets = (
        (None, {"fields": ("name", "kind", "recipients", "url", "folder", "min_severity", "enabled")}),
        (_("Which alerts, and how often"), {"fields": destinations.FILTERS[1:], "classes": ["collapse"]}),
    )
    # An existing destination's form has no `kind` input, and only the field that it uses.
    conditional_fields = {
        "recipients": "!['webhook', 'slack', 'teams'].includes($data.kind)",
        "url": "$data.kind != 'email'",
    }
    empty_title = _("Alerts go nowhere yet")
    empty_text = _("Add email addresses, a webhook, Slack or Microsoft Teams, and new alerts are sent there.")

    def get_queryset(self, request: HttpRequest) -> QuerySet[AlertDestination]:
        return super().get_queryset(request).prefetch_related("folders")

    def formfield_for_dbfield(self, db_field: Any, request: HttpRequest, **kwargs: Any) -> Any:
        if db_field.name == "kinds":
            return _ticks(_("Only these kinds"), kind_choices, _("Leave empty for all."))
        if db_field.name == "events":
            return _ticks(_("Messages"), AlertEvent.choices)
        if db_field.name != "recipients":
            field = super().formfield_for_dbfield(db_field, request, **kwargs)
            field.widget.attrs["data-secret"] = db_field.name == "url"  # It often holds a credential.
            if db_field.name == "url":
                field.help_text = _("For Slack, an Incoming Webhook's. For Teams, a webhook workflow's.")
            return field
        hint = _("Email addresses, separated by commas.") if emails.is_set_up() else emails.not_set_up()
        widget = UnfoldAdminTextInputWidget
        return RecipientsField(label=_("Recipients"), required=False, help_text=hint, widget=widget)

    def get_fieldsets(self, request: HttpRequest, obj: Any = None) -> list[Any]:
        unused = [obj and ("url" if obj.kind == Kind.EMAIL else "recipients")]
        if not actor_of(request).has_everywhere(Right.ADMINISTER):
            unused.append("folders")
        return [
            (title, options | {"fields": [name for name in options["fields"] if name not in unused]})
            for title, options in super().get_fieldsets(request, obj)
        ]

    def get_changeform_initial_data(self, request: HttpRequest) -> dict[str, Any]:
        initial = super().get_changeform_initial_data(request) | {"events": every_event()}
        return initial | {"folder": None} if actor_of(request).has_everywhere(Right.ADMINISTER) else initial

    def row_buttons(self, request: HttpRequest, obj: AlertDestination) -> list[str]:
        buttons: list[str] = [display.post_button(self.url("test", obj.pk), _("Send a test"), about=obj)]
        if obj.kind == Kind.WEBHOOK:
            question = _("Replace the secret of %s? Its receiver will need the new one.") % obj
            url = self.url("secret", obj.pk)
            buttons.append(display.post_button(url, _("New secret"), confirm=question, about=obj))
        return buttons

    def response_add(self, request: HttpRequest, obj: AlertDestination, *args: Any, **kwargs: Any) -> Any:
        if obj.kind == Kind.WEBHOOK:
            return self._show_secret(request, obj, webhooks.secret_of(obj))
        return super().response_add(request, obj, *args, **kwargs)

    @route(Right.ADMINISTER)
    def test(self, request: HttpRequest, destination: AlertDestination) -> HttpResponse:
        outbox.queue_test(actor_of(request), destination)
        messages.success(request, _("A test message for %s is on its way.") % destination)
        return redirect("admin:tenants_alertdelivery_changelist")

    @route(Right.ADMINISTER)
    def secret(self, request: HttpRequest, destination: AlertDestination) -> HttpResponse:
        return self._show_secret(
            request, destination, destinations.replace_secret(actor_of(request), destination)
        )

    @admin.display(description=_("sent to"))
    def where(self, destination: AlertDestination) -> str:
        # The rest of a webhook's URL is often a credential.
        place = ", ".join(destination.recipients) or urlsplit(destination.url).netloc
        return display.with_note(place, destination.get_kind_display())

    @admin.display(description=_("alerts of"))
    def gets(self, destination: AlertDestination) -> str:
        folders = [destination.folder] if destination.folder else destination.folders.all()
        notes = [_("Only: %s.") % ", ".join(destination.kinds)] if destination.kinds else []
        if destination.events == [AlertEvent.AUDIT_HEAD]:
            return display.with_note(_("None"), _("Gets the audit log's head each day."))
        if AlertEvent.REPEATED not in destination.events:
            notes.append(str(_("Not told of repeats.")))
        if AlertEvent.AUDIT_HEAD in destination.events:
            notes.append(str(_("Gets the audit log's head each day.")))
        return display.with_note(", ".join(map(str, folders)) or _("The whole tenant"), " ".join(notes))

    @admin.display(description=_("lowest severity"))
    def lowest(self, destination: AlertDestination) -> str:
        return display.state_badge(Severity(destination.min_severity))

    @admin.display(description=_("state"))
    def state(self, destination: AlertDestination) -> str:
        return display.badge(_("Enabled"), "good") if destination.enabled else display.badge(_("Disabled"))

    def _show_secret(self, request: HttpRequest, destination: AlertDestination, secret: str) -> HttpResponse:
        return self.show_secret(request, "tenants/webhook_secret.html", title=destination.name, secret=secret)


@admin.register(AlertDelivery)
class DeliveryAdmin(ScopedAdmin):
    list_display = ("message", "destination", "status", "last_attempt", "created")
    list_filter = ("state",)
    list_select_related = ("destination",)
    list_refresh_seconds = 5
    ordering = ("-id",)
    fields = readonly_fields = ("message", "destination", "status", "created", "log", "sent")
    empty_title = _("Nothing has been sent")
    empty_text = _("Each alert that is sent to a destination shows here for 30 days, with every attempt.")

    def row_buttons(self, request: HttpRequest, obj: AlertDelivery) -> list[str]:
        if obj.state == State.DELIVERED or not obj.attempts:
            return []
        return [display.post_button(self.url("retry", obj.pk), _("Retry now"), about=obj)]

    @route(Right.ADMINISTER)
    def retry(self, request: HttpRequest, delivery: AlertDelivery) -> None:
        outbox.retry(actor_of(request), delivery)
        messages.success(request, _("It will be tried again within seconds."))

    @admin.display(description=_("message"))
    def message(self, delivery: AlertDelivery) -> str:
        return f"{chat.heading(delivery.payload)}: {delivery}"

    @admin.display(description=_("state"))
    def status(self, delivery: AlertDelivery) -> str:
        badge = display.badge(delivery.get_state_display(), TONES.get(delivery.state, "plain"))
        if delivery.next_attempt_at is None:
            return badge
        return display.with_note(
            badge, display.joined([_("next"), display.moment(delivery.next_attempt_at)], " ")
        )

    @admin.display(description=_("created"))
    def created(self, delivery: AlertDelivery) -> str:
        return display.moment(delivery.created_at)

    @admin.display(description=_("last attempt"))
    def last_attempt(self, delivery: AlertDelivery) -> str:
        return _show_attempts(delivery.attempts[-1:])

    @admin.display(description=_("attempts"))
    def log(self, delivery: AlertDelivery) -> str:
        return _show_attempts(delivery.attempts)

    @admin.display(description=_("payload"))
    def sent(self, delivery: AlertDelivery) -> str:
        return display.json_block(delivery.payload)


def _show_attempts(attempts: list[dict[str, Any]]) -> str:
    lines = [
        display.with_note(each["result"], display.moment(datetime.fromisoformat(each["at"])))
        for each in attempts
    ]
    return display.joined(lines, "") or display.NOTHING
