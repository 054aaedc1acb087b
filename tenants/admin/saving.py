"""Add, edit and delete pages. They only parse: a service validates, saves and audits."""

from typing import Any

from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse

from tenants import editing
from tenants.admin.base import ScopedAdmin
from tenants.admin.forms import EditorForm, ServiceForm
from tenants.admin.workspace import actor_of
from tenants.models import Scoped


class SavingAdmin(ScopedAdmin):
    """Pages whose `save_model` and `delete_model` call a service."""

    delete_confirmation_template = delete_selected_confirmation_template = "tenants/delete.html"
    deletion_note: Any = ""  # what goes with a row, and what stays

    def get_form(self, request: HttpRequest, *args: Any, **kwargs: Any) -> type[ServiceForm]:
        form = super().get_form(request, *args, **kwargs)  # a new class on every call
        form.actor, form.refusal = actor_of(request), getattr(request, "refusal", None)
        return form

    def changeform_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        try:
            return super().changeform_view(request, *args, **kwargs)
        except ValidationError as refusal:
            request.refusal = refusal  # type: ignore[attr-defined]
            return super().changeform_view(request, *args, **kwargs)

    def save_related(self, *args: Any) -> None:
        """The service has stored the relations."""

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> tuple[Any, ...]:
        # Django would list related rows of every folder. The service knows what stands in the way.
        request.deletion_note = self.deletion_note  # type: ignore[attr-defined]
        return [], {}, set(), []

    def delete_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        view = super().delete_view
        return self.reporting_refusal(request, lambda: view(request, *args, **kwargs))

    @transaction.atomic
    def delete_queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> None:
        for obj in queryset.order_by("pk"):
            self.delete_model(request, obj)

    def _leave_to_audit(self, *args: Any, **kwargs: Any) -> None:
        """The service writes the audit entry, so Django's own log stays empty."""

    log_addition = log_change = log_deletions = _leave_to_audit


class EditorAdmin(SavingAdmin):
    """Pages for a model that has an editor."""

    form = EditorForm

    def get_fieldsets(self, request: HttpRequest, obj: Scoped | None = None) -> list[Any]:
        fieldsets = super().get_fieldsets(request, obj)
        for _title, options in fieldsets:
            options["fields"] = [name for name in options["fields"] if name != "seen"]
        if obj is not None and self.has_change_permission(request, obj):
            fieldsets.append((None, {"fields": ["seen"], "classes": ["hidden"]}))
        return fieldsets

    def save_model(self, request: HttpRequest, obj: Scoped, form: EditorForm, change: bool) -> None:
        seen = form.cleaned_data.get("seen") or None
        editing.editor_for(self.model).save(form.actor, obj, form.values(), seen=seen)

    def delete_model(self, request: HttpRequest, obj: Scoped) -> None:
        editing.delete(actor_of(request), obj)
