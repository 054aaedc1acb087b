"""How a run has ended, by its jobs alone."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any, NamedTuple

from django.db.models import BigIntegerField, Q
from django.db.models.functions import Coalesce
from django.utils.translation import gettext as _

from core.db import sql
from jobs.models import JobState
from triggers.models import Run, RunState

# A job that was asked to stop may have left work undone, whatever its exit code.
SUCCESS = Q(state=JobState.SUCCESSFUL, stop_strategy="")
FIRST_ATTEMPT = Coalesce("first_attempt_id", "pk", output_field=BigIntegerField())


class Verdict(NamedTuple):
    state: str
    info: str = ""
    worked_from: datetime | None = None


def by_attempts(runs: Sequence[Run]) -> dict[int, Verdict]:
    """A run has succeeded once each of its jobs has a successful attempt."""
    counts = _counts(ids=[run.pk for run in runs])
    gone = {run.pk: Verdict(RunState.FAILED, _("Its jobs have been deleted.")) for run in runs}
    return gone | {run_id: _verdict(jobs, done, sql.instant(since)) for run_id, jobs, done, since in counts}


def _verdict(jobs: int, done: int, worked_from: datetime | None) -> Verdict:
    if done == jobs:
        return Verdict(RunState.SUCCEEDED, worked_from=worked_from)
    if jobs == 1:
        return Verdict(RunState.FAILED, _("Its job did not succeed."))
    counts = {"failed": jobs - done, "jobs": jobs}
    return Verdict(RunState.FAILED, _("%(failed)d of its %(jobs)d jobs did not succeed.") % counts)


# The filter is SUCCESS, and what is counted is FIRST_ATTEMPT.
_SUCCEEDED = "FILTER (WHERE state = 'successful' AND stop_strategy = '')"
_counts: sql.Query[Any] = sql.Query(
    "attempts_of_runs",
    f"""SELECT trigger_run_id, COUNT(DISTINCT COALESCE(first_attempt_id, id)),
        COUNT(DISTINCT COALESCE(first_attempt_id, id)) {_SUCCEEDED}, MIN(started_at) {_SUCCEEDED}
    FROM jobs_job WHERE trigger_run_id {sql.among(":ids")} AND trigger_run_id IS NOT NULL
    GROUP BY trigger_run_id""",
)
