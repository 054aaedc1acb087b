"""Which version a process runs."""

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _
from packaging.version import Version

from jobs.models import Package, Process
from tenants.editing import Edit


def latest(package: Package) -> Package:
    """The highest version, which need not be the last one published."""
    return max(package.versions(), key=lambda other: Version(other.version))


def settle(edit: Edit[Process]) -> None:
    """Choosing an earlier version pins it; without a pin, the process moves to the latest."""
    process = edit.obj
    if process.package is None:
        process.pinned = False
        return
    if process.package.folder_id != process.folder_id:
        raise ValidationError({"package": _("Choose a package of the process's folder.")})
    if not process.pinned:
        newest = latest(process.package)
        process.pinned = edit.changes("package") and process.package != newest
        process.package = process.package if process.pinned else newest
    if process.command and process.command not in (process.package.command, edit.before.get("command")):
        raise ValidationError({"command": _("The package sets the command. Leave this empty.")})
    process.command = process.package.command
