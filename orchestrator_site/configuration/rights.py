"""Who may export, check and apply. Each change of an apply is then authorised by its own editor."""

from dataclasses import replace
from typing import Any

from django.core.exceptions import PermissionDenied, ValidationError
from django.utils.translation import gettext as _

from orchestrator_site.configuration import entries
from orchestrator_site.configuration.sections import Section
from tenants.access.actor import Actor
from tenants.access.rights import RIGHTS, Right, Role
from tenants.models import Folder


def require_access(actor: Actor, folder: str | None, *, may_be_new: bool = False) -> None:
    """A file holds input arguments, and so does a list of changes. Both take the right to read data."""
    if folder is None:
        if not actor.has_everywhere(Right.READ_DATA):
            raise PermissionDenied(_("Your role does not allow this for the whole tenant. Name a folder."))
        return
    folders = {each.name: each for each in actor.visible(Folder.objects.all())}
    if folder in folders:
        actor.require(Right.READ_DATA, folders[folder])
    elif not (may_be_new and actor.has_everywhere(Right.ADMINISTER)):
        raise ValidationError(_("There is no folder “%s”.") % folder + entries.suggestion(folder, folders))


def as_checker(actor: Actor) -> Actor:
    """A check saves nothing and shows only what an export would. So it takes no right to make the changes."""
    everything = RIGHTS[Role.ADMINISTRATOR]
    rights = {where: everything if Right.READ_DATA in held else held for where, held in actor.rights.items()}
    return replace(actor, rights=rights, read_only=False, scopes=(), expires_at=None)


def can_see(actor: Actor, row: Any) -> bool:
    return actor.has_everywhere(Right.READ) or actor.can(Right.READ, row)


def unseen(actor: Actor, section: Section, row: Any) -> dict[str, list[Any]]:
    """By field, the members of its lists that an export leaves out, and that an apply therefore keeps."""
    if actor.has_everywhere(Right.READ):
        return {}
    lists = {name: getattr(row, name).all() for name, column in section.fields.items() if column.many_to_many}
    hidden = {name: [each for each in rows if not can_see(actor, each)] for name, rows in lists.items()}
    return {name: rows for name, rows in hidden.items() if rows}
