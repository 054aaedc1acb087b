"""The file as sections of entries, each with its identity; and what is wrong with it, by line."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from django.core.exceptions import NON_FIELD_ERRORS, PermissionDenied, ValidationError
from django.utils.translation import gettext as _

from orchestrator_site.configuration import entries, packages, placeholders, scalars, yaml_reading
from orchestrator_site.configuration.sections import BY_NAME, CALENDARS, PROCESSES, Identity, Section
from orchestrator_site.configuration.yaml_reading import MAX_PROBLEMS, Entry
from tenants.models import DEFAULT_FOLDER

HINTS = {"reason": "--reason"}
SETTINGS = ("placeholders", "folder")  # of the file itself, beside its sections
FURTHER_FIELDS = {CALENDARS: tuple(entries.DAY_LISTS), PROCESSES: packages.FIELDS}


class NotAllowed(ValidationError):
    """Among a file's problems is a change that the caller has no right to make."""


@dataclass
class Item:
    node: Any
    fields: dict[str, Any]
    key: dict[str, str]


@dataclass
class Problems:
    found: list[str] = field(default_factory=list)
    not_allowed: bool = False

    @contextmanager
    def about(self, label: str, node: Any = None) -> Iterator[None]:
        """Note a refusal, and go on with the next entry."""
        try:
            yield
        except PermissionDenied as error:
            self.not_allowed = True
            self._note([_problem(label, node, NON_FIELD_ERRORS, [str(error)])])
        except ValidationError as error:
            by_field = (
                error.message_dict if hasattr(error, "error_dict") else {NON_FIELD_ERRORS: error.messages}
            )
            self._note([_problem(label, node, name, texts) for name, texts in by_field.items()])

    def refuse_if_any(self) -> None:
        if self.found:
            raise (NotAllowed if self.not_allowed else ValidationError)(self.found)

    def _note(self, problems: list[str]) -> None:
        self.found += problems
        if len(self.found) >= MAX_PROBLEMS:
            self.found[MAX_PROBLEMS:] = [_("There may be more.")]
            self.refuse_if_any()


@dataclass(eq=False)
class Document(dict[Section, dict[Identity, Item]]):
    folder: str | None = None  # set if the file is about this one folder
    remarks: list[str] = field(default_factory=list)
    literal: bool = False  # the file has no `placeholders` setting, so `${` is plain text


def parse(text: str, values: str | None = None) -> Document:
    """`values` is the text of the values file."""
    root, problems, document = yaml_reading.load(text), Problems(), Document()
    if root is None:
        raise ValidationError(_("The file is empty."))
    with problems.about(_("the file"), root):
        sections = entries.fields_of(root, [*BY_NAME, *SETTINGS])
        has_placeholders = _setting(sections, "placeholders", scalars.flag)
    problems.refuse_if_any()
    document.literal = has_placeholders is None
    if has_placeholders:
        given = None if values is None else placeholders.read_values(values)
        sections, document.remarks = placeholders.fill(sections, given)
    elif values is not None:
        raise ValidationError(_("To fill the file from a values file, begin it with “placeholders: true”."))
    with problems.about(_("the file"), root):
        document.folder = _setting(sections, "folder", scalars.text)
    problems.refuse_if_any()
    for name, nodes in sections.items():
        document[BY_NAME[name]] = _items(BY_NAME[name], nodes, document.folder, problems)
        if document.folder is not None and not BY_NAME[name].in_folder:
            with problems.about(_("the file"), root):
                raise ValidationError({name: _("A file for one folder cannot have this section.")})
    problems.refuse_if_any()
    return document


def _setting(sections: dict[str, Any], name: str, parse: Callable[[Any], Any]) -> Any:
    """Removes a setting from `sections`, and returns its value. None if the file does not have it."""
    if name not in sections:
        return None
    return entries.each({name: sections.pop(name)}, lambda _name, node: parse(node))[name]


def _items(section: Section, nodes: Any, folder: str | None, problems: Problems) -> dict[Identity, Item]:
    items: dict[Identity, Item] = {}
    known = [*section.fields, *FURTHER_FIELDS.get(section, ())]
    for node in scalars.many(nodes):
        with problems.about(_label(section, node), node):
            fields = entries.fields_of(node, known)
            key = entries.key_of(section, fields, DEFAULT_FOLDER if folder is None else folder)
            if folder is not None and key.get("folder", folder) != folder:
                raise ValidationError({"folder": _("The file is for folder %s alone.") % folder})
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
