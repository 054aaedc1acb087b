"""Which triggers the Triggers page lists, and what it shows around them."""

from datetime import timedelta
from typing import Any

from django.contrib.admin.views.main import ChangeList
from django.db.models import Count, F, QuerySet
from django.db.models.functions import Lower
from django.http import HttpRequest

from tenants import clock
from tenants.access.rights import Right
from tenants.admin.workspace import Workspace, require_workspace
from triggers import kinds
from triggers.admin.listing import row_data
from triggers.admin.listing.rows import rows
from triggers.models import Trigger


class TriggerList(ChangeList):
    def get_ordering(self, request: HttpRequest, queryset: QuerySet[Trigger]) -> list[Any]:
        # The page draws its own columns, so Django's sorting by column number does not apply.
        by_next_run = [F("next_run_at").asc(nulls_last=True)] if request.GET.get("o") == "next" else []
        return [*by_next_run, Lower("name"), "pk"]

    def get_results(self, request: HttpRequest) -> None:
        super().get_results(request)
        ids = list(self.result_list.values_list("pk", flat=True))
        self.result_list = row_data.load(ids, require_workspace(request).folders)


def context(workspace: Workspace, changelist: TriggerList) -> dict[str, Any]:
    return {
        "rows": rows(workspace, changelist.result_list),
        **_tabs(changelist.root_queryset),
        "addable": [kind for kind in kinds.every() if workspace.actor.has_anywhere(kind.add_right)],
        "pausable": _pausable(workspace),
    }


def _tabs(triggers: QuerySet[Trigger]) -> dict[str, Any]:
    """How many triggers there are, in all and of each kind."""
    counts = dict(triggers.order_by().values_list("kind").annotate(Count("pk")))
    return {
        "total": sum(counts.values()),
        "kinds": [(kind, counts.get(kind.name, 0)) for kind in kinds.every()],
    }


def _pausable(workspace: Workspace) -> dict[str, Any]:
    """What Pause all offers. Nothing while the whole tenant is paused."""
    actor = workspace.actor
    if actor.tenant.paused:
        return {}
    folders = [
        folder for folder in workspace.folders if actor.can(Right.OPERATE, folder) and not folder.paused
    ]
    tenant = actor.tenant if actor.can(Right.OPERATE, actor.tenant) else None
    earliest_end = clock.now() + timedelta(minutes=1)
    return {"tenant": tenant, "folders": folders, "earliest_end": earliest_end} if tenant or folders else {}
