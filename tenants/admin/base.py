"""The base of every admin page: it scopes rows, choices and routes to what the user may see and do."""

from collections.abc import Callable
from typing import Any

from django import forms
from django.contrib import messages
from django.core.exceptions import PermissionDenied, ValidationError
from django.db import models
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.template.response import TemplateResponse
from django.urls import URLPattern, path, reverse
from django.utils.decorators import method_decorator
from django.utils.text import capfirst
from django.utils.translation import gettext as _
from django.views.decorators.http import require_http_methods, require_safe
from timezone_field import TimeZoneField

from tenants import audit, editing
from tenants.access.rights import Right
from tenants.admin import approval, bulk, display, session
from tenants.admin.fields import JsonField, ZoneField
from tenants.admin.forms import show_refusal
from tenants.admin.lists import ListAdmin
from tenants.admin.routes import Route, go_back
from tenants.admin.workspace import actor_of, workspace_of
from tenants.models import DEFAULT_FOLDER, AuditEntry, Folder, Scoped

FIELD_CLASSES: dict[type, type[forms.Field]] = {models.JSONField: JsonField, TimeZoneField: ZoneField}


class ScopedAdmin(ListAdmin):
    """A model without an editor is read-only here, but for its routes."""

    def page_buttons(self, request: HttpRequest, obj: Any) -> list[str]:
        """Buttons at the top of an object's page."""
        return self.row_buttons(request, obj)

    def allows(self, request: HttpRequest, right: Right, obj: Scoped | None = None) -> bool:
        workspace = workspace_of(request)
        if workspace is None:
            return False
        if obj is not None:
            return workspace.actor.can(right, obj)
        if self.model.folder_path is None and right is not Right.READ:
            return workspace.actor.has_everywhere(right)
        return workspace.actor.has_anywhere(right)

    def has_module_permission(self, request: HttpRequest) -> bool:
        return self.has_view_permission(request)

    def has_view_permission(self, request: HttpRequest, obj: Scoped | None = None) -> bool:
        return self.allows(request, self.model.read_right, obj)

    def has_change_permission(self, request: HttpRequest, obj: Scoped | None = None) -> bool:
        return editing.has_editor(self.model) and self.allows(request, self.model.write_right, obj)

    def has_add_permission(self, request: HttpRequest) -> bool:
        return self.has_change_permission(request)

    def has_delete_permission(self, request: HttpRequest, obj: Scoped | None = None) -> bool:
        return self.has_change_permission(request, obj)

    def has_operate_permission(self, request: HttpRequest, obj: Scoped | None = None) -> bool:
        return self.allows(request, Right.OPERATE, obj)

    def get_queryset(self, request: HttpRequest) -> QuerySet[Any]:
        return self._in_reach(request, super().get_queryset(request))

    def ids_in_reach(self, request: HttpRequest, model: Any) -> list[int]:
        """The ids of the rows of `model` that this page covers.

        Filtering a long table by these ids, and not by a join, lets the database read it from an index.
        """
        return list(self._in_reach(request, model.objects.order_by()).values_list("pk", flat=True))

    def _in_reach(self, request: HttpRequest, rows: QuerySet[Any]) -> QuerySet[Any]:
        rows = actor_of(request).visible(rows)
        workspace, page = workspace_of(request), request.resolver_match
        # The folder switcher narrows lists only, so that links into other folders still open.
        if workspace and page and str(page.url_name).endswith("_changelist") and self.model is not Folder:
            return workspace.narrow(rows)
        return rows

    def find(self, request: HttpRequest, object_id: str) -> Any:
        if not self.has_view_permission(request):
            raise PermissionDenied
        row = self.get_object(request, object_id)
        if row is None:
            raise Http404
        return row

    def render_change_form(self, request: HttpRequest, context: Any, *args: Any, **kwargs: Any) -> Any:
        if obj := context.get("original"):
            context["buttons"] = [*self.page_buttons(request, obj), *self.history_button(request, obj)]
        context["show_save_and_add_another"] = False
        return super().render_change_form(request, context, *args, **kwargs)

    def history_button(self, request: HttpRequest, obj: Scoped) -> list[str]:
        if not self.admin_site.is_registered(AuditEntry) or isinstance(obj, AuditEntry):
            return []
        if not self.allows(request, Right.AUDIT, obj):
            return []
        about = {name: value for name, value in audit.pointer_to(obj).items() if name != "object_name"}
        return [
            display.link_button(reverse("admin:tenants_auditentry_changelist", query=about), _("History"))
        ]

    def formfield_for_dbfield(self, db_field: Any, request: HttpRequest, **kwargs: Any) -> Any:
        if own_class := FIELD_CLASSES.get(type(db_field)):
            words = {"label": capfirst(db_field.verbose_name), "help_text": db_field.help_text}
            return own_class(**{"required": not db_field.blank, **words, **kwargs})
        if db_field.many_to_many:
            kwargs.setdefault("widget", forms.CheckboxSelectMultiple({"class": "checks"}))
        field = super().formfield_for_dbfield(db_field, request, **kwargs)
        if isinstance(field, forms.ModelChoiceField):
            field.widget = getattr(field.widget, "widget", field.widget)  # without Django's pop-up links
            right = self.model.write_right if db_field.name == "folder" else None
            field.queryset = self.choices_of(request, field.queryset, right)
            field.error_messages["invalid_choice"] = _(
                "What you chose no longer exists, or is not open to you. It is no longer chosen."
            )
            if db_field.blank and field.empty_label:
                field.empty_label = _("None")
        elif isinstance(db_field, models.TextField) and field is not None:
            field.widget.attrs["rows"] = 2
        return field

    def choices_of(self, request: HttpRequest, rows: Any, right: Right | None = None) -> QuerySet[Any]:
        return actor_of(request).visible(rows, right).select_related()

    def get_changeform_initial_data(self, request: HttpRequest) -> dict[str, Any]:
        workspace = workspace_of(request)
        writable = actor_of(request).visible(Folder.objects.all(), self.model.write_right)
        shared = writable.filter(name=DEFAULT_FOLDER)
        folder = (workspace and workspace.folder) or shared.first() or writable.first()
        return {"folder": folder, **super().get_changeform_initial_data(request)}

    def get_readonly_fields(self, request: HttpRequest, obj: Scoped | None = None) -> list[str]:
        names = list(super().get_readonly_fields(request, obj))
        if obj is not None and editing.has_editor(self.model):
            editor = editing.editor_for(self.model)
            names += [name for name in editor.fixed if name in editor.fields_of(obj)]
        return names

    def get_fieldsets(self, request: HttpRequest, obj: Scoped | None = None) -> list[Any]:
        hidden = () if obj is None or self.allows(request, Right.READ_DATA, obj) else self.data_fields
        return [
            (title, {**options, "fields": [name for name in options["fields"] if name not in hidden]})
            for title, options in super().get_fieldsets(request, obj)
        ]

    def get_urls(self) -> list[URLPattern]:
        marked = {name: getattr(getattr(type(self), name), "route", None) for name in dir(type(self))}
        ours = [
            path(
                f"<int:pk>/{name}/" if route.detail else f"{name}/",
                self.admin_site.admin_view(self._guard(getattr(self, name), route)),
                name=f"{self.opts.app_label}_{self.opts.model_name}_{name}",
            )
            for name, route in marked.items()
            if isinstance(route, Route)
        ]
        # Django's history page shows its own log, which stays empty: the audit log takes its place.
        return ours + [url for url in super().get_urls() if not str(url.name).endswith("_history")]

    def url(self, name: str, *args: Any) -> str:
        return reverse(f"admin:{self.opts.app_label}_{self.opts.model_name}_{name}", args=args)

    def render(self, request: HttpRequest, template: str, **context: Any) -> TemplateResponse:
        shell = {**self.admin_site.each_context(request), "opts": self.opts}
        return TemplateResponse(request, template, shell | context)

    def show_secret(self, request: HttpRequest, template: str, **context: Any) -> TemplateResponse:
        """The one page that shows a new key, token or secret. Reloading it does not make another."""
        session.note_secret_shown(request, back=self.url("changelist"))
        return self.render(request, template, shows_secret=True, **context)

    def form_page(
        self,
        request: HttpRequest,
        form: forms.BaseForm,
        act: Callable[[dict[str, Any]], HttpResponse],
        template: str = "tenants/form_page.html",
        **context: Any,
    ) -> HttpResponse:
        """Show a form, under a `title` and above a `submit` label, until `act` accepts its values."""
        if form.is_valid():
            try:
                return approval.or_request(request, lambda: act(form.cleaned_data))
            except ValidationError as refusal:
                show_refusal(form, refusal)
        return self.render(request, template, form=form, **context)

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        if request.method == "POST" and hasattr(getattr(self, request.POST.get("action", ""), None), "bulk"):
            return self.reporting_refusal(request, lambda: bulk.respond(self, request))
        view = super().changelist_view
        return self.reporting_refusal(request, lambda: view(request, extra_context))

    def confirm(self, selection: bulk.Selection) -> HttpResponse:
        """The page that asks before a bulk action."""
        page = bulk.confirmation(selection, list(selection.rows()))
        return self.render(selection.request, "tenants/confirm.html", **page)

    def has_outgrown(self, selection: bulk.Selection) -> bool:
        """Whether a confirmed bulk action would do more than its page showed."""
        return False

    def _guard(self, view: Callable[..., HttpResponse | None], route: Route) -> Callable[..., HttpResponse]:
        @require_http_methods(list(route.methods))
        def guarded(request: HttpRequest, pk: int | None = None) -> HttpResponse:
            if not self.allows(request, route.right):
                raise PermissionDenied
            objects = [get_object_or_404(self.get_queryset(request), pk=pk)] if route.detail else []
            if not self.allows(request, route.right, *objects):
                raise PermissionDenied
            return self.reporting_refusal(request, lambda: view(request, *objects))

        guarded.route, guarded.model_admin = route, self  # type: ignore[attr-defined]
        return guarded

    def reporting_refusal(self, request: HttpRequest, act: Callable[[], HttpResponse | None]) -> HttpResponse:
        try:
            response = approval.or_request(request, act)
        except ValidationError as refusal:
            messages.error(request, " ".join(refusal.messages))
            response = None
        return go_back(request, self.url("changelist")) if response is None else response


class ShowingAdmin(ScopedAdmin):
    """A row has a page of its own, in place of Django's form."""

    @method_decorator(require_safe)
    def change_view(self, request: HttpRequest, object_id: str, *args: Any, **kwargs: Any) -> HttpResponse:
        return self.show(request, self.find(request, object_id))

    def show(self, request: HttpRequest, row: Any) -> HttpResponse:
        return super().change_view(request, str(row.pk))
