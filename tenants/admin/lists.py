"""Filters and paging of list pages."""

from typing import Any

from django.contrib.admin import FieldListFilter, RelatedFieldListFilter
from django.core.paginator import Paginator
from django.http import HttpRequest
from django.utils.functional import cached_property

from tenants.admin.workspace import actor_of

COUNTED_AHEAD = 10_000


def count_up_to(rows: Any, cap: int = COUNTED_AHEAD) -> int:
    return rows.order_by().values("pk")[:cap].count()


def rough_count(rows: Any) -> str:
    """A count for people to read, which stops at a cap: 12, or 10,000+."""
    count = count_up_to(rows)
    return f"{count:,}{'+' if count == COUNTED_AHEAD else ''}"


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

    def __init__(self, rows: Any, per_page: int, page: int) -> None:
        super().__init__(rows, per_page)
        self.rows, self.cap = rows, (page - 1) * per_page + COUNTED_AHEAD

    @cached_property
    def count(self) -> int:
        return count_up_to(self.rows, self.cap)

    @property
    def capped(self) -> bool:
        return self.count == self.cap
