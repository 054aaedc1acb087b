"""Check constraints that keep each kind's columns to that kind, whatever code writes the row."""

from typing import Any

from django.db.models import CheckConstraint, Q

from triggers.models.choices import Kind, MissedRuns, OnNonWorkingDay, Overlap, Scaling, Target


class CheckedOnWrite(CheckConstraint):
    """Left to the database. The editor validates a trigger before it has made the trigger's crontab row."""

    def validate(self, *args: Any, **kwargs: Any) -> None:
        pass


def own_columns(kind: str, *, needs: Q, others_keep: Q) -> CheckConstraint:
    """A row of this kind meets `needs`, and a row of any other kind meets `others_keep`."""
    condition = Q(kind=kind) & needs | ~Q(kind=kind) & others_keep
    return CheckedOnWrite(condition=condition, name=f"{kind}_trigger_columns")


BY_KIND = [
    CheckedOnWrite(
        condition=Q(process__isnull=False) | Q(kind=Kind.HTTP.value),
        name="trigger_has_process",
    ),
    own_columns(
        Kind.TIME.value,
        needs=Q(crontab__isnull=False),
        others_keep=Q(
            crontab__isnull=True,
            missed_runs=MissedRuns.SKIP.value,
            overlap=Overlap.ALLOW.value,
            on_non_working_day=OnNonWorkingDay.SKIP.value,
            working_day_of_month__isnull=True,
        ),
    ),
    own_columns(
        Kind.QUEUE.value,
        needs=Q(queue__isnull=False, target=Target.DYNAMIC.value, job_count=1),
        others_keep=Q(
            queue__isnull=True,
            min_items=1,
            max_jobs=1,
            items_per_job__isnull=True,
            reassess_on_completion=True,
            scaling=Scaling.BACKLOG.value,
            working_from__isnull=True,
            working_until__isnull=True,
            stop_at_closing=False,
            declared=False,
        ),
    ),
]
