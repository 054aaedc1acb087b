"""Why a run that counts as running has no job on a robot."""

from collections.abc import Iterable

from django.db.models import Min

from core.db.subqueries import Among
from jobs.eligibility import open_jobs
from jobs.waiting_reasons import waits_of
from triggers.models import Run


def why_runs_wait(runs: Iterable[Run]) -> dict[int, str]:
    """By run: the reason of its oldest open job, if that one waits."""
    if not (ids := [run.pk for run in runs if run.ended_at is None]):
        return {}
    oldest = dict(
        open_jobs().filter(Among("trigger_run_id", ids)).values_list("trigger_run_id").annotate(Min("pk"))
    )
    waits = waits_of(list(oldest.values()))
    return {run_id: waits[job_id].reason for run_id, job_id in oldest.items() if run_id and job_id in waits}
