"""The audit entries about signing in, and the logs that they go to."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from django.db import models
from django.db.models import Q
from django.utils.translation import gettext_lazy as _

from tenants import audit
from tenants.access.actor import Actor
from tenants.models import Channel, RoleAssignment, Tenant, User

# No username has a bracket, so neither of these can be taken for a user.
VISITOR = "(not signed in)"
UNKNOWN_NAME = "(unknown name)"


class Action(models.TextChoices):
    SIGN_IN = "sign_in", _("Sign-in")
    SIGN_OUT = "sign_out", _("Sign-out")
    FAILED = "sign_in_failed", _("Failed sign-in")
    LOCKED_OUT = "locked_out", _("Lockout")
    END_SESSIONS = "end_sessions", _("Sessions ended")


def nobody() -> User:
    """Stands for every name that is no user's. What was typed may be a password, so it is never kept."""
    return User(pk=0, username=UNKNOWN_NAME)


def tenants_told_of(user: User) -> list[Tenant]:
    """The tenants whose audit logs record this user's sign-ins: all that list or admit the user."""
    tenants = Tenant.objects.order_by("pk")
    if user.is_superuser:
        return list(tenants)
    with_role = RoleAssignment.objects.filter(user=user.pk).values("tenant")
    return list(tenants.filter(Q(pk=user.home_tenant_id) | Q(pk__in=with_role))) or list(tenants[:1])


def write(by: Actor | str, action: str, user: User, facts: Mapping[str, Any]) -> None:
    """Write the entry to the log of each of the user's tenants.

    `by` is a plain name for someone who has no actor: a visitor of the sign-in page, or a user with no role.
    """
    actors = [
        replace(by, tenant=tenant) if isinstance(by, Actor) else Actor(by, Channel.ADMIN, tenant, {})
        for tenant in tenants_told_of(user)
    ]
    audit.record_many([audit.entry(actor, action, user, after=facts) for actor in actors])
