"""Queue triggers, as the rest of the app sees them."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Any

from django.db.models import Q
from django.utils.translation import gettext_lazy as _
from django.utils.translation import ngettext

from core.db import bulk, sql
from jobs.create import CountBy
from jobs.models import Job
from tenants.editing import Edit
from triggers.engine.event_kind import EventKind
from triggers.findings import Finding
from triggers.models import Cause, Firing, Kind, QueueTrigger, Reminder, Run, Trigger
from triggers.queue import (
    declared,
    diagnosis,
    evaluation,
    item_per_job,  # noqa: F401 - importing it connects its receivers
    receivers,  # noqa: F401 - likewise
    validation,
)
from triggers.queue import runs as queue_runs
from triggers.queue.backlog import backlog_table
from triggers.runs.verdicts import Verdict


class QueueKind(EventKind):
    model = QueueTrigger
    label, add_label, icon = Kind.QUEUE.label, _("Add queue trigger"), "stacks"

    fields = (
        "queue",
        "min_items",
        "max_jobs",
        "items_per_job",
        "reassess_on_completion",
        "scaling",
        "working_from",
        "working_until",
        "stop_at_closing",
    )
    related = ("queue__folder",)
    exported = Q(declared=False)  # a declared trigger comes with its package
    counts_jobs_by = (CountBy.TRIGGER, CountBy.PROCESS)
    checks = (
        validation.check_queue,
        declared.check,
        validation.check_scaling,
        validation.check_working_hours,
    )
    jobs_join_open_run = True
    jobs_may_be_retried = False  # The queue retries the items, and the trigger starts jobs for them.
    state = (
        *EventKind.state,
        "recheck_at",
        "back_off_seconds",
        "back_off_until",
        "arrived",
        "alerted_at_maximum",
    )

    def complete(self, edit: Edit[Trigger]) -> None:
        if edit.obj.max_jobs == 1:
            edit.obj.items_per_job = 1

    def prepare(self, edit: Edit[Trigger]) -> None:
        evaluation.end_back_off(edit.obj)

    def start(self, trigger: Trigger, started_by: str, now: datetime) -> Firing:
        evaluation.end_back_off(trigger)
        firing = evaluation.start_one(trigger, started_by, now)
        bulk.update([trigger], self.state)
        return firing

    def listening_to(self, jobs: Sequence[Job]) -> list[int]:
        own = [job.trigger_id for job in jobs if job.trigger_id]
        return _listening(own=own, processes=[job.process_id for job in jobs if job.process_id])

    def react(self, trigger: Trigger, reminders: list[Reminder], now: datetime, *, due: bool) -> None:
        causes = [reminder.cause for reminder in reminders]
        trigger.arrived += sum(reminder.added for reminder in reminders)
        if Cause.ITEM_RESULT in causes:
            evaluation.end_back_off(trigger)
        if any(reminder.fruitless for reminder in reminders):
            evaluation.back_off(trigger, now)
        causes = [cause for cause in causes if cause != Cause.JOB_ENDED or trigger.reassess_on_completion]
        if due:
            causes.append(Cause.RECHECK if (trigger.recheck_at or now) <= now else Cause.WAIT_OVER)
        if causes:
            evaluation.evaluate(trigger, causes[0], now)
            trigger.error = ""

    def judge(self, runs: Sequence[Run]) -> dict[int, Verdict]:
        return {run.pk: queue_runs.judge(run) for run in runs}

    def describe(self, trigger: Trigger) -> str:
        sentence = ngettext("When %(queue)s has an item", "When %(queue)s has %(n)d items", trigger.min_items)
        return sentence % {"queue": trigger.queue, "n": trigger.min_items}

    def describe_jobs(self, trigger: Trigger) -> str:
        return ngettext("%d job at a time", "up to %d jobs", trigger.max_jobs) % trigger.max_jobs

    def diagnose(self, trigger: Trigger, now: datetime) -> Iterable[Finding]:
        return diagnosis.findings(trigger, now)

    def page_context(self, trigger: Trigger, now: datetime) -> dict[str, Any]:
        return {"backlog": backlog_table(trigger)}


kind = QueueKind()


_listening = sql.Query(
    "listening_queue_triggers",
    f"""SELECT id FROM triggers_trigger WHERE kind = 'queue' AND id {sql.among(":own")}
    UNION SELECT id FROM triggers_trigger
    WHERE kind = 'queue' AND count_jobs_by = 'process' AND process_id {sql.among(":processes")}""",
    sql.only_value,
)
