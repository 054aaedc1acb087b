"""Keeping an apply to one folder, and to what its file lists."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from orchestrator_site.configuration import differences, exporting
from orchestrator_site.configuration.differences import Change
from orchestrator_site.configuration.document import Document
from orchestrator_site.configuration.sections import TRIGGERS
from tenants.access.actor import Actor
from tenants.models import Tenant


def narrowed(document: Document, folder: str | None) -> Document:
    """The part of a whole tenant's file that is about this folder."""
    if folder is None or folder == document.folder:
        return document
    if document.folder is not None:
        message = _("The file is for folder %(own)s, not for “%(asked)s”.")
        raise ValidationError(message % {"own": document.folder, "asked": folder})
    part = Document(folder=folder, remarks=[*document.remarks], literal=document.literal)
    passed_over: Counter[str] = Counter()
    for section, items in document.items():
        own = {identity: item for identity, item in items.items() if section.folder_of(identity) == folder}
        passed_over[section.name] = len(items) - len(own)
        if section.in_folder or own:
            part[section] = own
    in_folders = [section for section in part if section.in_folder and document[section]]
    if any(document.values()) and not any(part[section] for section in in_folders or part):
        # Most likely its entries name no folder, and pruning would empty this one.
        message = _("No entry of the file is in folder “%s”. One that names no folder is in Shared.")
        raise ValidationError(message % folder)
    if counts := [f"{name} ({count})" for name, count in passed_over.items() if count]:
        message = _("Not applied, since they are outside folder %(folder)s: %(counts)s.")
        part.remarks.append(message % {"folder": folder, "counts": ", ".join(counts)})
    return part


def refuse_if_others_moved(changes: list[Change], document: Document) -> None:
    edited = (change for change in changes if change.section in TRIGGERS and change.before and change.after)
    moved = [
        change.label
        for change in edited
        if "timezone" in change.fields and change.identity not in document.get(change.section, {})
    ]
    if moved:
        message = _("The new time zone would move these too, since they have a calendar: %s.") % ", ".join(
            moved
        )
        raise ValidationError([message, _("List them in the file, or give --move-triggers.")])


@contextmanager
def kept_to(tenant: Tenant, folder: str | None) -> Iterator[None]:
    """Refuses if what is done inside it has an effect outside the folder.

    It looks at the whole tenant, also where the caller cannot, and so names only the sections.
    """
    if folder is None:
        yield
        return
    before = exporting.read(Actor.system(tenant))
    yield
    changes = differences.between(before, exporting.read(Actor.system(tenant)))
    if outside := {each.section.name for each in changes if each.section.folder_of(each.identity) != folder}:
        message = _("This would also change something outside folder %(folder)s, among: %(sections)s.")
        raise ValidationError(message % {"folder": folder, "sections": ", ".join(sorted(outside))})
