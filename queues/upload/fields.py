"""What a queue's schema says about the type of each field of the content."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from queues.upload.columns import FIELDS, Role, bare

if TYPE_CHECKING:
    from queues.schemas.compiled import Schema

JSON_TYPES = {
    str: "string",
    bool: "boolean",
    int: "integer",
    float: "number",
    list: "array",
    dict: "object",
    type(None): "null",
}
EVERY_TYPE = frozenset(JSON_TYPES.values())
DATE_FORMATS = ("date", "date-time")


@dataclass(frozen=True)
class Rule:
    """The types and the format that a schema allows for one field. `&` is both rules, and `|` is either."""

    types: frozenset[str] = EVERY_TYPE  # with "number" comes "integer"
    format: str = ""  # one of DATE_FORMATS

    @property
    def is_nullable(self) -> bool:
        return "null" in self.types and self.types != EVERY_TYPE

    def __and__(self, other: "Rule") -> "Rule":
        return Rule(self.types & other.types, self.format or other.format)

    def __or__(self, other: "Rule") -> "Rule":
        formats = {each.format for each in (self, other) if "string" in each.types}
        return Rule(self.types | other.types, formats.pop() if len(formats) == 1 else "")


ANYTHING, NOTHING = Rule(), Rule(frozenset())


class Fields:
    def __init__(self, schema: "Schema | None") -> None:
        self.schema: Any = schema
        self.rules: dict[tuple[int, str | None], Rule] = {}
        self.names: dict[str, set[str]] = {}
        for part in self._about_content(schema.parts.root) if schema else ():
            for name in part.get("properties", ()):
                self.names.setdefault(bare(name), set()).add(name)

    def named(self, title: str) -> str | None:
        """The field that a title means, whatever its letter case and spaces."""
        names = self.names.get(bare(title), set())
        return title if title in names else min(names) if len(names) == 1 and bare(title) else None

    def role_of(self, title: str) -> str | None:
        """A field called "deadline" is content. A reference is both, as it may have to be unique."""
        usual = FIELDS.get(bare(title))
        return Role.CONTENT.value if usual and usual != Role.REFERENCE and self.named(title) else None

    def rule(self, key: str | None) -> Rule:
        if self.schema is None or key is None:
            return ANYTHING
        found = self._rule(self.schema.parts.root, key)
        return found if found.types else ANYTHING  # The check of the item says that it is not allowed.

    def _about_content(self, part: Any) -> Iterator[dict[str, Any]]:
        if isinstance(part, dict):
            yield part
            inner = [self.schema.parts.targets.get(id(part)), part.get("then"), part.get("else")]
            for each in (*inner, *part.get("allOf", ()), *part.get("anyOf", ()), *part.get("oneOf", ())):
                yield from self._about_content(each)

    def _rule(self, part: Any, key: str | None) -> Rule:
        """What a part allows of its value or, given a key, of that field of it."""
        if not isinstance(part, dict):
            return NOTHING if part is False else ANYTHING
        if (id(part), key) not in self.rules:
            rule = _own(part) if key is None else self._of_field(part, key)
            for each in (self.schema.parts.targets.get(id(part)), *part.get("allOf", ())):
                rule &= self._rule(each, key)
            for branches in (
                part.get("anyOf", ()),
                part.get("oneOf", ()),
                (part.get("then"), part.get("else")),
            ):
                rule &= self._either(branches, key)
            self.rules[id(part), key] = rule
        return self.rules[id(part), key]

    def _either(self, branches: Any, key: str | None) -> Rule:
        """A branch that does not mention the field says nothing about how its column is meant."""
        rule = NOTHING
        for each in (self._rule(branch, key) for branch in branches):
            if key is None or each != ANYTHING:
                rule |= each
        return rule if rule.types else ANYTHING

    def _of_field(self, part: dict[str, Any], key: str) -> Rule:
        patterns = part.get("patternProperties", {})
        found = [each for pattern, each in patterns.items() if self.schema.matches(pattern, key[:200])]
        found += [part["properties"][key]] if key in part.get("properties", ()) else []
        rule = ANYTHING
        for each in found or [part.get("additionalProperties")]:
            rule &= self._rule(each, None)
        return rule


def _own(part: dict[str, Any]) -> Rule:
    named = part.get("type", EVERY_TYPE)
    types = _widened({named} if isinstance(named, str) else set(named))
    if listed := [part["const"]] if "const" in part else part.get("enum"):
        types &= _widened({JSON_TYPES[type(each)] for each in listed})
    return Rule(types, part["format"] if part.get("format") in DATE_FORMATS else "")


def _widened(types: set[str]) -> frozenset[str]:
    return frozenset(types | {"integer"} if "number" in types else types)
