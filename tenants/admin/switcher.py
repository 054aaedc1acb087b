"""Choosing the tenant and the folder to work in."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.views.decorators.http import require_POST

from tenants.admin.routes import by_id, go_back
from tenants.admin.workspace import FOLDER_KEY, TENANT_KEY, actor_of, tenants_of, user_of, workspace_of
from tenants.models import Folder


def choices_for(request: HttpRequest) -> dict[str, Any] | None:
    workspace = workspace_of(request)
    if workspace is None:
        return None
    return {
        "tenant": workspace.actor.tenant,
        "tenants": tenants_of(user_of(request)),
        "folder": workspace.folder,
    }


@require_POST
def switch(request: HttpRequest) -> HttpResponse:
    if tenant := request.POST.get("tenant", request.GET.get("tenant")):
        request.session[TENANT_KEY] = by_id(tenants_of(user_of(request)), tenant).pk
        request.session[FOLDER_KEY] = None
        return redirect("admin:index")
    folder, folders = request.POST.get("folder"), actor_of(request).visible(Folder.objects.all())
    request.session[FOLDER_KEY] = by_id(folders, folder).pk if folder else None
    return go_back(request, reverse("admin:index"))
