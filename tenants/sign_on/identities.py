"""Users who come from the provider. Each is known by issuer and subject, and never by name or email.

A user signs in either there or with a password. With both, someone whom the company has removed at its
provider could still get in, and so could whoever set that password.
"""

from dataclasses import asdict, dataclass, replace
from itertools import count
from typing import Any

from allauth.socialaccount.models import SocialAccount
from django.conf import settings
from django.core.exceptions import ValidationError
from django.db import IntegrityError, transaction
from django.utils.translation import gettext as _

from core.db import locking
from core.errors import Conflict
from tenants import alerts, audit
from tenants.access import users
from tenants.access.actor import Actor
from tenants.alerts import Kind
from tenants.models import Alert, RoleAssignment, Tenant, User
from tenants.review import trail
from tenants.sign_on import group_roles, managing, second_factor
from tenants.sign_on.claims import GROUP_PROBLEMS, MISSING, Person
from tenants.sign_on.models import GroupRole

DETAILS = ("first_name", "last_name", "email")


@dataclass(frozen=True)
class Arrival:
    user: User
    notes: list[str]  # what the user should be told


def identity_of(user: User) -> SocialAccount | None:
    return SocialAccount.objects.filter(user=user.pk).first()


def user_with(subject: str) -> User | None:
    return User.objects.filter(socialaccount__provider=issuer(), socialaccount__uid=subject).first()


def arrive(person: Person) -> Arrival:
    """Find or make the user for whom the provider has vouched, and apply the group map."""
    try:
        return _arrive(person)
    except IntegrityError:  # Another sign-in made this user, or took the name, just now.
        return _arrive(person)


@transaction.atomic
def _arrive(person: Person) -> Arrival:
    notes = []
    if (user := user_with(person.subject)) is None:
        user = _make_user(person)
        if user.username != person.username:
            text = _(
                "The name %(wish)s is taken, so you are %(name)s here. If %(wish)s is you too, the two can "
                "be linked: sign in as %(wish)s and open “How you sign in”, or ask an administrator."
            )
            notes.append(text % {"wish": person.username, "name": user.username})
    locking.lock(user)
    if not user.is_active:
        raise ValidationError(_("Your user here is deactivated."))
    SocialAccount.objects.filter(user=user).update(extra_data=asdict(person))
    _follow_details(user, person)
    problem = str(GROUP_PROBLEMS.get(person.groups_problem, ""))
    taken = group_roles.apply(user, person.groups, problem or _("The provider's groups, at a sign-in."))
    return Arrival(user, notes + _tell_of_groups(user, person, taken))


def _make_user(person: Person) -> User:
    first_line = group_roles.lines_for(person.groups).first()
    tenants = list(Tenant.objects.order_by("pk")[:2])
    # Among several tenants, someone whom no map names belongs to none, and only superusers see them.
    home = first_line.tenant if first_line else tenants[0] if len(tenants) == 1 else None
    values = {"username": _free_name(person.username), **{name: getattr(person, name) for name in DETAILS}}
    user = User(home_tenant=home, **values)
    user.set_unusable_password()
    user.save()
    identity = SocialAccount.objects.create(user=user, provider=issuer(), uid=person.subject)
    trail.write(_system(user, _("A first single sign-on.")), "create", user, values | _facts(identity))
    return user


def _free_name(wish: str) -> str:
    """The wished name, with a number if it is taken in any letter case, or is "system".

    In the audit log, such a name could pass for someone else's.
    """
    taken = User.objects.filter(username__istartswith=wish).values_list("username", flat=True)
    unusable = {name.casefold() for name in taken} | {"system"}
    names = (wish if number == 1 else f"{wish}-{number}" for number in count(1))
    return next(name for name in names if name.casefold() not in unusable)


def _follow_details(user: User, person: Person) -> None:
    after = {name: new for name in DETAILS if (new := getattr(person, name)) and new != getattr(user, name)}
    if after:
        before = {name: getattr(user, name) for name in after}
        User.objects.filter(pk=user.pk).update(**after)
        _record_change(_system(user, _("The provider's details, at a sign-in.")), user, before, after)


def _tell_of_groups(user: User, person: Person, taken: list[RoleAssignment]) -> list[str]:
    """If the provider did not list the user's groups, raise an alert and return a note for the user.

    Groups that are not known count as none, or someone who has left a group could keep its roles for good.
    """
    if not person.groups_problem or not GroupRole.objects.exists():
        return []
    problem = GROUP_PROBLEMS[person.groups_problem]
    # Providers also leave the claim out for someone who is in no group, which is no trouble in itself.
    told = {role.tenant for role in taken} or (
        set() if person.groups_problem == MISSING else set(trail.tenants_told_of(user))
    )
    text = _("%(user)s signed in, and has no role from a group now. %(problem)s")
    for tenant in sorted(told, key=lambda each: each.pk):
        alerts.report(Kind.GROUPS_UNKNOWN, user.pk, tenant, text % {"user": user, "problem": problem})
    lost = _("The roles that your groups gave you were taken away.")
    return [f"{problem} {lost if taken else _('So no group gives you a role.')}"]


@alerts.is_over(Kind.GROUPS_UNKNOWN)
def _groups_are_known(alert: Alert) -> bool:
    identity = SocialAccount.objects.filter(user=int(alert.key), user__is_active=True).first()
    return identity is None or not identity.extra_data.get("groups_problem")


@transaction.atomic
def link_own(user: User, person: Person) -> None:
    """Link a user to their own identity. They have just given their password, and signed in there."""
    actor = managing.oneself(user)
    holder = user_with(person.subject)
    _lock(user, holder)
    _link(actor, user, person.subject, holder)


@transaction.atomic
def link(actor: Actor, user: User, *, holder: User | None = None, subject: str = "") -> None:
    """Give a user the identity that `holder` came with, or the one with this subject."""
    if settings.SINGLE_SIGN_ON is None:
        raise Conflict(_("Single sign-on is not set up."))
    if holder is not None:
        identity = SocialAccount.objects.filter(user=holder, provider=issuer()).first()
        if identity is None:
            raise ValidationError(_("%s has not signed in through the provider.") % holder)
        subject = identity.uid
    holder = user_with(subject)
    _lock(user, holder)
    for each in filter(None, (user, holder)):
        managing.require_over(actor, each)
    _link(actor, user, subject, holder)


def _link(actor: Actor, user: User, subject: str, holder: User | None) -> None:
    if SocialAccount.objects.filter(user=user, provider=issuer()).exists():
        raise Conflict(_("%s is linked already.") % user)
    if holder is not None:
        if not holder.is_active:  # or a link would be a way round the deactivation
            raise Conflict(_("That identity belongs to %s, who is deactivated.") % holder)
        actor_of_move = actor.because(_("The identity was linked to %s.") % user)
        _unlink(actor_of_move, holder)
        _deactivate(actor_of_move, holder)
    _unlink(actor, user)  # from an earlier issuer
    try:
        identity = SocialAccount.objects.create(user=user, provider=issuer(), uid=subject)
    except IntegrityError:
        raise Conflict(_("Someone else made a conflicting change just now. Try again.")) from None
    second_factor.forget(user)
    _end_password(user)
    trail.write(actor, "link_identity", user, _facts(identity))


@transaction.atomic
def unlink(actor: Actor, user: User) -> None:
    """Remove the user's identity. They then have no way in until they are given a password."""
    _lock(user)
    managing.require_over(actor, user)
    if not _unlink(actor, user):
        raise Conflict(_("%s does not use single sign-on.") % user)


def _unlink(actor: Actor, user: User) -> bool:
    if (identity := identity_of(user)) is None:
        return False
    trail.write(actor, "unlink_identity", user, _facts(identity))
    group_roles.apply(user, [], _("The user was unlinked from the provider."))
    identity.delete()
    _end_password(user)
    return True


@transaction.atomic
def adopt_issuer(actor: Actor, old: str) -> int:
    """Move the identities of an old issuer to the present one. Returns how many there were."""
    moving = list(SocialAccount.objects.filter(provider=old).select_related("user").order_by("user"))
    for identity in moving:
        if holder := user_with(identity.uid):
            text = _("%(holder)s has the subject of %(user)s at the new issuer. Link those two first.")
            raise Conflict(text % {"holder": holder, "user": identity.user})
        identity.provider = issuer()
        identity.save(update_fields=["provider"])
        trail.write(actor, "link_identity", identity.user, _facts(identity) | {"old_issuer": old})
    return len(moving)


def _deactivate(actor: Actor, user: User) -> None:
    """Not through `update_user`: someone who links their own two users needs no role for it."""
    users.user_deactivated.send(User, actor=actor, user=user)
    user.is_active = False
    user.save(update_fields=["is_active"])
    _record_change(actor, user, {"is_active": True}, {"is_active": False})


def _record_change(actor: Actor, user: User, before: dict[str, Any], after: dict[str, Any]) -> None:
    for tenant in trail.tenants_told_of(user):
        audit.record(replace(actor, tenant=tenant), "update", user, before, after)


def _end_password(user: User) -> None:
    """Each unusable password differs from the last, so this also ends the user's sessions."""
    user.set_unusable_password()
    user.save(update_fields=["password"])


def _lock(*those: User | None) -> None:
    for user in sorted(filter(None, those), key=lambda each: each.pk):
        locking.lock(user)


def _system(user: User, reason: str) -> Actor:
    return Actor.system(trail.tenants_told_of(user)[0]).because(reason)


def issuer() -> str:
    return settings.SINGLE_SIGN_ON.issuer if settings.SINGLE_SIGN_ON else ""


def _facts(identity: SocialAccount) -> dict[str, str]:
    return {"issuer": identity.provider, "subject": identity.uid}
