"""Masking what a job reports. Agents do it first, but those of the first release miss some spellings."""

from contextlib import suppress

from django.db.models import F, Q

from jobs.models import Job, Process, Secret
from jobs.secrets import encryption
from orchestrator_robot.masking import Masker
from tenants import clock


def masker_for(job: Job) -> Masker:
    """What masks the secrets that the job's process has now."""
    values = []
    for secret in Secret.objects.filter(processes__job=job.pk):
        with suppress(encryption.Unreadable):  # refusing the report would lose a result or a Kill
            values.append(encryption.value_of(secret))
    return Masker(values)


def fetch(secret: Secret, job_id: int) -> str:
    """Its present value, for a running job.

    The agent masks only the values that the job began with, and this may be a newer one. So the server
    masks the rest of the log too.
    """
    value = encryption.value_of(secret)
    unmarked = Q(secret_fetched_at=None) | Q(secret_fetched_at__lt=F("job__started_at"))
    Process.objects.filter(unmarked, job=job_id).update(secret_fetched_at=clock.now())
    return value


def may_have_fetched(job: Job) -> bool:
    since = job.started_at
    return bool(
        since and Process.objects.filter(pk=job.process_id or 0, secret_fetched_at__gte=since).exists()
    )


def masked(job: Job | None, text: str) -> str:
    return masker_for(job).mask(text) if job and text else text
