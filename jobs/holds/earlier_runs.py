"""A job that waits until no earlier run of its trigger has an open job, and no later one a running job.

The second rule is for the restart of an old run.
"""

from collections.abc import Collection
from typing import Any

from django.utils.translation import gettext as _

from core.db import sql
from jobs.holds.base import Hold, HoldKind, Waiting
from jobs.models import ON_A_ROBOT


def holds_on(jobs: Collection[Waiting]) -> dict[int, Hold]:
    """By the id of the run that has to wait."""
    one_of_each = {job.run_id: job.pk for job in jobs if job.waits_for_earlier_runs}
    rows = _runs_in_the_way(ids=one_of_each.values()) if one_of_each else []
    reason = _("It waits for run #%d of its trigger to end.")
    return {
        own: Hold(HoldKind.EARLIER_RUN, reason % other, object_id=other)
        for own, earlier, later in rows
        if (other := earlier or later)
    }


_OF_ITS_TRIGGER = "SELECT trigger_run_id FROM jobs_job WHERE trigger_id = job.trigger_id AND ended_at IS NULL"
_runs_in_the_way: sql.Query[Any] = sql.Query(
    "runs_in_the_way",
    f"""SELECT job.trigger_run_id,
        ({_OF_ITS_TRIGGER} AND trigger_run_id < job.trigger_run_id ORDER BY trigger_run_id LIMIT 1),
        ({_OF_ITS_TRIGGER} AND trigger_run_id > job.trigger_run_id AND state IN {sql.listed(ON_A_ROBOT)}
            ORDER BY trigger_run_id LIMIT 1)
    FROM jobs_job job WHERE job.id {sql.among(":ids")}""",
)
