"""The page of the group map."""

from typing import Any

from django.conf import settings
from django.contrib import admin, messages
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _

from tenants.admin.pages.access import GivingRolesAdmin
from tenants.sign_on.models import GroupRole


@admin.register(GroupRole)
class GroupRoleAdmin(GivingRolesAdmin):
    fields = ("group", "role", "folder")
    list_display = ("group", "role", "place")
    list_select_related = ("folder",)
    search_fields = ("group",)
    ordering = ("group", "role")
    deletion_note = _("The group's members lose the role at once, unless they have it in another way.")
    empty_text = _(
        "With single sign-on, a group at your provider can give its members a role. "
        "Each sign-in gives and takes these roles, and leaves those given by hand alone."
    )

    def save_model(self, request: HttpRequest, *args: Any, **kwargs: Any) -> None:
        super().save_model(request, *args, **kwargs)
        if settings.SINGLE_SIGN_ON is None:
            messages.warning(request, _("This gives nobody a role until single sign-on is set up."))
        else:
            messages.info(request, _("The group's members get the role when they next sign in."))
