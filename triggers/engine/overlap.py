"""What a trigger does about a new run while an earlier one is still running.

Under every policy but `allow`, the new jobs wait at dispatch for the earlier runs to end. This module decides
whether they are made at all, and stops the runs that they replace. A backfill's run is only ever waited for.
"""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime, timedelta

from django.db.models import Q
from django.utils.translation import gettext as _

from core.db import locking
from core.db.subqueries import Among
from jobs import actions
from jobs.create import lock_processes
from jobs.eligibility import open_jobs
from jobs.models import Job
from tenants import alerts
from tenants.access.actor import Actor
from triggers.models import Overlap, Run, Trigger

MOST_WAITING_RUNS = 100
GRACE_SECONDS = 30  # for a replaced job to stop by itself, unless its trigger says otherwise


def make_room(triggers: Sequence[Trigger], now: datetime) -> dict[int, str]:
    """These locked triggers are about to make a run. Returns why not, by the id of each that must skip it."""
    careful = [trigger for trigger in triggers if trigger.overlap != Overlap.ALLOW]
    running = _running_runs(careful) if careful else {}
    overlapping = [trigger for trigger in careful if trigger.pk in running]
    if replacing := [trigger for trigger in overlapping if trigger.overlap == Overlap.REPLACE]:
        lock_processes({trigger.process_id for trigger in triggers})  # before any job, in the lock order
        for trigger in replacing:
            _stop(trigger, running[trigger.pk], now)
    return {each.pk: why for each in overlapping if (why := _why_skipped(each, running[each.pk]))}


def _running_runs(triggers: Sequence[Trigger]) -> dict[int, list[int]]:
    runs = Run.objects.filter(Among("trigger_id", [each.pk for each in triggers]), ended_at=None)
    by_trigger = defaultdict(list)
    for trigger_id, run_id in runs.filter(backfill_id=None).order_by("pk").values_list("trigger_id", "pk"):
        by_trigger[trigger_id].append(run_id)
    return by_trigger


def _why_skipped(trigger: Trigger, running: list[int]) -> str:
    if trigger.overlap == Overlap.SKIP:
        return _("Its earlier run, #%d, was still running.") % running[0]
    if trigger.overlap == Overlap.WAIT and len(running) > MOST_WAITING_RUNS:
        message = _("%(most)d runs were already waiting for run #%(run)d, which is the limit.")
        return message % {"most": MOST_WAITING_RUNS, "run": running[0]}
    return ""


def _stop(trigger: Trigger, run_ids: list[int], now: datetime) -> None:
    its_jobs = open_jobs().filter(trigger_id=trigger.pk, trigger_run_id__in=run_ids)
    jobs = list(locking.locked(its_jobs).defer(*Job.ARGUMENTS).order_by("pk"))
    actor = Actor.system(trigger.folder.tenant).because(_("The next run of its trigger replaces it."))
    actions.stop_locked_jobs(actor, jobs, trigger.stop_strategy)
    message = _("Run #%(run)d of %(trigger)s had not ended, and is stopped for the next one.")
    alerts.report(
        alerts.Kind.RUN_REPLACED, trigger.pk, trigger, message % {"run": run_ids[-1], "trigger": trigger}
    )
    # A script that ignores the request must not keep the new run waiting.
    kill_at = now + timedelta(seconds=trigger.kill_after_seconds or GRACE_SECONDS)
    its_jobs.filter(Q(kill_at=None) | Q(kill_at__gt=kill_at)).update(kill_at=kill_at)
