"""A user's sessions: keeping the list of them, and ending them."""

from django.contrib.auth import HASH_SESSION_KEY, SESSION_KEY
from django.contrib.sessions.models import Session
from django.db import transaction
from django.db.models import QuerySet

from core.db import locking
from tenants import clock
from tenants.access.actor import Actor
from tenants.models import User
from tenants.review import trail
from tenants.review.models import UserSession


def keep_listed(session: Session) -> None:
    """Record whose session this is. Call it at every save: a session can get a new key after the sign-in."""
    data = session.get_decoded()
    if SESSION_KEY not in data:
        return
    owner = {"user_id": data[SESSION_KEY], "auth_hash": data.get(HASH_SESSION_KEY, "")}
    is_listed = UserSession.objects.filter(session=session, **owner).exists()
    if not is_listed and User.objects.filter(pk=owner["user_id"]).exists():
        UserSession.objects.update_or_create(session=session, defaults=owner)


def open_sessions(user: User) -> QuerySet[UserSession]:
    """The user's sessions that still let a browser in."""
    return UserSession.objects.select_related("session").filter(
        user=user, auth_hash=user.get_session_auth_hash(), session__expire_date__gt=clock.now()
    )


def other_than(key: str | None) -> QuerySet[UserSession]:
    return UserSession.objects.exclude(session=key)


def end_all(by: Actor, user: User) -> None:
    end(by, user, UserSession.objects.all())


@transaction.atomic
def end(by: Actor | str, user: User, chosen: QuerySet[UserSession]) -> int:
    """End those of the chosen sessions that are this user's. Returns how many there were."""
    # Locked first, as a request that saves its session locks it before its row in the list.
    sessions = Session.objects.filter(pk__in=chosen.filter(user=user).values("session")).order_by("pk")
    if keys := list(locking.locked(sessions).values_list("pk", flat=True)):
        Session.objects.filter(pk__in=keys).delete()
        trail.write(by, trail.Action.END_SESSIONS, user, {"sessions": len(keys)})
    return len(keys)
