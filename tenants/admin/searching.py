"""Lists that auditors search: the API's own filters as a form above the rows, and a CSV of the result."""

from typing import Any, ClassVar

from django import forms
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils.translation import gettext as _
from django_filters import FilterSet
from unfold.views import ChangeList

from tenants.admin import display
from tenants.admin.base import ShowingAdmin
from tenants.admin.workspace import require_workspace


def use_pickers(form: forms.BaseForm) -> None:
    for field in form.fields.values():
        if isinstance(field, forms.DateTimeField):
            field.widget = forms.DateTimeInput({"type": "datetime-local", "step": 1}, "%Y-%m-%dT%H:%M:%S")
        elif isinstance(field, forms.DateField):
            field.widget = forms.DateInput({"type": "date"}, "%Y-%m-%d")


class SearchedList(ChangeList):
    def get_filters(self, request: HttpRequest) -> tuple[Any, ...]:
        """Django's own filters have no part here."""
        return [], False, {}, False, False

    def get_queryset(self, request: HttpRequest, *args: Any) -> QuerySet[Any]:
        self.search = self.model_admin.search(request, super().get_queryset(request, *args))
        self.model_admin.dress(request, self.search.form)
        return self.search.qs


class SearchedAdmin(ShowingAdmin):
    """A subclass has an `export` route, which writes `self.search(request).qs`."""

    filterset_class: ClassVar[type[FilterSet]]
    unlisted_filters: ClassVar[tuple[str, ...]] = ()  # set by links only
    list_before_template = "tenants/search_form.html"
    ordering: Any = ("-id",)
    sortable_by = ()
    actions = None

    def get_changelist(self, request: HttpRequest, **kwargs: Any) -> type[ChangeList]:
        return SearchedList

    def search(self, request: HttpRequest, rows: QuerySet[Any] | None = None) -> Any:
        search = self.filterset_class(request.GET, self.listed(request) if rows is None else rows)
        if not search.is_valid():  # a filter that was mistyped must not pass for a search that found all
            search.queryset = search.queryset.none()
        return search

    def filter_choices(self, request: HttpRequest) -> dict[str, Any]:
        """For filters to be offered as lists: values with their labels, by the filter's name."""
        return {}

    def dress(self, request: HttpRequest, form: forms.BaseForm) -> None:
        use_pickers(form)
        for name, choices in self.filter_choices(request).items():
            form.fields[name].widget = forms.Select(choices=choices.items())
        for name, field in form.fields.items():
            if name in self.unlisted_filters:
                field.widget = forms.HiddenInput()
            elif isinstance(field.widget, forms.Select):
                field.widget.choices = [("", _("Any")), *(each for each in field.widget.choices if each[0])]

    def listed(self, request: HttpRequest) -> QuerySet[Any]:
        """The list's rows, for an export of them: narrowed by the folder switcher too."""
        return require_workspace(request).narrow(self.get_queryset(request))

    def list_buttons(self, request: HttpRequest) -> list[str]:
        return [display.link_button(f"{self.url('export')}?{request.GET.urlencode()}", _("Export CSV"))]
