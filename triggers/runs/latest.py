"""The last few runs of many triggers, at a cost that does not depend on how many each has had."""

from collections import defaultdict
from collections.abc import Collection
from typing import Any

from django.db.models import OuterRef, QuerySet

from core.db.subqueries import Among, IdsOf
from triggers.models import Run, Trigger


def first_of_each(
    trigger_ids: Collection[int], own: QuerySet[Any, Any], count: int, rows: QuerySet[Any, Any]
) -> QuerySet[Any, Any]:
    """Those of `rows` that are among the first of `own`, a subquery that refers to each trigger in turn."""
    triggers = Trigger.objects.filter(Among("pk", trigger_ids)).order_by()
    ids = [pk for some in triggers.values_list(IdsOf(own.values("pk")[:count]), flat=True) for pk in some]
    return rows.filter(Among("pk", ids))


def latest_runs(
    trigger_ids: Collection[int], count: int, among: QuerySet[Run, Any] | None = None
) -> dict[int, list[Run]]:
    """By trigger, oldest first. `among` may give named tuples, if they have `trigger_id`."""
    among = Run.objects.all() if among is None else among
    # Given a plain "=", PostgreSQL may read the whole table backwards for a trigger that has no runs.
    own = among.filter(trigger_id__gte=OuterRef("pk"), trigger_id__lte=OuterRef("pk"))
    runs = defaultdict(list)
    for run in first_of_each(trigger_ids, own.order_by("trigger_id", "-id"), count, among.order_by("pk")):
        runs[run.trigger_id].append(run)
    return runs
