"""Filling `${NAME}` from a values file.

Both files are parsed first, so a value is never read as part of the file's YAML. Only a file that says
`placeholders: true` is filled: in any other, `${` is ordinary text.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from orchestrator_site.configuration import entries, yaml_reading
from orchestrator_site.configuration.yaml_reading import Entry, Scalar, at_line, is_null

NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
PLACEHOLDER = re.compile(rf"\$\{{({NAME.pattern})\}}")
ESCAPE = "$${"
MARK = re.compile(rf"\$\$\{{|{PLACEHOLDER.pattern}|\$\{{")
MAX_CHARACTERS = 50_000_000  # that values add to a file
HINTS_GIVEN = 10  # Each compares a name with all those of the values file.

Values = dict[Scalar, Scalar | list[Scalar]]


def read_values(text: str) -> Values:
    with _in_values_file():
        root = yaml_reading.load(text)
        if root is None:
            return {}
        if not isinstance(root, Entry):
            raise ValidationError(_("Give one “NAME: value” on each line, with a space after the colon."))
        if faults := [at_line(name.line, why) for name in root if (why := _fault(name, root[name]))]:
            raise ValidationError(faults[: yaml_reading.MAX_PROBLEMS])
        return root


def fill(sections: dict[str, Any], values: Values | None) -> tuple[dict[str, Any], list[str]]:
    """The filled sections, and remarks on the values. `values` is None if no values file was given."""
    filler = _Filler(values)
    filled = {name: filler.section(node) for name, node in sections.items()}
    if problems := list(filler.problems.values()):
        raise ValidationError(problems)
    return filled, list(_remarks(values or {}, filler.used))


def _fault(name: Scalar, value: Any) -> str:
    if not NAME.fullmatch(name):
        return _("“%s” cannot be a name. Use letters, digits and _, as in ERP_URL.") % name[:100]
    if not all(isinstance(each, Scalar) for each in _parts(value)):
        return _("Give %s one value or a list of values. Quote text that starts with [ or {.") % name
    if any(each == "" and not each.quoted for each in _parts(value)):
        return _('%s has no value. Write "" for empty text, or null for the default.') % name
    return ""


def _parts(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _remarks(values: Values, used: set[str]) -> Iterator[str]:
    if unused := [name for name in values if name not in used]:
        yield _("The file does not use these values: %s.") % ", ".join(unused)
    for name, value in values.items():
        if name in used and any(PLACEHOLDER.search(each) for each in _parts(value)):
            yield _("The value of %s has ${...} in it. That stays as it is: values are not filled.") % name


@contextmanager
def _in_values_file() -> Iterator[None]:
    try:
        yield
    except ValidationError as error:
        raise ValidationError([_("In the values file: %s") % each for each in error.messages]) from None


class _Filler:
    def __init__(self, values: Values | None) -> None:
        self.given = values is not None
        self.values: dict[Any, Any] = values or {}
        self.used: set[str] = set()
        self.problems: dict[tuple[int, str], ValidationError] = {}  # An alias repeats its anchor's.
        self.characters = self.items = 0

    def section(self, node: Any) -> Any:
        """A value cannot stand for a list of entries, since it would then decide what is pruned."""
        if isinstance(node, Scalar) and (whole := PLACEHOLDER.fullmatch(node)):
            return self._text(node, whole)
        return self._node(node)

    def _node(self, node: Any) -> Any:
        if isinstance(node, list):
            return [self._node(each) for each in node]
        if isinstance(node, Entry):
            entry = Entry({self._key(key): self._node(value) for key, value in node.items()})
            entry.line = node.line
            return entry
        if "${" not in node:
            return node
        if (whole := PLACEHOLDER.fullmatch(node)) and whole[1] in self.values:
            return self._whole(node, self._take(node, whole[1]))
        return Scalar.of(MARK.sub(lambda mark: self._text(node, mark), node), node.line, quoted=True)

    def _key(self, key: Scalar) -> Scalar:
        if "${" in key.replace(ESCAPE, ""):
            self._refuse(key, _("A key cannot be a placeholder. Write $${ for a plain ${."))
        return Scalar.of(key.replace(ESCAPE, "${"), key.line, quoted=key.quoted)

    def _whole(self, node: Scalar, value: Any) -> Any:
        """Quotes in either file make it text, where the field has no type of its own."""
        if isinstance(value, list):
            return [Scalar.of(each, node.line, quoted=each.quoted) for each in value]
        return Scalar.of(value, node.line, quoted=value.quoted or (node.quoted and not is_null(value)))

    def _text(self, node: Scalar, mark: re.Match[str]) -> Scalar:
        name, text = mark[1], ""
        if mark[0] == ESCAPE:
            text = "${"
        elif name is None:
            message = _("“%s” is not a placeholder. Write ${NAME}, or $${ for a plain ${.")
            self._refuse(node, message % node[mark.start() : mark.start() + 40])
        elif name not in self.values:
            self._refuse(node, self._missing(name))
        elif isinstance(value := self._take(node, name), list) or is_null(value):
            self._refuse(node, _("${%s} is a list or null, and only text can stand here.") % name)
        else:
            text = value
        return Scalar.of(text, node.line, quoted=True)

    def _take(self, node: Scalar, name: str) -> Any:
        self.used.add(name)
        parts = _parts(self.values[name])
        self.items += len(parts)
        self.characters += sum(map(len, parts))
        if self.characters > MAX_CHARACTERS or self.items > yaml_reading.MAX_VALUES:
            message = _("Filled in, the file is larger than the limit of 50 MB or 2,000,000 values.")
            raise at_line(node.line, message)
        return self.values[name]

    def _missing(self, name: str) -> str:
        if not self.given:
            return _("${%s} has no value, since no values file was given.") % name
        hint = entries.suggestion(name, self.values) if len(self.problems) < HINTS_GIVEN else ""
        return _("${%s} is not in the values file.") % name + hint

    def _refuse(self, node: Scalar, message: str) -> None:
        self.problems.setdefault((node.line, message), at_line(node.line, message))
        if len(self.problems) >= yaml_reading.MAX_PROBLEMS:
            raise ValidationError([*self.problems.values(), _("There may be more.")])
