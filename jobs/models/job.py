import uuid
from typing import Any

from django.db import models
from django.db.models.functions import Cast, Concat
from django.utils.translation import gettext_lazy as _

from core.db.history_links import HistoryLink
from jobs.models.fleet import Account, Machine, Robot
from jobs.models.package import Package
from jobs.models.process import Process
from tenants.access.rights import Right
from tenants.models import Folder, Scoped


class JobState(models.TextChoices):
    PENDING = "pending", _("Pending")
    RUNNING = "running", _("Running")
    STOPPING = "stopping", _("Stopping")
    TERMINATING = "terminating", _("Terminating")
    SUSPENDED = "suspended", _("Suspended")
    RESUMED = "resumed", _("Resumed")
    SUCCESSFUL = "successful", _("Successful")
    FAULTED = "faulted", _("Faulted")
    STOPPED = "stopped", _("Stopped")


ON_A_ROBOT = (JobState.RUNNING, JobState.STOPPING, JobState.TERMINATING)
RUNNING = (*ON_A_ROBOT, JobState.RESUMED)  # what "running jobs" means in every limit
WANTING_A_ROBOT = (JobState.PENDING, JobState.RESUMED)


class StopStrategy(models.TextChoices):
    SOFT_STOP = "soft_stop", _("Soft stop")
    KILL = "kill", _("Kill")


# The id of the robot that a job is assigned to, or 0. Unlike NULL, 0 can lead an ordered search of an index.
ASSIGNEE = models.Func(
    "for_robot", template="COALESCE(%(expressions)s, 0)", output_field=models.BigIntegerField()
)
_IN_A_LINE = models.Q(line__isnull=False)
_WAITING_RUN = models.Case(models.When(waits_for_earlier_runs=True, then="trigger_run_id"))


def _history_link(model: type[models.Model], label: Any) -> models.ForeignKey:
    return HistoryLink(model, null=True, db_index=False, related_name="+", verbose_name=label)


def _where_set(column: str, **conditions: Any) -> models.Index:
    """An index that costs nothing for the many jobs that leave this column empty."""
    condition = models.Q(**{f"{column}__isnull": False}, **conditions)
    return models.Index(fields=[column], condition=condition, name=f"job_with_{column}")


def _joined(*columns: Any) -> Concat:
    parts = [part for column in columns for part in (models.Value("/"), Cast(column, models.TextField()))]
    return Concat(*parts, output_field=models.TextField())


class Job(Scoped):
    tenant_path = "folder__tenant"
    folder_path = "folder"
    write_right = Right.OPERATE
    ARGUMENTS = ("input_arguments", "output_arguments")  # They can be large, so most reads defer them.
    secret_values: dict[str, str] | None = None  # decrypted as it starts, and never stored

    key = models.UUIDField(default=uuid.uuid4, unique=True)
    folder = HistoryLink(Folder, db_index=False, verbose_name=_("folder"))
    process = HistoryLink(Process, null=True, db_index=False, verbose_name=_("process"))
    process_name = models.CharField(_("process"), max_length=200)
    state = models.CharField(_("state"), max_length=12, choices=JobState, default=JobState.PENDING)
    info = models.TextField(_("information"), blank=True)
    priority = models.PositiveSmallIntegerField(_("priority"))
    input_arguments = models.JSONField(_("input arguments"), default=dict)
    # The names that its package's defaults filled in as it started. The first release left this empty.
    defaulted_arguments = models.JSONField(null=True)
    output_arguments = models.JSONField(_("output arguments"), default=dict)

    trigger_id = models.BigIntegerField(null=True)
    trigger_name = models.CharField(_("trigger"), max_length=200, blank=True)
    scheduled_for = models.DateTimeField(_("scheduled for"), null=True)  # the nominal occurrence
    caught_up = models.BooleanField(default=False)  # made late, by its trigger's missed-run policy
    started_by = models.CharField(_("started by"), max_length=200, blank=True)  # empty unless by hand

    trigger_run_id = models.BigIntegerField(null=True)
    waits_for_earlier_runs = models.BooleanField(default=False)  # of its trigger

    # Its place among the attempts at one piece of work. See jobs.attempts.
    attempt = models.PositiveIntegerField(_("attempt"), default=1)
    previous_attempt_id = models.BigIntegerField(null=True)
    first_attempt_id = models.BigIntegerField(null=True)  # empty in the first attempt itself
    retried = models.BooleanField(default=False)  # It faulted, and its process's retries made the next.
    not_before = models.DateTimeField(_("not before"), null=True)  # set in a retry, and in no other job
    delayed = models.BooleanField(default=False)  # until dispatch has seen that `not_before` is past

    # Where it may run.
    for_robot = _history_link(Robot, _("assigned robot"))
    for_account = _history_link(Account, _("account"))
    for_machine = _history_link(Machine, _("machine"))
    for_hostname = models.CharField(max_length=255, blank=True)

    # Set while it waits for a robot, to all that decides where and when it may run. See jobs.lines.
    line = models.GeneratedField(
        expression=models.Case(
            models.When(
                state__in=[state.value for state in WANTING_A_ROBOT],
                delayed=False,
                then=_joined("folder", "process", "for_account", "for_machine", _WAITING_RUN, "for_hostname"),
            )
        ),
        output_field=models.TextField(null=True),
        db_persist=True,
    )

    # Where it runs or ran.
    robot = _history_link(Robot, _("robot"))
    hostname = models.CharField(_("hostname"), max_length=255, blank=True)
    package = _history_link(Package, _("package"))
    package_version = models.CharField(_("package version"), max_length=100, blank=True)
    session = models.UUIDField(null=True)
    run = models.PositiveIntegerField(default=0)  # rises at each start: a resumed job starts again
    exit_code = models.BigIntegerField(_("exit code"), null=True)
    outcome_unknown = models.BooleanField(_("outcome unknown"), default=False)
    claimed_item = models.BooleanField(default=False)
    gave_result = models.BooleanField(default=False)
    token_revoked_at = models.DateTimeField(null=True)  # when its machine's key changed during this run

    # The latest order to stop it. See jobs.stop_orders.
    stop_strategy = models.CharField(
        _("stop order"), max_length=10, choices=StopStrategy, blank=True, default="", db_default=""
    )
    stopped_by = models.CharField(
        _("stop requested by"), max_length=200, blank=True, default="", db_default=""
    )
    stop_reason = models.TextField(blank=True, default="", db_default="")
    stop_delivered_at = models.DateTimeField(_("stop order sent to its agent"), null=True)
    stop_noticed = models.BooleanField(_("its script saw the stop order"), null=True)  # None: nobody can tell

    created_at = models.DateTimeField(_("created"))
    started_at = models.DateTimeField(_("started"), null=True)
    ended_at = models.DateTimeField(_("ended"), null=True)
    stop_at = models.DateTimeField(_("soft stop at"), null=True)
    kill_at = models.DateTimeField(_("kill at"), null=True)
    alert_at = models.DateTimeField(null=True)  # when it counts as stuck in its present state
    alert_running_seconds = models.PositiveIntegerField(null=True)

    class Meta:
        verbose_name = _("job")
        constraints = [
            # A robot runs one job at a time.
            models.UniqueConstraint(
                fields=["robot"],
                condition=models.Q(robot__isnull=False, ended_at=None),
                name="one_job_per_robot",
            ),
            # No failure gets two retries.
            models.UniqueConstraint(
                fields=["previous_attempt_id"],
                condition=models.Q(previous_attempt_id__isnull=False),
                name="one_next_attempt",
            ),
        ]
        indexes = [
            # Dispatch, limits and deadlines read open jobs only, however long the history is.
            models.Index(ASSIGNEE, models.F("priority").desc(), "id", condition=_IN_A_LINE, name="job_next"),
            models.Index(
                ASSIGNEE, "line", models.F("priority").desc(), "id", condition=_IN_A_LINE, name="job_by_line"
            ),
            *(_where_set(deadline, ended_at=None) for deadline in ("stop_at", "kill_at", "alert_at")),
            _where_set("not_before", delayed=True, ended_at=None),
            models.Index(fields=["process", "state"], condition=models.Q(ended_at=None), name="job_counted"),
            # Without `ended_at` among its columns, SQLite would as soon read the trigger's whole history.
            models.Index(
                fields=["trigger_id", "ended_at", "trigger_run_id"],
                condition=models.Q(ended_at=None),
                name="job_own",
            ),
            # A run's jobs, and a job's attempts.
            *map(_where_set, ("trigger_run_id", "first_attempt_id")),
            # Lists, newest first.
            models.Index(fields=["process", "-id"], name="job_by_process"),
            models.Index(fields=["trigger_id", "-id"], name="job_by_trigger"),
            models.Index(fields=["state", "-id"], name="job_by_state"),
            models.Index(fields=["folder", "state", "-id"], name="job_by_folder"),
            # The jobs that point at something which has been deleted.
            *map(_where_set, ("for_robot", "for_account", "for_machine", "robot", "package")),
            # Retention, and the overview's last 24 hours.
            models.Index(fields=["ended_at"], condition=models.Q(ended_at__isnull=False), name="job_ended"),
        ]

    def __str__(self) -> str:
        return f"{self.process_name} #{self.pk}"

    @property
    def is_waiting_retry(self) -> bool:
        return self.state == JobState.PENDING and self.not_before is not None

    @property
    def may_be_running(self) -> bool:
        return self.state in ON_A_ROBOT or self.outcome_unknown


class LogChunk(models.Model):
    job = models.ForeignKey(Job, models.CASCADE, db_index=False, related_name="log_chunks")
    start = models.BigIntegerField()  # offsets in UTF-8 bytes
    end = models.BigIntegerField()
    text = models.TextField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["job", "start"], name="log_chunk_stored_once")]
