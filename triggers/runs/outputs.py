"""What runs hand on: to the jobs that follow them, and to the caller of an API trigger."""

import json
from typing import Any

from django.dispatch import receiver
from django.utils.translation import gettext as _

from core.db import sql
from core.limits import encoded_size
from jobs.models import Job, JobState
from jobs.start_payload import briefing_prepared
from triggers.models import Run, Trigger

MOST_BYTES = 20 * 1024 * 1024


class TooMuch(Exception):
    pass


def outputs_of(run_id: int, most_bytes: int = MOST_BYTES) -> list[dict[str, Any]]:
    """The output arguments of each job of the run: of its last successful attempt, or else of its last."""
    jobs = Job.objects.filter(trigger_run_id=run_id).order_by("pk")
    chosen: dict[int, dict[str, Any]] = {}
    succeeded, size = set(), 0
    columns = ("pk", "first_attempt_id", "state", "output_arguments")
    for pk, first_id, state, outputs in jobs.values_list(*columns).iterator(chunk_size=20):
        if (size := size + encoded_size(outputs)) > most_bytes:
            raise TooMuch
        if state == JobState.SUCCESSFUL:
            succeeded.add(first_id or pk)
        if state == JobState.SUCCESSFUL or (first_id or pk) not in succeeded:
            chosen[first_id or pk] = outputs
    return list(chosen.values())


@receiver(briefing_prepared)
def add_upstream_outputs(job: Job, briefing: dict[str, Any], **kwargs: Any) -> None:
    if not (job.trigger_run_id and (ids := _upstream_ids.first(run_id=job.trigger_run_id))):
        return
    runs = list(Run.objects.filter(pk__in=ids))
    names = dict(Trigger.objects.filter(pk__in=[run.trigger_id for run in runs]).values_list("pk", "name"))
    by_name = {names.get(run.trigger_id, run.trigger_name): run for run in runs}
    if len(by_name) < len(runs):  # One was renamed after it had been chosen.
        briefing["upstream_error"] = _("Two upstream triggers have the same name. Rename one of them.")
        return
    upstream, room = {}, MOST_BYTES
    try:
        for name, run in by_name.items():
            upstream[name] = outputs = outputs_of(run.pk, room)
            room -= encoded_size(outputs)
    except TooMuch:
        briefing["upstream_error"] = _("The outputs of the upstream runs are larger than the limit of 20 MB.")
    else:
        briefing["upstream"] = upstream


_upstream_ids = sql.Query(
    "upstream_ids", "SELECT upstream_ids FROM triggers_run WHERE id = :run_id", lambda row: json.loads(row[0])
)
