from typing import Any

from django.contrib.auth.models import AbstractUser
from django.db import models
from django.db.models.functions import Coalesce, Concat
from django.utils.translation import gettext_lazy as _

from tenants import clock
from tenants.access.rights import Right, Role
from tenants.models.base import Scoped
from tenants.models.tenancy import Folder, Tenant


class User(AbstractUser):
    # Everyone signs in through the admin; roles decide what they then see.
    is_staff = models.BooleanField(default=True, editable=False)
    # Where the user was made, and stays listed even without a role.
    home_tenant = models.ForeignKey(Tenant, models.SET_NULL, null=True, editable=False, related_name="+")

    def save(self, **options: Any) -> None:
        self.is_staff = True  # Django's create_user passes False
        super().save(**options)


class GivenRole(Scoped):
    """A role in one folder or in the whole tenant. A subclass says who has it."""

    folder_path = "folder"
    read_right = Right.AUDIT

    tenant = models.ForeignKey(Tenant, models.CASCADE, verbose_name=_("tenant"))
    role = models.CharField(_("role"), max_length=20, choices=Role)
    folder = models.ForeignKey(
        Folder,
        models.CASCADE,
        null=True,
        blank=True,
        verbose_name=_("folder"),
        help_text=_("Leave empty to give the role in the whole tenant."),
    )

    class Meta:
        abstract = True

    @property
    def role_and_folder(self) -> str:
        return self.get_role_display() + (f" ({self.folder})" if self.folder_id else "")


class RoleAssignment(GivenRole):
    SHOWN_NAME = Concat(
        "user__username", models.Value(": "), "role", models.Value(" ("), "folder__name", models.Value(")")
    )

    user = models.ForeignKey(User, models.CASCADE, related_name="roles", verbose_name=_("user"))
    # The provider's group that gave this role. Empty if the role was given by hand.
    from_group = models.CharField(_("from the group"), max_length=500, blank=True, editable=False)

    class Meta:
        verbose_name = _("role")
        constraints = [
            models.UniqueConstraint(
                "tenant",
                "user",
                "role",
                Coalesce("folder", 0, output_field=models.BigIntegerField()),
                name="role_given_once",
                violation_error_message=_("The user already has this role there."),
            )
        ]

    def __str__(self) -> str:
        return f"{self.user}: {self.role_and_folder}"


class ApiToken(Scoped):
    tenant = models.ForeignKey(Tenant, models.CASCADE, verbose_name=_("tenant"))
    user = models.ForeignKey(User, models.CASCADE, related_name="tokens", verbose_name=_("user"))
    name = models.CharField(_("name"), max_length=100)
    digest = models.CharField(max_length=64, unique=True, editable=False)
    created_at = models.DateTimeField(_("created"), default=clock.now, editable=False)
    expires_at = models.DateTimeField(_("expires"), null=True, blank=True)
    scopes = models.JSONField(_("scopes"), default=list, blank=True)  # Empty means all that its user may do.
    last_used_at = models.DateTimeField(_("last used"), null=True, editable=False)
    revoked_at = models.DateTimeField(_("revoked"), null=True, editable=False)

    class Meta:
        verbose_name = _("API token")

    def __str__(self) -> str:
        return self.name
