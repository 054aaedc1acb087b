"""Marking a failed run as done, when an operator has seen to its work in some other way."""

from typing import Any

from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import Exists, OuterRef
from django.dispatch import receiver
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from core.db import locking
from core.errors import Conflict
from jobs.alerting import settled_jobs_wanted
from jobs.models import Job
from jobs.signals import restart_considered
from tenants import audit, clock
from tenants.access.actor import Actor
from tenants.access.rights import Right
from triggers.models import Run, RunState
from triggers.runs.settling import runs_ended

NOT_FAILED = gettext_lazy("Only a failed run can be marked done, and this one has not failed.")


@transaction.atomic
def mark_done(actor: Actor, run: Run) -> None:
    """The run then counts as succeeded. The actor must carry a reason."""
    actor.require(Right.OPERATE, run)
    if not actor.reason.strip():
        raise ValidationError({"reason": _("Say why this run counts as done.")})
    locking.lock(run)
    if run.state != RunState.FAILED:
        raise Conflict(NOT_FAILED)
    run.state = RunState.SUCCEEDED
    run.marked_done_at, run.marked_done_by, run.marked_done_reason = clock.now(), actor.name, actor.reason
    run.save()
    audit.record(actor, "mark_done", run, {"state": RunState.FAILED}, {"state": run.state})
    runs_ended.send(Run, runs=[run])


@receiver(restart_considered)
def warn_if_marked_done(job: Job, **kwargs: Any) -> str:
    run = Run.objects.filter(pk=job.trigger_run_id or 0).exclude(marked_done_at=None).first()
    if run is None:
        return ""
    message = _("A restart may do the work again, since %(user)s marked its run done: %(reason)s")
    return message % {"user": run.marked_done_by, "reason": run.marked_done_reason}


@receiver(settled_jobs_wanted)
def jobs_of_runs_marked_done(**kwargs: Any) -> Exists:
    return Exists(Run.objects.filter(pk=OuterRef("trigger_run_id")).exclude(marked_done_at=None))
