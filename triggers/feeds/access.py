"""Making and revoking feeds, and who may. A feed's secret is shown once, and stored as a digest."""

from collections.abc import Sequence

from django.core.exceptions import PermissionDenied, ValidationError
from django.db import models, transaction
from django.db.models import Q, QuerySet
from django.urls import reverse
from django.utils.translation import gettext_lazy as _

from calendars.models import Calendar
from core.db import locking
from tenants import audit, clock
from tenants.access import credentials
from tenants.access.actor import Actor
from tenants.access.rights import RIGHTS, Right
from tenants.models import Folder, RoleAssignment
from triggers.models import Feed

PREFIX = "orcf_"
NEEDED = Feed.write_right  # to make a feed, and for as long as it is to work
MAY_NOT_CREATE = _("Only an operator or an administrator can make a feed.")


class State(models.TextChoices):
    ACTIVE = "active", _("Active")
    STOPPED = "stopped", _("Stopped")  # for as long as its maker could not make it again
    REVOKED = "revoked", _("Revoked")


@transaction.atomic
def create(
    actor: Actor, name: str, calendar: Calendar | None = None, folder: Folder | None = None
) -> tuple[Feed, str]:
    """A new feed, and its path, which is not stored."""
    if actor.user is None or not actor.has_anywhere(NEEDED):
        raise PermissionDenied(MAY_NOT_CREATE)
    if (calendar is None) == (folder is None):
        raise ValidationError(_("A feed shows either a calendar or the runs of a folder. Give one of them."))
    secret, digest = credentials.issue(PREFIX)
    maker = {"tenant": actor.tenant, "user": actor.user, "made_by": actor.name}
    feed = Feed(name=name, calendar=calendar, folder=folder, digest=digest, **maker)
    actor.require(Right.READ, feed.subject)
    actor.require(NEEDED, feed)
    locking.lock(feed.subject)  # so that it is not deleted meanwhile
    feed.full_clean(validate_constraints=False)
    feed.save()
    audit.record(actor, "create", feed, after={"name": name, **_shown(feed)})
    return feed, reverse("feed", args=[secret])


@transaction.atomic
def revoke(actor: Actor, feed: Feed) -> None:
    locking.lock(feed)
    if not may_revoke(actor, feed):
        raise PermissionDenied(_("Only its maker or an administrator can revoke a feed."))
    if feed.revoked_at is None:
        feed.revoked_at = clock.now()
        feed.save(update_fields=["revoked_at"])
        audit.record(actor, "revoke", feed, before={"made_by": feed.made_by, **_shown(feed)})


def may_revoke(actor: Actor, feed: Feed) -> bool:
    is_own = actor.user is not None and feed.user_id == actor.user.pk
    return actor.can(Right.READ if is_own else Right.ADMINISTER, feed.subject)


def visible(actor: Actor) -> QuerySet[Feed]:
    """One's own, and everyone's of what one administers or audits."""
    feeds = actor.visible(Feed.objects.select_related("user", "calendar", "folder"))
    if actor.has_everywhere(Right.AUDIT):
        return feeds
    own = Q(user__isnull=False, user=actor.user)
    return feeds.filter(own | Q(folder__in=actor.visible(Folder.objects.all(), Right.AUDIT)))


def find(secret: str) -> Feed | None:
    feeds = Feed.objects.select_related("tenant", "user", "calendar__tenant", "folder")
    return feeds.filter(digest=credentials.digest(secret)).first()


def states(feeds: Sequence[Feed]) -> dict[int, State]:
    """By id, with one query."""
    roles = RoleAssignment.objects.filter(
        user__in={feed.user_id for feed in feeds},
        role__in=[role for role, rights in RIGHTS.items() if NEEDED in rights],
    )
    places: dict[tuple[int | None, int], set[int | None]] = {}
    for user_id, tenant_id, folder_id in roles.values_list("user", "tenant", "folder"):
        places.setdefault((user_id, tenant_id), set()).add(folder_id)
    return {feed.pk: _state(feed, places.get((feed.user_id, feed.tenant_id), set())) for feed in feeds}


def _state(feed: Feed, folder_ids: set[int | None]) -> State:
    """`folder_ids` are where its maker has the right. None among them is the whole tenant."""
    if feed.revoked_at:
        return State.REVOKED
    if feed.user is None or not feed.user.is_active:
        return State.STOPPED
    everywhere = feed.user.is_superuser or None in folder_ids
    return State.ACTIVE if everywhere or feed.is_in_folders([*filter(None, folder_ids)]) else State.STOPPED


def _shown(feed: Feed) -> dict[str, str]:
    return {"calendar" if feed.calendar else "folder": feed.subject.name}
