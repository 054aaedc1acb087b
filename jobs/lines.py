"""Reaching the waiting jobs that matter, without reading all those that wait.

Jobs of one process with one aim wait in one *line* (`Job.line`), by priority and then age. A robot that may
run one of them may run them all, so only the *head* of each line has to be looked at. The cost then follows
the number of lines, and not the number of jobs.

An *assignee* is the id of the robot that a job is assigned to, or ANY_ROBOT.
The functions return SQL, and take SQL for their arguments.
"""

from core.db import sql

ANY_ROBOT = 0
FRONT = 50
TURN = "job.priority DESC, job.id"

_NEXT_LINE = f"""
    FROM jobs_job job
    WHERE job.line > lines.line AND COALESCE(job.for_robot_id, 0) = lines.assignee
    ORDER BY job.line, {TURN} LIMIT 1
"""


def first_ids(assignee: str, count: int) -> str:
    """A SELECT of the first few jobs, whatever their lines."""
    return f"SELECT job.id FROM jobs_job job WHERE {_waits_for(assignee)} ORDER BY {TURN} LIMIT {count}"


def in_front(assignee: str) -> str:
    """A condition on `job`. A robot can usually run one of these."""
    return _still_waiting(first_ids(assignee, FRONT))


def at_a_head(assignees: str) -> str:
    """A condition on `job`, given a parameter that lists assignees."""
    # Each step is one probe of the index `job_by_line`, which jumps over the rest of a line.
    return _still_waiting(f"""
        WITH RECURSIVE lines (assignee, line) AS (
            SELECT value, CAST('' AS text) FROM ({sql.each_of(assignees)}) assignees
            UNION ALL
            SELECT assignee, (SELECT job.line {_NEXT_LINE}) FROM lines WHERE lines.line IS NOT NULL
        )
        SELECT (SELECT job.id {_NEXT_LINE}) FROM lines
    """)


def in_line(assignee: str, line: str) -> str:
    """A condition on `job`, with the order of the line."""
    # Given a plain "=", PostgreSQL may read the jobs of all lines in turn until it meets one of this line.
    return f"{_waits_for(assignee)} AND job.line >= {line} AND job.line <= {line} ORDER BY job.line, {TURN}"


def _waits_for(assignee: str) -> str:
    return f"COALESCE(job.for_robot_id, 0) = {assignee} AND job.line IS NOT NULL"


def _still_waiting(ids: str) -> str:
    # Whoever locks a job must look at it again. No index has this expression, so the ids lead the search.
    return f"job.id {sql.among(ids)} AND LENGTH(job.line) > 0"
