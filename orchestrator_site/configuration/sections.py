"""The parts of the file. Their fields are the editors', so a new field is carried unless left out here."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from django.db import models
from django.db.models import Q

from calendars.models import Calendar
from jobs.models import Account, Environment, Lock, Machine, Process, Robot, Secret, Variable
from queues.models import Queue
from tenants import editing
from tenants.access.actor import Actor
from tenants.models import Folder, Tenant
from triggers import kinds
from triggers.models import MaintenanceWindow, Trigger

Identity = tuple[str, ...]
IN_FOLDER = ("folder", "name")


@dataclass(frozen=True, eq=False)
class Section:
    """One top-level list of the file, such as `queues`, and the model whose rows it holds."""

    name: str
    model: Any
    key: tuple[str, ...] = ("name",)  # the fields that identify an entry
    left_out: tuple[str, ...] = ()
    only: Q = field(default_factory=Q)
    also_fetch: tuple[str, ...] = ()
    stored_elsewhere: Mapping[str, models.Field] = field(default_factory=dict)  # fields in another table

    @cached_property
    def fields(self) -> dict[str, Any]:
        names = editing.editor_for(self.model).fields_of(self.model())
        carried = sorted((name for name in names if name not in self.left_out), key=lambda n: n != "name")
        return {name: self.stored_elsewhere.get(name) or self.model._meta.get_field(name) for name in carried}

    def default(self, name: str) -> Any:
        column = self.fields[name]
        return [] if column.many_to_many else None if column.is_relation else column.get_default()

    def rows(self, actor: Actor) -> dict[Identity, Any]:
        own = {name: column for name, column in self.fields.items() if name not in self.stored_elsewhere}
        related = [name for name, column in own.items() if column.is_relation]
        rows = actor.visible(self.model.objects.filter(self.only)).prefetch_related(
            *related, *self.also_fetch
        )
        by_identity = {self.identity_of(row): row for row in rows}
        return dict(sorted(by_identity.items()))

    def identity(self, values: Mapping[str, Any]) -> Identity:
        """What tells an entry from the others in its section: its key as text. Queue names ignore case."""
        parts = [str(values[name]) for name in self.key]
        return (parts[0], parts[1].lower()) if self.model is Queue else tuple(parts)

    def identity_of(self, row: Any) -> Identity:
        return self.identity({name: getattr(row, name) for name in self.key})

    def references(self, row: Any) -> Iterator[tuple["Section", Any]]:
        """The rows that this one's fields name."""
        for name, column in self.fields.items():
            if column.is_relation:
                value = getattr(row, name)
                for other in value.all() if column.many_to_many else filter(None, [value]):
                    yield BY_MODEL[column.related_model], other

    @property
    def in_folder(self) -> bool:
        return self.key == IN_FOLDER

    def folder_of(self, identity: Identity) -> str | None:
        """The name of the folder that the entry is in, or that it is."""
        return identity[0] if self.in_folder or self.model is Folder else None

    def label(self, values: Mapping[str, Any]) -> str:
        return f"{self.model._meta.verbose_name} {'/'.join(str(values[name]) for name in self.key)}".strip()


ROBOTS = ("robots__machine", "robots__account")
TENANT = Section("tenant", Tenant, key=(), left_out=("name",))
FOLDERS = Section("folders", Folder)
CALENDARS = Section("calendars", Calendar, also_fetch=("days",))
SECRETS = Section("secrets", Secret, IN_FOLDER, left_out=("encrypted_value",))
# An entry names its package and version in fields of its own, which `packages` reads.
PROCESSES = Section(
    "processes",
    Process,
    IN_FOLDER,
    ("package", "pinned"),
    also_fetch=("secrets__folder", "variables__folder", "locks", "package"),
)
QUEUES = Section("queues", Queue, IN_FOLDER)
TRIGGERS = tuple(
    Section(
        f"{kind.name}_triggers",
        kind.model,
        IN_FOLDER,
        only=kind.exported,
        also_fetch=("process__folder", *kind.related),
        stored_elsewhere=kind.stored_elsewhere,
    )
    for kind in kinds.every()
)
ANY_TRIGGER = Section("triggers", Trigger, IN_FOLDER)  # No file has this section. An upstream is named by it.
# Each refers only to those above it, except that an after trigger may follow any trigger.
SECTIONS = (
    FOLDERS,
    Section("accounts", Account),
    Section("machines", Machine),
    Section("robots", Robot, key=("machine", "hostname", "account")),
    Section("environments", Environment, also_fetch=ROBOTS),
    Section("locks", Lock),
    CALENDARS,
    SECRETS,
    Section("variables", Variable, IN_FOLDER),
    PROCESSES,
    QUEUES,
    *TRIGGERS,
    Section("maintenance_windows", MaintenanceWindow, also_fetch=("processes__folder",)),
)
BY_NAME = {section.name: section for section in (TENANT, *SECTIONS)}
BY_MODEL = {section.model: section for section in (*SECTIONS, ANY_TRIGGER)}
