"""Lists that auditors search: the API's own filters as a form above the rows, and a CSV of the result."""

from dataclasses import replace
from typing import Any, ClassVar

from django import forms
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils.translation import gettext as _
from django_filters import FilterSet
from unfold.views import ChangeList

from tenants.admin import display
from tenants.admin.base import ShowingAdmin
from tenants.admin.routes import by_id
from tenants.admin.workspace import actor_of, require_workspace
from tenants.models import Folder

# In an export's address: the id of the folder that its page listed, or nothing for all folders.
FOLDER_LISTED = "folder_listed"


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
        self.notices = self.model_admin.list_notices(request)
        self.model_admin.prepare_form(request, self.search.form)
        return self.search.qs


class SearchedAdmin(ShowingAdmin):
    """A subclass has an `export` route, which writes `self.search(request).qs`."""

    filterset_class: ClassVar[type[FilterSet]]
    unlisted_filters: ClassVar[tuple[str, ...]] = ()  # set by links only, and good for all folders
    list_before_template = "tenants/search_form.html"
    ordering: Any = ("-id",)
    sortable_by = ()
    actions = None

    def get_changelist(self, request: HttpRequest, **kwargs: Any) -> type[ChangeList]:
        return SearchedList

    def search(self, request: HttpRequest, rows: QuerySet[Any] | None = None) -> Any:
        search = self.filterset_class(request.GET, self.get_queryset(request) if rows is None else rows)
        if not search.is_valid():  # a filter that was mistyped must not pass for a search that found all
            search.queryset = search.queryset.none()
        return search

    def filter_choices(self, request: HttpRequest) -> dict[str, Any]:
        """For filters to be offered as lists: values with their labels, by the filter's name."""
        return {}

    def prepare_form(self, request: HttpRequest, form: forms.BaseForm) -> None:
        use_pickers(form)
        for name, choices in self.filter_choices(request).items():
            form.fields[name].widget = forms.Select(choices=choices.items())
        for name, field in form.fields.items():
            if name in self.unlisted_filters:
                field.widget = forms.HiddenInput()
            elif isinstance(field.widget, forms.Select):
                field.widget.choices = [("", _("Any")), *(each for each in field.widget.choices if each[0])]

    def folder_listed(self, request: HttpRequest) -> Folder | None:
        """The folder that narrows the list and its export, if one does."""
        if self._follows_a_link(request):
            return None  # The page that the link stands on showed every folder's rows.
        if (named := request.GET.get(FOLDER_LISTED)) is not None:
            return by_id(actor_of(request).visible(Folder.objects.all()), named) if named else None
        return require_workspace(request).folder

    def list_notices(self, request: HttpRequest) -> list[Any]:
        """What the reader must know about the rows, and the form does not show."""
        if self._follows_a_link(request) and require_workspace(request).folder:
            return [_("This search covers all your folders, whichever one is chosen in the menu.")]
        return []

    def list_buttons(self, request: HttpRequest) -> list[str]:
        # Another tab may have switched folders by the time that the button is pressed.
        query, folder = request.GET.copy(), self.folder_listed(request)
        query[FOLDER_LISTED] = str(folder.pk) if folder else ""
        return [display.link_button(f"{self.url('export')}?{query.urlencode()}", _("Export CSV"))]

    def _follows_a_link(self, request: HttpRequest) -> bool:
        return any(request.GET.get(name) for name in self.unlisted_filters)

    def _in_reach(self, request: HttpRequest, rows: QuerySet[Any]) -> QuerySet[Any]:
        rows = actor_of(request).visible(rows)
        if request.path not in (self.url("changelist"), self.url("export")):
            return rows
        return replace(require_workspace(request), folder=self.folder_listed(request)).narrow(rows)
