"""The alert that comes before a token expires, and so before the program that uses it stops working."""

from datetime import timedelta

from django.db.models import CharField, F
from django.db.models.functions import Cast, Substr
from django.utils.translation import gettext as _

from core.zones import spell
from tenants import alerts, clock, sweeps
from tenants.access.actor import Actor
from tenants.access.rights import Right
from tenants.alerts import Kind
from tenants.models import Alert, ApiToken, Channel, Folder, Scoped

NOTICE = timedelta(days=14)
IN_USE_FOR = timedelta(days=100)  # after its last use, which covers a program that runs once a quarter
SHORT_LIVED = timedelta(days=1)  # Such a token is meant to run out, and a pipeline may make many.


def warn_of_expiries() -> None:
    now = clock.now()
    warned = alerts.unresolved(Kind.TOKEN_EXPIRES).values(
        key=Substr("topic", len(Kind.TOKEN_EXPIRES.topic("")) + 1)
    )
    due = (
        ApiToken.objects.filter(expires_at__lte=now + NOTICE, expires_at__gt=F("created_at") + SHORT_LIVED)
        .filter(revoked_at=None, user__is_active=True, last_used_at__gte=now - IN_USE_FOR)
        .alias(key=Cast("pk", CharField()))
        .exclude(key__in=warned)
        .select_related("user", "tenant")
        .order_by("pk")
    )
    sweeps.run(sweeps.Sweep(_("warn of a token's expiry"), due, sweeps.each(_warn), batch=20))


def _warn(token: ApiToken) -> None:
    assert token.expires_at is not None
    message = _(
        "The API token “%(name)s” of %(user)s is in use, and is good only until %(time)s. "
        "Give its program a new token, and then revoke this one under Settings › API tokens."
    ) % {"name": token.name, "user": token.user, "time": spell(token.expires_at, token.tenant.zone)}
    alerts.report(Kind.TOKEN_EXPIRES, token.pk, _seen_by_its_user(token), message, once=True)


def _seen_by_its_user(token: ApiToken) -> Scoped:
    """What the alert is to be about, so that the token's user can see it.

    An alert about the token itself is in no folder, and so hidden from a user whose roles are all in
    folders.
    """
    user = Actor.for_user(token.user, token.tenant, Channel.SYSTEM)
    if user.has_everywhere(Right.READ):
        return token
    folders = Folder.objects.order_by("pk")
    return user.visible(folders, Right.OPERATE).first() or user.visible(folders).first() or token


@alerts.is_over(Kind.TOKEN_EXPIRES)
def _is_dealt_with(alert: Alert) -> bool:
    """The alert stays open after the token has expired, since that is when its program begins to fail."""
    due = ApiToken.objects.filter(revoked_at=None, expires_at__lte=clock.now() + NOTICE)
    return not due.filter(pk=int(alert.key)).exists()
