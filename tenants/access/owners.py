"""Which users an actor may make a token or a client for."""

from django.core.exceptions import PermissionDenied
from django.db.models import Q, QuerySet
from django.utils.translation import gettext as _

from tenants.access import users
from tenants.access.actor import Actor
from tenants.access.rights import Right
from tenants.models import User


def offered(actor: Actor) -> QuerySet[User]:
    """The users that a form offers. The chosen one must still pass `require`."""
    wanted = Q(pk=actor.user.pk if actor.user else None)
    if actor.has_everywhere(Right.ADMINISTER):
        wanted |= Q(pk__in=users.members_of(actor.tenant).filter(is_superuser=False))
    return User.objects.filter(wanted, is_active=True).order_by("username")


def require(actor: Actor, user: User) -> None:
    if user != actor.user and not users.may_manage(actor, user):
        raise PermissionDenied(
            _("You can make tokens and clients for yourself, and for users whom you manage.")
        )
