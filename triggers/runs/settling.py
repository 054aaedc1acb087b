"""Keeping each run's state in step with its jobs. It commits with the change of the job."""

from collections.abc import Sequence
from itertools import groupby
from operator import attrgetter
from typing import Any

from django.db.models import Exists, OuterRef
from django.dispatch import Signal, receiver
from django.utils.translation import gettext as _

from core.db import bulk, sql
from jobs.eligibility import open_jobs
from jobs.models import Job
from jobs.signals import job_suspended, jobs_ended
from tenants import clock, sweeps
from triggers import kinds
from triggers.models import Run, RunState
from triggers.runs.verdicts import Verdict

# Sent with the locked `runs` that have ended, or whose ending has changed, inside the transaction.
runs_ended = Signal()

_kind = attrgetter("trigger_kind")
_HAS_OPEN_JOB = Exists(open_jobs().filter(trigger_id=OuterRef("trigger_id"), trigger_run_id=OuterRef("pk")))


@receiver(jobs_ended)
def settle_runs_of(jobs: Sequence[Job], **kwargs: Any) -> None:
    if ids := {job.trigger_run_id for job in jobs if job.trigger_run_id}:
        # Of two jobs that end at once, the second to get the lock sees the end of the first.
        settle(_locked_runs(ids=ids))


@receiver(job_suspended)
def reopen_run_of(job: Job, **kwargs: Any) -> None:
    """A late report can suspend a job that had been given up as lost."""
    settle_runs_of([job])


def settle_idle_runs() -> None:
    """Judge open runs that have no open job. A queue trigger's run may be waiting for its items."""
    idle = Run.objects.filter(~_HAS_OPEN_JOB, ended_at=None).order_by("pk")
    sweeps.run(sweeps.Sweep(_("end a run"), idle, settle, batch=50))


def settle(runs: Sequence[Run]) -> None:
    """Judge these runs, store their states, and send `runs_ended`. The caller holds their locks."""
    verdicts = dict.fromkeys(_with_open_jobs(ids=[run.pk for run in runs]), Verdict(RunState.RUNNING))
    for kind, alike in groupby(sorted((run for run in runs if run.pk not in verdicts), key=_kind), _kind):
        verdicts |= kinds.named(kind).judge(list(alike))
    changed, now = [], clock.now()
    for run in runs:
        verdict = verdicts[run.pk]
        stays_done = run.marked_done_at and verdict.state == RunState.FAILED
        state = RunState.SUCCEEDED if stays_done else verdict.state
        if (state, verdict.info) != (run.state, run.info):
            run.state, run.info, run.worked_from = state, verdict.info, verdict.worked_from
            run.ended_at = None if state == RunState.RUNNING else now
            changed.append(run)
    bulk.update(changed, ("state", "info", "ended_at", "worked_from"))
    if ended := [run for run in changed if run.ended_at]:
        runs_ended.send(Run, runs=ended)


_RUN = sql.Columns(Run, "run")
_locked_runs = sql.Query(
    "locked_runs",
    f"SELECT {_RUN} FROM triggers_run run WHERE id {sql.among(':ids')} ORDER BY id {sql.locking('run')}",
    _RUN,
)
_with_open_jobs = sql.Query(
    "runs_with_open_jobs",
    f"""SELECT id FROM triggers_run run WHERE id {sql.among(":ids")} AND EXISTS (
        SELECT 1 FROM jobs_job
        WHERE trigger_id = run.trigger_id AND ended_at IS NULL AND trigger_run_id = run.id
    )""",
    sql.only_value,
)
