"""YAML as text, lists and mappings. Nothing is typed here: only a field knows what `no` or `08:00` means."""

import re
import unicodedata
from collections.abc import Iterator
from typing import Any, Self

import yaml
from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

MAX_DEPTH = 40
MAX_PROBLEMS = 100  # listed at once
MAX_VALUES = 2_000_000  # with aliases counted at their full size
LOADER = yaml.CSafeLoader if yaml.__with_libyaml__ else yaml.SafeLoader
NULLS = {"", "~", "null", "Null", "NULL"}
CURLY_QUOTES = ("“", "‘", "„")
# Pasted into a name, one of these would make a second trigger that looks just like the first.
UNSEEN = re.compile("[\xa0\u2007\u202f\u200b\u2060\ufeff]")
LOOKS_LIKE_TEXT = re.compile(r" +#\d")  # YAML reads `Invoice #2` as `Invoice` and a comment


class Scalar(str):
    line = 0
    quoted = False

    @classmethod
    def of(cls, text: str, line: int = 0, *, quoted: bool) -> Self:
        scalar = cls(text)
        scalar.line, scalar.quoted = line, quoted
        return scalar


class Entry(dict[Scalar, Any]):
    line = 0


def is_null(node: Any) -> bool:
    return node is None or (isinstance(node, Scalar) and not node.quoted and node in NULLS)


def load(text: str) -> Any:
    try:
        return _Reader(text).document()
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark or error.context_mark
        hint = _("Indent with spaces, and quote text that has “: ” in it or starts with one of * & @ % `.")
        if mark and text[max(mark.index - 1, 0) : mark.index + 1] == "${":
            hint = _('Inside [ ] or { }, put a placeholder in quotes: "${NAME}".')
        raise at_line(mark.line + 1 if mark else 1, f"{error.problem}. {hint}") from None
    except yaml.YAMLError:
        raise ValidationError(_("The file has a control character, which YAML does not allow.")) from None


class _Reader:
    def __init__(self, text: str) -> None:
        self.lines = re.split("\r\n|[\n\r\x85\u2028\u2029]", text)
        self.events: Iterator[Any] = yaml.parse(text, LOADER)
        self.anchors: dict[str, tuple[Any, int]] = {}
        self.values = 0

    def document(self) -> Any:
        found = None
        for event in self.events:
            if isinstance(event, yaml.NodeEvent) and not is_null(node := self._node(event, 0)):
                if found is not None:
                    raise at_line(
                        _line(event), _("A second document starts here. Remove the “---” above it.")
                    )
                found = node
        return found

    def _node(self, event: Any, depth: int) -> Any:
        if isinstance(event, yaml.AliasEvent):
            return self._alias(event)
        if depth > MAX_DEPTH:
            raise at_line(_line(event), _("This is nested deeper than the limit of 40 levels."))
        if event.tag not in {None, "tag:yaml.org,2002:str"}:
            raise at_line(_line(event), _("YAML reads a leading ! as a tag. Put the text in quotes."))
        before = self.values
        self._count(1, event)
        node = self._scalar(event) if isinstance(event, yaml.ScalarEvent) else self._collection(event, depth)
        if event.anchor:
            self.anchors[event.anchor] = (node, self.values - before)
        return node

    def _alias(self, event: Any) -> Any:
        if event.anchor not in self.anchors:
            raise at_line(
                _line(event), _("There is no anchor &%s. If this is text, quote it.") % event.anchor
            )
        node, size = self.anchors[event.anchor]
        self._count(size, event)
        return node

    def _count(self, size: int, event: Any) -> None:
        self.values += size
        if self.values > MAX_VALUES:
            raise at_line(_line(event), _("The file has more than the limit of 2,000,000 values."))

    def _scalar(self, event: Any) -> Scalar:
        scalar = Scalar.of(event.value, _line(event), quoted=bool(event.style or event.tag))
        if scalar.quoted or not scalar:
            return scalar
        if scalar.startswith(CURLY_QUOTES):
            raise at_line(
                scalar.line, _('%s has curly quotes, which YAML keeps. Use straight ones: "') % scalar
            )
        if unseen := UNSEEN.search(scalar):
            message = _("“%(text)s” has a %(kind)s. Type it again, or quote it if that is meant.")
            raise at_line(
                scalar.line, message % {"text": scalar[:100], "kind": unicodedata.name(unseen[0]).lower()}
            )
        if LOOKS_LIKE_TEXT.match(self.lines[event.end_mark.line], event.end_mark.column):
            message = _("YAML drops what follows “%s” as a comment. Quote it all, or put a space after #.")
            raise at_line(scalar.line, message % scalar)
        return scalar

    def _collection(self, start: Any, depth: int) -> Any:
        nodes = []
        while not isinstance(event := next(self.events), yaml.CollectionEndEvent):
            nodes.append(self._node(event, depth + 1))
        if isinstance(start, yaml.SequenceStartEvent):
            return nodes
        if start.flow_style:
            _refuse_lone_keys(nodes)
        return _mapping(nodes, _line(start))


def _refuse_lone_keys(nodes: list[Any]) -> None:
    """To YAML, `{total: 1,200}` has a second key `200`, and `{total:1}` only the key `total:1`."""
    for key, value in zip(nodes[::2], nodes[1::2], strict=True):
        if isinstance(key, Scalar) and value == "" and not value.quoted:
            message = _("“%s” has no value. Inside { }, put a space after each colon, and quote commas.")
            raise at_line(key.line, message % key)


def _mapping(nodes: list[Any], line: int) -> Entry:
    entry, inherited = Entry(), []
    entry.line = line
    for key, value in zip(nodes[::2], nodes[1::2], strict=True):
        if not isinstance(key, Scalar):
            raise at_line(line, _("A key must be text. If this is a value with { } in it, quote it."))
        if key == "<<" and not key.quoted:
            inherited += value if isinstance(value, list) else [value]
        elif key in entry:
            raise at_line(key.line, _("%s is given twice. Is a “- ” missing before an entry?") % key)
        else:
            entry[key] = value
    for other in inherited:
        if not isinstance(other, Entry):
            raise at_line(line, _("Only a mapping can be merged with <<."))
        entry.update({key: value for key, value in other.items() if key not in entry})
    return entry


def _line(event: Any) -> int:
    return event.start_mark.line + 1


def at_line(line: int, message: str) -> ValidationError:
    return ValidationError(_("Line %(line)s: %(message)s") % {"line": line, "message": message})
