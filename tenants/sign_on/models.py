from django.db import models
from django.db.models.functions import Coalesce, Concat
from django.utils.translation import gettext_lazy as _

from tenants.models import User
from tenants.models.access import GivenRole


class GroupRole(GivenRole):
    """One line of the group map: the members of a group at the provider have this role."""

    SHOWN_NAME = Concat(
        "group", models.Value(": "), "role", models.Value(" ("), "folder__name", models.Value(")")
    )

    group = models.CharField(
        _("group"),
        max_length=500,
        db_index=True,
        help_text=_("Exactly as the provider sends it. Entra ID sends a group's object ID, not its name."),
    )

    class Meta:
        verbose_name = _("group role")
        constraints = [
            models.UniqueConstraint(
                "tenant",
                "group",
                "role",
                Coalesce("folder", 0, output_field=models.BigIntegerField()),
                name="group_role_given_once",
                violation_error_message=_("The group already has this role there."),
            )
        ]

    def __str__(self) -> str:
        return f"{self.group}: {self.role_and_folder}"


class SignInState(models.Model):
    """What all web processes must agree on about a user's sign-ins. The library keeps its own in a cache."""

    user = models.OneToOneField(User, models.CASCADE, primary_key=True, related_name="+")
    wrong_codes = models.PositiveIntegerField(default=0)  # in a row
    no_code_before = models.DateTimeField(null=True)
    used_codes = models.JSONField(default=list)  # the app's last few, which could still be valid
    password_allowed_until = models.DateTimeField(null=True)  # although password sign-in is off

    def __str__(self) -> str:
        return str(self.user)
