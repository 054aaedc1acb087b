"""The items of a queue that wait for someone to deal with them, by reason, and retrying a group of them."""

import re
import time
from collections import Counter
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

from django.core.exceptions import ObjectDoesNotExist, ValidationError
from django.db.models import QuerySet
from django.utils.translation import gettext as _

from core.errors import Conflict
from queues import endings
from queues.models import Queue, QueueItem, has_later_attempt
from queues.reports import reasons
from queues.reports.reasons import Group, Grouping
from tenants.access.actor import Actor
from tenants.access.rights import Right

GROUPS_SHOWN = 100
# The limits of one request to retry a group. A proxy would give up on a longer request.
MOST_RETRIED, MOST_SECONDS = 5_000, 20
TICKET = r"([0-9a-f]{16})-([0-9]{1,18})-([0-9]{1,18})-([0-9]{1,9})-([0-9]{1,17})"
_EPOCH, _MICROSECOND = datetime(1970, 1, 1, tzinfo=UTC), timedelta(microseconds=1)


@dataclass
class Outcome:
    retried: int = 0
    remaining: int = 0  # not reached within the limits of one request
    gone: int = 0  # no longer in the group, because someone has dealt with them
    refusals: Counter[str] = field(default_factory=Counter)


def by_reason(actor: Actor, queue: Queue) -> Grouping:
    actor.require(Right.READ_DATA, queue)
    return reasons.largest_groups(_undealt_with(queue), GROUPS_SHOWN)


def ticket_for(group: Group) -> str:
    """A text that names the group's present members. Later failures, of retries too, are no part of it."""
    last_at = (group.last_at - _EPOCH) // _MICROSECOND
    return f"{group.digest}-{group.lowest_id}-{group.items[0]}-{group.count}-{last_at}"


def retry_group(actor: Actor, queue: Queue, ticket: str) -> Outcome:
    """Retry the ticket's items, oldest first, each in its own transaction. A repeat goes on with the rest."""
    actor.require(Right.OPERATE, queue)
    actor.require(Right.READ_DATA, queue)
    ids, shown = _members(queue, ticket)
    outcome, stop_at = Outcome(gone=shown - len(ids)), time.monotonic() + MOST_SECONDS
    for done, pk in enumerate(ids, start=1):
        _retry(actor, queue, pk, outcome)
        if outcome.retried >= MOST_RETRIED or time.monotonic() > stop_at:
            outcome.remaining = len(ids) - done
            break
    return outcome


def _undealt_with(queue: Queue) -> QuerySet[QueueItem]:
    return queue.items.filter(~has_later_attempt(), status__in=endings.RETRYABLE, erased_at=None)


def _members(queue: Queue, ticket: str) -> tuple[list[int], int]:
    """The ids that are still in the group, and how many it had."""
    if not (parts := re.fullmatch(TICKET, ticket)):
        raise ValidationError({"group": _("Give a group as the list of this queue's failures names it.")})
    lowest, highest, shown, last_at = map(int, parts.groups()[1:])
    failed = _undealt_with(queue).filter(
        pk__range=(lowest, highest), ended_at__lte=_EPOCH + last_at * _MICROSECOND
    )
    ids = sorted(failure.id for failure in reasons.read(failed) if failure.digest == parts[1])
    if len(ids) > shown:  # A failure can commit a moment after the time that it bears.
        raise Conflict(_("Nothing was retried, because the group has grown since it was shown. Look again."))
    return ids, shown


def _retry(actor: Actor, queue: Queue, pk: int, outcome: Outcome) -> None:
    try:
        endings.retry_item(actor, queue.items.get(pk=pk))
    except ObjectDoesNotExist:
        outcome.gone += 1
    except ValidationError as refusal:
        if _undealt_with(queue).filter(pk=pk).exists():
            outcome.refusals[" ".join(refusal.messages)] += 1
        else:
            outcome.gone += 1
    else:
        outcome.retried += 1
