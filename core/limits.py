"""Limits on the values that users hand us: instants, reasons, item content, job arguments and outputs."""

import json
from typing import Any

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

MAX_JSON_BYTES = 500 * 1024
MAX_JSON_DEPTH = 32
MAX_BULK = 15_000  # items in one add
MAX_REASON = 2000  # characters, in an audit entry
YEARS = range(1900, 3000)

SCALARS = frozenset((str, int, float, bool, type(None)))

_encode = json.JSONEncoder(ensure_ascii=False, allow_nan=False, separators=(",", ":")).encode


def validate_json_object(value: Any) -> None:
    if not isinstance(value, dict):
        raise ValidationError(_('Give a JSON object, such as {"name": "value"}.'), code="not_object")
    _check_depth(value)
    try:
        encoded = _encode(value).encode()
    except (TypeError, ValueError):
        raise ValidationError(
            _("This holds a value that JSON cannot store, such as NaN or half a character."), code="not_json"
        ) from None
    if len(encoded) > MAX_JSON_BYTES:
        raise ValidationError(_("This is larger than the limit of 500 KB."), code="too_large")
    if b"\\u0000" in encoded.replace(b"\\\\", b""):
        raise ValidationError(_("Text cannot hold a NUL character."), code="nul")


def encoded_size(value: Any) -> int:
    return len(_encode(value).encode())


def _check_depth(value: dict[str, Any]) -> None:
    if SCALARS.issuperset(map(type, value.values())):  # as in most items, of which an add may have 15,000
        return
    level: list[Any] = [value]
    for _depth in range(MAX_JSON_DEPTH):
        level = [
            child
            for node in level
            for child in (node.values() if isinstance(node, dict) else node)
            if isinstance(child, dict | list)
        ]
        if not level:
            return
    raise ValidationError(_("This is nested deeper than the limit of 32 levels."), code="too_deep")
