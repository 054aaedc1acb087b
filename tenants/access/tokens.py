from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any, TypeVar

from django.core.exceptions import PermissionDenied, ValidationError
from django.db import OperationalError, transaction
from django.db.models import QuerySet
from django.utils.translation import gettext as _

from core.db import locking, sql
from tenants import audit, clock
from tenants.access import credentials
from tenants.access.actor import Actor
from tenants.access.rights import Right
from tenants.access.scopes import checked
from tenants.models import ApiToken, Channel, Scoped, Tenant, User

PREFIX = "orc_"
Credential = TypeVar("Credential", bound=Scoped)
USE_NOTED_EVERY = timedelta(minutes=5)


@transaction.atomic
def create_token(
    actor: Actor, user: User, name: str, *, scopes: Iterable[str] = (), expires_at: datetime | None = None
) -> tuple[ApiToken, str]:
    """A new token for the actor's tenant, and its text, which is not stored."""
    text, digest = credentials.issue(PREFIX)
    token = ApiToken(tenant=actor.tenant, user=user, name=name, digest=digest, expires_at=expires_at)
    _authorise(actor, token)
    if user.is_superuser and actor.user is not None and not actor.user.is_superuser:
        raise PermissionDenied(_("Only a superuser can make a superuser's token."))
    _refuse_to_outdo(actor, expires_at)
    if expires_at and expires_at <= clock.now():
        raise ValidationError({"expires_at": _("Give a time in the future.")})
    token.scopes = checked(actor, scopes)
    token.full_clean()
    token.save()
    limits = {"scopes": token.scopes, "expires_at": expires_at and expires_at.isoformat()}
    facts = {"name": name, "user": user.username} | {key: value for key, value in limits.items() if value}
    audit.record(actor, "create", token, after=facts)
    return token, text


@transaction.atomic
def revoke_token(actor: Actor, token: ApiToken) -> None:
    locking.lock(token)
    _authorise(actor, token)
    if token.revoked_at is None:
        token.revoked_at = clock.now()
        token.save(update_fields=["revoked_at"])
        audit.record(actor, "revoke", token, before={"user": token.user.username})


def visible_tokens(actor: Actor) -> QuerySet[ApiToken]:
    return own_or_audited(actor, ApiToken.objects.all())


def own_or_audited(actor: Actor, rows: QuerySet[Any]) -> QuerySet[Any]:
    """One's own tokens or clients. Those who administer or audit the whole tenant see everyone's."""
    rows = actor.visible(rows.select_related("user"))
    return rows if actor.has_everywhere(Right.AUDIT) else rows.filter(user=actor.user)


def may_manage(actor: Actor, token: Any) -> bool:
    """Of a token or a client."""
    return actor.can(Right.READ if token.user == actor.user else Right.ADMINISTER, token)


def find_token(text: str) -> ApiToken | None:
    token = _unrevoked.first(digest=credentials.digest(text))
    return None if token is None or has_expired(token) else token


def actor_with(text: str) -> Actor | None:
    """Who presents this token, with its limits."""
    token = _unrevoked.first(digest=credentials.digest(text))
    if token is None:
        return None
    refuse_if_expired(token.expires_at)
    note_use(token)
    actor = Actor.for_user(token.user, token.tenant, Channel.API)
    if not (token.scopes or token.expires_at):
        return actor
    return replace(actor, scopes=tuple(token.scopes), expires_at=token.expires_at, token_id=token.pk)


class Expired(Exception):
    pass


def has_expired(token: ApiToken) -> bool:
    return token.expires_at is not None and token.expires_at <= clock.now()


def refuse_if_expired(expires_at: datetime | None) -> None:
    if expires_at and expires_at <= clock.now():
        raise Expired(_("This token expired at %s.") % expires_at.isoformat(timespec="seconds"))


def note_use(credential: Any) -> None:
    """Keep the `last_used_at` of a token or a client right to five minutes, so that few requests write."""
    now, noted = clock.now(), credential.last_used_at
    if noted is not None and now - noted < USE_NOTED_EVERY:
        return
    try:
        type(credential).objects.filter(pk=credential.pk, last_used_at=noted).update(last_used_at=now)
    except OperationalError as error:
        if not locking.gave_up_waiting(error):  # A busy database must not fail a read. The next use is noted.
            raise


def _authorise(actor: Actor, token: ApiToken) -> None:
    if not may_manage(actor, token):
        raise PermissionDenied(_("Your role does not allow this."))


def _refuse_to_outdo(actor: Actor, expires_at: datetime | None) -> None:
    if actor.scopes:
        raise PermissionDenied(_("A token that has scopes cannot make another."))
    if actor.expires_at and (expires_at is None or expires_at > actor.expires_at):
        message = _("This token expires at %s, so a token that it makes needs an expires_at no later.")
        raise PermissionDenied(message % actor.expires_at.isoformat())


def live_credential(model: type[Credential], condition: str) -> sql.Query[Credential]:
    """Finds a token or a client, as `credential`, unless it is revoked or its user is not active."""
    user, tenant = sql.Columns(User, "person"), sql.Columns(Tenant, "tenant")
    columns = sql.Columns(model, "credential", defer=["name", "created_at"], user=user, tenant=tenant)
    text = f"""
        SELECT {columns} FROM {model._meta.db_table} credential
        JOIN tenants_user person ON person.id = credential.user_id
        JOIN tenants_tenant tenant ON tenant.id = credential.tenant_id
        WHERE {condition} AND credential.revoked_at IS NULL AND person.is_active
    """
    return sql.Query(f"live_{model._meta.model_name}", text, columns)


_unrevoked = live_credential(ApiToken, "credential.digest = :digest")
