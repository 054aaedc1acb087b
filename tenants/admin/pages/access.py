"""Users and their roles."""

from typing import Any

from django import forms
from django.contrib import admin
from django.core.exceptions import ValidationError
from django.db.models import Prefetch, QuerySet
from django.http import HttpRequest
from django.urls import reverse
from django.utils.translation import gettext_lazy as _
from unfold.widgets import UnfoldAdminPasswordWidget, UnfoldAdminSelectWidget

from tenants.access import users
from tenants.access.rights import Right, Role
from tenants.admin import display
from tenants.admin.forms import ServiceForm
from tenants.admin.saving import EditorAdmin
from tenants.admin.workspace import actor_of, user_of, workspace_of
from tenants.models import Folder, RoleAssignment, User
from tenants.sign_on import identities
from tenants.sign_on.user_pages import SignInAdmin

ROLES_IN_BRIEF = _(
    "An operator runs triggers, jobs, queue items and calendars. An auditor reads, but sees no data. "
    "An administrator does everything, which includes running code on robots."
)
WHOLE_TENANT = _("Whole tenant")


class UserForm(ServiceForm):
    new_password = forms.CharField(
        label=_("New password"),
        required=False,
        strip=False,
        widget=UnfoldAdminPasswordWidget({"autocomplete": "new-password"}),
        help_text=_("Leave empty to keep the present one."),
    )
    role = forms.ChoiceField(
        label=_("Role"),
        choices=Role.choices,
        initial=Role.OPERATOR,
        required=False,
        widget=UnfoldAdminSelectWidget,
        help_text=ROLES_IN_BRIEF,
    )
    folder = forms.ModelChoiceField(
        Folder.objects.none(),
        label=_("Folder"),
        required=False,
        empty_label=WHOLE_TENANT,
        widget=UnfoldAdminSelectWidget,
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["folder"].queryset = self.actor.visible(Folder.objects.all())  # type: ignore[attr-defined]
        if self.instance.pk is None:
            self.fields["new_password"].label = _("Password")
            self.fields["new_password"].help_text = _(
                "At least 8 characters. Without one, they cannot sign in."
            )
        if "is_superuser" in self.fields:
            self.fields["is_superuser"].help_text = _("Administers every tenant, and adds new ones.")

    def fingerprint(self) -> str:
        return users.fingerprint(self.instance)


@admin.register(User)
class UserAdmin(SignInAdmin):
    form = UserForm
    list_display = ("username", "full_name", "email", "roles_here", "state", "last_login")
    search_fields = ("username", "first_name", "last_name", "email")
    ordering = ("username",)
    actions = None

    def allows(self, request: HttpRequest, right: Right, obj: Any = None) -> bool:
        workspace = workspace_of(request)
        return workspace is not None and workspace.actor.has_anywhere(right)

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return self.allows(request, Right.AUDIT)

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        actor = actor_of(request)
        return actor.has_everywhere(Right.ADMINISTER) if obj is None else users.may_manage(actor, obj)

    def lookup_allowed(self, lookup: str, value: str, request: HttpRequest | None = None) -> bool:
        return False

    def get_queryset(self, request: HttpRequest) -> QuerySet[User]:
        actor = actor_of(request)
        roles = actor.visible(RoleAssignment.objects.select_related("folder").order_by("pk"))
        return users.visible_users(actor).prefetch_related(Prefetch("roles", roles, to_attr="visible_roles"))

    def get_changeform_initial_data(self, request: HttpRequest) -> dict[str, Any]:
        return {}

    def get_fields(self, request: HttpRequest, obj: User | None = None) -> list[str]:
        is_local = obj is None or identities.identity_of(obj) is None
        password = ["new_password"] * (is_local and self.has_change_permission(request, obj))
        rights = ["role", "folder"] if obj is None else ["signs_in", "roles_here", "is_active"]
        superuser = ["is_superuser"] * user_of(request).is_superuser
        return ["username", *password, "first_name", "last_name", "email", *rights, *superuser]

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> list[str]:
        return ["signs_in", "roles_here"]

    def page_buttons(self, request: HttpRequest, obj: User) -> list[str]:
        url = reverse("admin:tenants_roleassignment_add", query={"user": obj.pk})
        give = [display.link_button(url, _("Give a role"))] * self.allows(request, Right.ADMINISTER)
        return give + self.sign_in_buttons(request, obj)

    def save_model(self, request: HttpRequest, obj: User, form: UserForm, change: bool) -> None:
        given = form.cleaned_data
        values = {name: given[name] for name in users.FIELDS if name in given}
        try:
            if change:
                seen = form.fingerprint_seen()
                users.update_user(form.actor, obj, password=given["new_password"], seen=seen, **values)
            else:
                first = {"role": given["role"], "folder": given["folder"]}
                obj.pk = users.create_user(form.actor, password=given["new_password"], **first, **values).pk
                obj.refresh_from_db()
        except ValidationError as refusal:
            if errors := getattr(refusal, "error_dict", {}).get("password"):
                raise ValidationError({"new_password": errors}) from None
            raise

    def note_on_deleting(self, rows: QuerySet[User]) -> Any:
        returns = _("Their next single sign-on makes a new user. To keep them out, deactivate them instead.")
        return returns if rows.filter(socialaccount__isnull=False).exists() else ""

    def delete_model(self, request: HttpRequest, obj: User) -> None:
        users.delete_user(actor_of(request), obj)

    @admin.display(description=_("name"))
    def full_name(self, user: User) -> str:
        return user.get_full_name() or display.NOTHING

    @admin.display(description=_("roles"))
    def roles_here(self, user: Any) -> str:
        roles = [
            display.link(
                reverse("admin:tenants_roleassignment_change", args=[given.pk]),
                given.role_and_folder,
            )
            for given in user.visible_roles
        ]
        return display.joined([_("Superuser")] * user.is_superuser + roles) or display.NOTHING

    @admin.display(description=_("state"), ordering="is_active")
    def state(self, user: User) -> str:
        return display.badge(_("Active"), "good") if user.is_active else display.badge(_("Deactivated"))


class GivingRolesAdmin(EditorAdmin):
    """For rows that give a role in a folder, or in the whole tenant."""

    list_filter = ("role", "folder")

    def formfield_for_dbfield(self, db_field: Any, request: HttpRequest, **kwargs: Any) -> Any:
        field = super().formfield_for_dbfield(db_field, request, **kwargs)
        if db_field.name == "role":
            field.help_text = ROLES_IN_BRIEF
        if db_field.name == "folder":
            field.required = not actor_of(request).has_everywhere(Right.ADMINISTER)
            field.empty_label = None if field.required else WHOLE_TENANT
        return field

    def get_changeform_initial_data(self, request: HttpRequest) -> dict[str, Any]:
        return {"role": Role.OPERATOR}

    @admin.display(description=_("where"), ordering="folder__name")
    def place(self, given: Any) -> object:
        return given.folder or WHOLE_TENANT


@admin.register(RoleAssignment)
class RoleAdmin(GivingRolesAdmin):
    fields = ("user", "role", "folder")
    list_display = ("username", "role", "place", "source")
    list_select_related = ("user", "folder")
    search_fields = ("user__username",)
    ordering = ("user__username", "role")
    empty_text = ROLES_IN_BRIEF

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return super().has_change_permission(request, obj) and not (obj and obj.from_group)

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return super().has_change_permission(request, obj)

    def note_on_deleting(self, rows: QuerySet[RoleAssignment]) -> Any:
        returns = _("A role from a group comes back at the next sign-in, while the user is in that group.")
        return returns if rows.exclude(from_group="").exists() else ""

    def get_fields(self, request: HttpRequest, obj: Any = None) -> list[str]:
        return [*self.fields, *["source"] * bool(obj and obj.from_group)]

    def choices_of(self, request: HttpRequest, rows: Any, right: Right | None = None) -> QuerySet[Any]:
        if rows.model is User:
            return users.visible_users(actor_of(request)).order_by("username")
        return super().choices_of(request, rows, right)

    def get_changeform_initial_data(self, request: HttpRequest) -> dict[str, Any]:
        return {"user": request.GET.get("user"), **super().get_changeform_initial_data(request)}

    @admin.display(description=_("user"), ordering="user__username")
    def username(self, given: RoleAssignment) -> str:
        return given.user.username

    @admin.display(description=_("given"), ordering="from_group")
    def source(self, given: RoleAssignment) -> object:
        if not given.from_group:
            return _("By hand")
        return display.with_note(_("By the group %s") % given.from_group, _("Each sign-in gives it again."))
