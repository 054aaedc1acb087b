"""Pages by key: each starts after the last row of the one before, so that depth costs nothing."""

from typing import Any

from django.core import signing
from django.db.models import F, Q, QuerySet
from django.utils.translation import gettext as _
from rest_framework import exceptions, serializers
from rest_framework.pagination import BasePagination
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.utils.urls import replace_query_param

PAGE_SIZE = 100
MAX_PAGE_SIZE = 1000
PARAMETERS = ("cursor", "page_size", "ordering")


class Pages(BasePagination):
    """A view offers `ordering_fields` beside the id, and may have a default `ordering` of its own.

    With `narrow_to_page(rows, ordering, count)`, it can apply a filter that is quicker for knowing the page.
    """

    ordering = "-id"

    def paginate_queryset(self, queryset: Any, request: Request, view: Any = None) -> list[Any]:
        size, ordering, cursor = self._asked(request, view)
        rows = _in_order(queryset, ordering)
        signer = signing.Signer(salt=f"{queryset.model._meta.label} {ordering}")
        if cursor:
            rows = _after(rows, ordering, *_read_cursor(signer, cursor))
        if narrow := getattr(view, "narrow_to_page", None):
            rows = narrow(rows, ordering, size + 1)
        page = list(rows[: size + 1])
        self.next = None
        if len(page) > size:
            last = page[size - 1]
            value = getattr(last, ordering.removeprefix("-"))
            cursor = signer.sign_object([None if value is None else str(value), last.pk])
            self.next = replace_query_param(request.build_absolute_uri(), "cursor", cursor)
        return page[:size]

    def get_paginated_response(self, data: Any) -> Response:
        return Response({"results": data, "next": self.next})

    def get_paginated_response_schema(self, schema: dict[str, Any]) -> dict[str, Any]:
        link = {"type": "string", "nullable": True, "description": "The URL of the next page, or null."}
        return {
            "type": "object",
            "required": ["results", "next"],
            "properties": {"results": schema, "next": link},
        }

    def get_schema_operation_parameters(self, view: Any) -> list[dict[str, Any]]:
        schemas: dict[str, dict[str, Any]] = {
            "cursor": {"type": "string", "description": "Comes in `next`."},
            "page_size": {"type": "integer", "minimum": 1, "maximum": MAX_PAGE_SIZE, "default": PAGE_SIZE},
            "ordering": {"type": "string", "enum": self._orderings(view), "default": self._default(view)},
        }
        return [{"name": name, "in": "query", "schema": schema} for name, schema in schemas.items()]

    def _asked(self, request: Request, view: Any) -> tuple[int, str, str]:
        too_many = _("A page holds at most 1,000 rows.")
        query: Any = serializers.Serializer(data=request.query_params)
        query.fields["page_size"] = serializers.IntegerField(
            min_value=1, max_value=MAX_PAGE_SIZE, default=PAGE_SIZE, error_messages={"max_value": too_many}
        )
        query.fields["ordering"] = serializers.ChoiceField(
            self._orderings(view),
            default=self._default(view),
            error_messages={"invalid_choice": _("Order by one of %s.") % ", ".join(self._orderings(view))},
        )
        query.is_valid(raise_exception=True)
        asked = query.validated_data
        return asked["page_size"], asked["ordering"], request.query_params.get("cursor", "")

    def _default(self, view: Any) -> str:
        return getattr(view, "ordering", self.ordering)

    def _orderings(self, view: Any) -> list[str]:
        names = ["id", self._default(view).removeprefix("-"), *getattr(view, "ordering_fields", ())]
        return [sign + name for name in dict.fromkeys(names) for sign in ("", "-")]


def _read_cursor(signer: signing.Signer, cursor: str) -> list[Any]:
    try:
        return signer.unsign_object(cursor)
    except signing.BadSignature:
        message = _("This is not a cursor of this list and ordering. Follow `next` as it is.")
        raise exceptions.ValidationError({"cursor": message}) from None


def _in_order(rows: QuerySet[Any], ordering: str) -> QuerySet[Any]:
    """Ties go by id, and rows without a value come last."""
    name, falling = ordering.removeprefix("-"), ordering.startswith("-")
    # Saying where nulls go would keep PostgreSQL from using an index on a column that has none.
    nulls_last = rows.model._meta.get_field(name).null or None
    keys = [F(name).desc(nulls_last=nulls_last) if falling else F(name).asc(nulls_last=nulls_last)]
    return rows.order_by(*keys, *([] if name == "id" else ["-id" if falling else "id"]))


def _after(rows: QuerySet[Any], ordering: str, value: str | None, pk: int) -> QuerySet[Any]:
    name, beyond = ordering.removeprefix("-"), "lt" if ordering.startswith("-") else "gt"
    later_id, empty = Q(**{f"id__{beyond}": pk}), Q(**{f"{name}__isnull": True})
    if name == "id":
        return rows.filter(later_id)
    if value is None:
        return rows.filter(empty, later_id)
    later = Q(**{f"{name}__{beyond}e": value}) & (Q(**{f"{name}__{beyond}": value}) | later_id)
    return rows.filter(later | empty if rows.model._meta.get_field(name).null else later)
