"""What an agent is told of the job that it has taken."""

from typing import Any

from django.dispatch import Signal

from jobs import equipping, job_tokens, logs
from jobs.models import Job

# Sent with `job` and `briefing`, which receivers in the apps above may add to.
briefing_prepared = Signal()


def briefing_for(job: Job) -> dict[str, Any]:
    assert job.process and job.robot
    resumed = job.run > 1
    briefing = {
        "id": job.pk,
        "key": job.key,
        "run": job.run,
        "process": job.process.name,
        "input_arguments": job.input_arguments,
        "resume_state": job.output_arguments if resumed else None,
        "scheduled_for": job.scheduled_for,
        "trigger": job.trigger_name,
        "tenant": job.process.folder.tenant.name,
        "folder": job.process.folder.name,
        "folder_key": job.process.folder.key,
        "robot_key": job.robot.key,
        "token": job_tokens.token_for(job),
        "log_offset": logs.size(job) if resumed else 0,
        "item": None,
        **equipping.equipment(job),
    }
    briefing_prepared.send(Job, job=job, briefing=briefing)
    return briefing
