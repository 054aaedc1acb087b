"""What to know before disabling triggers that others follow."""

from collections import defaultdict
from collections.abc import Collection

from django.db.models import Exists, OuterRef
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from tenants.access.actor import Actor
from triggers.chains.graph import Link
from triggers.models import Trigger

FOLLOWERS_NAMED = 10


def warnings_about(actor: Actor, triggers: Collection[Trigger]) -> dict[int, str]:
    """By id, for those that have an enabled follower. Followers out of sight are only counted."""
    seen = Exists(actor.visible(Trigger.objects.filter(pk=OuterRef("from_trigger"))))
    links = Link.objects.filter(to_trigger__in=[each.pk for each in triggers], from_trigger__enabled=True)
    followers = defaultdict(list)
    for followed, name, is_seen in links.order_by("from_trigger__name").values_list(
        "to_trigger", "from_trigger__name", seen
    ):
        followers[followed].append(name if is_seen else None)
    return {each.pk: _warning(each, followers[each.pk]) for each in triggers if each.pk in followers}


def _warning(trigger: Trigger, followers: list[str | None]) -> str:
    names = [name for name in followers if name is not None][:FOLLOWERS_NAMED]
    if more := len(followers) - len(names):
        names.append(ngettext("%d other trigger", "%d other triggers", more) % more)
    message = _("These follow %(trigger)s, and do not run while it is disabled: %(names)s.")
    return message % {"trigger": trigger, "names": ", ".join(names)}
