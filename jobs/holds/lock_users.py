"""Who holds each lock, and who waits for it, as far as one reader may know."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from django.db.models import Count, QuerySet

from core.db.subqueries import Among
from jobs.eligibility import open_jobs
from jobs.models import WANTING_A_ROBOT, Job, Lock, LockHolder
from tenants.access.actor import Actor
from tenants.access.rights import Right


@dataclass
class Users:
    holders: list[LockHolder] = field(default_factory=list)  # whose jobs the reader may see
    held: int = 0
    waiting: int = 0


def users_of(actor: Actor, locks: Sequence[Lock]) -> dict[int, Users]:
    users = {lock.pk: Users() for lock in locks}
    holders = LockHolder.objects.filter(Among("lock", users.keys())).select_related("job__folder")
    for holder in holders.defer("job__input_arguments", "job__output_arguments").order_by("since", "pk"):
        users[holder.lock_id].held += 1
        if actor.can(Right.READ, holder.job):
            users[holder.lock_id].holders.append(holder)
    needing = _waiting().filter(process__locks__in=list(users)).values_list("process__locks")
    for lock_id, count in needing.annotate(Count("pk")):
        users[lock_id].waiting = count
    return users


def waiting_for(actor: Actor, lock: Lock) -> QuerySet[Job]:
    """The jobs that need it and have not started, in their turn."""
    jobs = actor.visible(_waiting().filter(process__locks=lock))
    return jobs.defer(*Job.ARGUMENTS).order_by("-priority", "pk")


def _waiting() -> QuerySet[Job]:
    return open_jobs().filter(state__in=WANTING_A_ROBOT)
