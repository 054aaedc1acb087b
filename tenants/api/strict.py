"""Refusing names that a route does not know."""

from collections.abc import Mapping
from difflib import get_close_matches
from itertools import islice
from typing import Any

from django.utils.translation import gettext as _
from rest_framework import exceptions, serializers

UNKNOWN_NAMES_SHOWN = 20


def refuse_unknown(given: Mapping[str, Any], known: Any) -> None:
    """A misspelt name would otherwise be dropped, and its default taken."""
    errors = {}
    for name in islice((name[:100] for name in given if name not in known), UNKNOWN_NAMES_SHOWN):
        close = get_close_matches(name.lower(), list(known), n=1)
        errors[name] = [_("Unknown name. Did you mean %s?") % close[0] if close else _("Unknown name.")]
    if errors:
        raise exceptions.ValidationError(errors, code="unknown")


class StrictSerializer(serializers.Serializer):
    """Refuses unknown fields. Read-only ones are ignored, so that what was read can be sent back."""

    def to_internal_value(self, data: Any) -> Any:
        if not isinstance(data, Mapping):
            return super().to_internal_value(data)
        if type(data) is dict:  # a form has no nulls
            data = {name: self._emptied(name) if value is None else value for name, value in data.items()}
        errors: dict[str, Any] = {}
        try:
            refuse_unknown(data, self.fields)
        except exceptions.ValidationError as unknown:
            errors = serializers.as_serializer_error(unknown)
        try:
            values = super().to_internal_value(data)
        except exceptions.ValidationError as invalid:
            errors |= serializers.as_serializer_error(invalid)
        if errors:
            raise exceptions.ValidationError(errors)
        return values

    def _emptied(self, name: str) -> Any:
        """Clients clear any field with null, also one whose "none" we store as "" or {}."""
        field = self.fields.get(name)
        if field is None or field.required or field.allow_null:
            return None
        if isinstance(field, serializers.JSONField):
            return {}
        return "" if getattr(field, "allow_blank", False) else None


class Nothing(StrictSerializer):
    pass
