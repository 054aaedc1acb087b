"""What an export does not hold, so that nobody takes the file for the whole."""

from collections.abc import Iterator
from typing import Any

from django.utils.translation import gettext as _

from orchestrator_site.configuration import rights
from orchestrator_site.configuration.sections import PROCESSES, Section
from orchestrator_site.configuration.yaml_writing import plain_line
from tenants.access.actor import Actor
from triggers.models import Trigger

Rows = dict[Section, list[Any]]


def notes(actor: Actor, rows: Rows, folder: str | None, *, packages: bool) -> list[str]:
    """Each is one line, whatever the names in it hold, since the API sends them as comments of the file."""
    found = [
        *(() if packages else _packages(rows)),
        *_declared_triggers(actor, folder),
        *(() if folder is None else _outside(actor, rows, folder)),
    ]
    return [plain_line(note) for note in found]


def _packages(rows: Rows) -> Iterator[str]:
    for process in rows[PROCESSES]:
        if process.package:
            names = {"package": process.package, "process": f"{process.folder}/{process}"}
            yield _("Not in the file: package %(package)s of process %(process)s.") % names


def _declared_triggers(actor: Actor, folder: str | None) -> Iterator[str]:
    for trigger in actor.visible(Trigger.objects.filter(declared=True).select_related("folder")):
        if folder in (None, trigger.folder.name):
            yield _("Not in the file: trigger %s, which a package declares.") % f"{trigger.folder}/{trigger}"


def _outside(actor: Actor, rows: Rows, folder: str) -> Iterator[str]:
    needed = set()
    for section, row in ((kind, each) for kind in rows for each in rows[kind]):
        for name in rights.unseen(actor, section, row):
            message = _("Not in the file: what %(field)s of %(entry)s names in folders that you cannot see.")
            yield message % {"field": name, "entry": _label(section, row)}
        needed |= {
            _label(named, other)
            for named, other in section.references(row)
            if named.folder_of(named.identity_of(other)) != folder and rights.can_see(actor, other)
        }
    if needed:
        yield _("Not in the file, and needed where it is applied: %s.") % ", ".join(sorted(needed))


def _label(section: Section, row: Any) -> str:
    return section.label({name: getattr(row, name) for name in section.key})
