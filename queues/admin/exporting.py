"""The export of the items that the list shows."""

from copy import copy
from dataclasses import replace
from typing import Any

from django.contrib.admin.options import IncorrectLookupParameters
from django.contrib.admin.views.main import PAGE_VAR
from django.core.exceptions import ValidationError
from django.http import HttpRequest, StreamingHttpResponse
from django.utils.translation import gettext as _

from queues.export.download import Format, download
from tenants.access.rights import Right
from tenants.admin import display
from tenants.admin.base import ScopedAdmin
from tenants.admin.routes import PAGE, by_id, route
from tenants.admin.searching import FOLDER_LISTED
from tenants.admin.workspace import actor_of, require_workspace
from tenants.models import Folder


class ExportPages(ScopedAdmin):
    def list_buttons(self, request: HttpRequest) -> list[str]:
        # Another tab may have switched folders by the time that the button is pressed.
        query, folder = request.GET.copy(), require_workspace(request).folder
        query[FOLDER_LISTED] = str(folder.pk) if folder else ""
        buttons = super().list_buttons(request)
        for each in Format:
            query["format"] = each.value
            url = f"{self.url('export')}?{query.urlencode()}"
            buttons.append(display.link_button(url, _("Export %s") % each.label))
        return buttons

    @route(Right.READ, detail=False, methods=PAGE)
    def export(self, request: HttpRequest) -> StreamingHttpResponse:
        actor, workspace = actor_of(request), require_workspace(request)
        if (named := request.GET.get(FOLDER_LISTED)) is not None:
            folder = by_id(actor.visible(Folder.objects.all()), named) if named else None
            workspace = replace(workspace, folder=folder)
        listing: Any = copy(request)
        listing.GET = request.GET.copy()
        for name in ("format", FOLDER_LISTED, PAGE_VAR):
            listing.GET.pop(name, None)
        try:
            items = self.get_changelist_instance(listing).queryset
        except IncorrectLookupParameters:
            raise ValidationError(_("Nothing was exported, because the list has no such filter.")) from None
        return download(actor, workspace.narrow(items), request.GET.get("format") or Format.CSV)
