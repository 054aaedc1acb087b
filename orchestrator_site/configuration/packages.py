"""The `package` and `version` of a process's entry. An entry that has neither leaves its package alone."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from jobs.models import Package, Process
from jobs.packages import versions
from orchestrator_site.configuration import entries, scalars
from orchestrator_site.configuration.yaml_reading import is_null

FIELDS = ("package", "version")
LATEST = "latest"
VERSIONS_NAMED = 10


def entry_of(package: Package | None, pinned: bool) -> dict[str, str]:
    return {"package": package.name, "version": package.version if pinned else LATEST} if package else {}


def values_of(fields: Mapping[str, Any], values: Mapping[str, Any], row: Process | None) -> dict[str, Any]:
    """What to give the editor beside `values`, which the entry's other fields have made."""
    nodes = {name: fields[name] for name in FIELDS if not is_null(fields.get(name))}
    given = entries.each(nodes, lambda _name, node: scalars.text(node).strip())
    current = row.package if row else None
    if not given:
        return {"command": current.command} if current and not values["command"] else {}
    name = given.get("package", current.name if current else values["name"])
    version = given.get("version", LATEST)
    pinned = version.lower() != LATEST
    published = _published(values["folder"], name, "package" if "package" in given else "version")
    package = _version(published, version) if pinned else versions.latest(published[0])
    if values["command"] and values["command"] != package.command:
        raise ValidationError({"command": _("%s has another command. Leave this out.") % package})
    return {"package": package, "pinned": pinned, "command": package.command}


def _published(folder: Any, name: str, field: str) -> list[Package]:
    packages = Package.objects.filter(folder=folder)
    names = set(packages.order_by().values_list("name", flat=True).distinct())
    same = [each for each in names if canonicalize_name(each) == canonicalize_name(name)]
    if not same:
        message = _("No package %(name)s is published in folder %(folder)s. Publish it first.")
        hint = entries.suggestion(name, names)
        raise ValidationError({field: message % {"name": name[:100], "folder": folder} + hint})
    return list(packages.filter(name=name if name in same else min(same)))


def _version(published: list[Package], wanted: str) -> Package:
    by_version = {Version(each.version): each for each in published}
    with suppress(InvalidVersion, ValueError, KeyError):
        return by_version[Version(wanted)]
    highest = [by_version[each].version for each in sorted(by_version, reverse=True)[:VERSIONS_NAMED]]
    message = _(
        "Version %(version)s of %(name)s is not published in folder %(folder)s. "
        "Publish it first, or give latest or one of: %(others)s."
    )
    names = {"version": wanted[:100], "name": published[0].name, "folder": published[0].folder}
    raise ValidationError({"version": message % (names | {"others": ", ".join(highest)})})
