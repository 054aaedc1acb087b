"""The last few runs of many triggers, at a cost that does not depend on how many each has had."""

from collections import defaultdict
from collections.abc import Collection

from django.db.models import OuterRef, Q, QuerySet, Subquery

from core.db.subqueries import Among
from triggers.models import Run, Trigger

TRIGGERS_IN_A_QUERY = 200


def latest_runs(
    trigger_ids: Collection[int], count: int, among: QuerySet[Run] | None = None
) -> dict[int, list[Run]]:
    """By trigger, oldest first."""
    among = Run.objects.all() if among is None else among
    # Given a plain "=", PostgreSQL may read the whole table backwards for a trigger that has no runs.
    own = among.filter(trigger_id__gte=OuterRef("pk"), trigger_id__lte=OuterRef("pk"))
    oldest_wanted = Subquery(own.order_by("trigger_id", "-id").values("pk")[count - 1 : count])
    since = list(Trigger.objects.filter(Among("pk", trigger_ids)).order_by().values_list("pk", oldest_wanted))
    runs = defaultdict(list)
    for start in range(0, len(since), TRIGGERS_IN_A_QUERY):
        some = since[start : start + TRIGGERS_IN_A_QUERY]
        wanted = Q(
            *(Q(trigger_id=trigger_id, pk__gte=first or 0) for trigger_id, first in some), _connector=Q.OR
        )
        for run in sorted(among.filter(wanted), key=lambda run: run.pk):
            runs[run.trigger_id].append(run)
    return runs
