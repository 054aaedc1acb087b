"""The file in the making, and the report of what it does not carry over."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from orchestrator_site.configuration import yaml_writing
from orchestrator_site.configuration.sections import SECTIONS

HEADER = """\
Imported from cron. Every trigger is disabled, so that nothing runs both here and there.
Check it with: orchestrator apply FILE --dry-run"""
# Each command repeats the variables above it, so a small file can make a large one.
MOST_CHARACTERS = 10_000_000


@dataclass
class Draft:
    folder: str
    entries: dict[str, dict[str, dict[str, Any]]] = field(default_factory=dict)  # by section and name
    notes: list[str] = field(default_factory=list)
    left_out: int = 0  # whole lines
    _names: Counter[str] = field(default_factory=Counter)
    _secrets: dict[tuple[str, str], str] = field(default_factory=dict)
    _size: int = 0

    def note(self, subject: str, text: str) -> None:
        self.notes.append(yaml_writing.plain_line(f"{subject}: {text}"))

    def add(self, section: str, name: str, **values: Any) -> str:
        """Unless it is there already. Empty values are left to their defaults."""
        given = {key: value for key, value in values.items() if value not in ("", [], None)}
        self._size += len(repr(given))
        if self._size > MOST_CHARACTERS:
            raise ValidationError(
                _("The result would be larger than the limit of 10 MB. Import less at once.")
            )
        self.entries.setdefault(section, {}).setdefault(name, {"name": name, **given})
        return name

    def free_name(self, section: str, wanted: str, joint: str = " ") -> str:
        name = wanted
        while name in self.entries.get(section, {}):
            self._names[wanted] += 1
            name = f"{wanted}{joint}{self._names[wanted] + 1}"
        return name

    def secret_for(self, variable: str, value: str) -> str:
        """Each value of a variable gets a secret of its own. The value itself is never written."""
        if (variable, value) not in self._secrets:
            name = self.free_name("secrets", variable, "_")
            self._secrets[variable, value] = self.add("secrets", name, folder=self.folder)
        return self._secrets[variable, value]

    def as_yaml(self) -> str:
        listed = [section.name for section in SECTIONS if section.name in self.entries]
        document = {name: list(self.entries[name].values()) for name in listed}
        return yaml_writing.dump_import(HEADER, self.notes, document)
