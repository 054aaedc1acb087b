"""The token of a running job. It is derived from the job's run, so handing it out twice does no harm."""

import re

from django.db.models import QuerySet
from django.utils.crypto import constant_time_compare, salted_hmac
from django.utils.translation import gettext as _
from rest_framework.exceptions import AuthenticationFailed
from rest_framework.request import Request

from core.db import sql
from jobs.models import ON_A_ROBOT, Job, JobState
from tenants import clock
from tenants.access.actor import Actor
from tenants.access.rights import RIGHTS, Role
from tenants.api.authentication import BearerAuthentication, Caller, TokenAuthentication
from tenants.models import Channel, Folder, Tenant

SHAPE = re.compile(r"job_([0-9]{1,18})_[0-9a-f]+")


def token_for(job: Job) -> str:
    signature = salted_hmac("job token", f"{job.key} {job.run} {job.session}", algorithm="sha256")
    return f"job_{job.pk}_{signature.hexdigest()}"


def actor_for(job: Job) -> Actor:
    rights = RIGHTS[Role.OPERATOR]
    return Actor(f"job {job.pk}", Channel.API, job.folder.tenant, {job.folder_id: rights}, job_id=job.pk)


def revoke(jobs: QuerySet[Job]) -> None:
    """Leave the tokens of these jobs good for results only, until their next run."""
    jobs.filter(ended_at=None).update(token_revoked_at=clock.now())


class JobTokenAuthentication(BearerAuthentication):
    """Only routes that list it take job tokens: those of queues, items, jobs and assets."""

    def authenticate(self, request: Request) -> tuple[Caller, Actor] | None:
        token = self.credential(request)
        if not (match := SHAPE.fullmatch(token)):
            return None
        job = _job.first(job_id=int(match[1]))
        if not (job and constant_time_compare(token, token_for(job)) and job.may_be_running):
            raise AuthenticationFailed(_("A job's token is good only while the job runs."))
        self.check(job)
        return Caller(), actor_for(job)

    def check(self, job: Job) -> None:
        if job.state not in ON_A_ROBOT:
            raise AuthenticationFailed(_("This job was given up for lost, so it can only report results."))
        if job.state == JobState.TERMINATING:
            # If the script fails on this refusal, that is the kill's doing and no fault.
            Job.objects.filter(pk=job.pk, ended_at=None).update(stop_noticed=True)
            raise AuthenticationFailed(_("This job is being killed, so it can only report results."))
        if job.token_revoked_at:
            raise AuthenticationFailed(
                _("The key of this job's machine has changed, so the job can only report results.")
            )


class LateJobTokenAuthentication(JobTokenAuthentication):
    """For results: work that was done must be recorded, even by a job that may do no more."""

    def check(self, job: Job) -> None:
        pass


USERS_AND_JOBS = [JobTokenAuthentication, TokenAuthentication]
USERS_AND_LATE_JOBS = [LateJobTokenAuthentication, TokenAuthentication]


_JOB = sql.Columns(
    Job,
    "job",
    only=("key", "run", "session", "state", "outcome_unknown", "token_revoked_at"),
    folder=sql.Columns(Folder, "folder", only=["name"], tenant=sql.Columns(Tenant, "tenant")),
)
_job = sql.Query(
    "job_of_token",
    f"""SELECT {_JOB} FROM jobs_job job
    JOIN tenants_folder folder ON folder.id = job.folder_id
    JOIN tenants_tenant tenant ON tenant.id = folder.tenant_id
    WHERE job.id = :job_id""",
    _JOB,
)
