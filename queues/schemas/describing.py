"""Says how content breaks a schema. Values are never quoted, as a firing's reason is not kept from anyone."""

import json
from collections.abc import Iterable
from typing import Any

from django.utils.text import Truncator
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from queues.schemas.keywords import as_list

TYPES = {
    "string": gettext_lazy("text"),
    "number": gettext_lazy("a number"),
    "integer": gettext_lazy("a whole number"),
    "boolean": gettext_lazy("true or false"),
    "object": gettext_lazy("an object"),
    "array": gettext_lazy("a list"),
    "null": gettext_lazy("null"),
}
FORMATS = {
    "date": gettext_lazy("a date such as 2027-01-31"),
    "date-time": gettext_lazy("a time such as 2027-01-31T09:00:00Z"),
    "email": gettext_lazy("an email address"),
    "ipv4": gettext_lazy("an IPv4 address"),
    "ipv6": gettext_lazy("an IPv6 address"),
    "uuid": gettext_lazy("a UUID"),
}
MUST_BE = gettext_lazy("%(field)s must be %(rule)s.")
NO_ALTERNATIVE = gettext_lazy("%(field)s fits none of the schema's alternatives.")
MESSAGES = {
    None: gettext_lazy("%(field)s is not allowed by the queue's schema."),
    "type": MUST_BE,
    "format": MUST_BE,
    "const": MUST_BE,
    "anyOf": NO_ALTERNATIVE,
    "oneOf": NO_ALTERNATIVE,
    "onlyOne": gettext_lazy("%(field)s fits more than one of the schema's alternatives."),
    "required": gettext_lazy("%(field)s is required."),
    "enum": gettext_lazy("%(field)s must be one of %(rule)s."),
    "pattern": gettext_lazy("%(field)s must match the pattern %(rule)s."),
    "minimum": gettext_lazy("%(field)s must be at least %(rule)s."),
    "maximum": gettext_lazy("%(field)s must be at most %(rule)s."),
    "exclusiveMinimum": gettext_lazy("%(field)s must be more than %(rule)s."),
    "exclusiveMaximum": gettext_lazy("%(field)s must be less than %(rule)s."),
    "multipleOf": gettext_lazy("%(field)s must be a multiple of %(rule)s."),
    "minLength": gettext_lazy("%(field)s must have a length of at least %(rule)s."),
    "maxLength": gettext_lazy("%(field)s must have a length of at most %(rule)s."),
    "minItems": gettext_lazy("%(field)s has too few entries: the least is %(rule)s."),
    "maxItems": gettext_lazy("%(field)s has too many entries: the most is %(rule)s."),
    "uniqueItems": gettext_lazy("%(field)s has the same entry twice."),
    "propertyNames": gettext_lazy("%(field)s is not a name that the queue's schema allows."),
}
OTHER = gettext_lazy("%(field)s breaks the schema's rule %(keyword)s: %(rule)s.")


def describe(fault: Any) -> str:
    keyword = fault.validator
    if keyword in ("minimum", "maximum") and fault.schema.get(f"exclusive{keyword.title()}") is True:
        keyword = f"exclusive{keyword.title()}"  # as draft 4 spells it
    field = f"“{place(fault.path)}”" if fault.path else _("The content")
    facts = {"field": field, "keyword": keyword, "rule": _rule(keyword, fault.validator_value)}
    return str(MESSAGES.get(keyword, OTHER)) % facts


def place(path: Iterable[str | int]) -> str:
    """As in lines[2].amount."""
    steps = (f"[{step}]" if isinstance(step, int) else f".{step[:100]}" for step in path)
    return "".join(steps).removeprefix(".").encode(errors="replace").decode()


def _rule(keyword: str, value: Any) -> str:
    if keyword == "type":
        return _(" or ").join(str(TYPES[each]) for each in dict.fromkeys(as_list(value)))
    if keyword == "format":
        return str(FORMATS[value])
    text = value if keyword == "pattern" else json.dumps(value, ensure_ascii=False)
    return Truncator((text[1:-1] if keyword == "enum" else text)[:200]).chars(150)
