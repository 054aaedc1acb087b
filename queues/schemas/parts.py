"""The parts of a schema: its draft, its subschemas, what each `$ref` means, and its patterns."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

import jsonschema
import re2
from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _
from referencing import Registry
from referencing.exceptions import Unresolvable
from referencing.jsonschema import specification_with

MAX_PARTS = 2000
MAX_PATTERNS = 200
MAX_PATTERN_STEPS = 1_000_000  # in all of a schema's compiled patterns, at about 16 bytes each
DRAFTS = {
    "draft-04": jsonschema.Draft4Validator,
    "draft-06": jsonschema.Draft6Validator,
    "draft-07": jsonschema.Draft7Validator,
    "draft/2019-09": jsonschema.Draft201909Validator,
    "draft/2020-12": jsonschema.Draft202012Validator,
}
DRAFT_ADDRESS = re.compile(r"https?://json-schema\.org/(?:(.+)/)?schema#?")
# Keywords whose subschemas judge the same value as their own schema does, and those that judge another.
SAME_VALUE = ("allOf", "anyOf", "oneOf", "not", "if", "then", "else", "dependentSchemas", "dependencies")
OTHER_VALUE = (
    *("properties", "patternProperties", "additionalProperties", "unevaluatedProperties", "propertyNames"),
    *("items", "prefixItems", "additionalItems", "unevaluatedItems", "contains", "$defs", "definitions"),
)
BY_NAME = {"properties", "patternProperties", "dependentSchemas", "dependencies", "$defs", "definitions"}
ESCAPE = re.compile(r"\\(?:u([0-9a-fA-F]{4})|.)", re.DOTALL)

Part = dict[str, Any]


def draft_of(part: Part) -> Any:
    """The library's validator class for the draft that `$schema` names. By default, the latest."""
    found = DRAFT_ADDRESS.fullmatch(str(part.get("$schema", "https://json-schema.org/schema")))
    draft = found and DRAFTS.get(found[1] or "draft/2020-12")
    if not draft:
        raise ValidationError(_("$schema must name draft 4, 6, 7, 2019-09 or 2020-12, or be left out."))
    return draft


def subschemas(part: Part, keywords: Iterable[str]) -> Iterator[Part]:
    for keyword in keywords:
        value = part.get(keyword)
        if keyword in BY_NAME and isinstance(value, dict):
            value = list(value.values())
        yield from (
            each for each in (value if isinstance(value, list) else [value]) if isinstance(each, dict)
        )


class Parts:
    """Follows every `$ref` once, within the document. Dictionaries are known by their `id`."""

    def __init__(self, root: Part) -> None:
        self.root, self.draft = root, draft_of(root)
        self.all: dict[int, Part] = {}
        self.targets: dict[int, Part | bool] = {}
        self.patterns: dict[str, Any] = {}
        specification = specification_with(self.draft.META_SCHEMA["$schema"])
        # An empty registry has no means of retrieving a document.
        waiting = [(root, Registry().resolver_with_root(specification.create_resource(root)))]
        while waiting:
            part, resolver = waiting.pop()
            if id(part) in self.all:
                continue
            self._admit(part)
            if "$ref" in part:
                found = _look_up(part["$ref"], resolver)
                self.targets[id(part)] = found.contents
                waiting += [(found.contents, found.resolver)] * isinstance(found.contents, dict)
            waiting += [
                (each, resolver.in_subresource(specification.create_resource(each)))
                for each in subschemas(part, SAME_VALUE + OTHER_VALUE)
            ]

    def _admit(self, part: Part) -> None:
        self.all[id(part)] = part
        if len(self.all) > MAX_PARTS:
            raise ValidationError(_("The schema has more than 2,000 parts."))
        if "$schema" in part and draft_of(part) is not self.draft:
            raise ValidationError(_("A part of the schema names another draft in $schema. Use one draft."))
        if dynamic := part.keys() & {"$dynamicRef", "$recursiveRef"}:
            raise ValidationError(_("%s is not supported. Use $ref.") % min(dynamic))
        for pattern in [
            *part.get("patternProperties", ()),
            *([part["pattern"]] if "pattern" in part else ()),
        ]:
            if pattern not in self.patterns:
                self.patterns[pattern] = _compile(pattern)
                steps = sum(each.programsize for each in self.patterns.values())
                if len(self.patterns) > MAX_PATTERNS or steps > MAX_PATTERN_STEPS:
                    raise ValidationError(_("The schema has more than 200 patterns, or too large ones."))


def _look_up(address: Any, resolver: Any) -> Any:
    try:
        found = resolver.lookup(address)
    except (Unresolvable, ValueError, TypeError, AttributeError):
        found = None
    if found is None or not isinstance(found.contents, dict | bool):
        message = _(
            "$ref “%.100s” is no part of this schema. Nothing is fetched: "
            "put it under $defs, and refer to it as #/$defs/name."
        )
        raise ValidationError(message % (address,))
    return found


def _compile(pattern: str) -> Any:
    """RE2 never backtracks. It spells JavaScript's \\u00e9 as \\x{00e9}."""
    options = re2.Options()
    options.log_errors, options.never_capture = False, True
    spelled = ESCAPE.sub(lambda found: rf"\x{{{found[1]}}}" if found[1] else found[0], pattern)
    try:
        return re2.compile(spelled.encode(), options)
    except re2.error as error:
        cause = error.args[0].decode(errors="replace") if isinstance(error.args[0], bytes) else error
        message = _(
            "The pattern “%(pattern).100s” cannot be used (%(cause).100s). "
            "Patterns have no lookahead, lookbehind or backreference, and repeat at most 1,000 times."
        )
        raise ValidationError(message % {"pattern": pattern, "cause": cause}) from None
