"""What a user who has no role is told."""

from django.conf import settings
from django.utils.translation import gettext as _

from tenants.access.rights import Role
from tenants.models import RoleAssignment, User

NAMED = 5


def no_role_text(user: User) -> str:
    """Anyone whom the provider knows can read this, so it names nobody in a tenant that is not theirs."""
    whom = settings.ACCESS_CONTACT or ", ".join(map(_spell, _administrators(user))) or _("an administrator")
    return _("You have no role yet. Ask %(whom)s for one. Your name here is %(name)s.") % {
        "whom": whom,
        "name": user.username,
    }


def _administrators(user: User) -> list[User]:
    active = User.objects.filter(is_active=True).order_by("pk")
    roles = RoleAssignment.objects.filter(tenant=user.home_tenant_id, role=Role.ADMINISTRATOR, folder=None)
    # One who has never signed in is most likely a program's user.
    people = active.filter(pk__in=roles.values("user")).exclude(last_login=None)
    return list(people[:NAMED] or active.filter(is_superuser=True)[:1])


def _spell(user: User) -> str:
    name = user.get_full_name() or user.username
    return f"{name} ({user.email})" if user.email else name
