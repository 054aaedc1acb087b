"""What a job gets as it starts, and what its agent is told: its package, variables, secrets and a token."""

from typing import Any

from django.dispatch import Signal

from core.db import sql
from jobs import finish, job_tokens, logs, stop_orders
from jobs.models import Job, JobState, Secret
from jobs.secrets import encryption
from jobs.variables import delivery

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
        "stop": stop_orders.deliver(job),  # an order may have come since an answer that was lost
        **equipment(job),
    }
    delivery.add_to_briefing(job, briefing, delivery.variables_of(job))
    briefing_prepared.send(Job, job=job, briefing=briefing)
    return briefing


def equip(job: Job) -> None:
    """The caller holds the job's lock, and rolls the start back if this raises KeyMissing.

    A job whose secret has no value is faulted unrun.
    """
    assert job.process
    # A job that was resumed or handed back keeps its version, whose defaults are among its arguments.
    if job.run == 1 and job.package_id is None and (package := job.process.package):
        job.package, job.package_version = package, package.version
        job.defaulted_arguments = sorted(package.arguments.keys() - job.input_arguments.keys())
        job.input_arguments = package.arguments | job.input_arguments
        job.save(update_fields=["package", "package_version", "input_arguments", "defaulted_arguments"])
    try:
        job.secret_values = _secrets(job)
    except encryption.KeyMissing:
        raise
    except encryption.Unreadable as error:
        finish.end(job, JobState.FAULTED, str(error))


def equipment(job: Job) -> dict[str, Any]:
    """The part of a briefing that says what to run, and with which secrets."""
    assert job.process
    package = job.package
    described = ("name", "version", "sha256", "size")
    return {
        "command": (package or job.process).command,
        "package": package and {name: getattr(package, name) for name in described},
        "secrets": _secrets(job) if job.secret_values is None else job.secret_values,
    }


def _secrets(job: Job) -> dict[str, str]:
    assert job.process
    return {secret.name: encryption.value_of(secret) for secret in _secrets_of(process_id=job.process.pk)}


_SECRET = sql.Columns(Secret, "secret")
_secrets_of = sql.Query(
    "secrets_of_process",
    f"""SELECT {_SECRET} FROM jobs_secret secret JOIN jobs_process_secrets link ON link.secret_id = secret.id
    WHERE link.process_id = :process_id ORDER BY name""",
    _SECRET,
)
