"""How a job ends. Callers hold the job's lock."""

from django.utils.translation import gettext as _

from jobs import waking
from jobs.models import Job, JobState
from jobs.signals import job_ended
from tenants import clock
from tenants.alerts import raise_alert
from tenants.models import Severity


def end(job: Job, state: str, info: str = "") -> None:
    job.state, job.info, job.ended_at = state, info, clock.now()
    job.save()
    job_ended.send(Job, job=job)
    if state == JobState.FAULTED:
        message = _("A job of %(process)s faulted. %(info)s") % {"process": job.process_name, "info": info}
        raise_alert(Severity.ERROR, f"faulted:{job.process_id}", job, message)
    if job.robot_id:
        waking.announce()  # a runtime came free


def end_unknown(job: Job, cause: str) -> None:
    job.outcome_unknown = True
    end(job, JobState.FAULTED, _("Outcome unknown: %(cause)s It may still be working.") % {"cause": cause})
