"""List pages: their buttons, filters and paging."""

from collections.abc import Iterable
from typing import Any, ClassVar

from django.contrib.admin import FieldListFilter, RelatedFieldListFilter, ShowFacets
from django.contrib.admin.views.main import PAGE_VAR
from django.core.paginator import Paginator
from django.db import models
from django.db.models import Count, Q
from django.forms import Media
from django.http import HttpRequest, HttpResponse
from django.utils.functional import cached_property
from django.utils.text import capfirst, smart_split, unescape_string_literal
from django.utils.translation import gettext as _
from unfold.admin import ModelAdmin

from core.db import text_search
from tenants.admin import display
from tenants.admin.workspace import actor_of

COUNTED_AHEAD = 10_000


def count_up_to(rows: Any, cap: int = 0) -> int:
    """Counting stops at `cap`, or else at COUNTED_AHEAD."""
    return rows.order_by().values("pk")[: cap or COUNTED_AHEAD].count()


def counts_among_first(rows: Any, field: str, values: Iterable[str]) -> dict[str, str]:
    """How many of the first rows have each value: 12, or 12+ if there are more rows than were counted."""
    tallies = {value: Count(field, filter=Q(**{field: value})) for value in values}
    counts = rows.values(field)[:COUNTED_AHEAD].aggregate(**tallies)
    more = "+" if sum(counts.values()) == COUNTED_AHEAD else ""
    return {value: f"{count:,}{more}" for value, count in counts.items()}


def rough_count(rows: Any, cap: int = 0) -> str:
    return spell_count(count_up_to(rows, cap), cap)


def spell_count(count: int, cap: int = 0) -> str:
    """A count that may have stopped at the cap: 12, or 10,000+."""
    return f"{count:,}{'+' if count == (cap or COUNTED_AHEAD) else ''}"


class ScopedFilter(RelatedFieldListFilter):
    """Offers only what the user may see. Any relation named in `list_filter` gets it."""

    def field_choices(self, field: Any, request: HttpRequest, model_admin: Any) -> list[Any]:
        rows = actor_of(request).visible(field.related_model._default_manager.select_related())
        return [(row.pk, str(row)) for row in rows]

    def has_output(self) -> bool:
        # Django drops a filter that has one choice, even when the address asks for another.
        return bool(self.used_parameters) or super().has_output()


FieldListFilter.register(lambda field: bool(field.remote_field), ScopedFilter, take_priority=True)


class CappedPaginator(Paginator):
    """Counts only some way past the page shown, so that a list costs the same however long it is."""

    template_name = "tenants/pages.html"

    def __init__(self, rows: Any, per_page: int, page: str) -> None:
        """`page` is the number in the address."""
        super().__init__(rows, per_page)
        before = max(0, int(page[:9]) - 1) if page.isdecimal() else 0
        self.rows, self.cap = rows, before * per_page + COUNTED_AHEAD

    @cached_property
    def count(self) -> int:
        return count_up_to(self.rows, self.cap)

    @property
    def capped(self) -> bool:
        return self.count == self.cap

    @property
    def spelled_count(self) -> str:
        return spell_count(self.count, self.cap)


class ListAdmin(ModelAdmin):
    """The list page of a ScopedAdmin."""

    data_fields: ClassVar[tuple[str, ...]] = ()  # left out for those who may not read data
    show_full_result_count = False
    show_facets = ShowFacets.NEVER
    list_per_page = 50
    list_fullwidth = True
    list_refresh_seconds = 0  # above 0, the list keeps itself up to date
    counted_as: Any = ""  # the noun after the number of rows, where the title is no plural
    nouns: tuple[Any, Any] | None = None  # one row and several, where shorter than the model's names
    numbered = False  # whether rows are known by their number, so that a search for 12 means #12 too
    empty_title: Any = ""
    empty_text: Any = ""  # what an empty list says
    empty_value_display = display.NOTHING

    def row_buttons(self, request: HttpRequest, obj: Any) -> list[str]:
        """Buttons at the end of a list's row."""
        return []

    def list_buttons(self, request: HttpRequest) -> list[str]:
        """Buttons at the top of the list, beside Add."""
        return []

    def prepare_rows(self, request: HttpRequest, rows: list[Any]) -> None:
        """Attach to a page of rows what its columns need, with one query for them all."""

    def get_changelist_instance(self, request: HttpRequest) -> Any:
        page = super().get_changelist_instance(request)
        self.prepare_rows(request, list(page.result_list))
        page.filters_in_force = lambda: _filters_in_force(page)
        return page

    def get_search_results(self, request: HttpRequest, queryset: Any, search_term: str) -> tuple[Any, bool]:
        if not (fields := self.get_search_fields(request)):
            return queryset, False
        words = map(_unquoted, smart_split(search_term))
        return text_search.matching(queryset, fields, words, bare_numbers=self.numbered), False

    def get_list_display(self, request: HttpRequest) -> list[Any]:
        def buttons(obj: Any) -> str:
            return display.button_row(self.row_buttons(request, obj))

        buttons.short_description = _("Actions")  # type: ignore[attr-defined]
        has_buttons = type(self).row_buttons is not ListAdmin.row_buttons
        return [*super().get_list_display(request), *[buttons] * has_buttons]

    def get_paginator(self, request: HttpRequest, queryset: Any, per_page: int, *args: Any) -> Any:
        return CappedPaginator(queryset, per_page, request.GET.get(PAGE_VAR, ""))

    def lookup_allowed(self, lookup: str, value: str, request: HttpRequest | None = None) -> bool:
        # Filtering by a field in the address would give its values away, one guess at a time.
        secret = {field.name for field in self.opts.fields if _is_private(field)}.union(self.data_fields)
        return lookup.split("__")[0] not in secret and super().lookup_allowed(lookup, value, request)

    def _bulk_actions(self, request: HttpRequest) -> dict[str, Any]:
        actions = {
            name: getattr(getattr(self, name), "bulk", {"label": label})
            for _function, name, label in self.get_actions(request).values()
        }
        return dict(sorted(actions.items(), key=lambda pair: getattr(pair[1], "danger", False)))

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        ours = {
            "title": capfirst(self.opts.verbose_name_plural),
            "buttons": lambda: self.list_buttons(request),
            "bulk_actions": self._bulk_actions(request),
            "media": Media(),  # selection.js takes the place of Django's scripts.
        }
        return super().changelist_view(request, ours | (extra_context or {}))


def _filters_in_force(page: Any) -> list[dict[str, Any]]:
    """The filters in use, each with its title, its choice, and the address of the list without it."""
    return [
        {"title": spec.title, "chosen": choice["display"], "without": without}
        for spec in page.filter_specs
        if any(name in page.params for name in spec.expected_parameters())
        for without in [page.get_query_string(remove=spec.expected_parameters())]
        for choice in spec.choices(page)
        if choice["selected"]
    ]


def _unquoted(word: str) -> str:
    is_quoted = len(word) > 1 and word[0] == word[-1] and word[0] in "\"'"
    return unescape_string_literal(word) if is_quoted else word


def _is_private(field: Any) -> bool:
    is_text = isinstance(field, models.CharField | models.TextField | models.BinaryField)
    return isinstance(field, models.JSONField) or (is_text and not field.editable and not field.choices)
