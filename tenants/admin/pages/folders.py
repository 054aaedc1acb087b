from django.contrib import admin
from django.utils.translation import gettext_lazy as _

from tenants.admin import display
from tenants.admin.saving import EditorAdmin
from tenants.models import Folder


@admin.register(Folder)
class FolderAdmin(EditorAdmin):
    fields = ("name",)
    list_display = ("name", "triggers")
    search_fields = ("name",)
    empty_text = _("A folder holds processes, queues and triggers, and a role can be limited to it.")

    @admin.display(description=_("triggers"))
    def triggers(self, folder: Folder) -> str:
        return display.badge(_("Paused"), "warn") if folder.paused else display.badge(_("Active"), "good")
