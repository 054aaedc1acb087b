"""Our versions of the keywords that, in the library, can backtrack, take quadratic time or misjudge cents."""

from collections.abc import Hashable, Iterator
from contextvars import ContextVar
from fractions import Fraction
from itertools import islice
from time import thread_time
from typing import Any

from jsonschema import ValidationError as Fault

from queues.schemas.parts import Part, Parts

# One match cannot be interrupted. At worst, it takes the text's length times the pattern's size.
MAX_MATCH_STEPS = 200_000_000

deadline: ContextVar[float] = ContextVar("deadline")  # by `thread_time`

Faults = Iterator[Fault]


def watch_clock() -> None:
    if thread_time() > deadline.get():
        raise TimeoutError


def unique_items(validator: Any, wanted: bool, value: Any, part: Part) -> Faults:
    if wanted and isinstance(value, list) and len(set(map(_frozen, value))) < len(value):
        yield Fault("has an entry twice")


def _frozen(value: Any) -> Hashable:
    """Equal for values that JSON holds equal: 1 is 1.0, and is not true."""
    if isinstance(value, dict):
        return frozenset((name, _frozen(each)) for name, each in value.items())
    if isinstance(value, list):
        return tuple(map(_frozen, value))
    # As text, since whole numbers can be chosen so that their hashes collide.
    return repr(int(value) if isinstance(value, float) and value.is_integer() else value)


class Keywords:
    """Each public method but `by_name` and `matches` implements a keyword, with jsonschema's signature.

    The faults have no message of their own, since `describing` words them.
    """

    def __init__(self, parts: Parts) -> None:
        self.parts = parts
        self.choices = {
            id(part): set(map(_frozen, part["enum"])) for part in parts.all.values() if "enum" in part
        }

    def by_name(self) -> dict[str, Any]:
        ours = {
            "$ref": self.ref,
            "additionalProperties": self.additional_properties,
            "anyOf": self.any_of,
            "enum": self.enum,
            "multipleOf": self.multiple_of,
            "oneOf": self.one_of,
            "pattern": self.pattern,
            "patternProperties": self.pattern_properties,
            "propertyNames": self.property_names,
            "required": self.required,
            "unevaluatedItems": self.unevaluated_items,
            "unevaluatedProperties": self.unevaluated_properties,
            "uniqueItems": unique_items,
        }
        return {name: each for name, each in ours.items() if name in self.parts.draft.VALIDATORS}

    def matches(self, pattern: str, text: str) -> bool:
        compiled, data = self.parts.patterns[pattern], text.encode(errors="replace")
        watch_clock()
        if len(data) * compiled.programsize > MAX_MATCH_STEPS:
            raise TimeoutError
        return compiled.search(data) is not None

    def ref(self, validator: Any, address: str, value: Any, part: Part) -> Faults:
        yield from validator.descend(value, self.parts.targets[id(part)])

    def enum(self, validator: Any, choices: list[Any], value: Any, part: Part) -> Faults:
        if _frozen(value) not in self.choices[id(part)]:
            yield Fault("")

    def multiple_of(self, validator: Any, step: float, value: Any, part: Part) -> Faults:
        # As floats, 19.99 is no multiple of 0.01.
        if validator.is_type(value, "number") and Fraction(str(value)) % Fraction(str(step)):
            yield Fault("")

    def pattern(self, validator: Any, pattern: str, value: Any, part: Part) -> Faults:
        if isinstance(value, str) and not self.matches(pattern, value):
            yield Fault("")

    def required(self, validator: Any, names: list[str], value: Any, part: Part) -> Faults:
        if isinstance(value, dict):
            yield from (Fault("", path=[name]) for name in names if name not in value)

    def property_names(self, validator: Any, rule: Any, value: Any, part: Part) -> Faults:
        if isinstance(value, dict):
            yield from (Fault("", path=[name]) for name in value if not _fits(validator, name, rule))

    def pattern_properties(self, validator: Any, rules: Part, value: Any, part: Part) -> Faults:
        for name in value if isinstance(value, dict) else ():
            for pattern, rule in rules.items():
                if self.matches(pattern, name):
                    yield from validator.descend(value[name], rule, path=name)

    def additional_properties(self, validator: Any, rule: Any, value: Any, part: Part) -> Faults:
        for name in value if isinstance(value, dict) else ():
            if not self._names(part, name):
                yield from validator.descend(value[name], rule, path=name)

    def any_of(self, validator: Any, rules: list[Any], value: Any, part: Part) -> Faults:
        yield from self._alternatives(validator, rules, value, only_one=False)

    def one_of(self, validator: Any, rules: list[Any], value: Any, part: Part) -> Faults:
        yield from self._alternatives(validator, rules, value, only_one=True)

    def _alternatives(self, validator: Any, rules: list[Any], value: Any, only_one: bool) -> Faults:
        """Keeps only the first fault of each alternative, and reports the one that was evidently meant."""
        meant, types, fitting = list[Any](), list[Any](), 0
        for rule in rules:
            fault = next(validator.descend(value, rule), None)
            if fault is None:
                fitting += 1
                if not only_one:
                    return
            elif fault.validator == "type" and not fault.path:
                types += as_list(fault.validator_value)
            elif len(meant) < 2:
                meant.append(fault)
        if fitting > 1:
            yield Fault("", validator="onlyOne")
        elif not fitting and not meant:
            yield Fault("", validator="type", validator_value=types)
        elif not fitting:
            yield meant[0] if len(meant) == 1 else Fault("")

    def unevaluated_properties(self, validator: Any, rule: Any, value: Any, part: Part) -> Faults:
        if not isinstance(value, dict):
            return
        applied = list(self._applied(validator, value, part))
        if _any_has(applied, "additionalProperties") or _any_has(applied[1:], "unevaluatedProperties"):
            return
        for name in value:
            watch_clock()
            if not any(self._names(each, name) for each in applied):
                yield from validator.descend(value[name], rule, path=name)

    def unevaluated_items(self, validator: Any, rule: Any, value: Any, part: Part) -> Faults:
        if not isinstance(value, list):
            return
        applied = list(self._applied(validator, value, part))
        if _any_has(applied[1:], "unevaluatedItems"):
            return
        first = 0
        for each in applied:
            listed = each.get("items", each.get("prefixItems", []))
            if not isinstance(listed, list) or ("items" in each and "additionalItems" in each):
                return
            first = max(first, len(listed))
        contained = [each["contains"] for each in applied if "contains" in each]
        for at, entry in islice(enumerate(value), first, None):
            if not any(_fits(validator, entry, each) for each in contained):
                yield from validator.descend(entry, rule, path=at)

    def _names(self, part: Part, name: str) -> bool:
        patterns = part.get("patternProperties", ())
        return name in part.get("properties", ()) or any(self.matches(each, name) for each in patterns)

    def _applied(self, validator: Any, value: Any, part: Any) -> Iterator[Part]:
        """The part, and then those of its subschemas that hold for this same value."""
        if not isinstance(part, dict):
            return
        yield part
        inner = [self.parts.targets.get(id(part)), *part.get("allOf", ())]
        alternatives = (*part.get("anyOf", ()), *part.get("oneOf", ()))
        inner += [each for each in alternatives if _fits(validator, value, each)]
        if "if" in part:
            inner += (
                [part["if"], part.get("then")] if _fits(validator, value, part["if"]) else [part.get("else")]
            )
        if isinstance(value, dict):
            inner += [each for name, each in part.get("dependentSchemas", {}).items() if name in value]
        for each in inner:
            yield from self._applied(validator, value, each)


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _fits(validator: Any, value: Any, rule: Any) -> bool:
    return next(validator.descend(value, rule), None) is None


def _any_has(parts: list[Part], keyword: str) -> bool:
    return any(keyword in part for part in parts)
