"""The file as sections of entries, each with its identity; and what is wrong with it, by line."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from django.core.exceptions import NON_FIELD_ERRORS, ValidationError
from django.utils.translation import gettext as _

from orchestrator_site.configuration import entries, scalars, yaml_reading
from orchestrator_site.configuration.sections import BY_NAME, CALENDARS, Identity, Section
from orchestrator_site.configuration.yaml_reading import Entry

MAX_PROBLEMS = 100
HINTS = {"reason": "--reason"}


@dataclass
class Item:
    node: Any
    fields: dict[str, Any]
    key: dict[str, str]


@dataclass
class Problems:
    found: list[str] = field(default_factory=list)

    @contextmanager
    def about(self, label: str, node: Any = None) -> Iterator[None]:
        """Note a refusal, and go on with the next entry."""
        try:
            yield
        except ValidationError as error:
            by_field = (
                error.message_dict if hasattr(error, "error_dict") else {NON_FIELD_ERRORS: error.messages}
            )
            self.found += [_problem(label, node, name, texts) for name, texts in by_field.items()]
            if len(self.found) >= MAX_PROBLEMS:
                raise ValidationError([*self.found[:MAX_PROBLEMS], _("There may be more.")]) from None

    def refuse_if_any(self) -> None:
        if self.found:
            raise ValidationError(self.found)


Document = dict[Section, dict[Identity, Item]]


def parse(text: str) -> Document:
    root, problems = yaml_reading.load(text), Problems()
    if root is None:
        raise ValidationError(_("The file is empty."))
    with problems.about(_("the file"), root):
        sections = entries.fields_of(root, BY_NAME)
    problems.refuse_if_any()
    document = {BY_NAME[name]: _items(BY_NAME[name], node, problems) for name, node in sections.items()}
    problems.refuse_if_any()
    return document


def _items(section: Section, nodes: Any, problems: Problems) -> dict[Identity, Item]:
    items: dict[Identity, Item] = {}
    known = [*section.fields, *(entries.DAY_LISTS if section is CALENDARS else ())]
    for node in scalars.many(nodes):
        with problems.about(_label(section, node), node):
            fields = entries.fields_of(node, known)
            key = entries.key_of(section, fields)
            if earlier := items.get(section.identity(key)):
                raise ValidationError(_("This is on line %s too.") % earlier.node.line)
            items[section.identity(key)] = Item(node, fields, key)
    return items


def _label(section: Section, node: Any) -> str:
    """For an entry that may be too broken to have an identity."""
    name = _field(node, "name")[1] if isinstance(node, Entry) else node
    return f"{section.model._meta.verbose_name} {name if isinstance(name, str) else ''}".strip()


def _field(node: Any, name: str) -> tuple[Any, Any]:
    pairs = node.items() if isinstance(node, Entry) else ()
    return next((pair for pair in pairs if scalars.word(pair[0]) == name), (node, None))


def _problem(label: str, node: Any, name: str, texts: list[str]) -> str:
    line = getattr(_field(node, name)[0], "line", None)
    field = "" if name == NON_FIELD_ERRORS else HINTS.get(name, name)
    place = [_("Line %s") % line if line else "", label, field]
    return f"{', '.join(filter(None, place))}: {' '.join(texts)}"
