"""Who is acting, through which channel, and what they may do."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any, Self, TypeVar

import psutil
from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.utils.translation import gettext as _

from core.db import sql
from tenants.access.rights import FOR_CHANGES, RIGHTS, Right, Role
from tenants.access.scopes import Reach
from tenants.models import Channel, Scoped, Tenant, User

Rows = TypeVar("Rows", bound=QuerySet[Any])
WHOLE_TENANT = None
EVERYTHING: Mapping[int | None, frozenset[Right]] = {WHOLE_TENANT: RIGHTS[Role.ADMINISTRATOR]}


@dataclass(frozen=True)
class Actor:
    name: str
    channel: str
    tenant: Tenant
    rights: Mapping[int | None, frozenset[Right]]  # by folder id
    user: User | None = None
    job_id: int | None = None
    reason: str = ""
    approved_by: str | None = None  # the second person, while an approved request is carried out
    # The limits of the token that came with the request.
    scopes: tuple[str, ...] = ()
    expires_at: datetime | None = None
    token_id: int | None = None  # set only for an API token that has scopes or expires
    # How `tenants.api.gate` has narrowed this actor for the present request, going by its scopes.
    reach: Reach | None = None
    read_only: bool = False

    @classmethod
    def for_user(cls, user: User, tenant: Tenant, channel: str) -> Self:
        if user.is_superuser:
            return cls(user.username, channel, tenant, EVERYTHING, user)
        rights: dict[int | None, frozenset[Right]] = {}
        for folder_id, role in _roles(user_id=user.pk, tenant_id=tenant.pk):
            rights[folder_id] = rights.get(folder_id, frozenset()) | RIGHTS[role]
        return cls(user.username, channel, tenant, rights, user)

    @classmethod
    def for_command(cls, tenant: Tenant) -> Self:
        return cls(psutil.Process().username(), Channel.COMMAND, tenant, EVERYTHING)

    @classmethod
    def system(cls, tenant: Tenant) -> Self:
        return cls("system", Channel.SYSTEM, tenant, EVERYTHING)

    def because(self, reason: str) -> Self:
        """The same actor, whose audit entries give this reason."""
        return replace(self, reason=reason.strip())

    def has_everywhere(self, right: Right) -> bool:
        return right in self.rights.get(WHOLE_TENANT, ())

    def has_anywhere(self, right: Right) -> bool:
        return any(right in rights for rights in self.rights.values())

    def can(self, right: Right, obj: Scoped) -> bool:
        if obj.owning_tenant_id != self.tenant.pk or (self.reach and not self.reach.covers(obj)):
            return False
        if right is Right.READ and obj.folder_path is None:
            return self.has_anywhere(right)
        return self.has_everywhere(right) or obj.is_in_folders(self._folders_with(right))

    def require(self, right: Right, obj: Scoped) -> None:
        if not self.can(right, obj):
            raise PermissionDenied(_("Your role does not allow this."))
        if self.read_only and right in FOR_CHANGES:
            raise PermissionDenied(_("This token can only read."))

    def require_lasting(self) -> None:
        """Refuse a token that expires or has scopes.

        Call it before a change that gives someone access, since that access would not share the token's
        limits.
        """
        if self.scopes or self.expires_at:
            raise PermissionDenied(
                _(
                    "A token that expires or has scopes cannot give access that would outlast it. "
                    "Do this in the console, or with a token that has no limits."
                )
            )

    def visible(self, rows: Rows, right: Right | None = None) -> Rows:
        """The rows that this actor may read or, given a right, use it on."""
        model: type[Scoped] = rows.model
        right = right or model.read_right
        rows = rows.filter(**{model.tenant_path: self.tenant.pk})
        if self.reach:
            rows = self.reach.within(rows)
        if self.has_everywhere(right):
            return rows
        folders = self._folders_with(right)
        if not folders or (model.folder_path is None and right is not Right.READ):
            return rows.none()
        return rows.filter(model.in_folders(folders))

    def _folders_with(self, right: Right) -> list[int]:
        return [folder for folder, rights in self.rights.items() if folder is not None and right in rights]


_roles: sql.Query[tuple[int | None, str]] = sql.Query(
    "roles",
    "SELECT folder_id, role FROM tenants_roleassignment WHERE user_id = :user_id AND tenant_id = :tenant_id",
)
