"""Filters of lists. A filter that is misspelt, or given a bad value, is refused rather than ignored."""

import re
from typing import Any

import django_filters
from django import forms
from django.db import models
from django.utils import timezone
from django.utils.datastructures import MultiValueDict
from django.utils.translation import gettext as _
from django_filters import rest_framework
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema_field
from rest_framework.exceptions import ValidationError
from rest_framework.filters import SearchFilter
from rest_framework.request import Request

from core.db import text_search
from tenants.api import pagination
from tenants.api.fields import MAX_ID, Instant
from tenants.api.strict import refuse_unknown

LOST_PLUS = re.compile(r"(:\d\d(?:\.\d+)?) (\d\d:?\d\d)$")  # a + that is typed into a URL arrives as a space
MAX_SEARCH = 200


@extend_schema_field(OpenApiTypes.INT)
class IdFilter(django_filters.Filter):
    """Django's own would look the id up, and so tell whether another tenant has it."""

    field_class = forms.IntegerField

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **{**kwargs, "min_value": 1, "max_value": MAX_ID})


class _FlagField(forms.TypedChoiceField):
    def __init__(self, **kwargs: Any) -> None:
        choices = [(word, word) for word in ("true", "false", "1", "0")]
        super().__init__(choices=choices, coerce={"true", "1"}.__contains__, empty_value=None, **kwargs)

    def to_python(self, value: Any) -> Any:
        return super().to_python(value and value.lower())


@extend_schema_field(OpenApiTypes.BOOL)
class FlagFilter(django_filters.Filter):
    field_class = _FlagField


class _InstantField(forms.DateTimeField):
    """A time without an offset is in the page's zone, which for the API is UTC."""

    def to_python(self, value: Any) -> Any:
        instant = Instant(default_timezone=timezone.get_current_timezone())
        try:
            return instant.run_validation(LOST_PLUS.sub(r"\1+\2", value.strip())) if value else None
        except ValidationError as error:
            raise forms.ValidationError(list(error.detail)) from None


@extend_schema_field(OpenApiTypes.DATETIME)
class InstantFilter(django_filters.Filter):
    field_class = _InstantField


class Filters(rest_framework.FilterSet):
    """Relations are filtered by id, and a field with choices by any number of them."""

    @classmethod
    def filter_for_lookup(cls, field: Any, lookup_type: str) -> tuple[Any, dict[str, Any]]:
        if field.is_relation or isinstance(field, models.BigIntegerField):
            return IdFilter, {}
        if isinstance(field, models.BooleanField):
            return FlagFilter, {}
        if field.choices:
            return django_filters.MultipleChoiceFilter, {"choices": field.choices, "distinct": False}
        return super().filter_for_lookup(field, lookup_type)


class FilterBackend(rest_framework.DjangoFilterBackend):
    """A view that reads further parameters itself lists them in `query_parameters`."""

    filterset_base = Filters

    def filter_queryset(self, request: Request, queryset: Any, view: Any) -> Any:
        if view.detail:
            return queryset
        filters = getattr(self.get_filterset_class(view, queryset), "base_filters", ())
        known = [*filters, *pagination.PARAMETERS, *getattr(view, "query_parameters", ())]
        known += ["search"] * bool(getattr(view, "search_fields", ()))
        refuse_unknown(request.query_params, known)
        return super().filter_queryset(request, queryset, view)

    def get_filterset_kwargs(self, request: Request, queryset: Any, view: Any) -> dict[str, Any]:
        # An empty value means no filter, also where several values can be given.
        given = {name: list(filter(None, values)) for name, values in request.query_params.lists()}
        data = MultiValueDict({name: values for name, values in given.items() if values})
        return super().get_filterset_kwargs(request, queryset, view) | {"data": data}


class Search(SearchFilter):
    """`?search=`, on the lists whose view has `search_fields`. A view may have its own `search`."""

    search_description = "Words, each part of a name or the like, in any letter case. `#12` finds id 12."

    def filter_queryset(self, request: Request, queryset: Any, view: Any) -> Any:
        if not self._offered(view):
            return queryset
        text = request.query_params.get("search", "")
        if len(text) > MAX_SEARCH or "\0" in text:
            raise ValidationError({"search": _("Give plain text of at most 200 characters.")})
        if hasattr(view, "search"):
            return view.search(queryset, text)
        return text_search.matching(queryset, view.search_fields, self.get_search_terms(request))

    def get_schema_operation_parameters(self, view: Any) -> list[dict[str, Any]]:
        parameters = super().get_schema_operation_parameters(view) if self._offered(view) else []
        description = getattr(view, "search_description", self.search_description)
        return [each | {"description": description} for each in parameters]

    def _offered(self, view: Any) -> bool:
        return bool(getattr(view, "search_fields", ())) and not view.detail
