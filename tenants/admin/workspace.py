"""The tenant and folder that a signed-in user is working in."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, cast

from django.contrib.admin.utils import get_fields_from_path
from django.core.exceptions import PermissionDenied
from django.db.models import Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from tenants.access.actor import Actor, Rows
from tenants.models import Channel, Folder, Scoped, Tenant, User

TENANT_KEY, FOLDER_KEY = "tenant", "folder"
NO_ROLE = _("You have no role yet. Ask an administrator for one.")


@dataclass(frozen=True)
class Workspace:
    actor: Actor
    folder: Folder | None  # None shows all folders

    @cached_property
    def folders(self) -> list[Folder]:
        """The folders that the user may see, read once for the several parts of a page that need them."""
        folders = list(self.actor.visible(Folder.objects.all()))
        for folder in folders:
            folder.tenant = self.actor.tenant
        return folders

    def narrow(self, rows: Rows) -> Rows:
        """Keep the rows of the chosen folder, and the rows that concern the whole tenant."""
        model: type[Scoped] = rows.model
        if self.folder is None or model.folder_path is None:
            return rows
        chosen = model.in_folders([self.folder.pk])
        if model.folder_path != "pk" and get_fields_from_path(model, model.folder_path)[-1].null:
            chosen |= Q(**{model.folder_path: None})
        return rows.filter(chosen)

    def folder_ids(self) -> list[int]:
        """The folders being shown. Filtering by their ids, not by a join, lets a long table use an index."""
        return [self.folder.pk] if self.folder else [folder.pk for folder in self.folders]


def workspace_of(request: HttpRequest) -> Workspace | None:
    """None for a visitor, and for a user without any role."""
    return getattr(request, "workspace", None)


def require_workspace(request: HttpRequest) -> Workspace:
    workspace = workspace_of(request)
    if workspace is None:
        raise PermissionDenied(NO_ROLE)
    return workspace


def actor_of(request: HttpRequest) -> Actor:
    return require_workspace(request).actor


def user_of(request: HttpRequest) -> User:
    return cast(User, request.user)


def tenants_of(user: User) -> QuerySet[Tenant]:
    if user.is_superuser:
        return Tenant.objects.all()
    return Tenant.objects.filter(pk__in=user.roles.values("tenant"))


class WorkspaceMiddleware:
    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self.get_response = get_response

    @cached_property
    def admin_path(self) -> str:
        return reverse("admin:index")

    def __call__(self, request: HttpRequest) -> HttpResponse:
        workspace = _find(request) if request.path.startswith(self.admin_path) else None
        if workspace is None:
            return self.get_response(request)
        request.workspace = workspace  # type: ignore[attr-defined]
        with timezone.override(workspace.actor.tenant.zone):
            return self.get_response(request)


def _find(request: HttpRequest) -> Workspace | None:
    if not isinstance(request.user, User):
        return None
    tenants = tenants_of(request.user).order_by("pk")
    tenant = _chosen(request, TENANT_KEY, tenants) or tenants.first()
    if tenant is None:
        return None
    actor = Actor.for_user(request.user, tenant, Channel.ADMIN)
    return Workspace(actor, _chosen(request, FOLDER_KEY, actor.visible(Folder.objects.all())))


def _chosen(request: HttpRequest, key: str, among: QuerySet[Any]) -> Any:
    pk = request.session.get(key)
    return among.filter(pk=pk).first() if pk else None
