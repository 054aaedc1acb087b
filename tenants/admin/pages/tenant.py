"""A tenant's settings, and for superusers the list of all tenants."""

from typing import Any

from django import forms
from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.translation import gettext_lazy as _
from unfold.widgets import UnfoldBooleanSwitchWidget

from tenants import tenancy
from tenants.access.rights import Right
from tenants.admin import display
from tenants.admin.forms import EditorForm, posted
from tenants.admin.routes import FORM, route
from tenants.admin.saving import EditorAdmin
from tenants.admin.workspace import actor_of, tenants_of, user_of
from tenants.models import Tenant


class SettingsForm(EditorForm):
    move_triggers = forms.BooleanField(
        label=_("Move triggers too"),
        required=False,
        widget=UnfoldBooleanSwitchWidget,
        help_text=_("Triggers that use a calendar keep their local times, in the new time zone."),
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if "timezone" in self.fields:
            self.fields["timezone"].help_text = _("Leave empty to use the host's, %s.") % Tenant().zone.key
            self.fields["timezone"].widget.preview_url = reverse("admin:triggers_dayrecord_zone_preview")


class NewTenantForm(forms.Form):
    name = forms.CharField(label=_("Name"), max_length=100)


@admin.register(Tenant)
class TenantAdmin(EditorAdmin):
    form = SettingsForm
    list_display = ("name", "zone", "retention_days")
    list_display_links = None
    search_fields = ("name",)
    actions = None

    def has_module_permission(self, request: HttpRequest) -> bool:
        return user_of(request).is_superuser

    def has_add_permission(self, request: HttpRequest) -> bool:
        return user_of(request).is_superuser

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def get_queryset(self, request: HttpRequest) -> QuerySet[Tenant]:
        listing = request.path == self.url("changelist")
        return tenants_of(user_of(request)) if listing else super().get_queryset(request)

    def get_fields(self, request: HttpRequest, obj: Tenant | None = None) -> list[str]:
        zone = ["timezone", "move_triggers"] if self.has_change_permission(request, obj) else ["zone"]
        queues = ["queue_recheck_minutes", "pending_jobs_strategy"]
        return ["name", *zone, *queues, "calendar_reason_required", "retention_days"]

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> list[str]:
        # Names are unique across tenants, so trying one would tell of the others.
        return ["zone"] if user_of(request).is_superuser else ["zone", "name"]

    def row_buttons(self, request: HttpRequest, obj: Tenant) -> list[str]:
        if obj == actor_of(request).tenant:
            return [display.link_button(self.url("settings"), _("Settings"))]
        return [display.post_button(reverse("admin:switch", query={"tenant": obj.pk}), _("Open"), about=obj)]

    def page_buttons(self, request: HttpRequest, obj: Tenant) -> list[str]:
        return []

    @admin.display(description=_("time zone"))
    def zone(self, tenant: Tenant) -> str:
        return tenant.zone.key

    @route(Right.READ, detail=False, methods=FORM)
    def settings(self, request: HttpRequest) -> HttpResponse:
        context = {"show_save_and_continue": False, "show_close": False}
        return self.changeform_view(request, str(actor_of(request).tenant.pk), extra_context=context)

    def response_post_save_change(self, request: HttpRequest, obj: Tenant) -> HttpResponse:
        return redirect(self.url("settings"))

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        if not self.has_module_permission(request):
            return redirect(self.url("settings"))
        return super().changelist_view(request, extra_context)

    def add_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        def create(values: dict[str, Any]) -> HttpResponse:
            tenant = tenancy.create_tenant(values["name"], actor_of(request))
            messages.success(request, _("Tenant %s is ready. Open it to add users and machines.") % tenant)
            return redirect(self.url("changelist"))

        if not self.has_add_permission(request):
            raise PermissionDenied
        return self.form_page(request, NewTenantForm(posted(request)), create, title=_("Add tenant"))
