"""The export of the items that a filter finds."""

from typing import Any

from django.http import StreamingHttpResponse
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework.decorators import action
from rest_framework.request import Request

from core.xlsx_export import CONTENT_TYPE
from queues.export.download import Format, download


class ExportRoutes:
    query_parameters: tuple[str, ...] = ()

    @extend_schema(
        parameters=[OpenApiParameter("format", str, enum=Format.values, default=Format.CSV.value)],
        responses={(200, "text/csv"): str, (200, CONTENT_TYPE): OpenApiTypes.BINARY},
        filters=True,
    )
    @action(detail=False, pagination_class=None, query_parameters=("format",))
    def export(self: Any, request: Request) -> StreamingHttpResponse:
        """The filtered items, oldest first, with a column for each field of their content and output."""
        items = self.filter_queryset(self.get_queryset())
        accepted = Format.XLSX if request.headers.get("Accept") == CONTENT_TYPE else Format.CSV
        return download(self.actor, items, request.query_params.get("format") or accepted)
