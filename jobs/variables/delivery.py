"""Handing a job its variables, in a way that its agent understands."""

from typing import Any

from django.utils.translation import gettext as _

from core.db import sql
from jobs import logs
from jobs.models import Job


def variables_of(job: Job) -> dict[str, str]:
    return dict(_variables_of(process_id=job.process_id))


def add_to_briefing(job: Job, briefing: dict[str, Any], variables: dict[str, str]) -> None:
    """Add the variables, and for an agent of the first release, which reads only `secrets`, there too.

    Such an agent is known by not offering to watch files.
    """
    assert job.robot
    briefing["variables"] = variables
    if not variables or job.robot.watches_files:
        return
    briefing["secrets"] = variables | briefing["secrets"]
    sentence = _(
        "This robot's agent is too old to tell variables from secrets. The job has its variables, "
        "but their values are masked in this log and in items' reasons. Upgrade the agent."
    )
    start = briefing["log_offset"]
    note = f"\n[server] {sentence}\n" if start else f"[server] {sentence}\n"
    logs.append(job, start, note)
    briefing["log_offset"] = start + len(note.encode())


_variables_of: sql.Query[tuple[str, str]] = sql.Query(
    "variables_of_process",
    """SELECT name, value FROM jobs_variable JOIN jobs_process_variables ON variable_id = jobs_variable.id
    WHERE process_id = :process_id ORDER BY name""",
)
