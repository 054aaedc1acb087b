"""The group map, and the roles that it gives and takes. Roles given by hand have no `from_group`."""

from collections.abc import Collection, Iterable
from typing import Any

from allauth.socialaccount.models import SocialAccount
from django.db.models import QuerySet
from django.utils.translation import gettext as _

from core.db import locking
from tenants import audit
from tenants.access.actor import Actor
from tenants.editing import Edit, Editor
from tenants.models import AuditEntry, RoleAssignment, User
from tenants.sign_on.models import GroupRole


class GroupRoleEditor(Editor[GroupRole]):
    """A line gives its role at each member's next sign-in. What it no longer gives is taken at once."""

    model = GroupRole
    fields = ("group", "role", "folder")
    fixed = ()
    unique_field = "group"

    def after_change(self, edit: Edit[GroupRole]) -> None:
        if not edit.adding:
            _withdraw(edit.actor, **edit.before)

    def remove(self, actor: Actor, obj: GroupRole) -> None:
        obj.delete()
        _withdraw(actor, obj.group, obj.role, obj.folder)


def lines_for(groups: Collection[str]) -> QuerySet[GroupRole]:
    return GroupRole.objects.filter(group__in=groups).select_related("tenant", "folder").order_by("pk")


def apply(user: User, groups: Collection[str], reason: str) -> list[RoleAssignment]:
    """Give the user just those roles from groups that the map says, and return the ones taken away.

    The caller holds the user's lock. The lines are locked too, so that none gives a role as it is deleted.
    """
    wanted: dict[tuple[Any, ...], GroupRole] = {}
    for line in locking.locked(lines_for(groups)):
        wanted.setdefault(_role_key(line), line)
    entries: list[AuditEntry] = []
    taken = []
    for role in user.roles.select_related("tenant", "folder").order_by("pk"):
        giver = wanted.pop(_role_key(role), None)
        if role.from_group:
            entries += _set_giving_group(
                Actor.system(role.tenant).because(reason), role, giver.group if giver else None
            )
            taken += [role] * (giver is None)
    RoleAssignment.objects.filter(pk__in=[role.pk for role in taken]).delete()
    for line in wanted.values():
        role = user.roles.create(
            tenant=line.tenant, role=line.role, folder=line.folder, from_group=line.group
        )
        entries.append(
            audit.entry(Actor.system(line.tenant).because(reason), "create", role, after=_facts(role))
        )
    if entries:
        audit.record_many(entries)
    return taken


def _withdraw(actor: Actor, group: str, role: str, folder: Any) -> None:
    """Take a line's role from its holders, but for those who had another group that gives the same."""
    same = {"tenant": actor.tenant, "role": role, "folder": folder}
    given = RoleAssignment.objects.filter(from_group=group, **same)
    others = set(GroupRole.objects.filter(**same).values_list("group", flat=True))
    identities = SocialAccount.objects.filter(user__in=given.values("user"))
    givers = {
        user_id: min(others.intersection(said.get("groups", ())), default=None)
        for user_id, said in identities.values_list("user", "extra_data")
    }
    actor = actor.because(_("The group map was changed."))
    held = list(given.select_related("user", "folder").order_by("pk"))
    if entries := [
        entry for each in held for entry in _set_giving_group(actor, each, givers.get(each.user_id))
    ]:
        audit.record_many(entries)
    RoleAssignment.objects.filter(pk__in=[each.pk for each in held if not givers.get(each.user_id)]).delete()


def _set_giving_group(actor: Actor, role: RoleAssignment, group: str | None) -> Iterable[AuditEntry]:
    """Note which group gives a role now. Without one, the caller deletes the role."""
    if group is None:
        return [audit.entry(actor, "delete", role, before=_facts(role))]
    if group == role.from_group:
        return []
    RoleAssignment.objects.filter(pk=role.pk).update(from_group=group)
    return [audit.entry(actor, "update", role, {"from_group": role.from_group}, {"from_group": group})]


def _role_key(given: GroupRole | RoleAssignment) -> tuple[Any, ...]:
    return given.tenant_id, given.role, given.folder_id


def _facts(role: RoleAssignment) -> dict[str, Any]:
    folder = role.folder and role.folder.name
    return {"user": role.user.username, "role": role.role, "folder": folder, "from_group": role.from_group}
