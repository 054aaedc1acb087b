"""The file in the making, and the list of what could not be carried over."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from django.core import exceptions as django
from django.utils.translation import gettext as _
from rest_framework.exceptions import ValidationError

from orchestrator_site.configuration import exporting, yaml_writing
from orchestrator_site.configuration.sections import BY_NAME, SECTIONS, Identity
from orchestrator_site.uipath.api import errors
from orchestrator_site.uipath.api.dto import Dto
from orchestrator_site.uipath.importer.answers import Answers, Row
from tenants.api.errors import printable

HEADER = """\
Imported from UiPath Orchestrator. Every trigger is disabled.
Replace each TODO with the command that the process runs, such as [python, main.py].
Then check it with: orchestrator apply FILE --dry-run"""


@dataclass
class Draft:
    answers: Answers
    folder: str
    entries: dict[str, dict[Identity, dict[str, Any]]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    left_out: int = 0  # whole rows
    subject: str = ""  # of the next note

    @contextmanager
    def about(self, kind: str, row: Row) -> Iterator[None]:
        """A row that is refused inside is left out, and the others go on."""
        self.subject = f"{kind} {row['Name']}"
        try:
            yield
        except (ValidationError, django.ValidationError) as error:
            self.left_out += 1
            self.note(_("Left out. %s") % errors.describe(error, {}))

    def note(self, text: str) -> None:
        self.notes.append(yaml_writing.plain_line(printable(f"{self.subject}: {text}")))

    def read(self, shape: type[Dto], row: Row) -> dict[str, Any]:
        unsupported: list[str] = []
        values = shape.read(dict(row), left_out=unsupported)
        if unsupported:
            self.note(_("Not carried over: %s.") % ", ".join(dict.fromkeys(unsupported)))
        return values

    def saved(self, entity: str, key: Any) -> Row | None:
        return self.answers.rows[entity].get(key)

    def get(self, section: str, name: str) -> dict[str, Any] | None:
        identity = BY_NAME[section].identity({"folder": self.folder, "name": name})
        return self.entries.get(section, {}).get(identity)

    def ensure(self, section: str, **values: Any) -> dict[str, Any]:
        """The entry with this identity. The values count only if it is new."""
        values = {"folder": self.folder, **values}
        return self.entries.setdefault(section, {}).setdefault(BY_NAME[section].identity(values), values)

    def add(self, section: str, **values: Any) -> None:
        if self.get(section, values["name"]):
            raise ValidationError(_("Another has the same name. Import one folder at a time."))
        self.ensure(section, **values)

    def as_yaml(self) -> str:
        document = {
            section.name: [
                exporting.entry(section, values) | ({"days": values["days"]} if "days" in values else {})
                for _identity, values in sorted(self.entries[section.name].items())
            ]
            for section in SECTIONS
            if section.name in self.entries
        }
        return yaml_writing.dump_import(HEADER, self.notes, document)
