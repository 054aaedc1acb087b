"""The checks that a schema must pass to be saved."""

from functools import cache
from time import thread_time
from typing import Any

import attrs
from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _
from jsonschema import validators
from jsonschema.exceptions import best_match
from referencing import Registry

from queues.schemas.describing import place
from queues.schemas.keywords import as_list, deadline, unique_items, watch_clock
from queues.schemas.parts import MAX_PARTS, OTHER_VALUE, SAME_VALUE, Part, Parts, draft_of, subschemas

SECONDS = 5
MAX_CHAIN = 20  # of parts that hand the same value on to another


def vet(document: Part) -> None:
    deadline.set(thread_time() + SECONDS)
    try:
        _check_form(document, draft_of(document))
        parts = _parts_of(document)
        # A `$ref` can point to where the draft expects no schema, and so has checked nothing.
        for target in {id(each): each for each in parts.targets.values()}.values():
            _check_form(target, parts.draft)
    except TimeoutError:
        raise ValidationError(_("The schema takes too long to check. Simplify it.")) from None
    weighed: dict[int, tuple[int, int]] = {}
    for part in parts.all.values():
        _weigh(part, parts, weighed, ())
        _check_draft(part, parts.draft)
    if "object" not in as_list(document.get("type", "object")):
        raise ValidationError(_("An item's content is an object, so the schema's own type must be “object”."))


def _parts_of(document: Part) -> Parts:
    try:
        return Parts(document)
    except (TypeError, ValueError, AttributeError):
        raise ValidationError(
            _("The schema has an $id that is no address, or a $ref to no schema.")
        ) from None


def _check_form(schema: Any, draft: Any) -> None:
    if fault := best_match([first] if (first := next(_metaschema(draft).iter_errors(schema), None)) else []):
        facts = {"place": place(fault.absolute_path) or "#", "cause": fault.message}
        raise ValidationError(_("This is not a valid JSON Schema at “%(place)s”: %(cause).200s.") % facts)


@cache
def _metaschema(draft: Any) -> Any:
    def evolve(validator: Any, **changes: Any) -> Any:
        """Unlike the library's, this keeps our class, with its `uniqueItems`."""
        watch_clock()
        return attrs.evolve(validator, **changes)

    checking: Any = validators.extend(draft, {"uniqueItems": unique_items})
    checking.evolve = evolve
    return checking(draft.META_SCHEMA, registry=Registry())


def _check_draft(part: Part, draft: Any) -> None:
    """A rule from another draft would be passed over, and the items that break it let in."""
    known = {*draft.VALIDATORS, "$defs", "definitions", *(("then", "else") * ("if" in draft.VALIDATORS))}
    if foreign := (part.keys() & {*SAME_VALUE, *OTHER_VALUE, "const", "dependentRequired"}) - known:
        message = _("This schema's draft has no keyword “%s”. Name a draft that has it in $schema.")
        raise ValidationError(message % min(foreign))


def _weigh(
    part: Part, parts: Parts, known: dict[int, tuple[int, int]], chain: tuple[int, ...]
) -> tuple[int, int]:
    """How many parts judge the one value that `part` is given, and the longest chain of them."""
    if id(part) in chain:
        raise ValidationError(_("The schema's $refs go round in a circle, so a check would never end."))
    if id(part) not in known and len(chain) < MAX_CHAIN:
        inner = [*subschemas(part, SAME_VALUE), parts.targets.get(id(part))]
        weights = [_weigh(each, parts, known, (*chain, id(part))) for each in inner if isinstance(each, dict)]
        known[id(part)] = (
            1 + sum(each[0] for each in weights),
            1 + max((each[1] for each in weights), default=0),
        )
    count, depth = known.get(id(part), (0, MAX_CHAIN + 1))
    if count > MAX_PARTS or depth > MAX_CHAIN:
        message = _("The schema applies more than 2,000 parts to one value, or nests them more than 20 deep.")
        raise ValidationError(message)
    return count, depth
