"""Add, edit and delete pages. They only parse: a service validates, saves and audits."""

from functools import partial
from typing import Any

from django.core.exceptions import ValidationError
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseRedirect
from django.utils.translation import gettext as _

from core.errors import Conflict
from tenants import editing
from tenants.admin import approval, merging
from tenants.admin.deleting import DeletingAdmin
from tenants.admin.forms import EditorForm, ServiceForm
from tenants.admin.workspace import actor_of
from tenants.models import Scoped

DELETED = "deleted"  # In the address of an add page, it marks the edit of something that is gone.


class SavingAdmin(DeletingAdmin):
    """Pages whose `save_model` and `delete_model` call a service."""

    def get_form(self, request: HttpRequest, *args: Any, **kwargs: Any) -> type[ServiceForm]:
        form = super().get_form(request, *args, **kwargs)  # a new class on every call
        form.actor, form.refusal = actor_of(request), getattr(request, "refusal", None)
        return form

    def get_fieldsets(self, request: HttpRequest, obj: Any = None) -> list[Any]:
        fieldsets = super().get_fieldsets(request, obj)
        for _title, options in fieldsets:
            options["fields"] = [name for name in options["fields"] if name != "seen"]
        if obj is not None and self.has_change_permission(request, obj):
            fieldsets.append((None, {"fields": ["seen"], "classes": ["hidden"]}))
        return fieldsets

    def changeform_view(
        self, request: HttpRequest, object_id: str | None = None, *args: Any, **kwargs: Any
    ) -> HttpResponse:
        view = partial(super().changeform_view, request, object_id, *args, **kwargs)
        if request.method == "POST" and object_id and self.get_object(request, object_id) is None:
            return self._offer_to_add_again(request)
        if DELETED in request.GET and request.POST.get("seen"):
            text = _("This was deleted while you were editing it. Save to add it again, as you typed it.")
            _refuse(request, Conflict(text), seen="")
            return view()
        if object_id and self._is_stale(request, object_id):
            # Before the form's own checks, which would take the old values of other fields for edits.
            self._merge(request, self.find(request, object_id))
            return view()
        try:
            return approval.or_request(request, view)
        except ValidationError as refusal:
            if getattr(refusal, "code", None) == "stale" and object_id:
                self._merge(request, self.find(request, object_id))
            else:
                _refuse(request, refusal)
            return view()

    def _offer_to_add_again(self, request: HttpRequest) -> HttpResponse:
        if not self.has_add_permission(request):
            raise Http404
        return HttpResponseRedirect(f"{self.url('add')}?{DELETED}", preserve_request=True)

    def _is_stale(self, request: HttpRequest, object_id: str) -> bool:
        """Whether someone has saved since the form was opened. The service checks again, under a lock."""
        seen = merging.fingerprint_in(request.POST.get("seen", ""))
        obj = seen and self.get_object(request, object_id)
        if not (obj and self.has_change_permission(request, obj)):
            return False
        return seen != self.get_form(request, obj, change=True)(instance=obj).fingerprint()

    def _merge(self, request: Any, obj: Any) -> None:
        current = self.get_form(request, obj, change=True)(instance=obj)
        request.POST, request.their_changes = merging.merge(current, request.POST)
        text = _(
            "Someone else changed this after you opened it, so nothing was saved yet. "
            "The form has their changes and yours. Check it, and save again."
        )
        _refuse(request, Conflict(text))

    def save_related(self, *args: Any) -> None:
        """The service has stored the relations."""

    def _leave_to_audit(self, *args: Any, **kwargs: Any) -> None:
        """The service writes the audit entry, so Django's own log stays empty."""

    log_addition = log_change = _leave_to_audit


class EditorAdmin(SavingAdmin):
    """Pages for a model that has an editor."""

    form = EditorForm

    def save_model(self, request: HttpRequest, obj: Scoped, form: EditorForm, change: bool) -> None:
        editing.editor_for(self.model).save(form.actor, obj, form.values(), seen=form.fingerprint_seen())

    def delete_model(self, request: HttpRequest, obj: Scoped) -> None:
        editing.delete(actor_of(request), obj)


def _refuse(request: Any, refusal: ValidationError, **values: str) -> None:
    """Have the form that is built next show this refusal, and these values in place of those sent."""
    request.refusal, request.POST = refusal, request.POST.copy()
    for name, value in values.items():
        request.POST[name] = value
