"""Rows as entries: plain values that refer by name, in an order that does not depend on ids."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime, time
from typing import Any
from zoneinfo import ZoneInfo

from django.db.models import Manager, Model

from calendars.models import CalendarDay
from orchestrator_site.configuration import omissions, rights, yaml_writing
from orchestrator_site.configuration import packages as package_fields
from orchestrator_site.configuration.sections import (
    BY_MODEL,
    CALENDARS,
    PROCESSES,
    SECTIONS,
    TENANT,
    Identity,
    Section,
)
from tenants.access.actor import Actor

Configuration = dict[Section, dict[Identity, dict[str, Any]]]


@dataclass(frozen=True)
class Export:
    text: str
    notes: list[str]  # on what is not in it, each of one line


def export(actor: Actor) -> str:
    return export_with_notes(actor).text


def export_with_notes(actor: Actor, *, folder: str | None = None, packages: bool = False) -> Export:
    rights.require_access(actor, folder)
    sections = SECTIONS if folder is None else [each for each in SECTIONS if each.in_folder]
    rows = {
        section: [row for key, row in section.rows(actor).items() if folder in (None, section.folder_of(key))]
        for section in sections
    }
    left_out = {*(() if packages else package_fields.FIELDS), *(() if folder is None else ["folder"])}
    head = (
        {TENANT.name: _entry_of(actor, TENANT, TENANT.rows(actor)[()])}
        if folder is None
        else {"folder": folder}
    )
    lists = {
        section.name: [_without(left_out, _entry_of(actor, section, row)) for row in rows[section]]
        for section in sections
    }
    return Export(yaml_writing.dump(head | lists), omissions.notes(actor, rows, folder, packages=packages))


def read(actor: Actor) -> Configuration:
    return {
        section: {identity: _entry_of(actor, section, row) for identity, row in section.rows(actor).items()}
        for section in (TENANT, *SECTIONS)
    }


def entry(section: Section, values: Mapping[str, Any]) -> dict[str, Any]:
    """The values as an entry, without those at their default. The tenant's few settings are all given."""
    names = [name for name in section.fields if name in values]
    told = [name for name in names if section is TENANT or values[name] != section.default(name)]
    return {name: _plain(values[name], values) for name in told}


def same(one: Any, other: Any) -> bool:
    """Whether they are equal as YAML, in which 1, 1.0 and true differ."""
    return repr(one) == repr(other)


def _entry_of(actor: Actor, section: Section, row: Any) -> dict[str, Any]:
    values = {name: getattr(row, name) for name in section.fields}
    for name, value in values.items():
        if isinstance(value, Manager):
            values[name] = [each for each in value.all() if rights.can_see(actor, each)]
    if section is PROCESSES:
        return entry(section, values) | package_fields.entry_of(row.package, row.pinned)
    return entry(section, values) | (_days(row.days.all()) if section is CALENDARS else {})


def _without(names: set[str], entry: dict[str, Any]) -> dict[str, Any]:
    if "package" in entry and "package" not in names:  # The package sets the command.
        names = names | {"command"}
    return {name: value for name, value in entry.items() if name not in names}


def _days(days: Iterable[CalendarDay]) -> dict[str, Any]:
    ordered = sorted((day for day in days if day.set_by_a_person), key=lambda day: day.date)
    worked = {day.date: day.name for day in ordered if day.worked}
    days_off = {day.date: day.name for day in ordered if not day.worked}
    return {"days": days_off} | ({"worked_days": worked} if worked else {})


def _plain(value: Any, beside: Mapping[str, Any]) -> Any:
    match value:
        case Model():
            return _reference(value, beside.get("folder"))
        case [Model(), *_others]:
            return sorted((_plain(each, beside) for each in value), key=str)
        case ZoneInfo():
            return value.key
        case datetime():
            zone = beside["timezone"]
            return (value.astimezone(zone) if zone and value.tzinfo else value).isoformat(" ")
        case time():
            return value.isoformat("auto" if value.second or value.microsecond else "minutes")
        case dict() if not isinstance(value, yaml_writing.Inline):
            return json.loads(json.dumps(value, sort_keys=True))
    return value


def _reference(row: Model, folder: Any) -> Any:
    """A name alone where that is enough."""
    key = {name: getattr(row, name) for name in BY_MODEL[row._meta.concrete_model].key}
    if "name" in key and key.get("folder", folder) == folder:
        return key["name"]
    return yaml_writing.Inline({name: str(value) for name, value in key.items()})
