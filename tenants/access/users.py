"""Users, as one tenant sees them. A login serves all tenants, so not every administrator may change it."""

from collections.abc import Collection
from contextvars import ContextVar
from typing import Any

from django.contrib.auth.password_validation import validate_password
from django.core.exceptions import PermissionDenied, ValidationError
from django.db import IntegrityError, transaction
from django.db.models import Q, QuerySet
from django.db.models.signals import pre_save
from django.dispatch import Signal, receiver
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from core.db import locking
from core.errors import Conflict
from tenants import audit, deletion, editing
from tenants.access.actor import Actor
from tenants.access.rights import Right
from tenants.models import Channel, Folder, RoleAssignment, Tenant, User

FIELDS = ("username", "first_name", "last_name", "email", "is_active", "is_superuser")

# Sent with `actor` and `user`, just before a deactivation is saved. A receiver ends what it has issued to the
# user in every tenant, and not only in the actor's. It is sent again before a reactivation.
user_deactivated = Signal()
_saved_by: ContextVar[Actor | None] = ContextVar("saved_by", default=None)

deletion.block(
    User,
    lambda actor, users: users.filter(pk=actor.user.pk) if actor.user else users.none(),
    gettext_lazy("You cannot delete yourself."),
)
deletion.block(
    User,
    lambda actor, users: RoleAssignment.objects.filter(user__in=users).exclude(tenant=actor.tenant),
    gettext_lazy("%(name)s has roles in other tenants. Remove those first."),
)


def members_of(tenant: Tenant) -> QuerySet[User]:
    """Those who were made in a tenant or have a role in it."""
    with_role = RoleAssignment.objects.filter(tenant=tenant).values("user")
    return User.objects.filter(Q(home_tenant=tenant) | Q(pk__in=with_role))


def visible_users(actor: Actor) -> QuerySet[User]:
    if _stands_above_tenants(actor):
        return User.objects.all()
    return members_of(actor.tenant) if actor.has_anywhere(Right.AUDIT) else User.objects.none()


def may_manage(actor: Actor, user: User) -> bool:
    """Whether the actor may change this login, and so could take it over."""
    if _stands_above_tenants(actor):
        return True
    return (
        actor.has_everywhere(Right.ADMINISTER)
        and not user.is_superuser
        and user.home_tenant_id in (None, actor.tenant.pk)
        and members_of(actor.tenant).filter(pk=user.pk).exists()
        and not user.roles.exclude(tenant=actor.tenant).exists()
    )


@transaction.atomic
def create_user(
    actor: Actor, *, password: str = "", role: str = "", folder: Folder | None = None, **values: Any
) -> User:
    """Without a password, the user cannot sign in and serves for API tokens only."""
    actor.require(Right.ADMINISTER, actor.tenant)
    user = User(home_tenant=actor.tenant)
    user.set_unusable_password()
    _store(actor, user, values, password)
    audit.record(actor, "create", user, after=_snapshot(user))
    if role:
        editing.create(actor, RoleAssignment, user=user, role=role, folder=folder)
    return user


@transaction.atomic
def update_user(
    actor: Actor, user: User, *, password: str = "", seen: str | None = None, **values: Any
) -> User:
    """`seen` is the user's fingerprint from when the edit began."""
    _lock_and_authorise(actor, user)
    if seen is not None:
        editing.refuse_if_stale(seen, fingerprint(user))
    before = _snapshot(user)
    for name in ("is_active", "is_superuser"):
        if user == actor.user and before[name] and not values.get(name, True):
            raise ValidationError({name: _("You cannot take this from yourself.")})
    _store(actor, user, values, password)
    after = {name: value for name, value in _snapshot(user).items() if value != before[name]}
    if after or password:
        hidden = {"password": editing.HIDDEN} if password else {}
        audit.record(actor, "update", user, {name: before[name] for name in after}, after | hidden)
    return user


@transaction.atomic
def delete_user(actor: Actor, user: User) -> None:
    _lock_and_authorise(actor, user)
    deletion.refuse_if_blocked(actor, user)
    for role in user.roles.order_by("pk"):
        editing.delete(actor, role)
    audit.record(actor, "delete", user, before=_snapshot(user))
    user.delete()


def fingerprint(user: User) -> str:
    return editing.fingerprint_of(_snapshot(user))


def _stands_above_tenants(actor: Actor) -> bool:
    # A token is good for one tenant, even a superuser's.
    is_superuser = actor.user is not None and actor.user.is_superuser
    return actor.channel == Channel.COMMAND or (is_superuser and actor.channel == Channel.ADMIN)


def _lock_and_authorise(actor: Actor, user: User) -> None:
    locking.lock(user)
    actor.require(Right.ADMINISTER, actor.tenant)
    if not may_manage(actor, user):
        raise PermissionDenied(_("This user has rights outside this tenant. Ask a superuser."))


def _store(actor: Actor, user: User, values: dict[str, Any], password: str) -> None:
    if unknown := values.keys() - FIELDS:
        raise ValidationError({name: _("This field cannot be set.") for name in unknown})
    if values.get("is_superuser") and not _stands_above_tenants(actor):
        raise PermissionDenied(_("Only a superuser who is signed in can make another."))
    for name, value in values.items():
        setattr(user, name, value)
    if password:
        _set_password(user, password)
    user.full_clean(exclude=["password"])
    saving = _saved_by.set(actor)
    try:
        user.save()
    except IntegrityError:
        raise Conflict(_("Someone else took this username just now.")) from None
    finally:
        _saved_by.reset(saving)


@receiver(pre_save, sender=User)
def _end_access(instance: User, raw: bool, update_fields: Collection[str] | None, **kwargs: Any) -> None:
    """It follows the row and not `update_user`, so that a script's `save()` counts too.

    A reactivation ends whatever is left: an UPDATE in SQL sends no signal, and a sign-in or a new token can
    race with the deactivation. None of that works while the user is inactive, and so it never does again.
    """
    if raw or instance.pk is None or (update_fields is not None and "is_active" not in update_fields):
        return
    if User.objects.filter(pk=instance.pk).exclude(is_active=instance.is_active).exists():
        actor = _saved_by.get() or Actor.system(instance.home_tenant or Tenant.objects.earliest("pk"))
        with transaction.atomic():
            user_deactivated.send(User, actor=actor, user=instance)


def _set_password(user: User, password: str) -> None:
    try:
        validate_password(password, user)
    except ValidationError as error:
        raise ValidationError({"password": error}) from None
    user.set_password(password)


def _snapshot(user: User) -> dict[str, Any]:
    return {name: getattr(user, name) for name in FIELDS}
