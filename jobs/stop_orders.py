"""An order to stop a job stands on the job until its agent reports the job's end.

That includes a job whose outcome is unknown: its robot may come back with the script still running.
"""

from django.db import transaction
from django.utils.translation import gettext as _

from core.db import locking
from jobs.models import ON_A_ROBOT, Job, JobState, StopStrategy
from tenants import audit, clock
from tenants.access.actor import Actor

STATE_UNDER: dict[str, str] = {
    StopStrategy.SOFT_STOP: JobState.STOPPING,
    StopStrategy.KILL: JobState.TERMINATING,
}


def give(actor: Actor, job: Job, strategy: str) -> None:
    """Order a job that may be running to stop. The caller has locked it. A kill cannot be softened."""
    if job.stop_strategy in (strategy, StopStrategy.KILL):
        return
    state, account = job.state, _without_progress(job)
    note_on_job(actor, job, strategy)
    job.stop_delivered_at = None
    if job.state in ON_A_ROBOT:
        job.state = STATE_UNDER[strategy]
    job.info = sentences(account, progress(job))
    job.save(
        update_fields=["state", "info", "stop_strategy", "stopped_by", "stop_reason", "stop_delivered_at"]
    )
    audit.record(actor, strategy, job, {"state": state}, {"state": job.state})


def note_on_job(actor: Actor, job: Job, strategy: str) -> None:
    """Set which stop was ordered, by whom and why. The caller saves the job."""
    job.stop_strategy, job.stopped_by, job.stop_reason = strategy, actor.name, actor.reason


def time_limit_actor(job: Job) -> Actor:
    """Who stops a job at its time limit. `jobs.time_limits` knows its own orders by this name and reason."""
    return Actor.system(job.folder.tenant).because(_("It reached its trigger's time limit."))


def deliver(job: Job) -> str | None:
    """The order to put in an answer to the job's agent, if there is one."""
    if not job.may_be_running:
        return None
    if _limit_passed_while_lost(job) or (job.stop_strategy and job.stop_delivered_at is None):
        _note_delivery(job)
    return job.stop_strategy or None


@transaction.atomic
def _note_delivery(job: Job) -> None:
    locking.lock(job)
    if strategy := _limit_passed_while_lost(job):
        give(time_limit_actor(job), job, strategy)
    if job.may_be_running and job.stop_strategy:
        account = _without_progress(job)
        job.stop_delivered_at = clock.now()
        job.info = sentences(account, progress(job))
        job.save(update_fields=["stop_delivered_at", "info"])


def _limit_passed_while_lost(job: Job) -> str | None:
    """The stop that a lost job's time limit now calls for. The sweep of time limits sees open jobs only."""
    if not job.outcome_unknown or job.stop_strategy == StopStrategy.KILL:
        return None
    if job.kill_at and job.kill_at <= clock.now():
        return StopStrategy.KILL
    if job.stop_at and job.stop_at <= clock.now() and not job.stop_strategy:
        return StopStrategy.SOFT_STOP
    return None


def progress(job: Job) -> str:
    """How far the order has come, for a job that may still be running."""
    if not job.stop_strategy:
        return ""
    if job.stop_delivered_at:
        return _asked(job, _("Its agent has been told."))
    return _asked(job, _("The order has not reached its agent."))


def carried_out(job: Job) -> str:
    return sentences(_("Stopped by %(actor)s.") % {"actor": job.stopped_by}, job.stop_reason)


def aftermath(job: Job) -> str:
    """What became of the order, for a job whose command ended by itself."""
    if not job.stop_strategy:
        return ""
    if job.stop_noticed and job.stop_strategy == StopStrategy.SOFT_STOP:
        return _asked(job, _("Its script saw the request, and ended."))
    if job.stop_delivered_at is None:
        return _asked(job, _("It ended by itself before the order reached it."))
    if job.stop_strategy == StopStrategy.KILL:
        return _asked(job, _("It ended by itself before it could be killed."))
    return _asked(job, _("It ran to its end, with no sign that its script saw the request."))


def sentences(*parts: str) -> str:
    return " ".join(filter(None, parts))


def _asked(job: Job, outcome: str) -> str:
    killing = job.stop_strategy == StopStrategy.KILL
    order = _("Kill requested by %(actor)s.") if killing else _("Stop requested by %(actor)s.")
    return sentences(order % {"actor": job.stopped_by}, outcome, job.stop_reason)


def _without_progress(job: Job) -> str:
    """A lost job's `info` begins with why it was lost, which must outlast each change of the order."""
    return job.info.removesuffix(progress(job)).strip() if job.outcome_unknown else ""
